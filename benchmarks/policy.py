"""The cost of a policy decision, as a ratio to one bare SDK span in the same run: `python -m benchmarks.policy`.

"Decision" is everything from the tool's input to the outcome: finding the policies, reading the arguments if a
condition needs them, and the rules. "Gate" adds the record of it, measured as a traced `tool.run` with the policy
less the same call without. The arms take turns, and each figure is the median CPU time over the rounds.
"""

import statistics
import tempfile
import time
from pathlib import Path

from langchain_core.tools import tool
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.internals.tools import parse
from groundlens_otel.policy.arrivals import InputCall
from groundlens_otel.policy.registry import in_force
from groundlens_otel.policy.rulings import Ruling
from groundlens_otel.policy.waiting import finish

ROUNDS, CALLS = 31, 500
ARGUMENTS = {"order": "A-5512", "amount": 40}
BY_NAME = "".join(f"  - {{name: r{n}, tools: [tool_{n}, 'group_{n}_*'], outcome: deny}}\n" for n in range(100))
CONDITION = "  - {name: large, tools: refund, when: args.amount > 100, outcome: deny}\n"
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
        assert ruling.decision.outcome == "allow"

    times = {"span": microseconds(bare_span)}
    for name, path in paths.items():
        GroundlensInstrumentor().instrument(tracer_provider=provider, scorer="off", policy=path)
        times[name, "call"] = microseconds(lambda: refund.run(ARGUMENTS))
        if path is not None:
            times[name, "decision"] = microseconds(decide)
        GroundlensInstrumentor().uninstrument()
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = {"none": None}
        for name, (rules, _) in POLICIES.items():
            paths[name] = Path(folder, f"{len(paths)}.yaml")
            paths[name].write_text(f"rules:\n{rules}")
        provider = TracerProvider()
        rounds = [one_round(provider, paths) for _ in range(ROUNDS)]
    span = statistics.median(times["span"] for times in rounds)
    print(f"A bare SDK span: {span:.1f} µs\n\n| Policy | Decision | Target | Gate |\n|---|--:|--:|--:|")
    for name, (_, target) in POLICIES.items():
        decision = statistics.median(times[name, "decision"] for times in rounds)
        gate = statistics.median(times[name, "call"] - times["none", "call"] for times in rounds)
        cells = (f"{decision:.1f} µs, {decision / span:.2f} spans", target, f"{gate:.0f} µs, {gate / span:.1f} spans")
        print("| " + " | ".join(map(str, (name, *cells))) + " |")


if __name__ == "__main__":
    main()
