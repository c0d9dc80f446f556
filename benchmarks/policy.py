"""The cost of a policy decision, as a ratio to one bare SDK span in the same run: `python -m benchmarks.policy`.

"Decision" is everything from the tool's input to the outcome: finding the policies, reading the arguments if a
condition needs them, and the rules. "Gate" adds the record of it, measured as a traced `tool.run` with the policy
less the same call without. The arms take turns, and each figure is the median CPU time over the rounds.
"""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.internals.tools import parse
from groundlens_otel.policy.arrivals import InputCall
from groundlens_otel.policy.latch import current_attempt
from groundlens_otel.policy.registry import in_force
from groundlens_otel.policy.rulings import Ruling
from groundlens_otel.policy.waiting import finish

ROUNDS, CALLS = 31, 500
ARGUMENTS = {"order": "A-5512", "amount": 40}
BY_NAME = "".join(f"  - {{name: r{n}, tools: [tool_{n}, 'group_{n}_*'], outcome: deny}}\n" for n in range(100))
CONDITION = "  - {name: large, tools: refund, when: args.amount > 100, outcome: deny}\n"
BUDGET = """rules:
  - name: budget
    tools: refund
    when: sum(history.filter(c, c.tool == "refund").map(c, c.args.amount) + [args.amount]) > 1000000
    outcome: deny
"""
HISTORY = 1000  # calls
POLICIES = {"100 rules by name": (BY_NAME, 1), "and one CEL condition": (BY_NAME + CONDITION, 3)}


@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    return "done"


def microseconds(function):
    function()
    start = time.process_time()
    for _ in range(CALLS):
        function()
    return (time.process_time() - start) / CALLS * 1e6


def one_round(provider, paths):
    tracer = provider.get_tracer("bare")

    def bare_span():
        with tracer.start_as_current_span("span"):
            pass

    parsed = parse(refund, ARGUMENTS, None)

    def decide():
        call = InputCall(refund, ARGUMENTS, None, None, is_checked=True)
        call.parsed = parsed  # the tool parses its input once, with or without a policy
        ruling = Ruling(call, in_force())
        finish(ruling.weigh())
        assert ruling.is_settled

    times = {"span": microseconds(bare_span)}
    for name, path in paths.items():
        GroundlensInstrumentor().instrument(tracer_provider=provider, scorer="off", policy=path)
        times[name, "call"] = microseconds(lambda: refund.run(ARGUMENTS))
        if path is not None:
            times[name, "decision"] = microseconds(decide)
        GroundlensInstrumentor().uninstrument()
    return times


def over_a_history(provider, path):
    """Milliseconds for a run's first decision, which unpacks the history, and for its second; the stored bytes."""
    orders, times = itertools.count(), []

    def fill(state):
        for _ in range(state["fill"]):
            refund.invoke({"order": f"A-{next(orders)}", "amount": 40})

    def decide(state):
        for _ in range(2):
            start = time.thread_time()
            ruling = Ruling(InputCall(refund, ARGUMENTS, None, current_attempt(), is_checked=True), in_force())
            finish(ruling.weigh())
            finish(ruling.settle())
            times.append((time.thread_time() - start) * 1e3)
            assert ruling.decision.outcome == "allow" and len(ruling.call.history()) > HISTORY
            ruling.withdraw()

    GroundlensInstrumentor().instrument(tracer_provider=provider, scorer="off", policy=path)
    builder = StateGraph(dict).add_sequence([fill, decide]).add_edge(START, "fill")
    graph, thread = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    for calls in (HISTORY, *[0] * ROUNDS):
        graph.invoke({"fill": calls}, thread)
    GroundlensInstrumentor().uninstrument()
    stored = graph.checkpointer.get(thread)["versions_seen"]["groundlens_history"]
    return statistics.median(times[2::2]), statistics.median(times[3::2]), sum(map(len, stored.values()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = {"none": None}
        for name, (rules, _) in POLICIES.items():
            paths[name] = Path(folder, f"{len(paths)}.yaml")
            paths[name].write_text(f"rules:\n{rules}")
        provider = TracerProvider()
        rounds = [one_round(provider, paths) for _ in range(ROUNDS)]
        (budget := Path(folder, "budget.yaml")).write_text(BUDGET)
        first, later, stored = over_a_history(provider, budget)
    span = statistics.median(times["span"] for times in rounds)
    print(f"A bare SDK span: {span:.1f} µs\n\n| Policy | Decision | Target | Gate |\n|---|--:|--:|--:|")
    for name, (_, target) in POLICIES.items():
        decision = statistics.median(times[name, "decision"] for times in rounds)
        gate = statistics.median(times[name, "call"] - times["none", "call"] for times in rounds)
        cells = (f"{decision:.1f} µs, {decision / span:.2f} spans", target, f"{gate:.0f} µs, {gate / span:.1f} spans")
        print("| " + " | ".join(map(str, (name, *cells))) + " |")
    print(f"\nA budget over {HISTORY:,} calls (target 5 ms): {later:.2f} ms, {later * 1e3 / span:.0f} spans")
    print(f"The first decision of a run: {first:.2f} ms. In each checkpoint: {stored / 1e3:.1f} kB")


if __name__ == "__main__":
    main()
