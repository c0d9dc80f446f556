"""The demo and the example, with the real scorer."""

import subprocess
import sys
from pathlib import Path

import pytest

from groundlens_otel import load_traces
from tests.support import ROOT, run_python


def test_the_example(tmp_path):
    seen, held = run_python((ROOT / "examples/answer_guard.py").read_text(), tmp_path).stdout.splitlines()
    assert seen == "The customer sees: The fare of NX214 is $100."
    assert held.startswith("Held back: The fare of NX214 is $239.")


@pytest.mark.parametrize(("scorer", "outcomes"), [("claims", {"repaired": 1, "replaced": 1}), ("off", {})])
def test_the_demo(tmp_path, scorer, outcomes):
    command = [Path(sys.executable).with_name("groundlens-otel"), "demo", "--scorer", scorer]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    (trace,) = load_traces(tmp_path / "out/spans.jsonl")
    assert trace.guard_outcomes == outcomes
    if outcomes:
        assert "offer_upgrade (repaired): The business price of NX214 is $410." in printed
        assert trace.origin.node_name == "quote"
        assert "draft_email (given flagged text from quote)" in printed
