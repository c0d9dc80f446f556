"""Labelled answers for fitting and measuring, and the part of the work that each may serve."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from groundlens_otel.grounding.scorers import answer_from
from groundlens_otel.grounding.types import Answer

HERE = Path(__file__).parent

# `fit` trains the reader and the network. `joining` fits how the two are weighed. `held_back` only measures.
Part = Literal["fit", "joining", "held_back"]


@dataclass(frozen=True)
class Example:
    dataset: str
    task: str
    group: str  # the source document, or the agent's task
    answer: Answer
    wrong: bool
    spans: tuple[tuple[int, int], ...] | None  # the words at fault, where they are known
    fault: str = ""  # its kind, where it is known

    @property
    def part(self) -> Part:
        tenth = zlib.crc32(self.group.encode()) % 10
        # Full turns are scarce, and have a held-back file of their own besides.
        if tenth == 0 or (tenth == 5 and self.dataset != "turns"):
            return "held_back"
        return "joining" if tenth in (1, 6) else "fit"

    def is_faulty(self, start: int, end: int) -> bool:
        return any(first < end and last > start for first, last in self.spans or ())


def rows(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def labelled(data: Path, dataset: str) -> Iterator[Example]:
    for row in rows(next(data.glob(f"{dataset}.jsonl*"))):
        answer = answer_from(row["question"] or "", row["response"], row["context"])
        spans = tuple(map(tuple, row.get("spans") or ())) or (None if row["hallucinated"] else ())
        fault = {"C": "polarity", "N": "invented"}.get((row.get("meta") or {}).get("label"), "")
        yield Example(dataset, row["task"], str(row["group"]), answer, row["hallucinated"], spans, fault)


def short_answers() -> Iterator[Example]:
    """Model-written and model-labelled replies to one tool result. Words in «» are at fault."""
    for row in rows(HERE / "short-answers.jsonl"):
        for marked in row["responses"]:
            found = enumerate(re.finditer("«.*?»", marked))
            spans = tuple((match.start() - 2 * at, match.end() - 2 * at - 2) for at, match in found)
            answer = answer_from(row["question"], re.sub("[«»]", "", marked), row["context"])
            yield Example("short", "Short", row["question"], answer, bool(spans), spans)


def short_cases() -> Iterator[Example]:
    """Model-written and model-labelled pairs that serve only to measure. No rule or parameter may be fitted to them."""
    for row in rows(HERE / "held-back-cases.jsonl"):
        for label in ("right", "wrong"):
            answer = answer_from(row["question"], row[label], row["context"])
            yield Example("cases", "Cases", row["question"], answer, label == "wrong", None)
