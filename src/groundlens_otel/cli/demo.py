"""`groundlens-otel demo`: the whole path from a running agent to a report, with no key and no server."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.terminal import printable


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write spans.jsonl and report.html.")] = Path("out"),
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Also send spans, metrics and events to this OTLP endpoint.")
    ] = None,
    scorer: Annotated[str, typer.Option(metavar="NAME", help="claims, nli, geometric or off.")] = "claims",
) -> None:
    """Run a scripted agent, score its answers, and turn its exported spans into a report."""
    from ..demo import build_agent, build_policy, request
    from ..grounding import UnscorableError
    from ..guard import AnswerGuard
    from ..instrumentor import GroundlensInstrumentor
    from ..provider import EXPORT_AT_EXIT_SECONDS, setup_tracing
    from ..rebuild import load_traces
    from ..settings import Settings

    settings = Settings.resolve({"scorer": scorer})
    if settings.scorer != "off":
        try:  # a first download may take longer than an answer waits for its score
            getattr(settings.chosen_scorer(), "load")()  # noqa: B009
        except UnscorableError as error:
            raise OSError(str(error)) from error

    spans, report = out / "spans.jsonl", out / "report.html"
    spans.unlink(missing_ok=True)
    setup_tracing("groundlens-demo", endpoint=endpoint, file=spans)
    instrumentor = GroundlensInstrumentor()
    instrumentor.instrument(scorer=scorer, capture_content=True, policy=build_policy(settings.scorer != "off"))
    guard = None if settings.scorer == "off" else AnswerGuard(fallback="A colleague will confirm that for you.")
    build_agent(guard).invoke(request())
    while not instrumentor.flush(0.1):  # the queue's age limit bounds this
        pass
    instrumentor.flush(EXPORT_AT_EXIT_SECONDS)

    (trace,) = load_traces(spans)
    trace.to_html(report)
    typer.echo(trace.summary() + "\n")
    guarded = {decision.span_id: decision.action for decision in trace.guard_decisions}
    for step in trace.steps:
        if step.rejected:
            action = "asked again" if guarded[step.span_id] == "retry" else "gave its fallback"
            typer.echo(printable(f"{step.node_name} (held back; the guard {action}): {step.score.explanation}"))
        elif step.node_name in (each.node_name for each in trace.guard_decisions):
            typer.echo(printable(f"{step.node_name} (repaired): {step.output_text}"))
        elif step.triage == "flagged":
            sources = ", ".join(trace.steps[index].node_name for index in step.tainted_by)
            taint = f" (given flagged text from {sources})" if sources else ""
            typer.echo(printable(f"{step.node_name}{taint}: {step.score.explanation}"))
    typer.echo(f"\nSpans:  {printable(str(spans))}\nReport: {printable(str(report))}")
