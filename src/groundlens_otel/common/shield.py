"""Keeps our own errors away from the application. Policy decisions are made outside this shield."""

import logging
import traceback

logger = logging.getLogger("groundlens_otel")

_reported: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _reported:
        _reported.add(message)
        logger.warning("%s", message)


class Shield:
    """A reusable context manager that logs an exception once, and swallows it."""

    reraise = False  # the test suite sets this, so that no internal error goes unseen

    def __init__(self, activity: str) -> None:
        self._activity = activity

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self.report(error)
        return True

    def report(self, error: Exception) -> None:
        """For an `except` clause, which costs a hot path less than `with` does."""
        if Shield.reraise:
            raise error
        # The exception's message may quote user text, and logs are often exported as telemetry.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        warn_once(f"{self._activity} failed with {type(error).__name__} at {frame.filename}:{frame.lineno}; going on")
