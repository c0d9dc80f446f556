"""Everything that stands against an answer, in one form: what the checks observed, and what the models doubt."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .checks import Case, Observation
from .checks.observation import Status, excerpt
from .documents.records import Unit
from .parsing.claim import Claim
from .reader.stitching import stitching
from .reader.weighing import Weighed
from .words import Span

# The log odds of a fault that an observation brings by its status alone. What the models make of it comes on top.
_LOGITS = {"contradicted": 1.0, "invented": 1.0, "unverified": -4.0}
# In an agent's longer answers, faults of these kinds were misreadings a third of the time, so the models must agree.
_FRAIL, _FEW_CLAIMS = ("boolean", "null", "negation", "unit", "empty_result"), 2
_INVENTED_ARGUMENT = 2.5
# Only this many of the gravest doubts add up, so that length alone cannot flag an answer.
COUNTED = 6
_NEARLY = 0.6  # a word with this share of the doubt in the most doubted one is marked with it
_SAME_WORD = 0.5  # the cosine from which a word of the evidence stands for one of a claim
_SMALL_TALK = -3.5  # log odds; a claim so little doubted needs no evidence
_RESTS_ON_PROMPT = 12  # sentences or fields; a shorter prompt is instructions, and not material


@dataclass(frozen=True, slots=True)
class Doubt:
    """`signals` are what a calibration may weigh anew. `is_exact` tells a check's doubt from a model's."""

    observation: Observation
    logit: float
    signals: Mapping[str, float]
    factor: float = 1.0
    is_exact: bool = True
    is_contradiction: bool = False

    def hazard(self, weights: Mapping[str, float]) -> float:
        """-log of the chance that there is no fault."""
        logit = self.logit + sum(weights.get(name, 0) * value for name, value in self.signals.items())
        return self.factor * (max(logit, 0) + math.log1p(math.exp(-abs(logit))))


def from_checks(case: Case, observations: Sequence[Observation], *, is_open_book: bool) -> Iterator[Doubt]:
    """A working step may guess. So may an answer with no material to go on, but for what its prompt contradicts."""
    is_discursive = not case.has_documents and len(case.assertions) > _FEW_CLAIMS
    for observation in (found for found in observations if found.status in _LOGITS):
        claim, logit = observation.subject, _LOGITS[observation.status]
        if not isinstance(claim, Claim):
            logit = _INVENTED_ARGUMENT
        elif claim.draft.working:
            is_firm = claim.act == "statement" and not any(c.conditional or c.modalities for c in claim.clauses)
            if not (observation.status == "contradicted" and is_firm):
                continue
        elif (observation.status == "invented" and not is_open_book) or (is_discursive and observation.kind in _FRAIL):
            observation, logit = replace(observation, status="unverified"), _LOGITS["unverified"]
        yield Doubt(observation, logit, _signals(case, f"{observation.status} {observation.kind}"))


def from_models(
    case: Case, weighed: Sequence[Weighed], observations: Sequence[Observation], factor: float, *, is_open_book: bool
) -> Iterator[Doubt]:
    """One for each claim."""
    by_claim: dict[object, list[Observation]] = {}
    for observation in observations:
        if observation.status != "confirmed":
            by_claim.setdefault(observation.subject, []).append(observation)
    for claim, seams in zip(weighed, stitching([claim.signals for claim in weighed]), strict=True):
        own = by_claim.get(claim.signals.claim, [])
        observation, logit = _explanation(claim, own), math.log(math.exp(min(claim.logit, 30)) + seams / factor)
        is_contradiction = claim.opinion.contradicted > 0 if claim.opinion else _has_swapped_word(claim)
        if claim.signals.overall["foreign"] and not own:
            is_readable = claim.signals.overall["answer_confirmed"] or claim.signals.overall["answer_absent"] < 0.5
            observation = _unchecked(claim, "hint" if is_readable else "unverified")
            logit = min(logit, _LOGITS["unverified"])
        elif not (is_open_book or (is_addressed(claim) and (logit < -1 or _has_swapped_word(claim)))):
            observation, logit = _unchecked(claim, "unverified"), min(logit, _LOGITS["unverified"])
        signals = _signals(case, f"doubted {observation.kind}")
        signals |= {"network": claim.reading.logit / 4, "reader": claim.opinion.against / 4 if claim.opinion else 0}
        yield Doubt(observation, logit, signals, factor, False, is_contradiction)


def rests_on_prompt(case: Case, weighed: Sequence[Weighed]) -> bool:
    """Whether the documents were pasted into the prompt, as far as one can tell: it is long, and the answer uses it."""
    is_material = case.evidence.size >= _RESTS_ON_PROMPT or any(p.source == "model" for p in case.answer.evidence)
    stated = [claim for claim in weighed if claim.signals.nearest]
    return is_material and 2 * sum(map(is_addressed, stated)) > len(weighed)


def is_addressed(claim: Weighed) -> bool:
    """Whether a statement of the evidence, and not a question, speaks to a claim."""
    signals = claim.signals
    stated = [unit for unit in signals.nearest if not _is_question(unit)]
    held, confirmed = frozenset[str]().union(*(unit.words for unit in stated)), signals.by_word["confirmed"] > 0
    shared = sum(word.root in held or is_value for word, is_value in zip(signals.words, confirmed, strict=True))
    is_small_talk = claim.reading.logit < _SMALL_TALK and len(stated) == len(signals.nearest)
    return bool((stated and (2 * shared >= len(signals.words) or confirmed.any())) or is_small_talk)


def _is_question(unit: Unit) -> bool:
    return unit.value.rstrip("\"'”) ").endswith(("?", "？", "؟"))


def _has_swapped_word(claim: Weighed) -> bool:
    """Whether a sentence of the evidence is the claim with one word for another."""
    words = claim.signals.by_word
    # Two words may be one name; two numbers are two things.
    new = (np.maximum(words["absent"], words["in_best_1"] < _SAME_WORD) * (1 + words["digits"])).sum()
    return bool((words["absent"] * words["replaced"]).max() >= 2 >= new)


def _signals(case: Case, finding: str) -> dict[str, float]:
    return {f"finding: {finding}": 1.0} | ({f"node: {case.answer.node}": 1.0} if case.answer.node else {})


def _explanation(claim: Weighed, own: list[Observation]) -> Observation:
    """What a check observed of the most doubted words, if anything; otherwise just those words."""
    start, end = span = _doubted_span(claim)
    told = (
        found
        for found in own
        if found.message and (found.status != "hint" or (found.span[0] < end and start < found.span[1]))
    )
    if found := min(told, key=lambda found: (not found.flags, found.status == "hint", -found.strength), default=None):
        return found
    subject, nearest = claim.signals.claim, next(iter(claim.signals.nearest), None)
    message = f'"{excerpt(subject.written(*span))}" is not supported by the evidence'
    message += f'; the nearest is "{excerpt(nearest.text)}"' if nearest else ""
    return Observation(subject, span, "unsupported", "hint", message, nearest)


def _unchecked(weighed: Weighed, status: Status) -> Observation:
    claim = weighed.signals.claim
    span = claim.trim(0, len(claim.text))
    message = f'"{excerpt(claim.written(*span))}" could not be compared with the evidence'
    return Observation(claim, span, "unchecked", status, message, next(iter(weighed.signals.nearest), None))


def _doubted_span(claim: Weighed) -> Span:
    """The most doubted word, with its neighbours that are nearly as doubted."""
    chances, words = claim.reading.words, claim.signals.words
    first = last = int(chances.argmax())
    doubted = chances >= _NEARLY * chances[first]
    while first and doubted[first - 1]:
        first -= 1
    while last + 1 < len(doubted) and doubted[last + 1]:
        last += 1
    return words[first].start, words[last].end
