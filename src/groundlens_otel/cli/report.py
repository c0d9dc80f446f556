"""`groundlens-otel report`: exported spans to a page, JSON or text."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.terminal import printable, printable_json
from . import feed, reading, writing

if TYPE_CHECKING:
    from ..rebuild import AgentTrace

DEFAULT_PAGE = Path("report.html")

_LARGE_PAGE = 50_000_000


class Format(StrEnum):
    HTML = "html"
    JSON = "json"
    TEXT = "text"


def report(
    sources: reading.Sources,
    output: Annotated[
        str | None,  # a Path would lose the slash that asks for a folder
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to write: a file, - for standard output, or FOLDER/ for more traces than one page holds. "
            f"HTML goes to {DEFAULT_PAGE} unless told, and the rest is printed.",
        ),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="One self-contained page, a list of AgentTrace objects, or a tree.",
            show_default="html, or what FILE ends in",
        ),
    ] = None,
    score: reading.Score = False,
    scorer: reading.ScorerName = "claims",
    model: reading.Model = None,
    calibration: reading.CalibrationFile = None,
    judge: reading.Judge = None,
    push: reading.Push = False,
    trace_id: reading.TraceId = None,
    service: reading.Service = None,
    since: reading.Since = None,
    until: reading.Until = None,
    limit: reading.Limit = None,
    backend: reading.Backend = None,
    project: reading.Project = None,
) -> None:
    """Show which step of each trace went wrong, and why.

    Reads OTLP (JSON, JSON lines, protobuf), the Collector's files, Jaeger, Tempo, console output and AgentTrace JSON.

    \b
    groundlens-otel report spans.jsonl
    groundlens-otel report traces/ -o report/
    groundlens-otel report other-tool.jsonl --score --format text
    groundlens-otel report http://localhost:16686 --service my-agent --since 12h
    """
    from ..report import write_folder

    form = form or {".json": Format.JSON, ".txt": Format.TEXT}.get(Path(output or "").suffix.lower(), Format.HTML)
    path = Path(output) if output else DEFAULT_PAGE if form is Format.HTML else writing.STANDARD_OUTPUT
    as_folder = bool(output) and (path.is_dir() or str(output).endswith(("/", os.sep)))
    if as_folder and form is not Format.HTML:
        raise ValueError(f"{output}: this is a folder, which only HTML can be written to; name a file in it")
    writing.refuse_to_overwrite(sources, path)
    chosen = feed.scorer_if(score, scorer, model, calibration, judge)
    sources = reading.with_search(
        sources,
        traceID=trace_id,
        service=service,
        start=since,
        end=until,
        limit=limit,
        backend=backend,
        project=project,
    )
    counts: Counter[str] = Counter()

    def counted(traces: Iterable["AgentTrace"]) -> Iterator["AgentTrace"]:
        for trace in traces:
            counts.update(traces=1, steps=trace.total_steps, flagged=trace.flagged_steps)
            yield trace

    with feed.traces(sources, chosen, push, "" if path == writing.STANDARD_OUTPUT else "Writing") as traces:
        if as_folder:
            write_folder(counted(traces), path)
        else:
            writing.write(path, _rendered(counted(traces), form))
    if path != writing.STANDARD_OUTPUT:
        summary = "traces {traces}, scored steps {steps}, flagged {flagged}".format_map(counts)
        print(printable(f"Wrote {path / 'index.html' if as_folder else path}: {summary}"), file=sys.stderr)
    if form is Format.HTML and path.is_file() and path.stat().st_size > _LARGE_PAGE:
        print("A page this large is slow to open. With -o FOLDER/ it loads only what is read.", file=sys.stderr)


def _rendered(traces: Iterable["AgentTrace"], form: Format) -> Iterator[str]:
    from ..report import render_html, render_text

    if form is Format.HTML:
        yield render_html(traces)
    elif form is Format.TEXT:
        yield from render_text(traces)
    else:
        for number, trace in enumerate(traces):
            yield (",\n" if number else "[\n") + printable_json(trace.to_json())
        yield "\n]\n"
