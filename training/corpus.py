"""The examples that the network and the weighing are fitted on, and how much each set counts."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from groundlens_otel.grounding.parsing.claim import parse
from groundlens_otel.grounding.parsing.drafts import Draft
from groundlens_otel.grounding.types import Passage

from .examples import Example, labelled, short_answers
from .planting import PLANTERS, inventions_in, planted
from .runs import real_turns
from .turns import turns

# Sources of real runs with how many replies are taken from each. The other sources are left out of every fit.
RUNS = {
    "airline": 170,
    "browser": 110,
    "mcp": 24,
    "office-assistant": 200,
    "research": 100,
    "retail": 200,
    "telecom": 130,
}
# The share of the network's training that each set gets.
SHARES = {
    "turns": 0.28,
    "planted": 0.05,
    "runs": 0.19,
    "ragtruth": 0.2,
    "short": 0.14,
    "sentences": 0.04,
    "begin": 0.07,
    "cg2c-doc": 0.03,
}


def sets(data: Path) -> dict[str, Callable[[], Iterator[Example]]]:
    return {
        "turns": turns,
        "planted": _planted_turns,
        "runs": lambda: _runs(data),
        "replies": lambda: _more_replies(data),
        "ragtruth": lambda: labelled(data, "ragtruth"),
        "short": _short_answers,
        "sentences": lambda: single_claims([e for e in labelled(data, "ragtruth") if e.task == "Summary"]),
        "begin": lambda: labelled(data, "begin"),
        "cg2c-doc": lambda: islice(labelled(data, "cg2c-doc"), 900),
    }


def _planted_turns() -> Iterator[Example]:
    for right in (example for example in turns() if not example.wrong and example.part == "fit"):
        kinds = random.Random(right.group).sample(list(PLANTERS), len(PLANTERS))
        yield from (replace(wrong, dataset="planted") for wrong in islice(planted(right, kinds), 2))


def _runs(data: Path) -> Iterator[Example]:
    """Each reply, then the same with a wrong number, and with a fault of another kind."""
    inventions = inventions_in(example for example in turns() if example.part == "fit")
    others = [*PLANTERS.keys() - {"number"}, "invented", "false_success"]
    for source, most in RUNS.items():
        for right in real_turns(data, source, most):
            kinds = random.Random(right.answer.response).sample(sorted(others), len(others))
            yield from (right, *planted(right, ["number"]), *islice(planted(right, kinds, inventions), 1))


def _more_replies(data: Path) -> Iterator[Example]:
    """The lines between the verdicts rest on a few false alarms, so they need more replies than training does."""
    for source, most in RUNS.items():
        taken = {example.answer.response for example in real_turns(data, source, most)}
        replies = (example for example in real_turns(data, source, 2 * most) if example.part == "joining")
        yield from (example for example in replies if example.answer.response not in taken)


def _short_answers() -> Iterator[Example]:
    """A third of them have their context as a tool's result, so that the network does not go by where it stands."""
    for example in short_answers():
        answer = example.answer
        if len(answer.question) % 3 == 0:
            evidence = Passage(answer.question, "user"), Passage(answer.context or "", "tool")
            example = replace(example, answer=replace(answer, evidence=evidence))
        yield example


def single_claims(examples: list[Example], each: int = 2) -> Iterator[Example]:
    """Sentences of longer answers as answers of their own, half of them with their names in lower case."""
    generator = random.Random(0)
    for example in examples:
        draft = Draft(example.answer.response)
        spans = [
            draft.locate(claim.start, claim.end) for claim in parse([draft]) if claim.asserts and len(claim.text) > 60
        ]
        faulty = [span for span in spans if example.is_faulty(*span)]
        for start, end in faulty or generator.sample(spans, min(each, len(spans))):
            own = tuple((a - start, b - start) for a, b in example.spans or () if a < end and b > start)
            text = draft.original[start:end]
            answer = replace(example.answer, response=text.capitalize() if generator.random() < 0.5 else text)
            yield Example("sentences", "Sentences", example.group, answer, bool(own), own)
