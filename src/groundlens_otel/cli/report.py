"""`groundlens-otel report`: exported spans to a page, JSON or text."""

import io
import sys
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.terminal import printable, printable_json
from . import reading

if TYPE_CHECKING:
    from ..rebuild import AgentTrace

DEFAULT_PAGE = Path("report.html")


class Format(StrEnum):
    HTML = "html"
    JSON = "json"
    TEXT = "text"


def report(
    sources: reading.Sources,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=f"Where to write; - is standard output. HTML goes to {DEFAULT_PAGE} unless told, the rest is printed.",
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
    trace_id: reading.TraceId = None,
    service: reading.Service = None,
    since: reading.Since = None,
    until: reading.Until = None,
    limit: reading.Limit = None,
) -> None:
    """Show which step of each trace went wrong, and why.

    Reads OTLP (JSON, JSON lines, protobuf), the Collector's files, Jaeger, Tempo, console output and AgentTrace JSON.

    \b
    groundlens-otel report spans.jsonl
    groundlens-otel report other-tool.jsonl --score --format text
    groundlens-otel report http://localhost:16686 --service my-agent --since 12h
    """
    from ..rebuild import AgentTrace
    from ..rebuild.files import replace_file

    form = form or {".json": Format.JSON, ".txt": Format.TEXT}.get(output.suffix.lower() if output else "", Format.HTML)
    output = output or (DEFAULT_PAGE if form is Format.HTML else Path("-"))
    _refuse_to_overwrite(sources, output)
    chosen = reading.chosen_scorer(scorer, model, calibration) if score else None
    spans = reading.read_traces(
        reading.with_search(sources, traceID=trace_id, service=service, start=since, end=until, limit=limit)
    )
    if not spans:
        raise ValueError(f"{reading.named(sources)}: no spans were found")
    traces = [AgentTrace(each) for each in (reading.scored(spans, chosen) if chosen else spans)]

    if output == Path("-"):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        sys.stdout.writelines(_rendered(traces, form, int))
        return
    with reading.progress("Writing", len(traces)) as advance:
        replace_file(output, _rendered(traces, form, advance))
    steps, flagged = sum(trace.total_steps for trace in traces), sum(trace.flagged_steps for trace in traces)
    print(printable(f"Wrote {output}: traces {len(traces)}, scored steps {steps}, flagged {flagged}"), file=sys.stderr)


def _refuse_to_overwrite(sources: list[str], output: Path) -> None:
    if output.is_file() and any(Path(source).resolve() == output.resolve() for source in sources):
        raise ValueError(f"{output}: this is a source too, and writing the report there would destroy its spans")


def _rendered(traces: list["AgentTrace"], form: Format, on_trace: Callable[[], object]) -> Iterator[str]:
    from ..report import render_text, stream_html

    if form is Format.HTML:
        yield from stream_html(traces, on_trace=on_trace)
    elif form is Format.TEXT:
        yield from render_text(traces)
    else:
        for number, trace in enumerate(traces):
            yield (",\n" if number else "[\n") + printable_json(trace.to_json())
            on_trace()
        yield "\n]\n"
