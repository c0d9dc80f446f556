"""A loopback server that answers the real clients of OpenAI, Anthropic, Bedrock, Gemini and Ollama.

    with stand_in([("search", {"query": "x"})], "The answer.") as server:
        create_agent(server.anthropic(), [search])

Each request takes the script's next step, and the last step repeats. A step is a reply's text, a list of
`(tool name, arguments)`, or a `Step`. Every reply reports the tokens below, in its provider's own way.
"""

import json
import struct
import zlib
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from tests.support import http_server

INPUT, CACHE_READ, CACHE_WRITE_5M, CACHE_WRITE_1H = 100, 30, 15, 5  # the first includes the others
CACHE_WRITE = CACHE_WRITE_5M + CACHE_WRITE_1H
FRESH = INPUT - CACHE_READ - CACHE_WRITE
OUTPUT, REASONING = 12, 4  # likewise


@dataclass
class Step:
    text: str = ""
    calls: list = field(default_factory=list)
    blocks: list = field(default_factory=list)  # Anthropic blocks or Responses API items, sent before the text
    cut: bool = False  # it ran into the limit of tokens

    def reason(self, stop, tools, length):
        return length if self.cut else tools if self.calls else stop


class StandIn:
    def __init__(self, script):
        self.script = [s if isinstance(s, Step) else Step(s) if isinstance(s, str) else Step(calls=s) for s in script]
        self.requests = []  # their bodies
        self.url = ""

    def openai(self, **fields):
        """Give `use_responses_api=True` for the Responses API."""
        client = pytest.importorskip("langchain_openai").ChatOpenAI
        return client(**{"model": "gpt-4.1", "stream_usage": True, **self.address("/v1"), **fields})

    def anthropic(self, **fields):
        client = pytest.importorskip("langchain_anthropic").ChatAnthropic
        return client(**{"model": "claude-sonnet-4-5", "max_tokens": 500, **self.address(), **fields})

    def gemini(self, **fields):
        client = pytest.importorskip("langchain_google_genai", minversion="4").ChatGoogleGenerativeAI
        return client(model="gemini-2.5-flash", vertexai=False, **self.address(), **fields)

    def ollama(self, **fields):
        return pytest.importorskip("langchain_ollama").ChatOllama(model="llama3.2", base_url=self.url, **fields)

    def bedrock(self, client="ChatBedrockConverse", **fields):
        aws, boto3 = pytest.importorskip("langchain_aws"), pytest.importorskip("boto3")
        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
        runtime, control = (boto3.client(s, endpoint_url=self.url, **keys) for s in ("bedrock-runtime", "bedrock"))
        model = "anthropic.claude-sonnet-4-5-20250929-v1:0"
        return getattr(aws, client)(model=model, client=runtime, bedrock_client=control, **keys, **fields)

    def address(self, path=""):
        """The arguments that point a client here. The SDKs' own clients take them too."""
        return {"base_url": self.url + path, "api_key": "dummy", "max_retries": 0}

    def respond(self, path, body):
        request = json.loads(body)
        if path.endswith("/embeddings"):
            return _json(_embeddings(request))
        number = len(self.requests)
        self.requests.append(request)
        step = self.script[min(number, len(self.script) - 1)]
        calls = [(f"call_{number}_{n}", name, arguments) for n, (name, arguments) in enumerate(step.calls)]
        streams = request.get("stream") or "stream" in path.lower()
        provider = next(provider for ending, provider in _PATHS.items() if ending in path.lower())
        whole, chunks, encode = provider(step, calls, request)
        return encode(chunks) if streams else _json(whole)


@contextmanager
def stand_in(*script):
    server = StandIn(script or ["Hello."])
    with http_server(server.respond) as server.url:
        yield server


def _json(value):
    return "application/json", json.dumps(value).encode()


def _lines(chunks):
    return "application/x-ndjson", "".join(json.dumps(chunk) + "\n" for chunk in chunks).encode()


