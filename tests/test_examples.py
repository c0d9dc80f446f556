"""The examples run as a user would run them."""

import json

import pytest

from tests.support import ROOT, agent, exported, http_server, run_python


def example(name):
    return (ROOT / "examples" / name).read_text()


def openai_stand_in(path, body):
    """OpenAI's chat completions API: a tool call first, and an answer once the tool has replied."""
    request = json.loads(body)
    call = {"id": "call_1", "type": "function", "function": {"name": "get_order", "arguments": '{"number": "A-5512"}'}}
    if request["messages"][-1]["role"] == "tool" or "tools" not in request:
        message, reason = {"role": "assistant", "content": "Order A-5512 ships on November 13, 2026."}, "stop"
    else:
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": 50, "completion_tokens": 9, "total_tokens": 59}
    reply = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4.1-mini-2025-04-14", "usage": usage}
    if request.get("stream"):
        chunk = {
            **reply,
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": message, "finish_reason": reason}],
        }
        return "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    return "application/json", json.dumps({**reply, "object": "chat.completion", "choices": choices}).encode()


def test_one_line(tmp_path):
    assert "Flagged: agent" in run_python(example("one_line.py"), tmp_path).stdout
    assert "raining in Oslo" in (tmp_path / "report.html").read_text()


def test_callback_triage(tmp_path):
    assert run_python(example("callback_triage.py"), tmp_path).stdout.startswith("Pass draft\nHold embellish: ")


def test_openai_agent(tmp_path):
    pytest.importorskip("langchain.agents.factory")
    with http_server(openai_stand_in) as url:
        done = run_python(example("openai_agent.py"), tmp_path, OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    assert "Flagged: model" in done.stdout
    answer = [values for name, values in exported(tmp_path / "spans.jsonl") if name == "chat gpt-4.1-mini"][-1]
    keys = ("provider.name", "response.model", "response.id", "usage.input_tokens")
    assert [answer[f"gen_ai.{key}"] for key in keys] == ["openai", "gpt-4.1-mini-2025-04-14", "chatcmpl-1", "50"]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_providers_http_request_nests_under_its_model_call(traced, streaming):
    import httpx
    from langchain_openai import ChatOpenAI
    from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor

    t = traced()
    with http_server(openai_stand_in) as url, httpx.Client() as client:
        HTTPXClientInstrumentor.instrument_client(client, tracer_provider=t.provider)
        chat = ChatOpenAI(model="gpt", base_url=url, api_key="none", http_client=client)
        list(chat.stream("q")) if streaming else agent(chat, []).invoke({"messages": ["q"]})
    assert [line.strip() for line in t.tree()[-2:]] == ["chat gpt", "POST"]
    assert t.one("POST").parent == t.one("chat").context
