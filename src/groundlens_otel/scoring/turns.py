"""Who gets to use a scorer next."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..grounding.types import Answer
from .failures import overloaded

LARGE_CHARACTERS = 200_000  # an answer with more takes a lane of its own, so that it holds up no small one
# A call that waits may need the very score that a background job is in line for, so that line must move too.
_URGENT_IN_A_ROW = 4


class Terms(NamedTuple):
    """On which one call may use a scorer."""

    urgent: bool  # the application is waiting for it
    start_by: float  # on the monotonic clock
    seconds: float  # that it may take, once it has started


def is_large(answer: Answer) -> bool:
    evidence = sum(len(passage.text) for passage in answer.evidence)
    return len(answer.response) + max(evidence, len(answer.question)) > LARGE_CHARACTERS


class Turns:
    """A semaphore that serves urgent callers first, and otherwise in order."""

    def __init__(self, places: int) -> None:
        self._lock = threading.Lock()
        self._free = places
        self._urgent: deque[threading.Event] = deque()
        self._others: deque[threading.Event] = deque()
        self._overtaken = 0

    @contextmanager
    def take(self, terms: Terms) -> Iterator[None]:
        """Raises UnscorableError if the turn does not come in time."""
        if (patience := terms.start_by - time.monotonic()) < 0:
            raise overloaded()
        line, called = self._urgent if terms.urgent else self._others, threading.Event()
        try:
            with self._lock:
                line.append(called)
                self._call_next()
            if not called.wait(min(patience, threading.TIMEOUT_MAX)):
                raise overloaded()
            yield
        finally:
            with self._lock:
                if called.is_set():
                    self._free += 1
                    self._call_next()
                else:
                    line.remove(called)

    def _call_next(self) -> None:
        if self._free and (self._urgent or self._others):
            overtakes = bool(self._urgent and self._others) and self._overtaken < _URGENT_IN_A_ROW
            self._overtaken = self._overtaken + 1 if overtakes else 0
            self._free -= 1
            (self._urgent if overtakes else self._others or self._urgent).popleft().set()
