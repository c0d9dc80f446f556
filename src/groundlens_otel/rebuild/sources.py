"""Reads files, folders, standard input and URLs into traces."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..common.terminal import printable
from ..history.roles import Roles
from ..settings import Settings
from .detection import SpanGroup, read_stream
from .framing import Readable
from .joining import join_traces
from .limits import NotSpansError
from .spans import Wanted
from .steps import is_model_call
from .trace import AgentTrace

logger = logging.getLogger("groundlens_otel")

NO_MODEL_CALL = (
    "No model call was recognised in these spans (%d), so there are no steps. A call is known by "
    "gen_ai.operation.name, or by its kind in OpenInference, Traceloop, LangSmith, Langfuse or MLflow."
)

Source = str | os.PathLike[str]
_Reader = Callable[[Readable, str], Iterator[SpanGroup]]


def load_traces(source: Source | Iterable[Source], *more: Source) -> list[AgentTrace]:
    """The traces in span exports, by start time.

    A source is a file, a folder, `-` for standard input, or a URL of Jaeger, Tempo, Phoenix or MLflow. A trace that is
    split over several is joined, and a span delivered twice counts once. Raises ValueError or OSError, naming the
    source and the cause.
    """
    sources = [source, *more] if isinstance(source, str | os.PathLike) else [*source, *more]
    return [AgentTrace(spans) for spans in join_traces(read_batches(sources))]


def read_batches(
    sources: Iterable[Source], on_read: Callable[[int], object] = int, only: Wanted = None, with_pushed: bool = True
) -> Iterator[SpanGroup]:
    """Spans as they come, duplicates included. `on_read` is told each number of bytes read.

    `with_pushed` gives a span from Phoenix or MLflow the verdict that was sent there as a score, if it has none.
    """
    spans, any_call = 0, False
    for group in _groups(sources, on_read, only, with_pushed):
        spans += len(group.spans)
        any_call = any_call or any(map(is_model_call, group.spans))
        yield group
    if spans and not any_call:
        logger.warning(NO_MODEL_CALL, spans)


def _groups(
    sources: Iterable[Source], on_read: Callable[[int], object], only: Wanted, with_pushed: bool
) -> Iterator[SpanGroup]:
    def read(stream: Readable, name: str) -> Iterator[SpanGroup]:
        return read_stream(_Counted(stream, on_read), name, only)

    for source in sources:
        if source == "":  # an unset shell variable, which Path would take for the current folder
            raise ValueError("The name of a source is empty")
        if source == "-":
            yield from read(sys.stdin.buffer, "standard input")
        elif is_url(source):
            yield from _read_url(str(source), read, with_pushed)
        elif Path(source).is_dir():
            yield from _read_folder(Path(source), read)
        else:
            yield from _read_file(Path(source), read)


def total_bytes(sources: Iterable[Source]) -> int | None:
    """How much there is to read, if that can be known beforehand."""
    paths = [Path(source) for source in sources]
    files = [file for path in paths for file in (_files_in(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    return sum(file.stat().st_size for file in files) if all(map(os.path.isfile, files)) else None


def stated_roles() -> Roles:
    """For spans that do not give their role, from the variables that `instrument()` reads."""
    settings = Settings.resolve({})
    return Roles(settings.roles, settings.answer_arguments)


def is_url(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def _read_url(url: str, read: _Reader, with_pushed: bool) -> Iterator[SpanGroup]:
    from .remote import read_url  # the HTTP client takes longer to import than a small file to read

    return read_url(url, read, with_pushed)


def _read_file(path: Path, read: _Reader) -> Iterator[SpanGroup]:
    try:
        with path.open("rb") as file:
            yield from read(file, str(path))
    except OSError as error:
        raise type(error)(f"{path}: {error.strerror or error}") from None


def _read_folder(folder: Path, read: _Reader) -> Iterator[SpanGroup]:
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
        and not any(part.startswith((".", "groundlens-data-")) for part in path.relative_to(folder).parts)
    )


class _Counted:
    def __init__(self, stream: Readable, on_read: Callable[[int], object]) -> None:
        self._stream, self._on_read = stream, on_read

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size)
        self._on_read(len(data))
        return data