def _events(chunks):
    named = (f"event: {chunk['type']}\n" if "type" in chunk else "" for chunk in chunks)
    text = "".join(f"{name}data: {json.dumps(chunk)}\n\n" for name, chunk in zip(named, chunks, strict=True))
    return "text/event-stream", text.encode()


def _aws_events(chunks):
    stream = b""
    for kind, payload in chunks:
        pairs = {b":event-type": kind.encode(), b":message-type": b"event", b":content-type": b"application/json"}
        headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in pairs.items())
        body = json.dumps(payload).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
        frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
        stream += frame + struct.pack(">I", zlib.crc32(frame))
    return "application/vnd.amazon.eventstream", stream


def _embeddings(request):
    count = len(request["input"]) if isinstance(request["input"], list) else 1
    data = [{"object": "embedding", "index": index, "embedding": [0.6, 0.8]} for index in range(count)]
    return {"object": "list", "model": request["model"], "data": data, "usage": {"prompt_tokens": 4, "total_tokens": 4}}


def _chat_completion(step, calls, request):
    head = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4.1-2025", "service_tier": request.get("service_tier")}
    message = {"role": "assistant", "content": step.text}
    if calls:
        message["tool_calls"] = [
            {"index": n, "id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            for n, (call_id, name, args) in enumerate(calls)
        ]
    usage = {
        "prompt_tokens": INPUT,
        "completion_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
        "prompt_tokens_details": {"cached_tokens": CACHE_READ, "cache_write_tokens": CACHE_WRITE},
        "completion_tokens_details": {"reasoning_tokens": REASONING},
    }
    end = {"finish_reason": step.reason("stop", "tool_calls", "length")}
    choices = [{"index": index, "message": message, **end} for index in range(request.get("n") or 1)]
    parts = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [{"index": 0, "delta": {}, **end}]},
        {"choices": [], "usage": usage},
    ]
    chunks = [{**head, "object": "chat.completion.chunk", **part} for part in parts]
    return {**head, "object": "chat.completion", "choices": choices, "usage": usage}, chunks, _events


