"""All that a model was shown is read: documents, and what the provider's own tools returned."""

import base64

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from groundlens_otel import AgentTrace, attributes
from groundlens_otel.rebuild.recorded import Recorded
from tests.history.kit import LOOKUP, create_agent, get_order, steps, verdicts
from tests.standins import Step, stand_in
from tests.support import model

FACT = "The return fee is 7 euros."
TEXT = {"type": "text", "text": FACT}
DOCUMENTS = {
    "anthropic": {"type": "document", "title": "Fees", "source": {"type": "text", "data": FACT}},
    "anthropic blocks": {"type": "document", "source": {"type": "content", "content": [TEXT]}},
    "search result": {"type": "search_result", "title": "Fees", "source": "fees", "content": [TEXT]},
    "langchain": {"type": "text-plain", "text": FACT, "mime_type": "text/plain"},
    "encoded": {"type": "file", "mime_type": "text/markdown", "base64": base64.b64encode(FACT.encode()).decode()},
    "mcp": {"type": "resource", "resource": {"uri": "file:///fees", "text": FACT}},
    "bedrock": {"json": {"fee": 7}},
}
FILE_SEARCH = {
    "type": "file_search_call",
    "id": "fs_1",
    "status": "completed",
    "queries": ["return fee"],
    "results": [{"file_id": "f1", "filename": "returns.md", "text": FACT}],
}
CODE = {
    "type": "code_interpreter_call",
    "id": "ci_1",
    "status": "completed",
    "container_id": "c",
    "code": "print(fee)",
    "outputs": [{"type": "logs", "logs": "7"}],
}
WEB_SEARCH = {
    "type": "web_search_call",
    "id": "ws_1",
    "status": "completed",
    "action": {"type": "search", "query": "q"},
}


def claude_ran(name, result):
    call = {"type": "server_tool_use", "id": "srvtoolu_1", "name": name, "input": {"asked": "fee"}}
    return [call, {"type": f"{name}_tool_result", "tool_use_id": "srvtoolu_1", "content": result}]


RUNS = {
    "file_search": ("openai", [FILE_SEARCH]),
    "code_interpreter": ("openai", [CODE]),
    "code_execution": (
        "anthropic",
        claude_ran(
            "code_execution",
            {"type": "code_execution_result", "stdout": "7", "stderr": "", "return_code": 0, "content": []},
        ),
    ),
    "web_fetch": (
        "anthropic",
        claude_ran(
            "web_fetch", {"type": "web_fetch_result", "url": "https://example.com", "content": DOCUMENTS["anthropic"]}
        ),
    ),
}


def client(server, name):
    return server.openai(use_responses_api=True) if name == "openai" else server.anthropic()


@pytest.mark.parametrize("block", DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_document_is_evidence_in_a_message_and_in_a_result(recording, block):
    model(FACT).invoke([HumanMessage([block, {"type": "text", "text": "What is the fee?"}])])
    assert recording.scorer.answers[-1].question == "What is the fee?"
    model(FACT).invoke(["What is the fee?", ToolMessage([block], tool_call_id="1")])
    assert verdicts(recording) == ["trusted", "trusted"]
    assert [span.attributes[attributes.EVIDENCE] for span in recording.spans("chat")] == ["retrieval", "tool"]


def test_rows_that_have_a_type_are_not_taken_for_blocks(recording):
    rows = [{"type": "file", "name": "a.py", "size": 7}, {"type": "image", "name": "b.png", "size": 9}]
    model("They have 7 and 9 bytes.").invoke(["Sizes?", ToolMessage(rows, tool_call_id="1")])
    assert verdicts(recording) == ["trusted"]


@pytest.mark.parametrize("name", RUNS)
def test_a_tool_that_the_provider_ran_is_evidence_and_a_span(recording, name):
    provider, blocks = RUNS[name]
    with stand_in(Step(FACT, blocks=blocks), "As I said, 7.", Step("It is 9 euros.", blocks=blocks)) as server:
        chat = client(server, provider)
        chat.invoke(["Fee?", chat.invoke("Fee?"), "Again?"])
        chat.invoke("Fee?")
    assert verdicts(recording) == ["trusted", "trusted", "flagged"]
    call, tool = recording.spans("chat")[0], recording.spans(f"execute_tool {name}")[0]
    assert (tool.parent.span_id, tool.attributes[attributes.TOOL_TYPE]) == (call.context.span_id, "extension")
    assert "7" in tool.attributes[attributes.TOOL_RESULT]
    spans = AgentTrace.from_spans(recording.spans()).spans
    assert Recorded(spans).answer(spans[0]) == recording.scorer.answers[0]


def test_pages_that_the_provider_keeps_to_itself_make_an_answer_unverified(recording):
    with stand_in(Step(FACT, blocks=[WEB_SEARCH])) as server:
        client(server, "openai").invoke("Fee?")
    assert verdicts(recording) == ["review"]


def test_what_a_provider_cites_of_such_a_page_is_evidence(recording):
    page = {"type": "web_search_result", "url": "https://example.com", "title": "Fees", "encrypted_content": "c2VjcmV0"}
    cited = {**TEXT, "citations": [{"type": "web_search_result_location", "cited_text": "Returns: 7 euros"}]}
    model(AIMessage([*claude_ran("web_search", [page]), cited])).invoke("Fee?")
    assert verdicts(recording) == ["trusted"]
    assert "c2VjcmV0" not in recording.scorer.evidence()


def test_reasoning_is_not_judged(recording):
    thought = {"type": "thinking", "thinking": "Perhaps 24?", "signature": "s"}
    with stand_in(Step(FACT, blocks=[thought]), "<think>Perhaps 24?</think>\nIt is 9.") as server:
        for chat in (server.anthropic(), server.openai()):
            chat.invoke(FACT)
    right, wrong = steps(recording)
    assert right.triage == "trusted"
    assert [wrong.output_text[finding.start : finding.end] for finding in wrong.score.findings] == ["9"]


class Status(BaseModel):
    """The order's status."""

    total: float


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_structured_answer_is_judged(recording, provider):
    strategy = pytest.importorskip("langchain.agents.structured_output").ToolStrategy(Status)
    with stand_in(LOOKUP, [("Status", {"total": 500})]) as server:
        create_agent(client(server, provider), [get_order], response_format=strategy).invoke({"messages": ["A-1042?"]})
    assert [(step.role, step.triage) for step in steps(recording)] == [("working", "trusted"), ("answer", "flagged")]
