"""One `serve` replica against the bare scorer, on the same answers in the same run.

    python -m benchmarks.serve DATA_FOLDER [--answers 600] [--scorer claims]

DATA_FOLDER holds ragtruth.jsonl.gz and airline-conversations.jsonl.gz. Throughput is in answers per CPU second,
which is per core: a replica scores on one thread. The last table floods a replica and watches its memory.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import grpc
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from groundlens_otel import attributes
from groundlens_otel.grounding import UnscorableError, make_scorer
from groundlens_otel.rebuild.formats.otlp_proto import from_request
from groundlens_otel.rebuild.recorded import Recorded
from groundlens_otel.rebuild.steps import is_model_call
from groundlens_otel.serve.otlp import TRACES

ANSWERS_PER_REQUEST = 20
FLOOD_SENDERS, FLOOD_ROUNDS, FLOOD_REQUESTS = 40, 6, 500


def rows(path):
    with gzip.open(path, "rt") as lines:
        found = [json.loads(line) for line in lines]
    random.Random(0).shuffle(found)
    return found


def rag_calls(folder):
    for row in rows(folder / "ragtruth.jsonl.gz"):
        prompt = [{"role": "user", "content": row["question"]}, {"role": "tool", "content": row["context"]}]
        yield prompt, {"role": "assistant", "content": row["response"]}


def agent_calls(folder):
    for row in rows(folder / "airline-conversations.jsonl.gz"):
        for turn, message in enumerate(row["messages"]):
            if message["role"] == "assistant":
                yield row["messages"][:turn], message


def exported(message):
    if message["role"] == "tool":
        return {"role": "tool", "parts": [{"type": "tool_call_response", "response": message["content"]}]}
    parts = [{"type": "text", "content": message["content"]}] if message.get("content") else []
    for call in message.get("tool_calls") or ():
        function = call["function"]
        parts.append({"type": "tool_call", "name": function["name"], "arguments": json.loads(function["arguments"])})
    return {"role": message["role"], "parts": parts}


def request_for(calls):
    """For each call, a trace of a graph, a node and the call."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for prompt, reply in calls:
        chat = {
            attributes.OPERATION: attributes.CHAT,
            attributes.INPUT_MESSAGES: json.dumps([exported(message) for message in prompt]),
            attributes.OUTPUT_MESSAGES: json.dumps([exported(reply)]),
        }
        trace_id, parent_id = os.urandom(16), b""
        for values in ({attributes.OPERATION: attributes.INVOKE_WORKFLOW}, {attributes.NODE: "agent"}, chat):
            span = spans.add(trace_id=trace_id, span_id=os.urandom(8), parent_span_id=parent_id, name="span")
            parent_id = span.span_id
            for key, value in values.items():
                span.attributes.add(key=key).value.string_value = value
    return request


class Discard(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def replica(scorer):
    """Its process, and a function that sends it a request over gRPC."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Discard) as sink:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        options = [
            f"--endpoint=http://127.0.0.1:{sink.server_port}",
            f"--scorer={scorer}",
            "--grpc-port=0",
            "--http-port=0",
        ]
        command = [sys.executable, "-c", "from groundlens_otel.cli import main; main()", "serve", *options]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                port = re.findall(r"port (\d+)", process.stdout.readline())[0]
                with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                    yield process, channel.unary_unary(f"/{TRACES.service}/Export", TRACES.request.SerializeToString)
            finally:
                process.terminate()
        sink.shutdown()


def answers_in(request):
    recorded = Recorded(spans := from_request(request))
    for call in filter(is_model_call, spans):
        with suppress(UnscorableError):
            yield recorded.answer(call)


def compare(name, calls, scorer_name):
    """The two take turns on each request, so that other load on the machine falls on both alike."""
    scorer, totals = make_scorer(scorer_name), Counter()
    with replica(scorer_name) as (process, export):
        for first in range(0, len(calls), ANSWERS_PER_REQUEST):
            request = request_for(calls[first : first + ANSWERS_PER_REQUEST])
            answers = list(answers_in(request))
            bare, served = time.process_time(), sum(process.cpu_times()[:2])
            for answer in answers:
                with suppress(UnscorableError):
                    scorer.score(answer)
            bare = time.process_time() - bare
            export(request)
            if first:  # the first request warms both up
                served = sum(process.cpu_times()[:2]) - served
                totals.update(answers=len(answers), bare=bare, served=served, size=request.ByteSize())
        memory = process.memory_info().rss / 2**20
    count = totals["answers"]
    print(
        f"{name:<12} {count:>8} {totals['size'] / count / 1000:>9.1f} {count / totals['bare']:>8.1f} "
        f"{count / totals['served']:>8.1f} {totals['bare'] / totals['served']:>6.0%} {memory:>6.0f}"
    )


def flood(scorer_name):
    """More senders than a replica has room for, each sending a megabyte of new traces for it to remember."""

    def send(_):
        request = ExportTraceServiceRequest()
        spans = request.resource_spans.add().scope_spans.add().spans
        for _ in range(100):
            span = spans.add(trace_id=os.urandom(16), span_id=os.urandom(8), name="execute_tool search")
            span.attributes.add(key=attributes.TOOL_RESULT).value.string_value = os.urandom(5000).hex()
        try:
            export(request)
        except grpc.RpcError as refusal:
            return refusal.code().name
        return "OK"

    print("\nflood round   MiB  statuses")
    with replica(scorer_name) as (process, export), ThreadPoolExecutor(FLOOD_SENDERS) as senders:
        for number in range(1, FLOOD_ROUNDS + 1):
            statuses = Counter(senders.map(send, range(FLOOD_REQUESTS)))
            print(f"{number:>11} {process.memory_info().rss / 2**20:>5.0f}  {dict(statuses)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--answers", type=int, default=600)
    parser.add_argument("--scorer", default="claims")
    arguments = parser.parse_args()
    print("workload      answers kB/answer   bare/s  serve/s  ratio    MiB")
    for name, source in (("RAG answers", rag_calls), ("agent turns", agent_calls)):
        compare(name, list(islice(source(arguments.data), arguments.answers + ANSWERS_PER_REQUEST)), arguments.scorer)
    flood(arguments.scorer)
