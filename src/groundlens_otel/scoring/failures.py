"""How a scorer's failure is told, the same wherever it ran. No message quotes content."""

from ..common.shield import warn_once
from ..grounding.types import UnscorableError


def scorer_failed(error_name: str) -> UnscorableError:
    return _warned(f"The scorer raised {error_name}; such answers go unscored")


def scorer_timed_out(seconds: float) -> UnscorableError:
    return _warned(f"The scorer gave no verdict in {seconds:g} s; such answers go unscored")


def overloaded() -> UnscorableError:
    return UnscorableError("overloaded", "There was no time to score this answer.")


def _warned(message: str) -> UnscorableError:
    warn_once(message)
    return UnscorableError("error", message)
