"""A line of tasks, and the few threads that work through it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..common.alarms import call_later
from ..common.shield import Shield

_MOST_ASIDE = 32
_MOST_RELIEF = 24
_STALL_SECONDS = 0.5
_IDLE_SECONDS = 60
_shield = Shield("Scoring")


class Workers:
    """First in, first out, `width` tasks at once. Threads start on need.

    A task may wait for a score that a task in another line is slow to work out. If all here do, while the scorer
    stands idle, more are let in until the line is empty.

    A ThreadPoolExecutor will not do: it refuses work during `atexit`, and a hung worker blocks the exit.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        lock = threading.RLock()  # re-entrant, as the collector can end a stream, and so add a task, at any point
        self._has_work, self._has_room = threading.Condition(lock), threading.Condition(lock)
        self._tasks: deque[Callable[[], None]] = deque()
        self._threads = self._running = self._aside = 0
        self._at_the_scorer = self._relief = self._begun = 0
        self._watched = False
        self._idle_seconds = _IDLE_SECONDS

    def add(self, task: Callable[[], None]) -> None:
        """Where no thread can be had, as in an interpreter that is exiting, the task runs here and now."""
        with self._has_work:
            self._tasks.append(task)
            watch = not self._watched and len(self._tasks) > self._startable()
            self._watched |= watch
        self._wake()
        if watch:
            call_later(_STALL_SECONDS, partial(self._relieve, self._begun))

    @contextmanager
    def at_the_scorer(self) -> Iterator[None]:
        """For a task that uses the scorer, or is in line for it: more threads would not help."""
        with self._has_work:
            self._at_the_scorer += 1
        try:
            yield
        finally:
            with self._has_work:
                self._at_the_scorer -= 1

    @contextmanager
    def aside(self, until: float) -> Iterator[bool]:
        """For a task that is about to wait long: meanwhile another takes its place. Says whether there was room."""
        with self._has_room:
            room = self._has_room.wait_for(lambda: self._aside < _MOST_ASIDE, until - time.monotonic())
            self._aside += room
        try:
            self._wake()
            yield room
        finally:
            with self._has_room:
                self._aside -= room
                self._has_room.notify()

    def close(self) -> None:
        """From now on, a thread ends as soon as it has nothing to do."""
        with self._has_work:
            self._idle_seconds = 0
            self._has_work.notify_all()

    def _relieve(self, begun_before: int) -> None:
        with self._has_work:
            self._watched = watched = bool(self._tasks)
            stalled = watched and self._begun == begun_before and not self._at_the_scorer
            more = min(self._width, _MOST_RELIEF - self._relief) if stalled else 0
            self._relief = self._relief + more if watched else 0
        for _ in range(more):
            self._wake()
        if watched:
            call_later(_STALL_SECONDS, partial(self._relieve, self._begun))

    def _startable(self) -> int:
        return max(min(len(self._tasks), self._width + self._aside + self._relief - self._running), 0)

    def _wake(self) -> None:
        with self._has_work:
            self._has_work.notify()
            if self._startable() <= self._threads - self._running:
                return
            self._threads += 1
        try:
            threading.Thread(target=self._work, name="groundlens-scoring", daemon=True).start()
        except RuntimeError:
            with self._has_work:
                self._threads -= 1
                tasks = [] if self._threads else [self._tasks.popleft() for _ in range(len(self._tasks))]
            for task in tasks:
                task()

    def _work(self) -> None:
        while True:
            with self._has_work:
                self._has_work.wait_for(lambda: self._startable() or not self._idle_seconds, self._idle_seconds)
                if not self._startable():
                    self._threads -= 1
                    return
                task = self._tasks.popleft()
                self._running += 1
                self._begun += 1
            try:
                with _shield:
                    task()
            except BaseException:
                with self._has_work:
                    self._threads -= 1
                raise
            finally:
                del task  # an idle worker keeps no prompt alive
                with self._has_work:
                    self._running -= 1
