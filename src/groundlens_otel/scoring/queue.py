"""The queue on which answers wait for their scores. Under pressure it drops the score, never the span."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ..common.alarms import call_later
from ..common.shield import Shield
from ..grounding.types import GroundlensScore, Scorer, UnscorableError, UnscoredReason
from ..settings import Settings
from ..telemetry.content import Content
from ..telemetry.metrics import Metrics
from .failures import overloaded, scorer_failed
from .jobs import Job, Scoring
from .judge import ModelJudge
from .local import LocalScorer
from .ticket import Ticket
from .turns import LARGE_CHARACTERS
from .workers import Workers

T = TypeVar("T")

MOST_CHARACTERS = 64_000_000  # of the prompts that wait
# Threads beyond one for each process, by whether the application waits and whether the answer is large. They let
# the line move while a job prepares its answer, or waits for a score that another job is working out.
_SPARE_WORKERS = {(True, False): 15, (True, True): 3, (False, False): 5, (False, True): 1}
_JUDGES_SHARE = 0.75  # of the time for which a flush, a rule or a guard waits
_shield = Shield("Scoring")


class ScoringQueue:
    """Serves background jobs and, ahead of them, the calls that wait on a rule or a guard."""

    def __init__(self, scorer: Scorer, settings: Settings, content: Content, metrics: Metrics) -> None:
        self._scorer = scorer
        self.inline = settings.scoring == "inline"
        self._settings, self._on_depth = settings, metrics.queue_changed
        self._judge = None if settings.judge is None else ModelJudge(settings, metrics.judged)
        self._unsettled: set[Job] = set()
        self.reset()

    def reset(self) -> None:
        """Start afresh. After a fork, the waiting answers are the parent's, and the workers are gone."""
        for job in self._unsettled:  # under gevent, the workers are greenlets, and those do outlive a fork
            job.claimed = True
        processes = self._settings.scoring_processes
        self._local = LocalScorer(self._scorer, processes)
        if self._judge is not None:
            self._judge.reset()
        self._workers = {kind: Workers(max(processes, 1) + spare) for kind, spare in _SPARE_WORKERS.items()}
        self._changed = threading.Condition()
        self._unsettled = set()
        self._characters = 0
        self._closed = False

    def submit(self, job: Job) -> None:
        with self._changed:
            full = len(self._unsettled) >= self._settings.queue_size or self._characters > MOST_CHARACTERS
            refusal: UnscoredReason | None = "shutdown" if self._closed else "overloaded" if full else None
            if refusal is None:
                self._unsettled.add(job)
                self._characters += job.characters
        if refusal is not None:
            job.settle(refusal)
            return
        self._on_depth(1)
        if self.inline:
            self._process(job, Ticket(self._local, self._judge, self._settings))
        else:
            workers, ticket = self._admit(job.characters)
            workers.add(partial(self._process, job, ticket))

    def ask(self, work: Callable[[Scoring], T], characters: int, timeout: float) -> Future[T]:
        """For a caller that waits. The future fails with UnscorableError if there is no result in time."""
        future: Future[T] = Future()
        workers, ticket = self._admit(characters, timeout)
        hurry_at = time.monotonic() + timeout * _JUDGES_SHARE

        def finish(result: Callable[[], T]) -> None:
            with suppress(InvalidStateError):  # it has timed out or been cancelled
                try:
                    future.set_result(result())
                except Exception as error:
                    future.set_exception(error)

        def too_late() -> T:
            raise overloaded()

        def run() -> None:
            if future.done():
                return
            if self._judge is not None:  # the work may wait for another job, whose judge knows nothing of this caller
                hurry = partial(self._judge.stand_down, future)
                future.add_done_callback(call_later(hurry_at - time.monotonic(), hurry))
            finish(partial(work, ticket))

        future.add_done_callback(call_later(timeout, partial(finish, too_late)))
        workers.add(partial(contextvars.copy_context().run, run))
        return future

    def drain(self, timeout: float) -> bool:
        """Wait for the answers that are here now, and not for later ones."""
        with self._changed:
            return self._wait_for(set(self._unsettled), timeout)

    def flush(self, timeout: float, reason: UnscoredReason, close: bool = False) -> None:
        """Drain, and end what is left without a score."""
        with self._changed:
            jobs = set(self._unsettled)
        if self._judge is None:
            self._wait_for(jobs, timeout)
        elif not self._wait_for(jobs, timeout * _JUDGES_SHARE):
            flushed: Future[None] = Future()
            self._judge.stand_down(flushed)
            try:
                self._wait_for(jobs, timeout * (1 - _JUDGES_SHARE))
            finally:
                flushed.set_result(None)
        with self._changed:
            self._closed = self._closed or close
            left = list(self._unsettled if close else self._unsettled & jobs)
        for job in left:
            self._settle(job, reason)
        if close:
            self.drain(1.0)  # for those that a worker is settling
            self._local.close()
            for workers in self._workers.values():
                workers.close()

    def _wait_for(self, jobs: set[Job], timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: jobs.isdisjoint(self._unsettled), timeout)

    def _admit(self, characters: int, timeout: float | None = None) -> tuple[Workers, Ticket]:
        large = characters > LARGE_CHARACTERS
        workers = self._workers[timeout is not None, large]
        return workers, Ticket(self._local, self._judge, self._settings, workers, large, timeout)

    def _process(self, job: Job, ticket: Ticket) -> None:
        outcome: GroundlensScore | UnscoredReason = "error"
        try:
            with _shield:
                if not job.claimed:
                    outcome = _evaluate(job, ticket)
        finally:
            self._settle(job, outcome)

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


def _evaluate(job: Job, scoring: Scoring) -> GroundlensScore | UnscoredReason:
    try:
        return job.evaluate(scoring)
    except UnscorableError as error:
        return error.reason
    except Exception as error:
        return scorer_failed(type(error).__name__).reason
