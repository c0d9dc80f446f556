"""The queue on which answers wait for their scores. Under pressure it drops the score, never the span."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from ..common.shield import Shield, warn_once
from ..common.threads import start_call
from ..grounding.scorers import check_arguments
from ..grounding.types import Answer, Finding, GroundlensScore, Scorer, UnscorableError, UnscoredReason
from ..settings import Settings
from ..telemetry.content import Content
from ..telemetry.metrics import Metrics
from .jobs import Job, Scoring

T = TypeVar("T")

MOST_CHARACTERS = 64_000_000  # of the prompts that wait
LOAD_SECONDS = 30.0  # how long answers wait for a model to load, on top of their age limit
_MOST_HUNG_CALLS = 4
_IDLE_SECONDS = 60
_shield = Shield("Scoring")


class ScoringQueue:
    """One worker takes answers in order, so that a call is judged after the calls that could have tainted it."""

    def __init__(self, scorer: Scorer, settings: Settings, content: Content, metrics: Metrics) -> None:
        self.scorer = scorer
        self.inline = settings.scoring == "inline"
        self._size, self._max_age, self._on_depth = settings.queue_size, settings.queue_max_age, metrics.queue_changed
        self.reset()

    def reset(self) -> None:
        """Start afresh. After a fork, the waiting answers are the parent's, and the worker is gone."""
        self._changed = threading.Condition()
        self._waiting: deque[tuple[float, Job]] = deque()
        self._unsettled: set[Job] = set()
        self._characters = 0
        self._working = False
        self._closed = False
        self._loading: Future[Any] | None = None
        self._load_deadline = 0.0
        self._ready_at = 0.0
        self._hung: list[Future[Any]] = []

    def submit(self, job: Job) -> None:
        with self._changed:
            full = len(self._unsettled) >= self._size or self._characters > MOST_CHARACTERS
            refusal: UnscoredReason | None = "shutdown" if self._closed else "overloaded" if full else None
            if refusal is None:
                self._unsettled.add(job)
                self._characters += job.characters
                in_background = not self.inline and self._start_worker()
                if in_background:
                    self._waiting.append((time.monotonic(), job))
                    self._changed.notify_all()
        if refusal is not None:
            job.settle(refusal)
            return
        self._on_depth(1)
        if not in_background:
            self._process(time.monotonic(), job)

    def ask(self, work: Callable[[Scoring], T], characters: int, timeout: float) -> Future[T]:
        """For a caller that waits. The future fails with UnscorableError if there is no result in time."""
        return start_call(partial(work, self))

    def score(self, answer: Answer) -> GroundlensScore:
        return self.scorer.score(answer)

    def check_arguments(self, answer: Answer) -> tuple[Finding, ...]:
        return check_arguments(answer)

    def drain(self, timeout: float) -> bool:
        """Wait for the answers that are here now, and not for later ones."""
        with self._changed:
            jobs = set(self._unsettled)
            return self._changed.wait_for(lambda: jobs.isdisjoint(self._unsettled), timeout)

    def flush(self, timeout: float, reason: UnscoredReason, close: bool = False) -> None:
        """Drain, and end what is left without a score."""
        with self._changed:
            jobs = set(self._unsettled)
        self.drain(timeout)
        with self._changed:
            self._closed = self._closed or close
            left = list(self._unsettled if close else self._unsettled & jobs)
        for job in left:
            self._settle(job, reason)
        self.drain(1.0 if close else 0)

    def _start_worker(self) -> bool:
        if not self._working:
            try:
                threading.Thread(target=self._work, name="groundlens-scoring", daemon=True).start()
            except RuntimeError:  # the interpreter is exiting
                return False
            self._working = True
        return True

    def _work(self) -> None:
        while True:
            with self._changed:
                if (
                    not self._changed.wait_for(lambda: self._waiting or self._closed, _IDLE_SECONDS)
                    or not self._waiting
                ):
                    self._working = False
                    return
                entry = self._waiting.popleft()
            self._process(*entry)
            del entry  # an idle worker keeps no prompt alive

    def _process(self, submitted_at: float, job: Job) -> None:
        outcome: GroundlensScore | UnscoredReason = "error"
        try:
            with _shield:
                if not job.claimed:
                    outcome = self._evaluate(submitted_at, job)
        finally:
            self._settle(job, outcome)

    def _evaluate(self, submitted_at: float, job: Job) -> GroundlensScore | UnscoredReason:
        if not self._loaded():
            return "model_unavailable"
        if time.monotonic() - max(submitted_at, self._ready_at) > self._max_age:
            return "overloaded"
        self._hung = [call for call in self._hung if not call.done()]
        if len(self._hung) >= _MOST_HUNG_CALLS:
            return "error"
        call = start_call(partial(job.evaluate, self))
        if not wait([call], self._max_age).done:
            self._hung.append(call)
            warn_once(f"The scorer gave no verdict in {self._max_age:g} s; such answers go unscored")
            return "error"
        error = call.exception()
        if error is None:
            return call.result()
        if not isinstance(error, UnscorableError):
            warn_once(f"The scorer raised {type(error).__name__}; such answers go unscored")
            return "error"
        if error.reason == "model_unavailable":
            warn_once(str(error))
        return error.reason

    def _loaded(self) -> bool:
        """Wait for the scorer's `load()`, once. If that fails, `score()` says why."""
        with self._changed:
            if self._loading is None:
                self._load_deadline = time.monotonic() + max(LOAD_SECONDS, self._max_age)
                self._loading = start_call(getattr(self.scorer, "load", lambda: None))
        if not self._ready_at:
            if not wait([self._loading], max(self._load_deadline - time.monotonic(), 0)).done:
                warn_once("The scoring model is slow to load; fetch it beforehand with `groundlens-otel download`")
                return False
            self._ready_at = time.monotonic()
        return True

    def _settle(self, job: Job, outcome: GroundlensScore | UnscoredReason) -> None:
        with self._changed:
            if job.claimed:
                return
            job.claimed = True
        try:
            job.settle(outcome)
            self._on_depth(-1)
        finally:
            with self._changed:
                self._unsettled.discard(job)
                self._characters -= job.characters
                self._changed.notify_all()
