"""A line of tasks, and the few threads that work through it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..common.shield import Shield

MOST_ASIDE = 32
_IDLE_SECONDS = 60
_shield = Shield("Scoring")


class Workers:
    """First in, first out, `width` tasks at once. Threads start on need.

    A ThreadPoolExecutor will not do: it refuses work during `atexit`, and a hung worker blocks the exit.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        lock = threading.RLock()  # re-entrant, as the collector can end a stream, and so add a task, at any point
        self._has_work, self._has_room = threading.Condition(lock), threading.Condition(lock)
        self._tasks: deque[Callable[[], None]] = deque()
        self._threads = self._running = self._aside = 0
        self._idle_seconds = _IDLE_SECONDS

    def add(self, task: Callable[[], None]) -> None:
        """Where no thread can be had, as in an interpreter that is exiting, the task runs here and now."""
        with self._has_work:
            self._tasks.append(task)
        self._wake()

    @contextmanager
    def aside(self, until: float) -> Iterator[bool]:
        """For a task that is about to wait long: meanwhile another takes its place. Says whether there was room."""
        with self._has_room:
            room = self._has_room.wait_for(lambda: self._aside < MOST_ASIDE, until - time.monotonic())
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

    def _startable(self) -> int:
        return max(min(len(self._tasks), self._width + self._aside - self._running), 0)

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
