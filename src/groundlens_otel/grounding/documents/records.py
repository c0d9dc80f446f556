"""What evidence is read into: units of text, held in a tree of records."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from .. import lang
from ..words import key_words, sentences, stems

State = Literal["true", "false", "null"]

_STATES: dict[str, State] = {
    **dict.fromkeys(("true", "yes"), "true"),
    **dict.fromkeys(("false", "no"), "false"),
    **dict.fromkeys(("null", "none", "nan", "n/a", "[]", "{}"), "null"),
}
_DEEPEST = 32  # a deeper field is read as part of the record at this depth
_MOST_UNITS = 100_000  # to bound memory, later values are packed many to a unit, without their records
_PACKED_LENGTH = 500
_KEYS_IN_PATH = 4
_LONGEST_KEY = 120
UNNAMED = "value"  # the key of a cell whose column has no name
_HEADER_KEY = lang.pattern("<HEADER_KEY>")
LONGEST_FIELD = 80  # a longer value is prose


@dataclass(slots=True, eq=False)
class Record:
    """An object, list or table row. It holds the units from position `first` up to `last`."""

    parent: "Record | None" = None
    path: tuple[str, ...] = ()
    name: str = ""  # its own key, as written
    is_list: bool = False
    first: int = 0
    last: int = 0
    size: int = 0  # how many fields or items it has
    is_row: bool = False  # one of many alike

    def lineage(self) -> list["Record"]:
        """This record, then those that hold it."""
        records = [self]
        while parent := records[-1].parent:
            records.append(parent)
        return records


@dataclass(slots=True, eq=False)
class Unit:
    """A sentence, or one field of a record."""

    value: str
    key: str  # the path to it, in words; "" for prose
    name: str  # the last key of that path, as written
    record: Record
    position: int

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}" if self.key else self.value

    @property
    def words(self) -> frozenset[str]:
        return _words(self.key, self.value)

    @property
    def state(self) -> State | None:
        return _STATES.get(self.value.lower()) if self.key and len(self.value) < 6 else None

    @property
    def is_packed(self) -> bool:
        """Whether it holds many values from past the limit on units, which have lost their records."""
        return not (self.record.size or self.record.parent)

    @property
    def is_field(self) -> bool:
        return bool(self.key) and len(self.value) <= LONGEST_FIELD and self.value.count(" ") < 6


@lru_cache(maxsize=4096)
def _words(key: str, value: str) -> frozenset[str]:
    return frozenset(stems(f"{key} {value}"))


@dataclass(slots=True)
class Builder:
    """Collects units as a reader walks through a text."""

    units: list[Unit] = field(default_factory=list)
    groups: list[Record] = field(default_factory=list)  # the records that hold two or more things
    record: Record = field(default_factory=Record)
    depth: int = 0
    columns: tuple[str, ...] = ()  # the names for the cells of rows that have no keys
    _unrecorded: int = 0  # how many of the open levels have no record
    _packed: dict[str, None] = field(default_factory=dict)
    _packed_length: int = 0
    _keys: dict[tuple[tuple[str, ...], str], tuple[tuple[str, ...], str, str]] = field(default_factory=dict)

    def open(self, name: str = "", *, is_list: bool = False) -> None:
        self.depth += 1
        if self.depth > _DEEPEST or len(self.units) >= _MOST_UNITS:
            self.record.size += not self._unrecorded
            self._unrecorded += 1
            self._pack(name)
            return
        self.record.size += 1
        # A key such as an id or a date is data: it names a row, whose fields share their path with other rows'.
        is_data = any(map(str.isdigit, name)) and not re.fullmatch(r"[A-Za-z]+_?\d", name)
        path, is_row = self._path("" if is_data else name)[0], is_data or self.record.is_list
        self.record = Record(self.record, path, name, is_list, len(self.units), is_row=is_row)
        if is_data:
            self.add("key", name)

    def close(self) -> None:
        self.depth -= 1
        record = self.record
        if self._unrecorded or record.parent is None:
            self._unrecorded = max(self._unrecorded - 1, 0)
            return
        if record.name and not record.size:
            self.add("", "[]")
            record.size = 0
        record.last, self.record = len(self.units), record.parent
        if (
            record.is_list
            and record.size == record.last - record.first
            and _HEADER_KEY.fullmatch(key_words(record.name))
        ):
            self.columns = tuple(unit.value for unit in self.units[record.first :])
        if record.last > record.first and (record.is_list or record.size > 1):
            self.groups.append(record)

    def close_to(self, depth: int) -> None:
        while self.depth > depth:
            self.close()

    def add(self, name: str, value: str) -> None:
        """Add a field or, without a name, a list item or a paragraph. Prose is split into sentences."""
        if not (value := value.strip()):
            return
        if len(name) > _LONGEST_KEY:
            name, value = "", f"{name}: {value}"
        self.record.size += not self._unrecorded
        if len(self.units) >= _MOST_UNITS and len(value) <= _PACKED_LENGTH:
            self._pack(name)
            self._pack(value)
            return
        _, key, name = self._path(name)
        whole = len(value) <= LONGEST_FIELD and (key or " " not in value) and value.count(" ") < 6
        for text in [value] if whole else (value[start:end] for start, end in sentences(value)):
            if len(self.units) < _MOST_UNITS:
                self.units.append(Unit(text, key, name or self.record.name, self.record, len(self.units)))
            else:
                self._pack(text)

    def finish(self) -> None:
        self._flush()
        self.record.last = len(self.units)

    def _pack(self, text: str) -> None:
        if text and text not in self._packed:
            self._packed[text] = None
            self._packed_length += len(text) + 2
            if self._packed_length >= _PACKED_LENGTH:
                self._flush()

    def _flush(self) -> None:
        if self._packed:
            self.units.append(Unit("; ".join(self._packed), "", "", Record(), len(self.units)))
        self._packed, self._packed_length = {}, 0

    def _path(self, name: str) -> tuple[tuple[str, ...], str, str]:
        """The path to a key of the open record, as a tuple and as text, and the key. Rows share one copy of each."""
        above = self.record.path
        if (above, name) not in self._keys:
            path = (*above, key_words(name[:_LONGEST_KEY]))[-_KEYS_IN_PATH:] if name else above
            self._keys[above, name] = path, " ".join(path), name
        return self._keys[above, name]
