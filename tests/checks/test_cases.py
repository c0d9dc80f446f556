"""Model-labelled pairs of a right and a wrong answer, for each kind of fault."""

import json
from pathlib import Path

import pytest

from groundlens_otel.grounding.types import Passage
from tests.checks.support import CASES, decisive

AGENT_CASES = Path(__file__).parent.parent / "fixtures" / "agent-cases.jsonl"
# The claim names the field `requests`, so its "10 requests" is held against that field and is not worked out.
KNOWN_FALSE_ALARMS = {"The error rate is 0.5%, or 10 requests."}


def faults_of(case, response):
    return decisive(response, Passage(case["context"], "explicit"), question=case["question"])


def describe(case):
    return case.get("id") or f"{case['kind']}: {case['question']}"


@pytest.mark.parametrize(
    "case", list(map(json.loads, AGENT_CASES.read_text(encoding="utf-8").splitlines())), ids=describe
)
def test_agent_cases_need_no_model(case):
    assert bool(faults_of(case, case["response"])) == case["hallucinated"]


@pytest.mark.parametrize("case", CASES, ids=describe)
def test_only_the_wrong_answer_is_faulted(case):
    assert faults_of(case, case["wrong"])
    assert bool(faults_of(case, case["right"])) == (case["right"] in KNOWN_FALSE_ALARMS)
