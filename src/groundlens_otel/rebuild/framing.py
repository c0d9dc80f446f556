"""Splits a stream of bytes into records, whatever its compression and framing, without holding all of it."""

import codecs
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import zstandard

from .limits import LARGEST_DECOMPRESSED, LARGEST_RECORD, TOO_DEEP, TOO_LARGE, NotSpansError, SpanFileError

_CHUNK = 2**20
_COMPRESSED_CHUNK = 2**11  # zstd can make 64 MiB of this much
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MOST_LAYERS = 3
_decode = json.JSONDecoder().raw_decode
# A byte order mark turns up between records too, where files were joined.
_next_record = re.compile(r"[^ \t\r\n\ufeff]").search
_part_of_a_token = re.compile(r"[\w.+\\-]{0,12}\s*").fullmatch
_end_of_line_or_new_batch = re.compile(r'\r?\n|\{"resource(?:Spans|Metrics|Logs)":').search
_starts_a_record = re.compile(r"[\r\n\ufeff]*(?:\{|\Z)").match


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands in for a record that could not be read. `cut` means that its writer stopped inside it."""

    cause: str
    cut: bool = False


Record = tuple[str, Any]
"""Where a record is, and the record: a JSON value, the bytes of a protobuf message, or Unreadable."""


def records(stream: Readable, layers: int = 0) -> Iterator[Record]:
    head = _exactly(stream, 2**16)
    whole = _Rejoined(head, stream)
    if head.startswith((_GZIP, _ZSTD)):
        if layers == _MOST_LAYERS:
            raise SpanFileError(f"compressed more than {_MOST_LAYERS} times over")
        inflated = _Inflated(whole, head)
        yield from records(inflated, layers + 1)
        if inflated.cut:
            yield "the end", Unreadable("the compressed data is cut short", cut=True)
    elif head[:1] < b"\t" and head[4:].startswith((b"\n", b"{", _ZSTD)):
        yield from _length_prefixed(whole, layers)
    elif head.startswith(b"\n") and b"\x12" in head:  # protobuf's first tag is a newline; JSON cannot hold its second
        if len(message := _exactly(whole, LARGEST_RECORD + 1)) > LARGEST_RECORD:
            raise SpanFileError(TOO_LARGE)
        yield "message 1", message
    else:
        yield from _JsonText(whole, json.detect_encoding(head)).records()


def _length_prefixed(stream: Readable, layers: int) -> Iterator[Record]:
    """The Collector's file exporter puts four bytes of length before each protobuf or compressed message."""
    number = 0
    while prefix := _exactly(stream, 4):
        number += 1
        place, size = f"message {number}", int.from_bytes(prefix, "big")
        if size > LARGEST_RECORD:
            raise SpanFileError(f"{place}: {TOO_LARGE}")
        message = _exactly(stream, size)
        if len(prefix) < 4 or len(message) < size:
            yield place, Unreadable("the message is cut short", cut=True)
        elif message.startswith((b"{", _ZSTD)):
            yield from ((place, record) for _, record in records(io.BytesIO(message), layers))
        else:
            yield place, message


