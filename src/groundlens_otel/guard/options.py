"""What a guard is told to do, and the error with which it stops an answer."""

import inspect
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args, get_type_hints

from langchain_core.messages import BaseMessage

from ..grounding.types import GroundlensScore


class UngroundedAnswerError(RuntimeError):
    """A guard stopped an answer. Errors reach clients and logs, so only `score` quotes it."""

    def __init__(self, score: GroundlensScore, advice: str = "") -> None:
        super().__init__(f"The answer was stopped: it could not be verified against its evidence. {advice}".strip())
        self.score, self._advice = score, advice

    def __reduce__(self) -> tuple[type, tuple[GroundlensScore, str]]:
        return type(self), (self.score, self._advice)


@dataclass(frozen=True, eq=False)
class GuardOptions:
    on_flagged: Literal["retry", "replace", "pause", "raise"] = "retry"
    _: KW_ONLY
    retries: int = 1
    fallback: str | Callable[[GroundlensScore], BaseMessage | str] = "I could not verify that."
    on_review: Literal["pass", "flag"] = "pass"
    on_unscored: Literal["pass", "flag"] = "pass"
    timeout: float = 30
    release: Literal["whole", "sentence"] = "whole"

    def __post_init__(self) -> None:
        hints = get_type_hints(GuardOptions)
        for name in ("on_flagged", "on_review", "on_unscored", "release"):
            choices = get_args(hints[name])
            self._require(name, getattr(self, name) in choices, "one of " + ", ".join(choices))
        self._require("retries", type(self.retries) is int and self.retries >= 0, "a whole number, 0 or more")
        is_number = isinstance(self.timeout, int | float) and not isinstance(self.timeout, bool)
        self._require("timeout", is_number and 0 < self.timeout < math.inf, "a number of seconds above 0")
        self._require("fallback", _is_a_fallback(self.fallback), "a text, or a plain function of the score")

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {expected}, not {getattr(self, name)!r}")


def _is_a_fallback(value: object) -> bool:
    if not callable(value):
        return isinstance(value, str) and bool(value.strip())
    try:
        inspect.signature(value).bind(None)
    except (TypeError, ValueError):
        return False
    return not inspect.iscoroutinefunction(value)
