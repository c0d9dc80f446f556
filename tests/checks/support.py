import json
from pathlib import Path

from groundlens_otel.grounding.checks import check
from groundlens_otel.grounding.types import Answer, Passage, ToolCall

CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


def tool(result, name="lookup", failed=False):
    return Passage(result if isinstance(result, str) else json.dumps(result), "tool", name, failed)


def user(text):
    return Passage(text, "user")


def system(text):
    return Passage(text, "system")


def checked(response, *evidence, question="", arguments=None):
    """Anything but a Passage is a tool's result."""
    passages = tuple(item if isinstance(item, Passage) else tool(item) for item in evidence)
    question = question or next((passage.text for passage in reversed(passages) if passage.source == "user"), "")
    calls = (ToolCall("act", arguments),) if arguments else ()
    return check(Answer(question, response, passages, calls))


def decisive(response, *evidence, **options):
    """The kind and the words of each fault that flags the answer."""
    faults = checked(response, *evidence, **options).faults
    return [(fault.finding.kind, fault.finding.text) for fault in faults if fault.decisive]
