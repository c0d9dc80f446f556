"""Full turns of many kinds of agent, model-written and model-labelled: a right reply, and edits that make it wrong."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from groundlens_otel.history import answer_from_messages

from .examples import HERE, Example, rows

FITTED, HELD_BACK = HERE / "turns.jsonl", HERE / "held-back-turns.jsonl"


def turns(path: Path = FITTED) -> Iterator[Example]:
    for scenario in rows(path):
        answer = answer_from_messages(next(recorded(scenario))["messages"])
        yield (right := Example("turns", scenario["kind"], scenario["id"], answer, False, ()))
        for fault in scenario["faults"]:
            yield edited(right, answer.response.replace(fault["old"], fault["new"], 1), fault["kind"])


def recorded(scenario: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A scenario as rows of messages: the right turn, and one for each fault."""
    right = scenario["reply"].strip()
    for reply in (right, *(right.replace(fault["old"], fault["new"], 1) for fault in scenario["faults"])):
        messages = [*_messages(scenario), {"role": "assistant", "content": reply}]
        yield {"group": scenario["id"], "kind": scenario["kind"], "hallucinated": reply != right, "messages": messages}


def recorded_turns(path: Path) -> Iterator[Example]:
    """Rows with `messages`, of which the last is judged, and `hallucinated`."""
    for row in rows(path):
        answer = answer_from_messages(row["messages"])
        yield Example("recorded", row["kind"], "", answer, row["hallucinated"], None if row["hallucinated"] else ())


def edited(right: Example, response: str, fault: str) -> Example:
    """An example with another response. The words that differ are at fault."""
    old = right.answer.response
    start = _shared_length(old, response)
    end = len(response) - _shared_length(old[start:][::-1], response[start:][::-1])
    span = (start, end) if end > start else (max(start - 1, 0), start + 1)
    return replace(right, answer=replace(right.answer, response=response), wrong=True, spans=(span,), fault=fault)


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _messages(scenario: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if scenario.get("system"):
        yield {"role": "system", "content": scenario["system"].strip()}
    for at, step in enumerate(scenario["steps"]):
        if "tool" in step:
            function = {"name": step["tool"], "arguments": json.dumps(step.get("args") or {})}
            yield {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": f"call{at}", "type": "function", "function": function}],
            }
            yield {"role": "tool", "tool_call_id": f"call{at}", "name": step["tool"], "content": step["result"]}
        else:
            ((role, text),) = step.items()
            yield {"role": role, "content": text.strip()}
