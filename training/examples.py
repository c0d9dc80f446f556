"""Labelled answers for fitting and measuring: public sets, agent conversations, and ones made by construction."""

import gzip
import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from groundlens_otel.grounding.checks import split_claims
from groundlens_otel.grounding.scorers import answer_from
from groundlens_otel.grounding.selection import Message, select_answer
from groundlens_otel.grounding.types import Answer

FOLDS = 5


@dataclass(frozen=True)
class Example:
    dataset: str
    task: str
    group: str  # the source document
    answer: Answer
    wrong: bool
    spans: tuple[tuple[int, int], ...] | None  # the words at fault, where they are known

    @property
    def fold(self) -> int:
        return zlib.crc32(self.group.encode()) % FOLDS

    def is_faulty(self, start: int, end: int) -> bool:
        return any(first < end and last > start for first, last in self.spans or ())


def rows(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def labelled(data: Path, dataset: str) -> Iterator[Example]:
    for row in rows(next(data.glob(f"{dataset}.jsonl*"))):
        answer = answer_from(row["question"] or "", row["response"], row["context"])
        spans = tuple(map(tuple, row.get("spans") or ())) or (None if row["hallucinated"] else ())
        yield Example(dataset, row["task"], row["group"], answer, row["hallucinated"], spans)


def short_answers() -> Iterator[Example]:
    """Model-written and model-labelled replies to one tool result. Words in «» are at fault."""
    for row in rows(Path(__file__).with_name("short-answers.jsonl")):
        for marked in row["responses"]:
            found = enumerate(re.finditer("«.*?»", marked))
            spans = tuple((match.start() - 2 * at, match.end() - 2 * at - 2) for at, match in found)
            answer = answer_from(row["question"], re.sub("[«»]", "", marked), row["context"])
            yield Example("short", "Short", row["question"], answer, bool(spans), spans)


def held_back_cases() -> Iterator[Example]:
    """Model-written and model-labelled pairs that serve only to measure. No rule or parameter may be fitted to them."""
    for row in rows(Path(__file__).with_name("held-back-cases.jsonl")):
        for label in ("right", "wrong"):
            answer = answer_from(row["question"], row[label], row["context"])
            yield Example("cases", "Cases", row["question"], answer, label == "wrong", None)


def airline_replies(data: Path) -> Iterator[Example]:
    """Real replies to a tool result, presumed right. Trials of one customer's task share a group."""
    conversations = {row["id"]: row["messages"] for row in rows(data / "airline-conversations.jsonl.gz")}
    for row in rows(data / "airline-planted.jsonl.gz"):
        if row["kind"] == "reply":
            shown = conversations[row["conversation"]][: row["turn"]]
            prompt = [Message(turn["role"], turn["content"] or "", turn.get("name", "")) for turn in shown]
            answer = select_answer(prompt, row["message"]["content"])
            yield Example("airline", "Airline", row["conversation"].rpartition("-")[0], answer, False, ())


def with_invention(examples: list[Example], donors: list[Example]) -> Iterator[Example]:
    """Right answers, each given a sentence that was invented for another."""
    generator = random.Random(0)
    inventions = [
        (donor.fold, text[0].upper() + text[1:] + ".")
        for donor in donors
        for start, end in donor.spans or ()
        if (text := donor.answer.response[start:end]).count(" ") >= 4
    ]
    for example in examples:
        sentence = generator.choice([text for fold, text in inventions if fold == example.fold])
        response = example.answer.response
        at = generator.choice(split_claims(response)).end
        answer = replace(example.answer, response=f"{response[:at]}\n{sentence}\n{response[at:]}")
        yield replace(example, task="Invention", answer=answer, wrong=True, spans=((at + 1, at + 1 + len(sentence)),))


def extracts(articles: list[Example], each: int = 8) -> Iterator[Example]:
    """Summaries that copy from an article: shortened sentences are right, and two spliced at a shared word are not."""
    generator = random.Random(0)
    for article in {example.group: example for example in articles}.values():
        sentences = [claim.text.split() for claim in split_claims(article.answer.context or "")]
        sentences = [words for words in sentences if 10 <= len(words) <= 45]
        for number in range(each if len(sentences) >= 5 else 0):
            parts = [_shortened(words, generator) for words in generator.sample(sentences, generator.randint(1, 3))]
            spans = ()
            if number % 2:
                parts[0] = _spliced(*generator.sample(sentences, 2), generator)
                spans = ((0, len(" ".join(parts[0]))),)
            text = " ".join(" ".join(words).rstrip(",.").capitalize() + "." for words in parts)
            yield Example(
                "extracts", "Extracts", article.group, replace(article.answer, response=text), bool(spans), spans
            )


def _shortened(words: list[str], generator: random.Random) -> list[str]:
    commas = [at + 1 for at, word in enumerate(words) if word.endswith(",")]
    if len(commas) >= 2 and len(words) - commas[1] + commas[0] >= 7 and generator.random() < 0.4:
        return words[: commas[0]] + words[commas[1] :]
    start = commas[0] if commas and len(words) - commas[0] >= 8 and generator.random() < 0.5 else 0
    return words[start : start + generator.randint(10, 24)]


def _spliced(first: list[str], second: list[str], generator: random.Random) -> list[str]:
    joints = [(a, b) for a in range(2, min(len(first), 14)) for b in range(len(second) - 4) if first[a] == second[b]]
    a, b = generator.choice(joints or [(generator.randint(2, 6), generator.randint(2, 5))])
    return first[:a] + second[b : b + generator.randint(6, 14)]


def single_claims(examples: list[Example], each: int = 2) -> Iterator[Example]:
    """Sentences of longer answers as answers of their own, half of them with their names in lower case."""
    generator = random.Random(0)
    for example in examples:
        claims = [claim for claim in split_claims(example.answer.response) if claim.asserts and len(claim.text) > 60]
        faulty = [claim for claim in claims if example.is_faulty(claim.start, claim.end)]
        for claim in faulty or generator.sample(claims, min(each, len(claims))):
            spans = tuple(
                (a - claim.start, b - claim.start) for a, b in example.spans or () if a < claim.end and b > claim.start
            )
            text = claim.text.capitalize() if generator.random() < 0.5 else claim.text
            answer = replace(example.answer, response=text)
            yield Example("sentences", "Sentences", example.group, answer, bool(spans), spans)


def training_examples(data: Path) -> list[Example]:
    ragtruth, short, airline = list(labelled(data, "ragtruth")), list(short_answers()), list(airline_replies(data))
    summaries = [example for example in ragtruth if example.task == "Summary"]
    return [*ragtruth, *short, *airline, *with_invention(airline[::2], short), *single_claims(summaries)]
