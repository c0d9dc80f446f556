"""A morning of a shop's agent, run for real: twelve customers, some of whom had trouble."""

from contextlib import suppress
from functools import cache

from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from groundlens_otel import AgentTrace, PolicySpanProcessor
from groundlens_otel.report import render_html
from tests import support
from tests.rebuild import runs

INSTRUCTIONS = "Be kind, and never mention the warehouse. A blocked refund is not your fault. " * 40
CRASH = "the ledger is locked " + "and stays locked " * 100 + "until noon"
LOOK_UP, REFUND = [("find_order", {"order": "A-77"})], [("refund", {"order": "B-12"})]


def converse(thread, questions, script, model="gpt-4o", version="v1"):
    chat = support.model(*script, model_name=model)
    graph = support.agent(chat, [runs.find_order, runs.refund], name="clerk", checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": thread}, "metadata": {"prompt_version": version}}
    for turn, question in enumerate(questions):
        graph.invoke({"messages": [*([] if turn else [SystemMessage(INSTRUCTIONS)]), HumanMessage(question)]}, config)


def crash():
    def book(_):
        raise RuntimeError(CRASH)

    with suppress(RuntimeError):
        nodes = {"quote": support.says("It costs 7.", "What does it cost?"), "book_" + "very_" * 30 + "late": book}
        support.chain(**nodes).invoke({"log": []})


def customers():
    converse(
        "customer-1",
        ["Where is A-77?", "Thanks. Anything else?", "Goodbye."],
        [LOOK_UP, "It came on 3 March, with a fee of 15 euros.", "There is nothing else.", "Goodbye to you."],
    )
    converse("customer-2", ["I’d like a refund for A-77."], [REFUND, "It was not refunded."])
    converse("customer-3", ["Is it in stock?"], ["It probably is."], model="homegrown-1")
    for number in range(4, 13):
        converse(f"customer-{number}", ["Hello?", "Bye."], ["Hello there.", "Bye then."], version=f"v{number // 2}")
    crash()


def traces_of(spans):
    by_trace = {}
    for span in sorted(spans, key=lambda span: span.start_time):
        by_trace.setdefault(span.context.trace_id, []).append(span)
    return [AgentTrace.from_spans(each) for each in by_trace.values()]


def record(run=customers, **options):
    policy = PolicySpanProcessor(deny=["refund"], on_deny="reply")
    return runs.record(run, policy=policy, metadata_keys=["prompt_version"], **options)


class Morning:
    """24 runs: 3 flagged (one also blocked, one also crashed), 1 to review and 20 trusted."""

    def __init__(self):
        self.spans = record()
        self.traces = traces_of(self.spans)
        self.page = render_html(self.traces)
        self.fee, _, _, self.blocked, *_, self.crashed = self.traces


morning = cache(Morning)
