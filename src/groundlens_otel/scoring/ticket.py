"""One job's use of the scorer: how urgent it is, and how long it may wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..common.shield import warn_once
from ..grounding.types import Answer, Finding, GroundlensScore, UnscorableError
from ..settings import Settings
from .failures import overloaded
from .local import LocalScorer
from .turns import Terms, is_large
from .workers import Workers


class Ticket:
    """The `Scoring` that a job is given. With no `workers`, the job runs on the application's own thread.

    With a `timeout`, the application is waiting. Otherwise the job may wait for `queue_max_age`, which counts
    from when the scorer had loaded, and afresh after each of the job's scores.
    """

    def __init__(
        self,
        local: LocalScorer,
        settings: Settings,
        workers: Workers | None = None,
        large: bool = False,
        timeout: float | None = None,
    ) -> None:
        self._local, self._workers, self._large = local, workers, large
        self._max_age = settings.queue_max_age
        self._since = time.monotonic()
        self._timeout = timeout
        self._deadline = None if timeout is None else self._since + timeout

    def score(self, answer: Answer) -> GroundlensScore:
        try:
            self._since = max(self._since, self._local.ready_at(self._max_age))
            with self._terms(answer) as terms:
                return self._local.score(answer, terms)
        except UnscorableError as error:
            if error.reason == "model_unavailable":
                warn_once(str(error))
            raise

    def check_arguments(self, answer: Answer) -> tuple[Finding, ...]:
        with self._terms(answer) as terms:
            return self._local.check_arguments(answer, terms)

    @contextmanager
    def _terms(self, answer: Answer) -> Iterator[Terms]:
        start_by = self._deadline or self._since + self._max_age
        # A score may outlast the caller's wait: it is wanted for the span too, and to stop it costs a process.
        seconds = max(self._max_age, self._timeout or 0)
        # A job can turn out larger than it said, and must not then keep a thread from the small ones.
        workers = self._workers if is_large(answer) and not self._large else None
        with workers.aside(until=0) if workers else nullcontext(True) as room:
            if not room or time.monotonic() > start_by:
                raise overloaded()
            yield Terms(self._deadline is not None or self._workers is None, start_by, seconds)
        self._since = time.monotonic()
