"""An application that answers once rightly, from a tool, and once wrongly, from a retriever."""

from langchain_core.messages import AIMessage

from groundlens_otel.backends.span_processor import BackendSpanProcessor
from tests.rebuild import runs
from tests.support import Library, agent, chain, model

RIGHT = "Order A-77 was delivered on 3 March."
WRONG = "Returning it costs 15 euros."
RULE = "Refunds are accepted within 30 days. Returns cost 5 euros."
USAGE = {"input_tokens": 120, "output_tokens": 9, "total_tokens": 129, "input_token_details": {"cache_creation": 100}}
RUN = {"configurable": {"thread_id": "thread-7"}, "metadata": {"user_id": "ada"}, "tags": ["beta"]}


def clerk():
    chat = model([("find_order", {"order": "A-77"})], AIMessage(RIGHT, usage_metadata=USAGE))
    agent(chat, [runs.find_order], name="clerk").invoke({"messages": ["Where is order A-77?"]}, RUN)


def librarian():
    def search(state):
        return {"log": [document.page_content for document in Library(texts=[RULE]).invoke("returns")]}

    def answer(state):
        return {
            "log": [model(WRONG).invoke([("system", state["log"][0]), ("user", "What does a return cost?")]).content]
        }

    chain(search=search, answer=answer).invoke({"log": []}, RUN)


def both():
    clerk()
    librarian()


def deliver(spans, backend, **options):
    """Sends finished spans as the application's own provider would have."""
    processor = BackendSpanProcessor(backend, **options)
    for span in spans:
        processor.on_end(span)
    delivered = processor.force_flush(120_000)
    processor.shutdown()
    return delivered
