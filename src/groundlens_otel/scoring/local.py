"""Runs a scorer where it belongs: a built-in one in a scoring process, and a user's own on a thread."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext, suppress
from typing import Any, TypeVar, cast

from ..common.shield import warn_once
from ..common.threads import start_call
from ..grounding.scorers import NamedScorer, check_arguments
from ..grounding.types import Answer, Finding, GroundlensScore, Scorer, UnscorableError
from .failures import scorer_failed, scorer_timed_out
from .pool import shared_pool
from .process import NoProcessError
from .turns import Terms, Turns, is_large

T = TypeVar("T")

LOAD_SECONDS = 30.0  # how long answers wait for a model to load, on top of their age limit
_MOST_HUNG_CALLS = 4


class LocalScorer:
    """Its methods raise nothing but UnscorableError for a scorer that fails or hangs."""

    def __init__(self, scorer: Scorer, processes: int) -> None:
        self._scorer = scorer
        self._built_in = scorer if type(scorer) is NamedScorer else None
        self._pool = shared_pool(processes) if processes else None
        self._turns = {large: Turns(max(processes, 1)) for large in (False, True)}
        self._hung: list[Future[Any]] = []
        self._first = threading.Lock()  # taken, for good, by the caller that starts the loading
        self._loaded: Future[float] = Future()
        self._load_began = float("inf")

    def ready_at(self, patience: float) -> float:
        """Wait for the scorer to load, and give the time at which it had. If it could not, `score` says why."""
        if self._first.acquire(blocking=False):
            self._load_began = time.monotonic()
            start_call(self._load)
        waited = max(time.monotonic() - self._load_began, 0)
        if not wait([self._loaded], max(max(LOAD_SECONDS, patience) - waited, 0)).done:
            message = "The scoring model is slow to load; fetch it beforehand with `groundlens-otel download`"
            raise UnscorableError("model_unavailable", message)
        return self._loaded.result()

    def score(self, answer: Answer, terms: Terms) -> GroundlensScore:
        if self._pool and self._built_in:
            with suppress(NoProcessError):
                return cast(GroundlensScore, self._pool.run(self._built_in, answer, terms))
        # A user's scorer may well spend its time on a network, so calls that wait for it do not wait for each other.
        in_turn = self._built_in is not None or not terms.urgent
        with self._turns[is_large(answer)].take(terms) if in_turn else nullcontext():
            score = self._on_thread(self._scorer.score, answer, terms)
        if not isinstance(score, GroundlensScore):
            warn_once(f"The scorer returned {type(score).__name__}, not a GroundlensScore; such answers go unscored")
            raise UnscorableError("error", "The scorer returned no score.")
        return score

    def check_arguments(self, answer: Answer, terms: Terms) -> tuple[Finding, ...]:
        """The built-in findings and, with a user's scorer, its own."""
        findings = self._built_in_findings(answer, terms)
        try:
            own = () if self._built_in else self.score(answer, terms).findings
        except UnscorableError as error:
            if error.reason != "no_text":
                raise
            own = ()
        return (*findings, *(finding for finding in own if finding.argument and finding not in findings))

    def _built_in_findings(self, answer: Answer, terms: Terms) -> tuple[Finding, ...]:
        if self._pool:
            with suppress(NoProcessError):
                return cast(tuple[Finding, ...], self._pool.run(None, answer, terms))
        with self._turns[is_large(answer)].take(terms):
            return self._on_thread(check_arguments, answer, terms)

    def close(self) -> None:
        if self._pool:
            self._pool.wind_down()

    def _load(self) -> None:
        try:
            if self._pool and self._built_in:
                with suppress(NoProcessError):
                    return self._pool.load(self._built_in)
            getattr(self._scorer, "load", lambda: None)()
        finally:
            self._loaded.set_result(time.monotonic())

    def _on_thread(self, function: Callable[[Answer], T], answer: Answer, terms: Terms) -> T:
        """A thread cannot be stopped, only left behind."""
        self._hung = [call for call in self._hung if not call.done()]
        if len(self._hung) >= _MOST_HUNG_CALLS:
            raise UnscorableError("error", "The scorer hangs.")
        call = start_call(lambda: function(answer))
        if not wait([call], terms.seconds).done:
            self._hung.append(call)
            raise scorer_timed_out(terms.seconds)
        if (error := call.exception()) is None or isinstance(error, UnscorableError):
            return call.result()
        raise scorer_failed(type(error).__name__)
