"""Loads heavy things once per process, without leaving a forked child stuck."""

import os
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Generic, TypeVar

from .forks import unforked
from .types import UnscorableError

T = TypeVar("T")

RETRY_SECONDS = 60.0

_importing = threading.RLock()  # two threads could each see the other's circular imports half done


class Lazy(Generic[T]):
    """A value made on first use. After an UnscorableError, calls fail at once until it is time to try again."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._value: T | None = None
        self._failure: tuple[float, UnscorableError] | None = None
        self._locks: dict[int, threading.Lock] = {}  # by process: a parent's may have been held when it forked

    def get(self) -> T:
        if self._value is not None:
            return self._value
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._value is None:
                if self._failure and time.monotonic() - self._failure[0] < RETRY_SECONDS:
                    raise UnscorableError(*self._failure[1].args)
                try:
                    self._value = self._make()
                except UnscorableError as error:
                    self._failure = time.monotonic(), UnscorableError(*error.args)
                    raise
            return self._value


def import_gently(*modules: str) -> None:
    """Import where no fork, and no other thread's import, can come between."""
    for module in modules:
        with unforked, _importing:
            import_module(module)
