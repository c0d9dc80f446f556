"""What passes between the application and its scoring process, over two pipes that nobody else holds."""

import io
import pickle
from collections.abc import Iterable, Mapping, Sized
from decimal import Decimal
from enum import Enum
from typing import IO, Any

from cachetools import LRUCache

GREETING = b"groundlens-otel is ready to score\n"

_REMEMBERED_CHARACTERS = 8_000_000
_SHORTEST_REMEMBERED = 200

TextKey = tuple[int, int]  # a text's hash and length


def send(pipe: IO[bytes], message: object) -> None:
    body = pickle.dumps(message)
    data = memoryview(len(body).to_bytes(8) + body)
    while data:
        data = data[pipe.write(data) :]


def receive(pipe: IO[bytes]) -> Any:
    """The next message. Raises EOFError if the other side has gone."""
    return pickle.loads(_read(pipe, int.from_bytes(_read(pipe, 8))))


def _read(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (more := pipe.read(size - len(data))):
            raise EOFError
        data += more
    return data


class Parcel(pickle.Pickler):
    """A value, pickled with a key in place of each long text, and with none of the application's own classes."""

    def __init__(self, value: object) -> None:
        self.texts: dict[TextKey, str] = {}
        super().__init__(buffer := io.BytesIO())
        self.dump(value)
        self.body = buffer.getvalue()

    def persistent_id(self, value: object) -> TextKey | None:
        if type(value) is not str or len(value) < _SHORTEST_REMEMBERED:
            return None
        self.texts[key := (hash(value), len(value))] = value
        return key

    def reducer_override(self, value: Any) -> Any:
        """A tool's arguments can hold anything, and to unpickle it the process would import the application."""
        kind = value if isinstance(value, type) else type(value)
        if kind in (str, int, float, list, dict) or kind.__module__.startswith("groundlens_otel."):
            return NotImplemented
        if isinstance(value, Enum):
            value = value.value
        elif hasattr(value, "model_dump") and not isinstance(value, type):
            value = value.model_dump()
        if isinstance(value, int):
            return int, (int(value),)
        if isinstance(value, float | Decimal):
            return float, (float(value),)
        if isinstance(value, Mapping):
            return dict, (dict(value),)
        if isinstance(value, list | tuple | set):
            return list, (list(value),)
        return str, ("".join(value) if isinstance(value, str) else f"{value}",)


class _Unpickler(pickle.Unpickler):
    def __init__(self, body: bytes, texts: Mapping[TextKey, str]) -> None:
        super().__init__(io.BytesIO(body))
        self._texts = texts

    def persistent_load(self, key: TextKey) -> str:
        return self._texts[key]


class SentTexts:
    """The long texts that a process has been sent. Each side keeps one, and both forget the same texts in step."""

    def __init__(self) -> None:
        self._texts: LRUCache[TextKey, Any] = LRUCache(_REMEMBERED_CHARACTERS, len)

    def known_characters(self, parcel: Parcel) -> int:
        return sum(len(text) for key, text in parcel.texts.items() if key in self._texts)

    def pack(self, parcel: Parcel) -> tuple[bytes, dict[TextKey, str | None]]:
        texts = {key: None if key in self._texts else text for key, text in parcel.texts.items()}
        self._remember((key, range(len(text))) for key, text in parcel.texts.items())  # the length, without the text
        return parcel.body, texts

    def unpack(self, body: bytes, sent: dict[TextKey, str | None]) -> Any:
        texts = {key: text or self._texts[key] for key, text in sent.items()}
        self._remember(texts.items())
        return _Unpickler(body, texts).load()

    def _remember(self, texts: Iterable[tuple[TextKey, Sized]]) -> None:
        for key, text in texts:
            if len(text) <= _REMEMBERED_CHARACTERS:
                self._texts[key] = text
