import os
import subprocess
import sys
import textwrap

import pytest

from groundlens_otel.cli.app import main
from groundlens_otel.grounding import hub


@pytest.fixture
def python():
    """Runs code in a new interpreter, and gives its result."""

    def run(code, **environment):
        command = [sys.executable, "-c", textwrap.dedent(code)]
        result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command, and gives its exit status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["groundlens-otel", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def model_folder():
    return hub.onnx_folder(hub.DEFAULT_MODEL)
