"""`groundlens-otel policy`: validate a policy, test it, and try it on recorded runs."""

from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.terminal import printable
from . import reading

if TYPE_CHECKING:
    from ..policy.decisions import Decision
    from ..policy.replay import Replayed

policy = typer.Typer(help="Validate a tool policy, test it, or try it on recorded runs.")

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
    from ..policy.replay import replay as replay_traces

    rules = read_policy(file)
    traces = reading.read_traces(sources)
    if not traces:
        raise ValueError(f"{reading.named(sources)}: no spans were found")
    if score:
        traces = reading.scored(traces, reading.chosen_scorer(scorer, model, None))
    outcomes: Counter[str] = Counter()
    changed = 0
    for call in replay_traces(rules, traces):
        outcome = "unknown" if call.decision is None else call.decision.outcome
        outcomes[outcome] += 1
        changed += outcome not in (call.was, "unknown")
        typer.echo(printable(_line(call, outcome)))
    counts = "  ".join(f"{name.title()}: {outcomes[name]}" for name in ("allow", "pending", "deny", "unknown"))
    typer.echo(f"Tool calls: {outcomes.total()}  {counts}  Changed: {changed}")
    if outcomes["unknown"]:
        typer.echo("A condition on args needs spans recorded with content capture on.")
    if outcomes["unknown"] and (rules.reads("context") or rules.reads("metadata")):
        typer.echo("Fields of context and metadata are recorded when a rule reads them, as one in observe mode can.")


@policy.command()
def test(
    file: PolicyFile,
    cases: Annotated[
        Path, typer.Argument(metavar="CASES", show_default=False, help="Calls and expected outcomes, in YAML or JSON.")
    ],
) -> None:
    """Check that a policy gives each call in a table its expected outcome. Exits with 1 if one differs.

    \b
    - {tool: refund, args: {amount: 500}, context: {roles: [clerk]}, expect: pending}
    """
    from ..policy.cases import read_cases
    from ..policy.policy_file import read_policy

    rules, table, failed = read_policy(file), read_cases(cases), 0
    for case in table:
        decision = rules.decide(case)
        found = f"{case.name or case.tool}: {decision.outcome} by {decision.rule}{_cause(decision)}"
        if case.is_met_by(decision):
            typer.echo(printable(f"pass  {found}"))
        else:
            failed += 1
            expected = case.expect + (f" by {case.rule}" if case.rule else "")
            typer.echo(printable(f"FAIL  {found} ({cases}:{case.line} expects {expected})"))
    typer.echo(f"Cases: {len(table)}  Passed: {len(table) - failed}  Failed: {failed}")
    raise typer.Exit(1 if failed else 0)


@policy.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    typer.echo(files("groundlens_otel").joinpath("policy", "policy.schema.json").read_text("utf-8"), nl=False)


def _line(call: "Replayed", outcome: str) -> str:
    where = f"{call.span.trace_id[:8]}  {outcome:<7}  {call.tool}" + (f" in {call.node}" if call.node else "")
    if call.decision is None:
        return f"{where}: {call.lacking}"
    was = "" if outcome == call.was else f", was {call.was}"
    return f"{where} by {call.decision.rule}{was}{_cause(call.decision)}"


def _cause(decision: "Decision") -> str:
    """Why a condition had no answer."""
    _, _, cause = decision.reason.partition(f"'{decision.rule}': ")
    return cause and f": {cause}"
