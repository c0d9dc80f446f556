"""A loopback server in a back end's place. It keeps every request, and answers as the test tells it to."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from groundlens_otel.rebuild.formats.otlp_proto import from_request


class Asked(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def is_spans(self):
        return self.path.endswith("/v1/traces")

    @property
    def is_score(self):
        return self.method == "POST" and any(word in self.path for word in ("annot", "assess", "scores", "feedback"))


class StandIn(ThreadingHTTPServer):
    """`answer(asked)` gives a status, or a status and a JSON body. By default all is accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked, self.accepted = [], []
        self.answer = lambda asked: 200
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def spans(self):
        bodies = [asked.body for asked in self.accepted if asked.is_spans]
        return [span for body in bodies for span in from_request(ExportTraceServiceRequest.FromString(body))]

    def scores(self):
        bodies = [json.loads(asked.body) for asked in self.accepted if asked.is_score]
        return [score for body in bodies for score in body.get("data") or [body.get("assessment", body)]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        asked = Asked(self.command, self.path, {key.lower(): value for key, value in self.headers.items()}, body)
        self.server.asked.append(asked)
        answer = self.server.answer(asked)
        status, reply = answer if isinstance(answer, tuple) else (answer, b"" if asked.is_spans else {})
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        if status == 200:
            self.server.accepted.append(asked)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PATCH = do_POST

    def log_message(self, *args):
        pass
