"""A memory of recent things, for any number of threads."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")

MOST_ENTRIES = 1000
MOST_CHARACTERS = 16_000_000


class Recent(Generic[T]):
    """Bounded both by its entries and by the text that they hold. What is too large by itself is not kept."""

    def __init__(self, characters: Callable[[T], int] = lambda value: 0, most_entries: int = MOST_ENTRIES) -> None:
        least = MOST_CHARACTERS // most_entries
        self._cache: LRUCache[Hashable, T] = LRUCache(MOST_CHARACTERS, lambda value: max(characters(value), least))
        self._lock = threading.RLock()
        _all.add(self)

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._cache.get(key)

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            return self._cache.pop(key, None)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            try:
                self._cache[key] = value
            except ValueError:
                self._cache.pop(key, None)


def _start_afresh() -> None:
    """In a forked child, since another thread of the parent may have been in the middle of a change."""
    for recent in _all:
        recent._cache = LRUCache(recent._cache.maxsize, recent._cache.getsizeof)
        recent._lock = threading.RLock()


_all: weakref.WeakSet[Recent[Any]] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
