"""Writes the Grafana dashboards beside this file: `python -m dashboards.generate`."""

import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, DashboardLinkType

from . import queries as q
from .panels import bars, counts, heat_map, lines, ranking, total, traces, variable
from .queries import EACH_BAR, MOVING, WHOLE_RANGE, flag_rate, growth, of_node, of_service, quantile, share

TAG = "groundlens"
EVERY_STEP = "Of every model call: answers, working steps, and attempts that a guard rejected."
WHOLE_SERVICE = "For the whole service: this metric has no node."


def grounding() -> list[Any]:
    answers = of_node(q.ANSWERS)
    flagged = of_node(q.ANSWERS, f'{q.TRIAGE}="flagged"')
    score_sum, score_count = (growth(of_node(f"{q.SCORE}_{part}"), WHOLE_RANGE) for part in ("sum", "count"))
    return [
        total("Scored answers", growth(answers, WHOLE_RANGE), "blue").description(EVERY_STEP),
        total("Flagged answers", growth(flagged, WHOLE_RANGE), "red").description(EVERY_STEP),
        total("Flag rate", flag_rate(WHOLE_RANGE), "red", "percentunit").no_value("No answers").description(EVERY_STEP),
        total("Mean score", f"{score_sum} / ({score_count} > 0)", "blue").decimals(2).no_value("No answers"),
        *_runs(),
        *_guard(),
        lines("Flag rate over time", "percentunit", {_legend(q.SERVICE): flag_rate(MOVING, q.SERVICE)}),
        bars("Answers by triage", growth(answers, EACH_BAR, q.TRIAGE), q.TRIAGE),
        ranking("Worst nodes by flag rate", flag_rate(WHOLE_RANGE, q.NODE), q.NODE, "percentunit").max(1),
        ranking("Worst models by flag rate", flag_rate(WHOLE_RANGE, q.MODEL), q.MODEL, "percentunit").max(1),
        heat_map("Score distribution", growth(of_node(f"{q.SCORE}_bucket"), EACH_BAR, "le")).description(
            "Higher is better. Each marker is one answer, and links to its trace."
        ),
        lines("Flag rate of answers and of working steps", "percentunit", {_legend(q.ROLE): flag_rate(MOVING, q.ROLE)}),
        traces("Flagged traces", "groundlens.triage=flagged"),
    ]


def _runs() -> list[Any]:
    """What the reader got, apart from what went wrong on the way."""
    runs, working = of_service(q.FINAL_ANSWERS), of_node(q.ANSWERS, f'{q.ROLE}="working"')

    def rate(title: str, series: str, label: str) -> Any:
        return total(title, share(series, f'{label}="flagged"', WHOLE_RANGE), "red", "percentunit").no_value("None")

    return [
        total("Final answers", growth(runs, WHOLE_RANGE), "blue").description(WHOLE_SERVICE),
        rate("Final answers flagged", runs, q.FINAL_TRIAGE).description(WHOLE_SERVICE),
        rate("Runs with a flagged step", runs, q.TRIAGE).description(WHOLE_SERVICE),
        rate("Working steps flagged", working, q.TRIAGE),
        bars("Runs by final answer", growth(runs, EACH_BAR, q.FINAL_TRIAGE), q.FINAL_TRIAGE).description(WHOLE_SERVICE),
        bars("Runs by worst step", growth(runs, EACH_BAR, q.TRIAGE), q.TRIAGE).description(WHOLE_SERVICE),
    ]


def _guard() -> list[Any]:
    def count(title: str, outcomes: str, color: str) -> Any:
        return total(title, growth(of_node(q.GUARDED, f'{q.GUARD_OUTCOME}=~"{outcomes}"'), WHOLE_RANGE), color)

    columns = {q.NODE: "Node", q.GUARD_ACTION: "Action", q.TRIAGE: "Verdict"}
    return [
        count("Caught by a guard", "repaired|reworked|replaced|raised|paused", "orange"),
        count("Repaired by a retry", "repaired", "green"),
        count("Replaced by a fallback", "replaced|rejected", "yellow"),
        count("Let through unscored", "unscored", "red"),
        bars("Guarded answers by outcome", growth(of_node(q.GUARDED), EACH_BAR, q.GUARD_OUTCOME), q.GUARD_OUTCOME),
        counts("Guard actions by node", growth(of_node(q.GUARD_DECISIONS), WHOLE_RANGE, *columns), columns),
    ]


