"""Model-labelled pairs of a right and a wrong answer, for each kind of fault."""

import json
import re
from pathlib import Path

import pytest

from groundlens_otel import evaluate
from tests.checks.support import CASES

AGENT_CASES = list(
    map(json.loads, (Path(__file__).parents[1] / "fixtures" / "agent-cases.jsonl").read_text("utf-8").splitlines())
)
UNRELATED = "The staff canteen serves soup on weekdays. Visitors sign in at the front desk of building 7."
CHANGES = {
    "courtesy": lambda response, context: (f"Thanks for asking! {response} Let me know if I can help more.", context),
    "apology": lambda response, context: (f"Sorry for the wait, {response}", context),
    "bold": lambda response, context: (re.sub(r"(\d[\d,.]*\d|\d)", r"**\1**", response), context),
    "reasoning": lambda response, context: (f"<think>Perhaps it is 977, in Lyon.</think>{response}", context),
    "unrelated evidence": lambda response, context: (response, [context, UNRELATED]),
}


def test_the_agent_cases_get_their_verdicts():
    verdicts = [evaluate(case["question"], case["response"], case["context"]).flagged for case in AGENT_CASES]
    assert sum(flagged == case["hallucinated"] for flagged, case in zip(verdicts, AGENT_CASES, strict=True)) >= 46


def test_of_each_pair_the_wrong_answer_is_flagged():
    right, wrong = (
        [evaluate(case["question"], case[label], case["context"], reader=False).triage for case in CASES]
        for label in ("right", "wrong")
    )
    assert right.count("flagged") <= 0.02 * len(CASES)
    assert wrong.count("flagged") >= 0.9 * len(CASES)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_what_says_nothing_changes_no_verdict(change):
    changed = [
        case["id"]
        for case in AGENT_CASES
        if evaluate(case["question"], *change(case["response"], case["context"])).triage
        != evaluate(case["question"], case["response"], case["context"]).triage
    ]
    assert len(changed) <= 1, changed
