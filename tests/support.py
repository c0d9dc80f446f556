"""Graph builders, a span recorder and loopback receivers for the tracing tests."""

import asyncio
import json
import operator
import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Annotated, TypedDict

import grpc
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import GroundlensInstrumentor, GroundlensScore
from groundlens_otel.scripted import ScriptedChatModel

ROOT = Path(__file__).parent.parent
THREAD = {"configurable": {"thread_id": "thread-1"}}


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


def model(*script, **fields):
    return ScriptedChatModel(script=list(script), **fields)


def says(text, prompt="question"):
    """A node that asks a model, which answers `text`."""
    return lambda state: {"log": [model(text).invoke(prompt).content]}


def idle(state):
    return {"log": []}


def graph_of(nodes, edges, **options):
    builder = StateGraph(State)
    for name, node in nodes.items():
        function, extra = node if isinstance(node, tuple) else (node, {})
        builder.add_node(name, function, **extra)
    for start, end in edges:
        builder.add_edge(start, end)
    return builder.compile(**options)


def chain(checkpointer=None, cache=None, **nodes):
    return graph_of(nodes, zip([START, *nodes], nodes, strict=False), checkpointer=checkpointer, cache=cache)


def agent(chat, tools, **options):
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [chat.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    return builder.compile(**options)


@tool
def echo(text: str) -> str:
    """Return the text."""
    return text


def looks_up(text):
    """A node that calls a tool, which returns `text`."""
    return lambda state: {"log": [echo.invoke({"text": text})]}


class Library(BaseRetriever):
    texts: list[str]

    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(text, id=f"doc-{number}") for number, text in enumerate(self.texts)]


class WordScorer:
    """A user's own scorer, which keeps what it was asked. It flags "wrong" and doubts "maybe"."""

    def __init__(self, seconds=0.0):
        self.answers = {}
        self.seconds = seconds
        self.gate = threading.Event()
        self.gate.set()

    def score(self, answer):
        self.gate.wait()
        time.sleep(self.seconds)
        self.answers[answer.response] = answer
        value = 0.1 if "wrong" in answer.response else 0.5 if "maybe" in answer.response else 0.9
        return GroundlensScore(value, value, value < 0.2, "words", f"It said {answer.response}")

    def evidence(self, response):
        return {passage.text for passage in self.answers[response].evidence if not passage.from_prompt}


class Traced:
    def __init__(self, provider=None, **options):
        self.exporter = InMemorySpanExporter()
        self.provider = provider or TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.scorer = options.setdefault("scorer", WordScorer())
        GroundlensInstrumentor().instrument(tracer_provider=self.provider, **options)

    def spans(self, prefix=""):
        assert GroundlensInstrumentor().flush(120)
        spans = sorted(self.exporter.get_finished_spans(), key=lambda span: span.start_time)
        return [span for span in spans if span.name.startswith(prefix)]

    def one(self, prefix):
        (span,) = self.spans(prefix)
        return span

    def tree(self):
        """Span names, indented by depth and with siblings in the order of their names. `!` marks an error."""
        spans = self.spans()

        def lines(parent, depth):
            children = [span for span in spans if (span.parent and span.parent.span_id) == parent]
            for span in sorted(children, key=lambda span: span.name):
                yield "  " * depth + span.name + ("" if span.status.is_ok else " !")
                yield from lines(span.context.span_id, depth + 1)

        listed = list(lines(None, 0))
        assert len(listed) == len(spans), "a span's parent was not exported"
        return listed


def invoke(runnable, *args, **kwargs):
    return runnable.invoke(*args, **kwargs)


def ainvoke(runnable, *args, **kwargs):
    return asyncio.run(runnable.ainvoke(*args, **kwargs))


def python_environment(**variables):
    return {**os.environ, "PYTHONPATH": str(ROOT), **variables}


def run_python(source, folder, *prefix, **variables):
    """Run a script in a new process, and return how it ended."""
    script = folder / "app.py"
    script.write_text(textwrap.dedent(source))
    command = [*prefix, sys.executable, script]
    done = subprocess.run(command, cwd=folder, env=python_environment(**variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def exported(path):
    """The spans in an OTLP JSON lines file, as name and attributes, read without the package's own reader."""
    return [
        (span["name"], {item["key"]: next(iter(item["value"].values())) for item in span.get("attributes", [])})
        for line in path.read_text().splitlines()
        for resource in json.loads(line)["resourceSpans"]
        for scope in resource["scopeSpans"]
        for span in scope["spans"]
    ]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@contextmanager
def http_server(respond):
    """Serve `respond(path, body) -> (content type, bytes)` on loopback, and yield the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            kind, body = respond(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def otlp_receiver(protocol):
    """Yield an endpoint, the spans that arrive there, and for HTTP the paths that were posted to."""
    spans, paths = [], set()

    def take(request):
        spans.extend(span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans)
        return trace_service_pb2.ExportTraceServiceResponse()

    def respond(path, body):
        paths.add(path)
        if path == "/v1/traces":
            take(trace_service_pb2.ExportTraceServiceRequest.FromString(body))
        return "application/x-protobuf", b""

    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            return take(request)

    if protocol != "grpc":
        with http_server(respond) as url:
            yield url, spans, paths
        return
    server = grpc.server(ThreadPoolExecutor(2))  # with gRPC's own limit of 4 MiB
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}", spans, paths
    finally:
        server.stop(0)
