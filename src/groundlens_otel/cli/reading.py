"""What `report` and `check` share: their sources, the progress bar, and scoring after the fact."""

import gc
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..grounding.types import Scorer
    from ..rebuild import SpanRecord

logger = logging.getLogger("groundlens_otel")

_JAEGER, _SCORING = "With a Jaeger URL", "Scoring after the fact"

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        show_default=False,
        help="Span exports: files, folders, - for standard input, or a Jaeger URL. The format is detected.",
    ),
]
TraceId = Annotated[str | None, typer.Option(metavar="ID", help="Fetch this trace.", rich_help_panel=_JAEGER)]
Service = Annotated[
    str | None, typer.Option(metavar="NAME", help="Fetch this service's traces.", rich_help_panel=_JAEGER)
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="An age (12h) or a time (2026-12-24T22:00).", show_default="1h", rich_help_panel=_JAEGER
    ),
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="The same forms.", show_default="now", rich_help_panel=_JAEGER)
]
Limit = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The most traces to fetch.", show_default="1000", rich_help_panel=_JAEGER),
]
Score = Annotated[
    bool,
    typer.Option(
        "--score",
        help="Score the model calls that have content but no score. Works on spans from OpenInference, Traceloop, "
        "OpenLIT, LangSmith and the official instrumentor too.",
        rich_help_panel=_SCORING,
    ),
]
ScorerName = Annotated[
    str,
    typer.Option(metavar="NAME", help="claims, nli or geometric.", rich_help_panel=_SCORING),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The embedding model: a hub name or a folder.", rich_help_panel=_SCORING),
]
CalibrationFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file written by calibrate.", rich_help_panel=_SCORING)
]


def with_search(sources: list[str], **options: object) -> list[str]:
    """The sources, with the options for Jaeger put into each URL."""
    if all(value is None for value in options.values()):
        return sources
    from ..rebuild.jaeger_api import with_query
    from ..rebuild.sources import is_url

    if not any(map(is_url, sources)):
        raise ValueError(f"{sources[0]}: --trace-id, --service, --since, --until and --limit need a Jaeger URL")
    return [with_query(source, **options) if is_url(source) else source for source in sources]


@contextmanager
def progress(activity: str, total: int | None) -> Iterator[Callable[..., object]]:
    """Gives a function that advances a bar, which shows only on a terminal and leaves no trace."""
    if not sys.stderr.isatty():
        yield int
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(activity, total=total))


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching millions of new objects for them would double the time to read."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_traces(sources: list[str]) -> list[list["SpanRecord"]]:
    from ..rebuild.sources import join_traces, read_batches, total_bytes

    with progress("Reading", total_bytes(sources)) as advance, without_cycle_collection():
        return join_traces(read_batches(sources, advance))


def chosen_scorer(name: str, model: str | None, calibration: Path | None) -> "Scorer":
    """Loaded now: a model that cannot be had is an error here, where in an application it only costs the scores."""
    from ..grounding import UnscorableError, make_scorer
    from ..grounding.hub import DEFAULT_MODEL

    scorer = make_scorer(name, model=model or DEFAULT_MODEL, calibration=calibration)
    try:
        getattr(scorer, "load", int)()
    except UnscorableError as error:
        raise OSError(str(error)) from None
    return scorer


def scored(traces: list[list["SpanRecord"]], scorer: "Scorer") -> list[list["SpanRecord"]]:
    """The traces with verdicts added. Warns of what the export did not allow."""
    from ..rebuild.scoring import EVIDENCE_GAP, score_spans, updated
    from ..rebuild.steps import is_model_call, is_step
    from ..report.wording import UNSCORED_REASONS, counted
    from ..telemetry import attributes

    waiting = sum(is_model_call(span) and not is_step(span) for spans in traces for span in spans)
    with progress("Scoring", waiting) as advance:
        traces = [updated(spans, score_spans(spans, scorer, on_call=advance)) for spans in traces]
    spans = [span for spans in traces for span in spans]
    for reason, words in UNSCORED_REASONS.items():
        if count := sum(span.attributes.get(attributes.UNSCORED_REASON) == reason for span in spans):
            logger.warning("%s not scored (%s). %s", counted(count, "model call"), reason, words)
    if count := sum(span.text(attributes.EXPLANATION).endswith(EVIDENCE_GAP) for span in spans):
        logger.warning("%s scored on part of the evidence. %s", counted(count, "model call"), EVIDENCE_GAP)
    return traces


def named(sources: list[str]) -> str:
    """The sources, as an error message names them."""
    from ..rebuild.jaeger_api import without_password

    names = ", ".join("standard input" if source == "-" else without_password(source) for source in sources[:3])
    return f"{names} and {len(sources) - 3} more" if sources[3:] else names
