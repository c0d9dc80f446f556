"""`groundlens-otel check`: a gate for CI."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from ..terminal import printable
from . import reading

if TYPE_CHECKING:
    from ..rebuild.tally import Tally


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

    failures = list(_failures(tally, max_flagged, max_denied, hint=not score))
    for line in (*_counts(tally), *(failures or ["Passed."])):
        typer.echo(printable(line))
    if failures:
        raise typer.Exit(1)


def _counts(tally: "Tally") -> Iterable[str]:
    steps = tally.triages
    yield f"Traces: {len(tally.trace_ids)}  Scored steps: {steps.total()}  Unscored model calls: {tally.unscored_calls}"
    yield f"Trusted: {steps['trusted']}  Review: {steps['review']}  Flagged: {steps['flagged']}  Denied: {tally.denied}"
    if tally.observed:
        yield f"Observed, not blocked: {tally.observed}"
    yield from (f"  {example}" for example in tally.examples)
    if (more := steps["flagged"] + tally.denied - len(tally.examples)) > 0:
        yield f"  and {more} more"


def _failures(tally: "Tally", max_flagged: int, max_denied: int | None, hint: bool) -> Iterable[str]:
    if not tally.triages.total():
        advice = " If the model calls carry content, add --score." if hint and tally.unscored_calls else ""
        yield f"Failed: no scored step was found, so there was nothing to check.{advice}"
    if tally.triages["flagged"] > max_flagged:
        yield f"Failed: {tally.triages['flagged']} flagged, and --max-flagged is {max_flagged}."
    if max_denied is not None and tally.denied > max_denied:
        yield f"Failed: {tally.denied} denied, and --max-denied is {max_denied}."
