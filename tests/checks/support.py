import json
from pathlib import Path

from groundlens_otel.grounding import make_scorer
from groundlens_otel.grounding.checks import CHECKS, Case
from groundlens_otel.grounding.types import Answer, Passage, ToolCall

CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


def tool(result, name="lookup", failed=False, arguments=None):
    return Passage(result if isinstance(result, str) else json.dumps(result), "tool", name, failed, arguments)


def user(text):
    return Passage(text, "user")


def system(text):
    return Passage(text, "system")


def answer(response, *evidence, question="", calls=(), role="answer"):
    """Anything but a Passage is a tool's result."""
    passages = tuple(item if isinstance(item, Passage) else tool(item) for item in evidence)
    question = question or next((passage.text for passage in reversed(passages) if passage.source == "user"), "")
    return Answer(question, response, passages, tuple(calls), role=role)


def observed(response, *evidence, arguments=None, **options):
    case = Case(answer(response, *evidence, calls=[ToolCall("act", arguments)] if arguments else (), **options))
    return [observation for check in CHECKS for observation in check(case)]


def faults(response, *evidence, **options):
    """The kind and the words of each observation that keeps the answer from being trusted."""
    found = observed(response, *evidence, **options)
    return [(one.kind, one.finding.text) for one in found if one.status not in ("confirmed", "hint")]


def triage(response, *evidence, **options):
    return make_scorer("claims").score(answer(response, *evidence, **options)).triage
