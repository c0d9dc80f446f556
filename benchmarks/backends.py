"""What sending to a back end costs the application's process, beside the SDK's own OTLP exporter.

    python -m benchmarks.backends [--runs 300]

The same finished spans go through each processor in turn, to a receiver in another process that accepts everything.
CPU time is the whole process's, background threads included; the best of three.
"""

import argparse
import multiprocessing
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from groundlens_otel.backends.directory import BACKENDS
from groundlens_otel.backends.span_processor import BackendSpanProcessor
from tests.backends import shop
from tests.rebuild.runs import record


class Accepting(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # one packet for each answer

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b'[{"id": "0"}]' if self.command == "GET" else b""  # LangSmith's project
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        pass


def receive(ports):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Accepting)
    ports.put(server.server_port)
    server.serve_forever()


def cpu_seconds(make_processor, spans):
    processor, start = make_processor(max_queue_size=max(len(spans), 512)), time.process_time()
    for span in spans:
        processor.on_end(span)
    processor.shutdown()
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    ports = multiprocessing.Queue()
    multiprocessing.Process(target=receive, args=(ports,), daemon=True).start()
    url = f"http://127.0.0.1:{ports.get()}"
    spans = record(lambda: [shop.clerk() for _ in range(runs)], scoring="inline")
    processors = {
        "OTLP exporter": lambda **options: BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces"), **options),
        **{name: partial(BackendSpanProcessor, name, endpoint=url) for name in BACKENDS},
    }
    rounds = [[cpu_seconds(make, spans) for make in processors.values()] for _ in range(3)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    print(f"{runs} runs of {len(spans) // runs} spans and 2 verdicts, with content")
    for name, seconds in zip(processors, best, strict=True):
        print(f"{name:14} {seconds / runs * 1000:5.2f} ms a run, {seconds / best[0]:.1f} times")


if __name__ == "__main__":
    main()
