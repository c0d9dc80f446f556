"""The data that a page's script unpacks when it needs it: JSON, compressed, as base64.

Runs fill one shard after another. A shard is the pack `runs-N`, with their markup, and the pack `texts-N`, with the
texts that no earlier shard has. So a text is stored once, however many prompts repeat it, and search reads no markup.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable
from typing import Any

Keep = Callable[[str, str], object]
"""Takes a pack's name and its text."""

_SHARD = 4_000_000  # characters: about what a browser unpacks without a pause that anyone notices


class Packer:
    """A JSON array that is compressed as it grows."""

    def __init__(self) -> None:
        self.size = 0
        self._stream = zlib.compressobj()
        self._parts = [self._stream.compress(b"[")]

    def add(self, item: object) -> None:
        data = _json(item)
        self._parts.append(self._stream.compress(b"," + data if self.size else data))
        self.size += len(data)

    def finish(self) -> str:
        return base64.b64encode(b"".join([*self._parts, self._stream.compress(b"]"), self._stream.flush()])).decode()


class Shards:
    def __init__(self, keep: Keep) -> None:
        self.first_texts = [0]  # the number of each shard's first text
        self._keep = keep
        self._numbers: dict[bytes, int] = {}
        self._begin()

    @property
    def current(self) -> int:
        return len(self.first_texts) - 1

    def number_of(self, text: str) -> int:
        """Stores the text, unless it is stored already."""
        if (number := self._recent.get(text)) is None:
            digest = hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=16).digest()
            if (number := self._numbers.get(digest)) is None:
                number = self._numbers[digest] = len(self._numbers)
                self._texts.add(text)
            self._recent[text] = number
        return number

    def add(self, run: dict[str, Any], own: Iterable[str], given: Iterable[str], span_ids: list[str]) -> None:
        """`own` and `given` are the texts to search the run by."""
        numbers = [list(dict.fromkeys(map(self.number_of, filter(None, texts)))) for texts in (own, given)]
        self._texts.add({"id": run["id"], "own": numbers[0], "given": numbers[1], "spans": span_ids})
        self._runs.add(run)
        self._recent.clear()
        if self._runs.size + self._texts.size > _SHARD:
            self.finish()
            self.first_texts.append(len(self._numbers))
            self._begin()

    def finish(self) -> None:
        self._keep(f"runs-{self.current}", self._runs.finish())
        self._keep(f"texts-{self.current}", self._texts.finish())

    def _begin(self) -> None:
        self._runs, self._texts = Packer(), Packer()
        self._recent: dict[str, int] = {}  # spares hashing the texts that the steps of one run share


def _json(item: object) -> bytes:
    """A browser refuses NaN, which a tool's arguments may hold."""
    try:
        return json.dumps(item, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode("utf-8", "replace")
    except ValueError:
        return _json(json.loads(json.dumps(item), parse_constant=str))