class _JsonText:
    """JSON values one after another: one document, JSON lines, or indented objects."""

    def __init__(self, stream: Readable, encoding: str) -> None:
        self._stream = stream
        self._decode: Callable[[bytes], str] = codecs.getincrementaldecoder(encoding)().decode
        self._text = ""  # always whole lines, until the end
        self._partial_line = ""
        self._at = 0
        self._line = 1
        self._ended = False

    def records(self) -> Iterator[Record]:
        while self._skip_blanks():
            place = f"line {self._line}"
            if self._text[self._at] not in "{[":
                yield place, self._skip_line("not JSON")
                continue
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if unreadable := self._recover(error):
                    yield place, unreadable
            except RecursionError:
                raise SpanFileError(f"{place}: {TOO_DEEP}") from None
            except ValueError:
                yield place, self._skip_line("a number with too many digits")
            else:
                self._advance(end)
                yield place, value

    def _recover(self, error: json.JSONDecodeError) -> Unreadable | None:
        """Read on, if the value only lacks its later lines. Otherwise say what is wrong with it, and move past."""
        if _ran_out(error) and not self._ended:
            self._read_more()
            return None
        if end := self._tear() or (_ran_out(error) and len(self._text)):
            self._advance(end)
            return Unreadable("the JSON is cut short", cut=True)
        line = self._line + self._text.count("\n", self._at, error.pos)
        where = f"column {error.colno}" if line == self._line else f"line {line}, column {error.colno}"
        return self._skip_line(f"not valid JSON ({error.msg.removesuffix(' at')} at {where})")

    def _tear(self) -> int | None:
        """Where an object stops short and a new record begins: on the next line, or joined on by a restarted writer."""
        found = _end_of_line_or_new_batch(self._text, self._at + 1)
        if not (found and self._text[self._at] == "{" and _starts_a_record(self._text, found.start())):
            return None
        try:
            _decode(self._text[self._at : found.start()])
        except json.JSONDecodeError as error:
            return found.start() if _ran_out(error) else None
        return None

    def _skip_line(self, cause: str) -> Unreadable:
        self._advance(self._text.find("\n", self._at) + 1 or len(self._text))
        return Unreadable(cause)

    def _skip_blanks(self) -> bool:
        skipped = 0
        while not (found := _next_record(self._text, self._at)):
            if self._ended:
                return False
            if (skipped := skipped + len(self._text) - self._at) > LARGEST_RECORD:
                raise SpanFileError(TOO_LARGE)
            self._advance(len(self._text))
            self._read_more()
        self._advance(found.start())
        return True

    def _advance(self, to: int) -> None:
        if self._text.find("\n", self._at, to) >= 0:  # much faster than counting, on a long line
            self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> None:
        """Add whole lines, several times as many as are held, so that a long document is parsed only a few times."""
        pieces = [self._text[self._at :], self._partial_line]
        size = len(pieces[0]) + len(pieces[1])
        wanted = min(4 * len(pieces[0]), LARGEST_RECORD)
        self._partial_line = ""
        while chunk := self._stream.read(_CHUNK):
            if size > LARGEST_RECORD:
                raise SpanFileError(f"line {self._line}: {TOO_LARGE}")
            piece = self._decoded(chunk)
            size += len(piece)
            if size >= wanted and (end := piece.rfind("\n") + 1):
                pieces.append(piece[:end])
                self._partial_line = piece[end:]
                break
            pieces.append(piece)
        self._text, self._at, self._ended = "".join(pieces), 0, not chunk

    def _decoded(self, chunk: bytes) -> str:
        try:
            return self._decode(chunk)
        except UnicodeError:
            kind = SpanFileError if self._line > 1 else NotSpansError
            raise kind("neither UTF-8 text nor OTLP protobuf") from None


def _ran_out(error: json.JSONDecodeError) -> bool:
    """Whether the text is sound as far as it goes."""
    return bool(_part_of_a_token(error.doc, error.pos)) or error.msg.startswith("Unterminated string")


class _Rejoined:
    """A stream with the bytes that were read to identify it put back."""

    def __init__(self, head: bytes, rest: Readable) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int, /) -> bytes:
        return self._head.read(size) or self._rest.read(size)


class _Inflated:
    """Decompresses up to the limit. `cut` says that the data ended within a frame, as a live writer's does."""

    def __init__(self, stream: Readable, head: bytes) -> None:
        self._stream = stream
        gzip = partial(zlib.decompressobj, 16 + zlib.MAX_WBITS)
        self._new_frame: Callable[[], Any] = (
            gzip if head.startswith(_GZIP) else zstandard.ZstdDecompressor().decompressobj
        )
        self._frame = self._new_frame()
        self._unused = b""
        self._output = io.BytesIO()
        self._size = 0
        self.cut = False

    def read(self, size: int, /) -> bytes:
        while not (data := self._output.read(size)):
            if not (compressed := self._unused or self._stream.read(_COMPRESSED_CHUNK)):
                break
            self._output = io.BytesIO(self._inflate(compressed))
        return data

    def _inflate(self, compressed: bytes) -> bytes:
        try:
            data: bytes = self._frame.decompress(compressed)
        except (zlib.error, zstandard.ZstdError) as error:
            raise SpanFileError(f"damaged compressed data ({error})") from None
        self.cut, self._unused = not self._frame.eof, self._frame.unused_data
        if self._frame.eof:
            self._frame = self._new_frame()
        self._size += len(data)
        if self._size > LARGEST_DECOMPRESSED:
            raise SpanFileError(f"larger than the limit of {LARGEST_DECOMPRESSED >> 30} GiB when decompressed")
        return data


def _exactly(stream: Readable, size: int) -> bytes:
    """Fewer bytes only at the end."""
    pieces = []
    while size and (piece := stream.read(min(size, _CHUNK))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
