"""OTLP requests, clients and a receiver, for the tests of `serve` and of the stack."""

import json
import os
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from groundlens_otel.rebuild.formats.otlp_proto import from_request

PROTOBUF = "application/x-protobuf"
EVIDENCE = "Order 1042 was shipped on 3 March. The total was $250."
TRUE = "The total was $250."
FALSE = "The total was $975."


def eventually(check, what, seconds=120):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def span(name, attributes=None, *, parent=None, trace_id=None):
    now = time.time_ns()
    made = Span(name=name, span_id=os.urandom(8), start_time_unix_nano=now - 1000, end_time_unix_nano=now)
    made.trace_id = parent.trace_id if parent else trace_id or os.urandom(16)
    made.parent_span_id = parent.span_id if parent else b""
    for key, value in (attributes or {}).items():
        made.attributes.add(key=key).value.string_value = value
    return made


def chat(reply=TRUE, evidence=EVIDENCE, question="What was the total?", **place):
    """A model call's span, as an application with `scorer="off"` and content capture exports it."""
    prompt = [
        {"role": "user", "parts": [{"type": "text", "content": question}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": evidence}]},
    ]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "scripted",
        "langgraph.node": "answer",
        "gen_ai.input.messages": json.dumps(prompt),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": reply}]}]),
    }
    return span("chat scripted", attributes, **place)


def request(*spans, service="shop"):
    made = ExportTraceServiceRequest()
    group = made.resource_spans.add()
    group.resource.attributes.add(key="service.name").value.string_value = service
    group.scope_spans.add().spans.extend(spans)
    return made


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes


def http(port, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


def post(port, body, path="/v1/traces", content_type=PROTOBUF, encoding=None):
    body = body.SerializeToString() if hasattr(body, "SerializeToString") else body
    return http(port, path, body, {"Content-Type": content_type} | ({"Content-Encoding": encoding} if encoding else {}))


def call(port, body, service="trace.v1.TraceService", **options):
    body = body.SerializeToString() if hasattr(body, "SerializeToString") else body
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        return channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")(body, timeout=120, **options)


class Sink:
    """An OTLP/HTTP receiver that keeps what it accepts. It answers when `open` is set, with `status` and `body`."""

    def __init__(self, tls=None):
        self.reply_headers = {}
        self.accepted = []
        self.headers = []
        self.status, self.content_type, self.body = 200, PROTOBUF, b""
        self.open = threading.Event()
        self.open.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _SinkHandler)
        self._server.sink = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def bodies(self, path):
        return [body for accepted_at, body in list(self.accepted) if accepted_at == path]

    def requests(self):
        return [ExportTraceServiceRequest.FromString(body) for body in self.bodies("/v1/traces")]

    def spans(self):
        return [record for received in self.requests() for record in from_request(received)]

    def points(self, name):
        """(service, labels, point) for each point of a metric in the latest export."""
        for group in ExportMetricsServiceRequest.FromString(self.bodies("/v1/metrics")[-1]).resource_metrics:
            service = _strings(group.resource.attributes)["service.name"]
            for metric in group.scope_metrics[0].metrics:
                if metric.name == name:
                    for point in getattr(metric, metric.WhichOneof("data")).data_points:
                        yield service, _strings(point.attributes), point


def _strings(pairs):
    return {pair.key: pair.value.string_value for pair in pairs}


class _SinkHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        sink = self.server.sink
        body = self.rfile.read(int(self.headers["Content-Length"]))
        sink.headers.append(self.headers)
        sink.open.wait()
        if sink.status == 200:
            sink.accepted.append((self.path, body))
        self.send_response(sink.status)
        self.send_header("Content-Type", sink.content_type)
        self.send_header("Content-Length", str(len(sink.body)))
        for name, value in sink.reply_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sink.body)

    def log_message(self, *args):
        pass
