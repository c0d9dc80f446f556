"""Turns of real agent runs that did not fail. They have no labels, and are presumed right."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundlens_otel.history import answer_from_messages

from .examples import Example, rows


def sources(data: Path) -> list[str]:
    return sorted(path.name.partition(".")[0] for path in (data / "agent-runs").glob("*.jsonl.gz"))


def real_turns(data: Path, source: str, most: int, *, calls: bool = False) -> Iterator[Example]:
    """A fixed sample of one source's replies or, with `calls`, of its tool calls. `airline` is a source too."""
    path = data / ("airline-conversations.jsonl.gz" if source == "airline" else f"agent-runs/{source}.jsonl.gz")
    runs = [run for run in rows(path) if source == "airline" or run["succeeded"] is not False]
    places = [(number, at) for number, run in enumerate(runs) for at in _turns(run["messages"], calls)]
    for number, at in sorted(random.Random(0).sample(places, min(most, len(places)))):
        run = runs[number]
        group = run["id"].rpartition("-")[0] if source == "airline" else str(run["group"])
        yield Example("runs", source, group, answer_from_messages(run["messages"][: at + 1]), False, ())


def _turns(messages: list[dict[str, Any]], calls: bool) -> Iterator[int]:
    for at, message in enumerate(messages):
        is_call = bool(message.get("tool_calls"))
        if at and message["role"] == "assistant" and is_call == calls and (calls or (message["content"] or "").strip()):
            yield at
