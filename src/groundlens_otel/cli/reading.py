"""What `report` and `check` share: their sources, the progress bar, and scoring after the fact."""

import gc
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..common.terminal import printable

if TYPE_CHECKING:
    from ..grounding.types import Scorer
    from ..rebuild import SpanRecord
    from ..rebuild.joining import TraceStore

logger = logging.getLogger("groundlens_otel")

_URL, _SCORING = "With a URL", "Scoring after the fact"

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        show_default=False,
        help="Span exports: files, folders, - for standard input, or a URL of Jaeger, Tempo, Phoenix or MLflow. "
        "The format is detected.",
    ),
]
TraceId = Annotated[str | None, typer.Option(metavar="ID", help="Fetch this trace.", rich_help_panel=_URL)]
Service = Annotated[
    str | None, typer.Option(metavar="NAME", help="Fetch this service's traces from Jaeger.", rich_help_panel=_URL)
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        help="An age (12h) or a time (2026-12-24T22:00).",
        show_default="1h in Jaeger",
        rich_help_panel=_URL,
    ),
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="The same forms.", show_default="now", rich_help_panel=_URL)
]
Limit = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="The most traces to fetch.", show_default="1000 in Jaeger", rich_help_panel=_URL
    ),
]
Backend = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="jaeger, phoenix or mlflow.", show_default="detected", rich_help_panel=_URL),
]
Project = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Phoenix's project, or MLflow's experiment, by name or id.", rich_help_panel=_URL
    ),
]
Push = Annotated[
    bool,
    typer.Option("--push", help="Write each verdict back to Phoenix or MLflow, as a score.", rich_help_panel=_SCORING),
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
Judge = Annotated[
    str | None,
    typer.Option(
        metavar="PROVIDER:MODEL",
        envvar="GROUNDLENS_JUDGE",
        help="A chat model that is asked about doubted answers. It is sent their text and evidence.",
        rich_help_panel=_SCORING,
    ),
]
CalibrationFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file written by calibrate.", rich_help_panel=_SCORING)
]


def with_search(sources: list[str], **options: object) -> list[str]:
    """The sources, with the options for a server put into each URL."""
    if all(value is None for value in options.values()):
        return sources
    from ..backends.search import with_query
    from ..rebuild.sources import is_url

    if not any(map(is_url, sources)):
        raise ValueError(
            f"{sources[0]}: options that choose traces, such as --since, need a Jaeger URL, or one of Phoenix or MLflow"
        )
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


@contextmanager
def stored_traces(sources: list[str], rescoring: bool = False) -> Iterator["TraceStore"]:
    """Whole traces, one at a time. With `rescoring`, scores that were pushed to a back end earlier are left there."""
    from ..rebuild.joining import stored
    from ..rebuild.sources import read_batches, total_bytes

    with ExitStack() as stack:
        with progress("Reading", total_bytes(sources)) as advance, without_cycle_collection():
            traces = stack.enter_context(stored(read_batches(sources, advance, with_pushed=not rescoring)))
        yield traces


def read_traces(sources: list[str]) -> list[list["SpanRecord"]]:
    with stored_traces(sources) as traces:
        return list(traces)


def chosen_scorer(name: str, model: str | None, calibration: Path | None, judge: str | None = None) -> "Scorer":
    """Loaded now: a model that cannot be had is an error here, where in an application it only costs the scores."""
    from ..grounding import UnscorableError, make_scorer
    from ..grounding.hub import DEFAULT_MODEL
    from ..scoring.judge import with_judge
    from ..settings import Settings

    given = Settings.resolve({})  # for the variables that have no flag
    local = make_scorer(
        name, model=model or DEFAULT_MODEL, calibration=calibration, reader=given.reader, checks=given.checks
    )
    scorer = with_judge(local, judge)
    try:
        getattr(scorer, "load", int)()
    except UnscorableError as error:
        raise OSError(str(error)) from None
    return scorer


def scored(traces: list[list["SpanRecord"]], scorer: "Scorer") -> list[list["SpanRecord"]]:
    return list(scoring(traces, scorer))


def scoring(traces: Iterable[list["SpanRecord"]], scorer: "Scorer") -> Iterator[list["SpanRecord"]]:
    """The traces with verdicts added. After the last, warns of what the export did not allow."""
    from ..backends.backend import in_groups
    from ..rebuild.recorded import EVIDENCE_GAP, Memory, score_spans, updated
    from ..rebuild.sources import stated_roles
    from ..report.wording import UNSCORED_REASONS, counted
    from ..telemetry import attributes

    reasons: Counter[str] = Counter()
    gaps = 0
    memory = Memory(stated_roles())  # one for all, so that a flagged answer taints the later turns of its thread
    threads = getattr(scorer, "concurrency", 1)  # a judge mostly waits, so it is given several traces at a time
    with progress("Scoring", length_hint(traces) or None) as advance:
        for group in in_groups(traces, threads):
            updates = score_spans(chain.from_iterable(group), scorer, memory=memory, threads=threads)
            for spans in (updated(spans, updates) for spans in group):
                reasons.update(span.text(attributes.UNSCORED_REASON) for span in spans)
                gaps += sum(span.text(attributes.EXPLANATION).endswith(EVIDENCE_GAP) for span in spans)
                advance(1)
                yield spans
    for reason, words in UNSCORED_REASONS.items():
        if reasons[reason]:
            logger.warning("%s not scored (%s). %s", counted(reasons[reason], "model call"), reason, words)
    if gaps:
        logger.warning("%s scored on part of the evidence. %s", counted(gaps, "model call"), EVIDENCE_GAP)


@contextmanager
def pushing(sources: list[str], push: bool) -> Iterator[Callable[[list["SpanRecord"]], object]]:
    """Gives a function that writes a trace's verdicts to the back end that it came from, if `push` is set."""
    if not push:
        yield len
        return
    from ..rebuild.remote import Pusher

    pusher = Pusher(sources)
    try:
        yield pusher.add
        pusher.flush()
    finally:
        print(printable(f"Scores pushed to {pusher.server}: {pusher.count}"), file=sys.stderr)


def labelled_at(url: str, name: str | None = None) -> list[dict[str, Any]]:
    from ..rebuild.remote import labelled_examples

    return labelled_examples(url, name)


def named(sources: list[str]) -> str:
    """The sources, as an error message names them."""
    from ..backends.connection import without_password

    names = ", ".join("standard input" if source == "-" else without_password(source) for source in sources[:3])
    return f"{names} and {len(sources) - 3} more" if sources[3:] else names