def _response(step, calls, request):
    items = list(step.blocks)
    if step.text:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content})
    for call_id, name, args in calls:
        call = {"id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": json.dumps(args)}
        items.append({"type": "function_call", "status": "completed", **call})
    whole = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "gpt-4.1-2025",
        "status": "incomplete" if step.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if step.cut else None,
        "service_tier": request.get("service_tier"),
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": INPUT,
            "output_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
            "input_tokens_details": {"cached_tokens": CACHE_READ, "cache_write_tokens": CACHE_WRITE},
            "output_tokens_details": {"reasoning_tokens": REASONING},
        },
    }
    events = [("created", {"response": {**whole, "status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(items):
        events.append(("output_item.added", {"output_index": index, "item": item}))
        if item["type"] == "message":
            place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
            events.append(("output_text.delta", {**place, "delta": step.text}))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((whole["status"], {"response": whole}))
    chunks = [{"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in enumerate(events)]
    return whole, chunks, _events


def _message(step, calls, request):
    blocks = [*step.blocks, *([{"type": "text", "text": step.text}] if step.text else [])]
    blocks += [{"type": "tool_use", "id": call_id, "name": name, "input": args} for call_id, name, args in calls]
    usage = {
        "input_tokens": FRESH,
        "output_tokens": OUTPUT,
        "cache_read_input_tokens": CACHE_READ,
        "cache_creation_input_tokens": CACHE_WRITE,
        "cache_creation": {"ephemeral_5m_input_tokens": CACHE_WRITE_5M, "ephemeral_1h_input_tokens": CACHE_WRITE_1H},
    }
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5-2025"}
    end = {"stop_reason": step.reason("end_turn", "tool_use", "max_tokens"), "stop_sequence": None}
    chunks = [{"type": "message_start", "message": {**head, "content": [], "usage": {**usage, "output_tokens": 1}}}]
    for index, block in enumerate(blocks):
        start, deltas = block, []
        if block["type"] == "text":
            start, deltas = {**block, "text": ""}, [{"type": "text_delta", "text": block["text"]}]
        elif "input" in block:
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        chunks.append({"type": "content_block_start", "index": index, "content_block": start})
        chunks += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        chunks.append({"type": "content_block_stop", "index": index})
    totals = {key: count for key, count in usage.items() if key != "cache_creation"}
    chunks += [{"type": "message_delta", "delta": end, "usage": totals}, {"type": "message_stop"}]
    return {**head, **end, "content": blocks, "usage": usage}, chunks, _events


def _invoke_model(step, calls, request):
    """Anthropic's format, inside Bedrock's."""
    whole, chunks, _ = _message(step, calls, request)
    chunks[-1]["amazon-bedrock-invocationMetrics"] = {
        "inputTokenCount": FRESH,
        "outputTokenCount": OUTPUT,
        "cacheReadInputTokenCount": CACHE_READ,
        "cacheWriteInputTokenCount": CACHE_WRITE,
    }
    return whole, [("chunk", {"bytes": b64encode(json.dumps(c).encode()).decode()}) for c in chunks], _aws_events


def _converse(step, calls, request):
    blocks = [{"text": step.text}] if step.text else []
    blocks += [{"toolUse": {"toolUseId": call_id, "name": name, "input": args}} for call_id, name, args in calls]
    usage = {
        "inputTokens": FRESH,
        "outputTokens": OUTPUT,
        "totalTokens": INPUT + OUTPUT,
        "cacheReadInputTokens": CACHE_READ,
        "cacheWriteInputTokens": CACHE_WRITE,
        "cacheDetails": [{"ttl": "1h", "inputTokens": CACHE_WRITE_1H}, {"ttl": "5m", "inputTokens": CACHE_WRITE_5M}],
    }
    end = {"stopReason": step.reason("end_turn", "tool_use", "max_tokens")}
    totals = {"usage": usage, "metrics": {"latencyMs": 1}}
    chunks = [("messageStart", {"role": "assistant"})]
    for index, block in enumerate(blocks):
        place, delta = {"contentBlockIndex": index}, block
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            chunks.append(("contentBlockStart", {**place, "start": start}))
            delta = {"toolUse": {"input": json.dumps(use["input"])}}
        chunks += [("contentBlockDelta", {**place, "delta": delta}), ("contentBlockStop", place)]
    chunks += [("messageStop", end), ("metadata", totals)]
    return {"output": {"message": {"role": "assistant", "content": blocks}}, **end, **totals}, chunks, _aws_events


def _generate_content(step, calls, request):
    parts = [{"text": step.text}] if step.text else []
    parts += [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHE_READ,
        "candidatesTokenCount": OUTPUT - REASONING,
        "thoughtsTokenCount": REASONING,
        "totalTokenCount": INPUT + OUTPUT,
    }
    head = {"modelVersion": "gemini-2.5-flash-001", "responseId": "gemini-1", "usageMetadata": usage}
    said, end = (
        {"content": {"role": "model", "parts": parts}},
        {"finishReason": step.reason("STOP", "STOP", "MAX_TOKENS")},
    )
    last = {"content": {"role": "model", "parts": [{"text": ""}]}, **end}
    return {**head, "candidates": [said | end]}, [{**head, "candidates": [each]} for each in (said, last)], _events


def _ollama_chat(step, calls, request):
    head = {"model": "llama3.2", "created_at": "2026-01-01T00:00:00Z"}
    tool_calls = [{"function": {"name": name, "arguments": args}} for _, name, args in calls]
    said = {**head, "message": {"role": "assistant", "content": step.text, "tool_calls": tool_calls}, "done": False}
    end = {"done": True, "done_reason": step.reason("stop", "stop", "length")}
    end |= {"prompt_eval_count": INPUT, "eval_count": OUTPUT}
    return said | end, [said, {**head, "message": {"role": "assistant", "content": ""}, **end}], _lines


_PATHS = {
    "/chat/completions": _chat_completion,
    "/responses": _response,
    "/messages": _message,
    "/converse": _converse,
    "/invoke": _invoke_model,
    "generatecontent": _generate_content,
    "/api/chat": _ollama_chat,
}
