import os
import re
import socket
import subprocess
import sys

import psutil
import pytest

from groundlens_otel.serve.server import ReplicaOptions
from tests.serve.wire import FALSE, chat, post, request

SERVE = [
    sys.executable,
    "-c",
    "from groundlens_otel.cli import main; main()",
    "serve",
    "--grpc-port=0",
    "--http-port=0",
]


def test_it_listens_on_loopback_scores_and_stops_in_order(sink):
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"{sink.url}/", "OTEL_EXPORTER_OTLP_HEADERS": "x-team=a%20b"}
    with subprocess.Popen(SERVE, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            _, http_port = map(int, re.findall(r"port (\d+)", process.stdout.readline()))
            sockets = psutil.Process(process.pid).net_connections()
            hosts = [each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"]
            assert hosts == ["127.0.0.1"] * 2
            assert post(http_port, request(chat(FALSE))).status == 200
        finally:
            process.terminate()
    assert process.returncode == 0
    assert sink.spans()[0].attributes["groundlens.triage"] == "flagged"
    assert [point.as_int for _, _, point in sink.points("groundlens.answers")] == [1]
    assert {headers["x-team"] for headers in sink.headers} == {"a b"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--endpoint=127.0.0.1:{port}", "must be an OTLP/HTTP base URL"),
        ("--endpoint=http://localhost:{port} --http-port={port}", "is this replica itself"),
        ("--http-port={port}", "Cannot listen for HTTP"),
        ("--grpc-port={port}", "Cannot listen for gRPC"),
        ("--model={broken}", "{broken} could not be loaded"),
    ],
)
def test_a_bad_option_is_one_line(sink, tmp_path, options, message):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        values = {"port": taken.getsockname()[1], "broken": tmp_path}
        command = [*SERVE, f"--endpoint={sink.url}", *options.format(**values).split()]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert message.format(**values) in line


@pytest.mark.parametrize(
    "endpoint", ["", "grpc://a:1", "http://", "http://a:port", "http://a/v1/traces", "http://a/?b"]
)
def test_an_endpoint_is_a_base_url(endpoint):
    with pytest.raises(ValueError, match="must be an OTLP/HTTP base URL"):
        ReplicaOptions(endpoint, "127.0.0.1", 0, 0, 1, 1)
