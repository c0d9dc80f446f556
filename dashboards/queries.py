"""PromQL for the dashboards, under the names that Prometheus gives to the package's metrics."""

ANSWERS = "groundlens_answers_total"
FINAL_ANSWERS = "groundlens_final_answers_total"
GUARDED = "groundlens_guard_answers_total"
GUARD_DECISIONS = "groundlens_guard_decisions_total"
JUDGED = "groundlens_judge_requests_total"
UNSCORED = "groundlens_unscored_total"
DECISIONS = "groundlens_policy_tool_decisions_total"
SCORE = "groundlens_answer_score"
LAG = "groundlens_scoring_lag_seconds"
QUEUE_DEPTH = "groundlens_scoring_queue_depth"
CALL_DURATION = "gen_ai_client_operation_duration_seconds"
TOOL_DURATION = "gen_ai_execute_tool_duration_seconds"
TOKENS = "gen_ai_client_token_usage"

SERVICE = "service_name"
NODE = "langgraph_node"
MODEL = "gen_ai_request_model"
TOOL = "gen_ai_tool_name"
TOKEN_TYPE = "gen_ai_token_type"
TRIAGE = "groundlens_triage"
FINAL_TRIAGE = "groundlens_final_triage"
ROLE = "groundlens_role"
GUARD_ACTION = "groundlens_guard_action"
GUARD_OUTCOME = "groundlens_guard_outcome"
JUDGE_OUTCOME = "groundlens_judge_outcome"
UNSCORED_REASON = "groundlens_unscored_reason"
OUTCOME = "groundlens_policy_outcome"
RULE = "groundlens_policy_rule"
MODE = "groundlens_policy_mode"
APPROVAL = "groundlens_policy_approval"

WHOLE_RANGE = "$__range"
EACH_BAR = "$__interval"
MOVING = "$__rate_interval"


def of_service(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join([f'{SERVICE}=~"$service"', *matchers]) + "}"


def of_node(metric: str, *matchers: str) -> str:
    return of_service(metric, f'{NODE}=~"$node"', *matchers)


def growth(series: str, window: str, *by: str) -> str:
    """How much counters grew in the window.

    increase() needs two samples and extrapolates, so it shows nothing of a short-lived process and misses every
    series' first count. Here it serves only where a counter was reset. Otherwise the growth is the last sample less
    the one before the window or, for a new series, all of it.
    """
    last = f"last_over_time({series}[{window}])"
    return (
        f"sum by ({', '.join(by)}) (\n"
        f"  increase({series}[{window}]) and resets({series}[{window}]) > 0\n"
        f"  or {last} - last_over_time({series}[1h] offset {window}) >= 0\n"
        f"  or {last}\n)"
    )


def share(series: str, matcher: str, window: str, *by: str) -> str:
    """Of the growth of some series, the part that matches: zero where none does, and absent where nothing grew."""
    whole, part = growth(series, window, *by), growth(f"{series.removesuffix('}')}, {matcher}}}", window, *by)
    return f"({part} or 0 * {whole}) / ({whole} > 0)"


def flag_rate(window: str, *by: str) -> str:
    return share(of_node(ANSWERS), f'{TRIAGE}="flagged"', window, *by)


def quantile(fraction: float, buckets: str, *by: str) -> str:
    return f"histogram_quantile({fraction}, {growth(buckets, MOVING, 'le', *by)})"
