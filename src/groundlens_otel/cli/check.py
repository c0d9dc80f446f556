"""`groundlens-otel check`: a gate for CI."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import typer

from ..common.terminal import printable
from . import reading


def check(
    sources: reading.Sources,
    max_flagged: Annotated[int, typer.Option(metavar="N", min=0, help="The most flagged steps to accept.")] = 0,
    max_denied: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="The most blocked tool calls to accept. Denials in observe mode blocked nothing, and do not count.",
            show_default="no limit",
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
    """Fail a build on flagged steps or blocked tools.

    Exits with 0 within the limits, 1 past one or if there is no scored step to check, and 2 on bad input.

    \b
    groundlens-otel check spans.jsonl
    groundlens-otel check traces/ --max-flagged 2 --max-denied 0
    """
    from ..rebuild.sources import read_batches, total_bytes
    from ..rebuild.tally import Tally

    sources = reading.with_search(sources, traceID=trace_id, service=service, start=since, end=until, limit=limit)
    tally = Tally()
    if score:
        chosen = reading.chosen_scorer(scorer, model, calibration)
        for spans in reading.scored(reading.read_traces(sources), chosen):
            tally.add(spans)
    else:
        with reading.progress("Reading", total_bytes(sources)) as advance, reading.without_cycle_collection():
            for batch in read_batches(sources, advance, only=Tally.READS):
                tally.add(batch.spans)

    counts = tally.counts()
    failures = list(_failures(counts, max_flagged, max_denied, hint=not score))
    for line in (*_described(counts, list(tally.examples.values())), *(failures or ["Passed."])):
        typer.echo(printable(line))
    if failures:
        raise typer.Exit(1)


def _steps(counts: Counter[str]) -> int:
    return counts["trusted"] + counts["review"] + counts["flagged"]


def _described(counts: Counter[str], examples: list[str]) -> Iterable[str]:
    yield f"Traces: {counts['traces']}  Scored steps: {_steps(counts)}  Unscored model calls: {counts['unscored']}"
    yield "  ".join(f"{name.capitalize()}: {counts[name]}" for name in ("trusted", "review", "flagged", "denied"))
    if counts["observed"]:
        yield f"Observed, not blocked: {counts['observed']}"
    yield from (f"  {example}" for example in examples)
    if (more := counts["flagged"] + counts["denied"] - len(examples)) > 0:
        yield f"  and {more} more"


def _failures(counts: Counter[str], max_flagged: int, max_denied: int | None, hint: bool) -> Iterable[str]:
    if not _steps(counts):
        advice = " If the model calls carry content, add --score." if hint and counts["unscored"] else ""
        yield f"Failed: no scored step was found, so there was nothing to check.{advice}"
    for name, limit in (("flagged", max_flagged), ("denied", max_denied)):
        if limit is not None and counts[name] > limit:
            yield f"Failed: {counts[name]} {name}, and --max-{name} is {limit}."
