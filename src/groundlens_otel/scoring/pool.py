"""The scoring processes, which all queues of an application share. They start on need, and end when long idle."""

import atexit
import math
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from ..common.alarms import call_later
from ..common.shield import warn_once
from ..grounding.scorers import NamedScorer
from ..grounding.types import Answer
from .process import NoProcessError, ScoringProcess
from .turns import Terms, Turns, is_large
from .wire import Parcel

IDLE_SECONDS = 600.0
LARGE_IDLE_SECONDS = 60.0  # a process keeps the memory that large evidence took
_LINGER_SECONDS = 2.0  # after a queue has closed, since tests instrument again at once
_DOWNLOAD_SECONDS = 3600.0
_RETRY_SECONDS = 60.0

_started: set[ScoringProcess] = set()
_inherited: list[ScoringProcess] = []  # kept, because dropping one warns that it is still running


class ProcessPool:
    """Up to `size` processes for ordinary answers, and as many for large ones. Methods may raise NoProcessError."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lanes = {False: _Lane(self._size, IDLE_SECONDS), True: _Lane(self._size, LARGE_IDLE_SECONDS)}
        self._refused_at = -math.inf

    def load(self, scorer: NamedScorer) -> None:
        with self._process(False, Parcel(None), Terms(True, math.inf, math.inf)) as process:
            process.load(pickle.dumps(scorer), _DOWNLOAD_SECONDS)

    def run(self, scorer: NamedScorer | None, answer: Answer, terms: Terms) -> Any:
        """The score or, with no scorer, the findings in the arguments."""
        pickled, parcel = None if scorer is None else pickle.dumps(scorer), Parcel(answer)
        with self._process(is_large(answer), parcel, terms) as process:
            process.load(pickled, terms.seconds)
            return process.request(pickled, parcel, terms.seconds)

    def wind_down(self) -> None:
        """End the idle processes, unless they are soon used again."""
        for lane in self._lanes.values():
            lane.wind_down()

    @contextmanager
    def _process(self, large: bool, parcel: Parcel, terms: Terms) -> Iterator[ScoringProcess]:
        lane = self._lanes[large]
        if time.monotonic() < self._refused_at + _RETRY_SECONDS:
            raise NoProcessError
        try:
            with lane.turns.take(terms):
                process = lane.take(parcel)
                try:
                    yield process
                finally:
                    lane.rest(process, lane.idle_seconds)
        except NoProcessError:
            self._refused_at = time.monotonic()
            warn_once("No scoring process can be started here, so answers are scored on a thread of the application")
            raise


class _Lane:
    def __init__(self, size: int, idle_seconds: float) -> None:
        self.turns = Turns(size)
        self.idle_seconds = idle_seconds
        self._lock = threading.RLock()
        self._idle: dict[ScoringProcess, Callable[[], None]] = {}  # each with what cancels its retirement

    def take(self, parcel: Parcel) -> ScoringProcess:
        """The idle process that has read most of this evidence, else the one used last, else a new one."""
        while True:
            with self._lock:
                if not self._idle:
                    break
                process = max(reversed(self._idle), key=lambda idle: idle.texts.known_characters(parcel))
                self._idle.pop(process)()
            if process.alive:
                return process
            process.stop()
            _started.discard(process)
        _started.add(process := ScoringProcess())
        return process

    def rest(self, process: ScoringProcess, seconds: float) -> None:
        with self._lock:
            self._idle[process] = call_later(seconds, partial(self._retire, process))

    def wind_down(self) -> None:
        with self._lock:
            for process, cancel in list(self._idle.items()):
                cancel()
                self.rest(process, _LINGER_SECONDS)

    def _retire(self, process: ScoringProcess) -> None:
        with self._lock:
            if self._idle.pop(process, None) is None:
                return
        process.retire()
        _started.discard(process)


shared_pool = cache(ProcessPool)


@atexit.register  # at import, so that it runs after the queues have been drained
def _stop_all() -> None:
    while _started:
        _started.pop().stop()


def _after_fork() -> None:
    while _started:
        _inherited.append(process := _started.pop())
        process.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
