"""The real programs, run as processes on loopback from the configuration files that we ship."""

import json
import os
import random
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil
import yaml

from tests.serve.wire import eventually, http

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundlens-otel" / "stack"
COMMAND = [sys.executable, "-c", "from groundlens_otel.cli import main; main()"]

# Below the range that the kernel hands out, so that no client takes a port while its program is down.
_unused_ports = random.Random().sample(range(20_000, 32_000), 2000)


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := _unused_ports.pop())):
            return port


def binary(name):
    assert (BIN / name).exists(), f"{name} is missing: run scripts/install-stack"
    return BIN / name


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OTEL_", "GROUNDLENS_"))}
    return inherited | {name: str(value) for name, value in settings.items()}


class Program:
    def __init__(self, command, log, ports, health, **settings):
        self.command, self.log, self.ports, self.settings = command, log, ports, ports | settings
        self._health = health
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=environment(**self.settings), stdout=log, stderr=log)
        eventually(self._healthy, f"{self.log.stem} to start")
        sockets = psutil.Process(self.process.pid).net_connections()
        listening = {(s.laddr.ip.removeprefix("::ffff:"), s.laddr.port) for s in sockets if s.status == "LISTEN"}
        assert listening <= {("127.0.0.1", port) for port in self.ports.values()}
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait(180)

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(ConnectionError):
            return http(*self._health).status == 200


class Collector(Program):
    def __init__(self, folder, *configs, **settings):
        ports = {name: free_port() for name in ("OTLP_GRPC_PORT", "OTLP_HTTP_PORT", "HEALTH_PORT", "TELEMETRY_PORT")}
        command = [binary("otelcol"), *(f"--config={ROOT}/collector-config/{name}.yaml" for name in configs)]
        self.folder, self.port = folder, ports["OTLP_HTTP_PORT"]
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(
            command, folder / "collector.log", ports, (ports["HEALTH_PORT"], "/"), DATA_DIR=folder, **settings
        )

    def metric(self, name, label=""):
        """The sum of one of the Collector's own metrics."""
        lines = http(self.ports["TELEMETRY_PORT"], "/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"otelcol_{name}") and label in line)


class Jaeger(Program):
    def __init__(self, folder):
        ports = {name: free_port() for name in ("OTLP_GRPC_PORT", "QUERY_HTTP_PORT", "QUERY_GRPC_PORT")}
        self.port, self.endpoint = ports["QUERY_HTTP_PORT"], f"127.0.0.1:{ports['OTLP_GRPC_PORT']}"
        command = [binary("jaeger"), f"--config={ROOT}/collector-config/jaeger.yaml"]
        # Left alone, Jaeger traces itself and sends that to port 4317.
        quiet = {"OTEL_TRACES_SAMPLER": "always_off", "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self.endpoint}"}
        super().__init__(command, folder / "jaeger.log", ports, (self.port, "/api/services"), **quiet)

    def search(self, service, tags=None, limit=1000):
        """As Grafana's data source asks."""
        query = urlencode({"service": service, "tags": json.dumps(tags or {}), "limit": limit})
        return json.loads(http(self.port, f"/api/traces?{query}").body)["data"]

    def spans(self, trace_id):
        traces = json.loads(http(self.port, f"/api/traces/{trace_id}").body)["data"]
        return traces[0]["spans"] if traces else []


class Prometheus(Program):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        flags = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["prometheus"]["command"]
        flags = [flag.replace("=/etc/prometheus", f"={ROOT}/dashboards/prometheus") for flag in flags]
        flags = [flag.replace("=/prometheus", f"={folder}/data") for flag in flags]
        command = [binary("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{self.port}"]
        super().__init__(command, folder / "prometheus.log", {"PORT": self.port}, (self.port, "/-/ready"))

    def api(self, path, **parameters):
        reply = http(self.port, f"/api/v1/{path}?{urlencode(parameters)}")
        assert reply.status == 200, reply.body
        return json.loads(reply.body)["data"]

    def value(self, query):
        return sum(float(series["value"][1]) for series in self.api("query", query=query)["result"])


class Serve(Program):
    def __init__(self, folder, endpoint, *options):
        ports = {"GRPC": free_port(), "HTTP": free_port()}
        self.address = f"127.0.0.1:{ports['GRPC']}"
        listen = [f"--grpc-port={ports['GRPC']}", f"--http-port={ports['HTTP']}"]
        command = [*COMMAND, "serve", f"--endpoint={endpoint}", *listen, *options]
        super().__init__(command, folder / "serve.log", ports, (ports["HTTP"], "/health"))


def run_agent(endpoint, service, runs=1, capture="NO_CONTENT", **settings):
    """Runs tests/stack/agent.py, and returns what it printed."""
    env = environment(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=capture, **settings)
    command = [sys.executable, "-m", "tests.stack.agent", endpoint, service, str(runs)]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
