"""The real `langgraph dev` on loopback. Tests that use it are marked slow, and need scripts/install-devserver."""

import json
import os
import socket
import subprocess
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from tests.support import ROOT, until

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundlens-otel" / "devserver"
# Left alone, it would report its use, look for a newer version and, given a key, trace to LangSmith.
OFFLINE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
PASSED_ON = ("PATH", "HOME", "HF_", "XDG_")  # no keys, and no telemetry settings


@contextmanager
def dev_server(folder, source, *graphs, **variables):
    """Serve the graphs of these names from a module with this source, and yield a client. It logs to server.log."""
    program = HOME / "bin" / "langgraph"
    if not program.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no server: run scripts/install-devserver")
    (folder / "agent.py").write_text(textwrap.dedent(source))
    served = {"dependencies": ["."], "graphs": {name: f"./agent.py:{name}" for name in graphs}}
    (folder / "langgraph.json").write_text(json.dumps(served))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    command = [program, "dev", "--host", "127.0.0.1", "--port", str(port), "--no-browser", "--no-reload"]
    inherited = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
    environment = {**inherited, **OFFLINE, "PYTHONPATH": str(ROOT / "src"), **variables}

    def is_up():
        assert server.poll() is None, log.read_text()
        assert "already in use" not in log.read_text()
        with socket.socket() as probe:
            return url in log.read_text() and probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            until(is_up, 240)
            with get_sync_client(url=url, api_key=None) as client:
                yield client
        finally:
            server.kill()
