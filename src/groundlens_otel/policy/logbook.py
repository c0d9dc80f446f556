"""The calls that were let through in a thread: the variable `history`.

Those of finished steps are in the checkpoint, in compressed pages, of which only the last is ever rewritten. Those of
the current step are notes beside it, with a key by which a retry or a resume finds its own call again.
"""

import base64
import hashlib
import json
import threading
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..internals.checkpoints import Checkpoints
from .errors import ConditionError

MOST_CALLS = 10_000
MOST_BYTES = 8 * 2**20  # of JSON
LONGEST_TEXT = 1024  # characters
NOTE_PREFIX = "history/"

_KEY = "groundlens_history"
_VERSION = 1
_PAGE = 200  # calls
_DIGEST = "\0sha256"


class Digest:
    """Stands for a secret or a long text. It can only be compared, which is enough to find a repeat."""

    def __init__(self, sha256: str) -> None:
        self.sha256 = sha256

    def __eq__(self, other: object) -> bool:
        return self.sha256 == (_sha256(other) if isinstance(other, str) else getattr(other, "sha256", None))


@dataclass(eq=False)
class Admission:
    """A call of the current step. It holds its place from its decision, and is saved when the tool starts."""

    book: "Logbook"
    number: int
    key: str
    item: dict[str, Any]  # as conditions see it
    size: int
    has_started: bool = False
    is_claimed: bool = True  # false while a retry or a resume may come for it

    def start(self) -> None:
        self.book.start(self)

    def release(self) -> None:
        """The call has failed or paused, or will not run."""
        self.book.release(self)


class Logbook:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints, self._lock = checkpoints, threading.RLock()
        self._stored = checkpoints.carried(_KEY)
        head = json.loads(self._stored.get("head", "{}"))
        self._is_known = head.get("version", _VERSION) == _VERSION
        head = head if self._is_known else {}
        self._count, self._size = head.get("calls", 0), head.get("bytes", 0)  # in the pages
        self._turn_start, self._next_number = head.get("turn_start", 0), head.get("next", 0)
        self._items: list[dict[str, Any]] | None = None  # of the pages, once they are read
        notes = [text for key, (_, text) in checkpoints.notes().items() if key.startswith(NOTE_PREFIX)]
        rows = sorted(map(self._unpacked, notes if self._is_known else ()))
        self._open = [
            Admission(self, number, key, _item(tool, args), size, has_started=True, is_claimed=False)
            for number, key, size, tool, args in rows
            if number >= self._next_number
        ]
        self._next_number = max([self._next_number, *(each.number + 1 for each in self._open)])
        self._revision = 0

    def before(self, key: str) -> tuple[list[dict[str, Any]], int]:
        """The calls before this one, and the revision to give to `admit`."""
        with self._lock:
            if not self._is_known:
                raise ConditionError("the thread's history was written by a newer release")
            if self._is_full():
                raise ConditionError(f"the thread's history is over {MOST_CALLS:,} calls or {MOST_BYTES >> 20} MiB")
            earlier = self._open if (own := self._unclaimed(key)) is None else self._open[: self._open.index(own)]
            return self._pages() + [each.item for each in earlier], self._revision

    def admit(self, key: str, tool: str, args: dict[str, Any], revision: int | None) -> Admission | None:
        """None if the history has changed since `revision`, so that the call must be decided again."""
        with self._lock:
            if revision not in (None, self._revision):
                return None
            self._revision += 1
            if (admission := self._unclaimed(key)) is None:
                admission = Admission(self, self._next_number, key, _item(tool, args), len(_dumps([tool, args])))
                if self._is_known and not self._is_full():
                    self._open.append(admission)
                    self._next_number += 1
            admission.is_claimed = True
            return admission

    def start(self, admission: Admission) -> None:
        with self._lock:
            is_new, admission.has_started = not admission.has_started, True
            if is_new and self._checkpoints.serializer is not None and admission in self._open:
                row = [admission.number, admission.key, admission.size, admission.item["tool"], admission.item["args"]]
                self._checkpoints.save_note(f"{NOTE_PREFIX}{admission.number}", 1, self._packed(row))

    def release(self, admission: Admission) -> None:
        with self._lock:
            admission.is_claimed = False
            if not admission.has_started and admission in self._open:
                self._open.remove(admission)
                self._revision += 1

    def close_step(self, ends_turn: bool) -> None:
        """Move the step's calls into the pages, for the checkpoint that is about to be made."""
        with self._lock:
            started, self._open = [each for each in self._open if each.has_started], []
            if not started and not (ends_turn and self._turn_start < self._count):
                return
            is_stored, first_page = self._checkpoints.serializer is not None, self._count // _PAGE
            if started:
                items = self._pages()
                items += (each.item for each in started)
                self._count, self._size = len(items), self._size + sum(each.size for each in started)
                for page in range(first_page, (self._count - 1) // _PAGE + 1) if is_stored else ():
                    rows = [[each["tool"], each["args"]] for each in items[page * _PAGE : (page + 1) * _PAGE]]
                    self._stored[str(page)] = self._packed(rows)
            if ends_turn:
                self._turn_start, self._items = self._count, None
            if is_stored:
                head = {"calls": self._count, "bytes": self._size, "turn_start": self._turn_start}
                self._stored["head"] = json.dumps({"version": _VERSION, **head, "next": self._next_number})
                self._checkpoints.carry(_KEY, dict(self._stored))

    def _is_full(self) -> bool:
        count, size = self._count + len(self._open), self._size + sum(each.size for each in self._open)
        return bool(count > MOST_CALLS or size > MOST_BYTES)

    def _unclaimed(self, key: str) -> Admission | None:
        return next((each for each in self._open if not each.is_claimed and each.key == key), None)

    def _pages(self) -> list[dict[str, Any]]:
        if self._items is None:
            rows = [row for page in range(-(-self._count // _PAGE)) for row in self._unpacked(self._stored[str(page)])]
            self._items = [_item(tool, args, n >= self._turn_start) for n, (tool, args) in enumerate(rows)]
        return self._items

    def _packed(self, value: object) -> str:
        """Through the checkpointer's serializer, which may encrypt."""
        kind, data = self._checkpoints.serializer.dumps_typed(zlib.compress(_dumps(value).encode()))
        return f"{kind}:{base64.b64encode(data).decode()}"

    def _unpacked(self, text: str) -> Any:
        kind, _, data = text.rpartition(":")
        encoded = zlib.decompress(self._checkpoints.serializer.loads_typed((kind, base64.b64decode(data))))
        return json.loads(encoded, object_hook=lambda fields: Digest(fields[_DIGEST]) if _DIGEST in fields else fields)


def logbook_of(checkpoints: Checkpoints) -> Logbook:
    book: Logbook = checkpoints.kept or Logbook(checkpoints)
    checkpoints.kept = book
    return book


def kept(value: Any, shown: Any) -> Any:
    """An argument as the history keeps it. `shown` is the same with its secrets masked."""
    if isinstance(value, dict) and isinstance(shown, dict):
        return {key: kept(item, shown.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(shown, list):
        return [*map(kept, value, shown)]
    is_secret = isinstance(shown, str) and shown != value
    return Digest(_sha256(str(value))) if is_secret or (isinstance(value, str) and len(value) > LONGEST_TEXT) else value


def _item(tool: str, args: dict[str, Any], this_turn: bool = True) -> dict[str, Any]:
    return {"tool": tool, "args": args, "this_turn": this_turn}


def _dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda digest: {_DIGEST: digest.sha256})


@lru_cache(8)
def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
