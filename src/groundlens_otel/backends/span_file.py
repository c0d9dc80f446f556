"""Appends spans to a file of OTLP JSON lines, which other processes may be appending to as well."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from opentelemetry.exporter.otlp.json.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from ..common.shield import warn_once

if sys.platform != "win32":
    import fcntl


class SpanFileExporter(SpanExporter):
    """Starts each batch on a fresh line, so that a write which a full disk tore costs no later batch.

    Nothing is buffered: the rest of a failed write would come out later, in the middle of another process's line.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        is_pipe = self._path.exists() and not self._path.is_file()
        self._file = self._path.open("ab" if is_pipe else "a+b", buffering=0)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        line = json.dumps(encode_spans(spans).to_dict(), separators=(",", ":")).encode() + b"\n"
        self._lock(True)
        try:
            rest = memoryview(b"\n" + line if self._ends_mid_line() else line)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            warn_once(f"Spans are lost while {self._path} cannot be written: {error.strerror}")
            return SpanExportResult.FAILURE
        finally:
            self._lock(False)
        return SpanExportResult.SUCCESS

    def shutdown(self) -> None:
        self._file.close()

    def _ends_mid_line(self) -> bool:
        if not self._file.readable() or not (size := self._file.seek(0, os.SEEK_END)):
            return False
        self._file.seek(size - 1)
        return self._file.read(1) != b"\n"

    def _lock(self, held: bool) -> None:
        """Keeps other processes out. `flock` would not: a forked child shares that lock with its parent."""
        if sys.platform != "win32":
            with suppress(OSError):  # a file system without locks
                fcntl.lockf(self._file, fcntl.LOCK_EX if held else fcntl.LOCK_UN)
