"""A small memory of recent things, which forgets the oldest."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_ENTRIES = 1000
MOST_CHARACTERS = 16_000_000


class Recent(Generic[T]):
    """Bounded both by its entries and by the text that they hold."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._characters = 0
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> T | None:
        entry = self._entries.get(key)
        return None if entry is None else entry[0]

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            value, characters = self._entries.pop(key, (None, 0))
            self._characters -= characters
        return value

    def put(self, key: Hashable, value: T, characters: int = 0) -> None:
        with self._lock:
            self.pop(key)
            self._entries[key] = value, characters
            self._characters += characters
            while len(self._entries) > MOST_ENTRIES or self._characters > MOST_CHARACTERS:
                self.pop(next(iter(self._entries)))
