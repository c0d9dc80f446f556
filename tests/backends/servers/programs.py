"""The real Phoenix and MLflow, on loopback and with their own telemetry off."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.serve.wire import eventually, http
from tests.stack.programs import BIN, free_port

HOME = BIN.parent / "backends"


def phoenix(folder):
    port = free_port()
    settings = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        "PHOENIX_ENABLE_MCP_SERVER": "false",
        "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    return _running("phoenix", ["serve"], settings, folder, port, "/healthz")


def mlflow(folder):
    port = free_port()
    settings = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = f"server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///mlflow.db"
    return _running("mlflow", options.split(), settings, folder, port, "/health")


@contextmanager
def _running(name, options, settings, folder, port, health):
    """Yields the server's URL."""
    programs = HOME / name / "bin"
    assert (programs / name).exists(), f"{name} is missing: run scripts/install-backends"
    environment = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder), **settings}
    log = folder / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [programs / name, *options], cwd=folder, env=environment, stdout=output, stderr=output, process_group=0
        )

    def healthy():
        assert process.poll() is None, log.read_text()
        with suppress(ConnectionError):
            return http(port, health).status == 200

    try:
        eventually(healthy, f"{name} to start", seconds=600)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
