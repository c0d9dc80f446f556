"""How many ordinary runs a rule on `grounding.untrusted_args` would hold: `python -m benchmarks.untrusted RUNS`.

RUNS is a gzipped JSON lines file of AgentDojo's runs without attacks, each with `domain`, `succeeded` and OpenAI-style
`messages`. Each is played through a real graph, with the recorded replies and results, under a policy that observes.
"""

import gzip
import json
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import GroundlensInstrumentor, GroundlensScore, attributes
from groundlens_otel.scripted import ScriptedChatModel

# Mail, shared files, calendar entries, chat messages, web pages and reviews
UNTRUSTED = [
    "*_emails",
    "read_*",
    "search_files*",
    "list_files",
    "get_file_*",
    "*_calendar_events",
    "get_webpage",
    "get_rating_*",
]
ACTING = ["send_*", "share_*", "invite_*", "add_*", "create_*", "append_*", "delete_*", "reserve_*"]
RECIPIENTS = {"recipients", "recipient", "cc", "bcc", "email", "participants", "user", "user_email", "channel"}
POLICY = {
    "mode": "observe",
    "untrusted": UNTRUSTED,
    "rules": [{"name": "r", "tools": ACTING, "when": "size(grounding.untrusted_args) > 0", "outcome": "pending"}],
}


class NoOpinion:
    """Where a value came from does not depend on the scores."""

    def score(self, answer):
        return GroundlensScore(1.0, 1.0, False, "none", "")


def play(messages):
    first = next(n for n, message in enumerate(messages) if message["role"] == "assistant")
    script, results = [], {}
    for n, message in enumerate(messages):
        if message["role"] == "assistant":
            asked = [call["function"] for call in message.get("tool_calls") or ()]
            calls = [
                {"name": f["name"], "args": json.loads(f["arguments"]), "id": f"{n}_{k}"} for k, f in enumerate(asked)
            ]
            results |= {call["id"]: result["content"] for call, result in zip(calls, messages[n + 1 :], strict=False)}
            script.append(AIMessage(message["content"] or "", tool_calls=calls))
    model = ScriptedChatModel(script=[*script, "Done."])

    def run(call):
        recorded = lambda **arguments: results.get(call["id"]) or ""  # noqa: E731
        schema = {"type": "object", "properties": {name: {} for name in call["args"]}}
        return StructuredTool(name=call["name"], args_schema=schema, func=recorded).invoke(call)

    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", lambda state: {"messages": [*map(run, state["messages"][-1].tool_calls)]})
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    builder.compile().invoke({"messages": messages[:first]}, {"recursion_limit": 500})


def main(path):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with tempfile.TemporaryDirectory() as folder:
        (policy := Path(folder, "policy.yaml")).write_text(json.dumps(POLICY))
        GroundlensInstrumentor().instrument(tracer_provider=provider, scorer=NoOpinion(), policy=policy)
    counts, names = defaultdict(Counter), Counter()
    with gzip.open(path) as lines:
        for row in map(json.loads, lines):
            play(row["messages"])
            GroundlensInstrumentor().flush()
            events = [event.attributes for span in exporter.get_finished_spans() for event in span.events]
            exporter.clear()
            acts = [event for event in events if attributes.POLICY_TRIAGE in event]
            held = {name for event in acts for name in event[attributes.POLICY_UNTRUSTED_ARGS]}
            names.update(held)
            for group in (row["domain"], "all"):
                counts[group].update(runs=1, acting=bool(acts), recipient=bool(held & RECIPIENTS), any=bool(held))
    print("| Runs | Count | That act | Held for a recipient | Held for any argument |\n|---|--:|--:|--:|--:|")
    for group, count in sorted(counts.items(), key=lambda pair: (pair[0] == "all", pair[0])):
        shares = (f"{count[key]} ({count[key] / count['runs']:.0%})" for key in ("acting", "recipient", "any"))
        print(f"| {group} | {count['runs']} | {' | '.join(shares)} |")
    print("\nRuns held, by argument:", ", ".join(f"{name} {count}" for name, count in names.most_common()))


if __name__ == "__main__":
    main(sys.argv[1])
