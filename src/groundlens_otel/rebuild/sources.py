"""Reads files, folders, standard input and URLs into traces."""

import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..common.terminal import printable
from ..telemetry import attributes
from .documents import Batch, read_stream
from .framing import Readable
from .limits import NotSpansError
from .spans import SpanRecord, Wanted
from .trace import AgentTrace

logger = logging.getLogger("groundlens_otel")

Source = str | os.PathLike[str]
_Reader = Callable[[Readable, str], Iterator[Batch]]


def load_traces(source: Source | Iterable[Source], *more: Source) -> list[AgentTrace]:
    """The traces in span exports, by start time.

    A source is a file, a folder, `-` for standard input, or a Jaeger URL. A trace that is split over several is
    joined, and a span delivered twice counts once. Raises ValueError or OSError, naming the source and the cause.
    """
    sources = [source, *more] if isinstance(source, str | os.PathLike) else [*source, *more]
    return [AgentTrace(spans) for spans in join_traces(read_batches(sources))]


def join_traces(batches: Iterable[Batch]) -> list[list[SpanRecord]]:
    """The spans of each trace, with the traces by start time."""
    traces: dict[str, dict[str, SpanRecord]] = defaultdict(dict)
    filed_under: dict[str, str] = {}
    for batch in batches:
        for span in batch.spans:
            spans = traces[span.trace_id]
            known = spans.setdefault(span.span_id, span)
            if known is not span and _completeness(span) > _completeness(known):
                spans[span.span_id] = span
            if batch.format == "saved":
                filed_under[span.trace_id] = batch.spans[0].trace_id
    joined: dict[str, list[SpanRecord]] = defaultdict(list)
    for trace_id, spans in traces.items():
        joined[filed_under.get(trace_id, trace_id)] += spans.values()
    return sorted(joined.values(), key=lambda spans: (min(span.start_ns for span in spans), spans[0].trace_id))


def read_batches(
    sources: Iterable[Source], on_read: Callable[[int], object] = int, only: Wanted = None
) -> Iterator[Batch]:
    """Spans as they come, duplicates included. `on_read` is told each number of bytes read."""

    def read(stream: Readable, name: str) -> Iterator[Batch]:
        return read_stream(_Counted(stream, on_read), name, only)

    for source in sources:
        if source == "":  # an unset shell variable, which Path would take for the current folder
            raise ValueError("The name of a source is empty")
        if source == "-":
            yield from read(sys.stdin.buffer, "standard input")
        elif is_url(source):
            yield from _read_url(str(source), read)
        elif Path(source).is_dir():
            yield from _read_folder(Path(source), read)
        else:
            yield from _read_file(Path(source), read)


def total_bytes(sources: Iterable[Source]) -> int | None:
    """How much there is to read, if that can be known beforehand."""
    paths = [Path(source) for source in sources]
    files = [file for path in paths for file in (_files_in(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    return sum(file.stat().st_size for file in files) if all(map(os.path.isfile, files)) else None


def is_url(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def _completeness(span: SpanRecord) -> tuple[bool, int]:
    """Of two copies of a span, as from before and after `serve`, the scored one is kept."""
    return attributes.SCORE in span.attributes, len(span.attributes) + len(span.events)


def _read_url(url: str, read: _Reader) -> Iterator[Batch]:
    from .jaeger_api import fetch, search_limit

    trace_ids: set[str] = set()
    with fetch(url) as (response, name):
        for batch in read(response, name):
            trace_ids.update(span.trace_id for span in batch.spans)
            yield batch
    if str(len(trace_ids)) == search_limit(url):
        logger.warning("%s: the search reached its limit of %d traces; raise --limit", printable(name), len(trace_ids))


def _read_file(path: Path, read: _Reader) -> Iterator[Batch]:
    try:
        with path.open("rb") as file:
            yield from read(file, str(path))
    except OSError as error:
        raise type(error)(f"{path}: {error.strerror or error}") from None


def _read_folder(folder: Path, read: _Reader) -> Iterator[Batch]:
    files = _files_in(folder)
    skipped = []
    for path in files:
        try:
            yield from _read_file(path, read)
        except NotSpansError as error:
            skipped.append(error)
    if len(skipped) == len(files):
        raise NotSpansError(f"{folder}: the folder has no span exports" + (f" ({skipped[0]})" if skipped else ""))
    for problem in skipped:
        logger.warning("Skipped %s", printable(str(problem)))


def _files_in(folder: Path) -> list[Path]:
    """Subfolders included. Hidden files are left out, and so are reports, which often lie beside their spans."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.suffix.lower() != ".html"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


class _Counted:
    def __init__(self, stream: Readable, on_read: Callable[[int], object]) -> None:
        self._stream, self._on_read = stream, on_read

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size)
        self._on_read(len(data))
        return data
