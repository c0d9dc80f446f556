"""`groundlens-otel policy`: validate a policy, and try it on recorded runs."""

from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.terminal import printable
from . import reading

if TYPE_CHECKING:
    from ..policy.replay import Replayed

policy = typer.Typer(help="Validate a tool policy, or try it on recorded runs.")

PolicyFile = Annotated[Path, typer.Argument(metavar="FILE", show_default=False, help="A policy in YAML.")]


@policy.command()
def check(file: PolicyFile) -> None:
    """Validate a policy and print its rules. Exits with 2 if it would be refused."""
    from ..policy.policy_file import read_policy

    rules = read_policy(file)
    typer.echo(printable(f"{file} is valid (mode: {rules.mode}, on_deny: {rules.on_deny})"))
    for line in rules.lines():
        typer.echo(f"  {printable(line)}")


@policy.command()
def replay(
    file: PolicyFile,
    sources: reading.Sources,
    score: reading.Score = False,
    scorer: reading.ScorerName = "claims",
    model: reading.Model = None,
) -> None:
    """Show what a policy would have done to each recorded tool call. Nothing is run.

    \b
    groundlens-otel policy replay policy.yaml spans.jsonl
    """
    from ..policy.policy_file import read_policy
    from ..policy.replay import replay as replay_trace

    rules = read_policy(file)
    traces = reading.read_traces(sources)
    if not traces:
        raise ValueError(f"{reading.named(sources)}: no spans were found")
    if score:
        traces = reading.scored(traces, reading.chosen_scorer(scorer, model, None))
    outcomes: Counter[str] = Counter()
    changed = 0
    for spans in traces:
        for call in replay_trace(rules, spans):
            outcome = "unknown" if call.decision is None else call.decision.outcome
            outcomes[outcome] += 1
            changed += outcome not in (call.was, "unknown")
            typer.echo(printable(_line(call, outcome)))
    counts = "  ".join(f"{name.title()}: {outcomes[name]}" for name in ("allow", "pending", "deny", "unknown"))
    typer.echo(f"Tool calls: {outcomes.total()}  {counts}  Changed: {changed}")
    if outcomes["unknown"]:
        typer.echo("A condition on args needs spans recorded with content capture on.")


@policy.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    typer.echo(files("groundlens_otel").joinpath("policy", "policy.schema.json").read_text("utf-8"), nl=False)


def _line(call: "Replayed", outcome: str) -> str:
    where = f"{call.span.trace_id[:8]}  {outcome:<7}  {call.tool}" + (f" in {call.node}" if call.node else "")
    if call.decision is None:
        return f"{where}: its arguments were not recorded"
    was = "" if outcome == call.was else f", was {call.was}"
    _, _, cause = call.decision.reason.partition("': ")
    return f"{where} by {call.decision.rule}{was}" + (f": {cause}" if cause else "")
