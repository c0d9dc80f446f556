"""The tutorial shows what its script and its commands really print."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT, python_environment, run_python

pytest.importorskip("langchain.agents.factory")


def blocks(language):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_output_is_real(tmp_path):
    assert run_python("\n".join(blocks("python")), tmp_path).stdout == "".join(blocks("text"))

    for file in blocks("yaml"):
        (tmp_path / file.splitlines()[0].removeprefix("# ")).write_text(file)
    for block in blocks("console"):
        typed, shown = block.split("\n", 1)
        arguments = shlex.split(typed.removeprefix("$ groundlens-otel "))
        command = [sys.executable, "-c", "from groundlens_otel.cli.app import main; main()", *arguments]
        printed = subprocess.run(
            command, cwd=tmp_path, env=python_environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout
        assert re.fullmatch(re.escape(shown).replace("…", ".+"), printed), printed