def policy() -> list[Any]:
    decisions = of_node(q.DECISIONS)
    allowed, denied, pending = (of_node(q.DECISIONS, f'{q.OUTCOME}="{name}"') for name in ("allow", "deny", "pending"))
    approved = of_node(q.DECISIONS, f'{q.APPROVAL}="approved"')
    answered = of_node(q.DECISIONS, f'{q.APPROVAL}!=""')
    denial_columns = {q.TOOL: "Tool", q.RULE: "Rule", q.MODE: "Mode"}
    approval_columns = {q.TOOL: "Tool", q.RULE: "Rule", q.APPROVAL: "Answer"}
    return [
        total("Allowed", growth(allowed, WHOLE_RANGE), "green"),
        total("Denied", growth(denied, WHOLE_RANGE), "red").description("Counts rules in observe mode too."),
        total("Paused for approval", growth(pending, WHOLE_RANGE), "yellow"),
        total("Approved", growth(approved, WHOLE_RANGE), "green"),
        bars("Decisions by outcome", growth(decisions, EACH_BAR, q.OUTCOME), q.OUTCOME),
        ranking("Most denied tools", growth(denied, WHOLE_RANGE, q.TOOL) + " > 0", q.TOOL),
        counts("Denials by tool and rule", growth(denied, WHOLE_RANGE, *denial_columns), denial_columns),
        counts("Approvals by tool and rule", growth(answered, WHOLE_RANGE, *approval_columns), approval_columns),
        traces("Traces with a denial", "groundlens.policy.outcome=deny"),
    ]


def health() -> list[Any]:
    lag = of_service(f"{q.LAG}_bucket")
    calls = of_service(f"{q.CALL_DURATION}_bucket", 'gen_ai_operation_name!="retrieval"')
    tools = of_service(f"{q.TOOL_DURATION}_bucket")
    depth = f"sum by ({q.SERVICE}) (last_over_time({of_service(q.QUEUE_DEPTH)}[2m]))"
    for_whole_service = [
        lines("Answers awaiting a score", "short", {_legend(q.SERVICE): depth}),
        lines("Scoring lag", "s", {"median": quantile(0.5, lag), "p95": quantile(0.95, lag)}, exemplars=True),
        lines("Model call duration, p95", "s", {_legend(q.MODEL): quantile(0.95, calls, q.MODEL)}, exemplars=True),
        lines("Tool duration, p95", "s", {_legend(q.TOOL): quantile(0.95, tools, q.TOOL)}, exemplars=True),
        bars("Tokens", growth(of_service(f"{q.TOKENS}_sum"), EACH_BAR, q.TOKEN_TYPE), q.TOKEN_TYPE),
        bars("Requests to the judge", growth(of_service(q.JUDGED), EACH_BAR, q.JUDGE_OUTCOME), q.JUDGE_OUTCOME),
    ]
    unscored = of_node(q.UNSCORED)
    columns = {q.SERVICE: "Service", q.NODE: "Node", q.UNSCORED_REASON: "Reason"}
    return [
        bars("Unscored calls by reason", growth(unscored, EACH_BAR, q.UNSCORED_REASON), q.UNSCORED_REASON),
        counts("Where calls go unscored", growth(unscored, WHOLE_RANGE, *columns), columns),
        *(panel.description(WHOLE_SERVICE) for panel in for_whole_service),
    ]


def _legend(label: str) -> str:
    return "{{" + label + "}}"


def render(name: str, panels: list[Any]) -> str:
    ours = '__name__=~"groundlens_.+"'
    others = DashboardLink("Groundlens").type(DashboardLinkType.DASHBOARDS).tags([TAG])
    others.include_vars(True).keep_time(True).build().placement = None  # the SDK's default hides links in a menu
    board = (
        Dashboard(f"Groundlens: {name}")
        .uid(f"groundlens-{name}")
        .tags([TAG])
        .time("now-1h", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(variable("service", f"label_values({{{ours}}}, {q.SERVICE})"))
        .with_variable(variable("node", f"label_values({of_service('', ours)}, {q.NODE})"))
    )
    for number, panel in enumerate(panels, 1):
        board.with_panel(panel.id(number))
    return json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


def rendered() -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    return {f"{panels.__name__}.json": render(panels.__name__, panels()) for panels in (grounding, policy, health)}


if __name__ == "__main__":
    for file_name, text in rendered().items():
        Path(__file__).with_name(file_name).write_text(text, encoding="utf-8")
