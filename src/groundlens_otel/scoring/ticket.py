"""One job's use of the scorer and the judge: how urgent it is, and how long it may wait."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ..common.shield import warn_once
from ..grounding.types import Answer, Finding, GroundlensScore, UnscorableError
from ..settings import Settings
from .failures import overloaded
from .judge import ModelJudge
from .local import LocalScorer
from .turns import Terms, is_large
from .workers import Workers

_JUDGES_SHARE = 2 / 3  # of the time that a caller will still wait; the rest is for the job's other scores


class Ticket:
    """The `Scoring` that a job is given. With no `workers`, the job runs on the application's own thread.

    With a `timeout`, the application is waiting. Otherwise the job may wait for `queue_max_age`, which counts
    from when the scorer had loaded, and afresh after each of the job's scores.
    """

    def __init__(
        self,
        local: LocalScorer,
        judge: ModelJudge | None,
        settings: Settings,
        workers: Workers | None = None,
        large: bool = False,
        timeout: float | None = None,
    ) -> None:
        self._local, self._judge, self._workers, self._large = local, judge, workers, large
        self._settings, self._timeout = settings, timeout
        self._since = time.monotonic()
        self._deadline = math.inf if timeout is None else self._since + timeout

    def score(self, answer: Answer) -> GroundlensScore:
        try:
            with self._at_the_scorer():
                self._since = since = max(self._since, self._local.ready_at(self._settings.queue_max_age))
            with self._terms(answer) as terms:
                score = self._local.score(answer, terms)
        except UnscorableError as error:
            if error.reason == "model_unavailable":
                warn_once(str(error))
            raise
        if self._judge is None or not self._judge.wants(answer, score):
            return score
        return self._judged(self._judge, answer, score, since)

    def check_arguments(self, answer: Answer) -> tuple[Finding, ...]:
        with self._terms(answer) as terms:
            return self._local.check_arguments(answer, terms)

    def _judged(self, judge: ModelJudge, answer: Answer, local: GroundlensScore, since: float) -> GroundlensScore:
        """Once a backlog has built up, answers pass the judge by, so that it clears at the local scorer's speed."""
        patience = self._timeout or self._settings.queue_max_age
        is_late = self._timeout is None and self._workers is not None and time.monotonic() > since + patience / 2
        with self._aside(until=since + patience / 4) as room:
            seconds = (self._deadline - time.monotonic()) * _JUDGES_SHARE
            score = judge.review(answer, local, seconds if room and not is_late else 0)
        self._since = time.monotonic()
        return score

    @contextmanager
    def _terms(self, answer: Answer) -> Iterator[Terms]:
        max_age = self._settings.queue_max_age
        # Time lost behind a job that waited for the judge must not cost this one its local score.
        patience = max_age + (self._settings.judge_timeout if self._judge else 0)
        start_by = self._since + patience if self._timeout is None else self._deadline
        # A job can turn out larger than it said, and must not then keep a thread from the small ones.
        with self._aside(until=0) if is_large(answer) and not self._large else self._at_the_scorer() as room:
            if room is False or time.monotonic() > start_by:
                raise overloaded()
            # A score may outlast the caller's wait: it is wanted for the span too, and to stop it costs a process.
            yield Terms(self._timeout is not None or self._workers is None, start_by, max(max_age, self._timeout or 0))
        self._since = time.monotonic()

    def _at_the_scorer(self) -> AbstractContextManager[None]:
        return nullcontext() if self._workers is None else self._workers.at_the_scorer()

    def _aside(self, until: float) -> AbstractContextManager[bool]:
        return nullcontext(True) if self._workers is None else self._workers.aside(until)
