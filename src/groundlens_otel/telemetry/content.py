"""Turns user content into attribute values: redacted, capped, encodable, and still valid JSON."""

import json
import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import pydantic_core
from pydantic import BaseModel

from .redaction import WITHHELD as WITHHELD
from .redaction import off_the_loop, redacted

ELLIPSIS = "…"
DEFAULT_LIMIT = 65_536

_DEEPEST = 32
_FLAT = frozenset((str, bool, int))
_KEPT_OF_EACH_STRING = 1024
_KEPT_OF_EACH_LIST = 4
_dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Encoded(NamedTuple):
    text: str
    truncated: bool


@dataclass(slots=True)
class Content:
    """Where content may be exported, and in what form. Callers check `on_spans` or `on_events` first."""

    on_spans: bool = False
    on_events: bool = False
    limit: int = DEFAULT_LIMIT
    redact: Callable[[str], str] | None = None
    _overdue: set[Future[Any]] = field(default_factory=set, init=False, repr=False)

    def soon(self, job: Callable[["Content"], None]) -> None:
        """Run a job that encodes content with what it is given. An event loop is not kept waiting for redaction."""
        if self.redact is None:
            job(self)
        else:
            off_the_loop(lambda late: job(replace(self, redact=lambda _: WITHHELD) if late else self))

    def text(self, text: str) -> Encoded:
        """Plain text. Text that is itself a JSON object or array stays valid when it is cut."""
        text = encodable(text if self.redact is None else self._redacted(text))
        if len(text) <= self.limit:
            return Encoded(text, False)
        if text.lstrip()[:1] in ("{", "["):
            try:
                return self._capped(plain(json.loads(text)))
            except (ValueError, RecursionError):
                pass
        return Encoded(text[: self.limit - 1] + ELLIPSIS, True)

    def json(self, value: object) -> Encoded:
        """Any value, as JSON."""
        if self.redact is None:
            try:
                is_flat = type(value) is dict and _FLAT.issuperset(map(type, value.values()))  # as most arguments are
                text = (is_flat and _quick_dumps(value)) or _dumps(value)
                if len(text) <= self.limit:
                    return Encoded(encodable(text), False)
            except Exception:  # not plain JSON: take the slow way
                pass
        return self._capped(self._redacted(plain(value)))

    def messages(self, messages: list[dict[str, Any]]) -> Encoded:
        """As `json`, but quicker. A conversation that is too long loses its middle before any message is cut."""
        if self.redact is None and 0 < len(text := _quick_dumps(messages)) <= self.limit:
            return Encoded(text, False)
        kept = self._ends(messages)
        if self.redact is None and 0 < len(text := _quick_dumps(kept)) <= self.limit:
            return Encoded(text, True)
        text, truncated = self.json(kept)
        return Encoded(text, truncated or len(kept) < len(messages))

    def _ends(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """As many messages as fit once the long ones are cut: one from the start for every three from the end."""
        head, tail, room = 0, len(messages), self.limit
        while head < tail:
            from_head = head * 3 <= len(messages) - tail
            message = messages[head if from_head else tail - 1]
            room -= min(len(_quick_dumps(message) or _dumps(plain(message))) + 1, 2 * _KEPT_OF_EACH_STRING)
            if room < 2 and head + len(messages) - tail >= _KEPT_OF_EACH_LIST:
                break
            head, tail = (head + 1, tail) if from_head else (head, tail - 1)
        return messages[:head] + messages[tail:]

    def _capped(self, value: Any) -> Encoded:
        """Shorten the longest strings first. If that is not enough, drop items from the middle of long lists."""
        text = _dumps(value)
        truncated = len(text) > self.limit
        floor = min(self.limit // 4, _KEPT_OF_EACH_STRING)
        while len(text) > self.limit:
            lengths: list[int] = []
            widest = _measure(value, lengths)
            length = _level(lengths, len(text) - self.limit)
            if length < floor and max(lengths, default=0) <= floor:
                if widest > _KEPT_OF_EACH_LIST:
                    widest = max(min(widest * self.limit // len(text), widest - 1), _KEPT_OF_EACH_LIST)
                elif floor > 1:
                    floor //= 2
                else:
                    return Encoded("[]" if isinstance(value, list) else "{}", True)
            value = _cut(value, max(length, floor), widest)
            text = _dumps(value)
        return Encoded(encodable(text), truncated)

    def _redacted(self, value: Any) -> Any:
        return value if self.redact is None else redacted(value, self.redact, self._overdue)


def _quick_dumps(value: object) -> str:
    """JSON, or "" for a value with a lone surrogate or an object that is not JSON."""
    try:
        return pydantic_core.to_json(value, inf_nan_mode="strings").decode()
    except ValueError:
        return ""


def encodable(text: str) -> str:
    """The text with lone surrogates replaced: one of them makes an exporter drop its whole batch."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


encodable_name = lru_cache(1024)(encodable)  # quicker, for the few names that come again and again


def plain(value: object, _enclosing: tuple[int, ...] = ()) -> Any:
    """Any value as JSON types. Cycles and deep nesting end in an ellipsis."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if value.bit_length() < 4096 else ELLIPSIS
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if len(_enclosing) >= _DEEPEST or id(value) in _enclosing:
        return ELLIPSIS
    inside = (*_enclosing, id(value))
    try:
        if isinstance(value, (dict, Mapping)):
            return {str(key): plain(item, inside) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [plain(item, inside) for item in value]
        if isinstance(value, BaseModel):
            return plain(value.model_dump(warnings=False), inside)
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _measure(value: Any, lengths: list[int]) -> int:
    """Collect the length of every string, and return the size of the largest list or object."""
    if isinstance(value, str):
        lengths.append(len(value))
    elif isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return max([len(value), *(_measure(item, lengths) for item in items)])
    return 0


def _level(lengths: list[int], excess: int) -> int:
    """The greatest length to which strings can be cut so that together they lose `excess` characters."""
    lengths = [*sorted(lengths, reverse=True), 0]
    total = 0
    for count, length in enumerate(lengths[:-1], 1):
        total += length
        if (level := (total - excess) // count) >= lengths[count]:
            return level
    return 0


def _cut(value: Any, length: int, width: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= length else value[: length - 1] + ELLIPSIS
    if isinstance(value, dict):
        return {key: _cut(item, length, width) for key, item in islice(value.items(), width)}
    if isinstance(value, list):
        if len(value) > width:  # the ends of a conversation matter most
            head = width // 4
            value = value[:head] + value[head - width :]
        return [_cut(item, length, width) for item in value]
    return value
