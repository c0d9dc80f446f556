"""`groundlens-otel check`: a gate for CI."""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated

import typer

from ..common.terminal import printable
from . import feed, reading


def check(
    sources: reading.Sources,
    max_flagged: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="The most flagged steps to accept.", show_default="0, without --max-flag-rate"
        ),
    ] = None,
    max_flag_rate: Annotated[
        str | None, typer.Option(metavar="R", help="The largest share of scored steps to accept flagged: 0.05 or 5%.")
    ] = None,
    final: Annotated[bool, typer.Option("--final", help="Count only the last answer of each run.")] = False,
    node: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Count only what ran in these nodes; repeatable.")
    ] = None,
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
    """Fail a build on flagged steps or blocked tools.

    Exits with 0 within the limits, 1 past one or if there is no scored step to check, and 2 on bad input.

    \b
    groundlens-otel check spans.jsonl
    groundlens-otel check traces/ --max-flagged 2 --max-denied 0
    groundlens-otel check traces/ --final --max-flag-rate 5% --node "answer*"
    """
    from ..rebuild.sources import read_batches, total_bytes
    from ..rebuild.tally import Tally

    limits = {"flagged": 0 if max_flagged is None and max_flag_rate is None else max_flagged, "denied": max_denied}
    most_share = None if max_flag_rate is None else _share(max_flag_rate)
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
    chosen = feed.scorer_if(score, scorer, model, calibration, judge)
    tally = Tally()
    if chosen or push or final or node:
        with feed.traces(sources, chosen, push, "Checking", may_be_empty=True) as traces:
            for trace in traces:
                tally.add_trace(trace, final, node or [])
    else:
        with reading.progress("Reading", total_bytes(sources)) as advance, reading.without_cycle_collection():
            for batch in read_batches(sources, advance, only=Tally.READS):
                tally.add(batch.spans)

    counts = tally.counts()
    noun = "final answer" if final else "step"
    failures = list(_failures(counts, limits, most_share, noun))
    if not _steps(counts):
        advice = " If the model calls carry content, add --score." if counts["unscored"] and not score else ""
        if tally.other_nodes:
            advice += f" The nodes that --node left out: {', '.join(sorted(tally.other_nodes)[:20])}."
        failures.insert(0, f"Failed: no scored {noun} was found, so there was nothing to check.{advice}")
    for line in (*_described(counts, noun, list(tally.examples.values())), *(failures or ["Passed."])):
        typer.echo(printable(line))
    if failures:
        raise typer.Exit(1)


def _steps(counts: Counter[str]) -> int:
    return counts["trusted"] + counts["review"] + counts["flagged"]


def _described(counts: Counter[str], noun: str, examples: list[str]) -> Iterable[str]:
    yield f"Traces: {counts['traces']}  Scored {noun}s: {_steps(counts)}  Unscored model calls: {counts['unscored']}"
    yield "  ".join(f"{name.capitalize()}: {counts[name]}" for name in ("trusted", "review", "flagged", "denied"))
    if counts["rejected"]:
        yield f"Rejected by the guard, not counted: {counts['rejected']}"
    if counts["observed"]:
        yield f"Observed, not blocked: {counts['observed']}"
    yield from (f"  {example}" for example in examples)
    if (more := counts["flagged"] + counts["denied"] - len(examples)) > 0:
        yield f"  and {more} more"


def _failures(
    counts: Counter[str], limits: dict[str, int | None], most_share: Fraction | None, noun: str
) -> Iterable[str]:
    for name, limit in limits.items():
        if limit is not None and counts[name] > limit:
            yield f"Failed: {counts[name]} {name}, and --max-{name} is {limit}."
    flagged, steps = counts["flagged"], _steps(counts)
    if most_share is not None and flagged > most_share * steps:
        share = f"{flagged} of {steps} {noun}s flagged ({100 * flagged / steps:.4g}%)"
        yield f"Failed: {share}, and --max-flag-rate is {float(100 * most_share):g}%."


def _share(text: str) -> Fraction:
    """Exact, so that 7 of 100 is within 0.07."""
    if found := re.fullmatch(r"\s*(\d*\.?\d+)\s*(%?)\s*", text):
        share = Fraction(found[1]) / (100 if found[2] else 1)
        if share <= 1:
            return share
    raise ValueError(f"--max-flag-rate must be a share from 0 to 1, such as 0.05 or 5%, not {text!r}")
