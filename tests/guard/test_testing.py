"""`capture()` and its fixture, as an application's tests use them."""

import subprocess
import sys

import pytest
from opentelemetry import trace

from groundlens_otel import AnswerGuard, GroundlensInstrumentor, PolicySpanProcessor, ToolExecutionBlockedError
from groundlens_otel.testing import capture
from tests import support
from tests.guard.kit import ASK, LOOK_UP, RIGHT, WRONG, FareScorer, fare, invoking, turns


def quoting(text):
    return support.agent(turns(LOOK_UP, text), [fare])


def test_it_gives_a_trace_for_each_run_and_leaves_nothing_behind(run):
    provider = trace.get_tracer_provider()
    with capture(scorer=FareScorer()) as captured:
        run(quoting(RIGHT), ASK)
        captured.assert_grounded()
        run(quoting(WRONG), ASK)
    quoting(WRONG).invoke(ASK)
    assert [each.final.output_text for each in captured.traces] == [RIGHT, WRONG]
    assert trace.get_tracer_provider() is provider
    assert not GroundlensInstrumentor().is_instrumented_by_opentelemetry


def test_a_failure_shows_the_words_beside_the_evidence():
    with capture(scorer=FareScorer()) as captured:
        quoting(f"\x1b[2J{WRONG}").invoke(ASK)
    with pytest.raises(AssertionError) as caught:
        captured.assert_grounded()
    assert 'at fault: "$239" (contradicted)\n  evidence: The fare of NX214 is $100.' in str(caught.value)
    assert "\x1b" not in str(caught.value)


def test_doubt_fails_only_if_asked():
    with capture(scorer=FareScorer()) as captured:
        quoting("It is perhaps cheap.").invoke(ASK)
    captured.assert_grounded()
    with pytest.raises(AssertionError, match="review"):
        captured.assert_grounded(allow_review=False)


def test_a_rejected_attempt_does_not_count():
    with capture(scorer=FareScorer()) as captured:
        invoking(AnswerGuard(), turns(LOOK_UP, WRONG)).invoke(ASK)
    captured.assert_grounded()
    assert captured.traces[0].rejected_steps == 2


def test_it_does_not_pass_when_nothing_was_checked():
    with capture(scorer="off") as captured:
        with pytest.raises(AssertionError, match="No model call"):
            captured.assert_grounded()
        quoting(WRONG).invoke(ASK)
    with pytest.raises(AssertionError, match="not scored"):
        captured.assert_grounded()


def test_an_instrumented_application_keeps_its_policy_and_exports_nothing_meanwhile(traced):
    recording = traced(scorer=FareScorer(), policy=PolicySpanProcessor(deny="echo"))
    with capture() as outer:
        with capture(scorer=support.WordScorer()) as inner:
            quoting(WRONG).invoke(ASK)
        quoting(WRONG).invoke(ASK)
        with pytest.raises(ToolExecutionBlockedError):
            support.echo.invoke("x")
    assert [(each.traces[0].final.method, each.traces[0].final.output_text) for each in (inner, outer)] == [
        ("words", WRONG),
        ("fares", WRONG),
    ]
    assert recording.spans() == []
    turns(WRONG).invoke("?")
    assert recording.one("chat").attributes["groundlens.triage"] == "flagged"
    assert "$239" not in recording.one("chat").to_json()


def test_a_wrong_option_leaves_nothing_behind(tmp_path):
    with pytest.raises((ValueError, OSError)), capture(policy=tmp_path / "missing.yaml"):
        pass
    assert support.echo.invoke("x") == "x"


def test_the_fixture_with_the_real_scorer(tmp_path):
    (tmp_path / "test_agent.py").write_text(
        """
import sys
import pytest

def test_nothing_is_imported():
    assert not {"langchain_core", "opentelemetry.sdk", "numpy"} & sys.modules.keys()

@pytest.mark.groundlens(roles={"agent": "answer"})
@pytest.mark.parametrize("amount", [100, 239])
def test_fare(groundlens_run, amount):
    from groundlens_otel.testing import ScriptedChatModel

    model = ScriptedChatModel(script=[f"The fare of NX214 is ${amount}."])
    model.invoke("What is the fare?", {"metadata": {"context": "The fare of NX214 is $100."}})
    groundlens_run.assert_grounded()
"""
    )
    command = [sys.executable, "-m", "pytest", "-p", "groundlens_otel.pytest_plugin", "--strict-markers"]
    environment = support.python_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert "1 failed, 2 passed" in printed, printed
    (fault,) = (line for line in printed.splitlines() if line.startswith("E") and "at fault" in line)
    assert "239" in fault
    assert "evidence: The fare of NX214 is $100" in printed
