"""How far each claim is in doubt, and which of its words: from the fitted model in English, else from shared words."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from .alignment import words_of
from .checks import Checked, Claim, Unit, stems
from .checks.faults import excerpt
from .checks.words import language_of
from .lexicon import Lexicon
from .network import Reading
from .signals import Signals
from .types import Answer, Finding

# The most hazard that each kind of stitching adds to an answer: enough to rank it, too little to flag it.
_SEAM, _SPLICE = 0.03, 0.1
_HARMLESS = 0.03  # a claim with less hazard than this is small talk, whatever the prompt says


@dataclass(frozen=True, slots=True)
class Doubt:
    """`addressed` and `contradicted` say whether a statement of the evidence, not a question, speaks to the claim."""

    claim: Claim
    hazard: float
    span: tuple[int, int]  # the words most in doubt, within the claim
    nearest: Unit | None
    addressed: bool
    contradicted: bool = False
    checkable: bool = True

    @property
    def finding(self) -> Finding:
        (start, end), offset = self.span, self.claim.start
        evidence = excerpt(self.nearest.text) if self.nearest else None
        kind = "unsupported" if self.checkable else "unchecked"
        return Finding(offset + start, offset + end, kind, self.claim.text[start:end], evidence)

    @property
    def message(self) -> str:
        finding = self.finding
        problem = "is not supported by" if self.checkable else "could not be compared with"
        nearest = f'; the nearest is "{finding.evidence}"' if finding.evidence else ""
        return f'"{excerpt(finding.text or "")}" {problem} the evidence{nearest}'

    @property
    def redacted(self) -> str:
        if self.checkable:
            return "A statement is not supported by the evidence."
        return "A statement shares few words with the evidence, and outside English only values can be checked."


def doubts_from_signals(claims: list[Signals], readings: list[Reading]) -> list[Doubt]:
    doubts = []
    for signals, reading, stitching in zip(claims, readings, _stitching(claims), strict=True):
        nearest = signals.nearest[0] if signals.nearest else None
        stated = [unit for unit in signals.nearest if not _is_question(unit)]
        words = signals.by_word
        held = frozenset().union(*(unit.words for unit in stated))
        shared = np.array([word.root in held for word in signals.words]) | (words["confirmed"] > 0)
        small_talk = nearest is None and reading.hazard < _HARMLESS
        addressed = bool(shared.mean() >= 0.5 or (stated and words["confirmed"].any()) or small_talk)
        swapped = bool((words["absent"] * words["replaced"]).max() >= 2 and (~shared).sum() <= 2 <= shared.sum())
        span = _doubted_span(signals, reading)
        doubts.append(Doubt(signals.claim, reading.hazard + stitching, span, nearest, addressed, swapped))
    return doubts


def _is_question(unit: Unit) -> bool:
    return unit.value.rstrip("\"'”) ").endswith(("?", "？", "؟"))


def _doubted_span(signals: Signals, reading: Reading) -> tuple[int, int]:
    """The most doubted word, with its neighbours that are nearly as doubted."""
    first = last = int(reading.words.argmax())
    doubted = reading.words >= 0.6 * reading.words[first]
    while first and doubted[first - 1]:
        first -= 1
    while last + 1 < len(doubted) and doubted[last + 1]:
        last += 1
    return signals.words[first].start, signals.words[last].end


def _stitching(claims: list[Signals]) -> list[float]:
    """Hazard for an answer that copies its source, in pieces from different sentences.

    Such an answer goes wrong by joining what does not belong together. The model does not learn this, as the answers
    that it is fitted on are written in their own words.
    """
    if not claims:
        return []
    words, pairs = (
        np.mean([claim.overall[name] * (1 - claim.overall["fields"]) for claim in claims])
        for name in ("copied_1", "copied_2")
    )
    extractive = np.clip((words - 0.9) / 0.06, 0, 1) * np.clip((pairs - 0.72) / 0.14, 0, 1)
    hazards = []
    for claim in claims:
        seams = (1 - claim.overall["copied_3"]) + (1 - claim.by_word["in_best_1"].mean())
        hazards.append((_SEAM * np.tanh(2 * seams) + _SPLICE * claim.overall["splices"]) * (len(claim.words) >= 4))
    return [float(extractive * hazard / len(claims) ** 0.5) for hazard in hazards]


def in_english(answer: Answer, checked: Checked, lexicon: Lexicon) -> bool:
    """Whether the fitted model, which knows only English, can compare the answer with its evidence."""
    passages = zip(checked.evidence.passages, checked.evidence.documents, strict=True)
    documents = [document for passage, document in passages if not (checked.grounded and passage.from_prompt)]
    samples = (" ".join(unit.value[:200] for unit in document.units[:20]) for document in reversed(documents))
    if _is_foreign(answer.response[:2000], lexicon):
        return False
    return not documents or not all(_is_foreign(sample, lexicon) for sample in samples)


def _is_foreign(text: str, lexicon: Lexicon) -> bool:
    letters = [char for char in text if char.isalpha()]
    if sum(char > "ɏ" for char in letters) * 3 > len(letters):  # beyond the Latin alphabets
        return True
    # Names are in no language, so only words in lower case count.
    words = [word.text for word in words_of(text) if word.text.isalpha() and text[word.start].islower()]
    unknown = sum(not word.isascii() or lexicon.entry(word).rarity > 1 for word in words)
    language = language_of(" ".join(words))
    if language in ("en", ""):
        return unknown >= 2 and unknown * 2 >= len(words)
    return unknown * 6 >= len(words) or len(words) <= 6


def doubts_by_overlap(checked: Checked, most_hazard: float) -> list[Doubt]:
    """With no model for the language, few shared words can ask for review, but cannot flag."""
    starts = [start for start, _ in checked.confirmed]
    claims = [claim for claim in checked.claims if claim.asserts]
    shares = []
    for claim in claims:
        roots = stems(claim.text)
        share = sum(map(checked.evidence.has, roots)) / max(len(roots), 1)
        has_value = bisect_left(starts, claim.start) < bisect_left(starts, claim.end)
        shares.append(0.6 + 0.4 * share if has_value else share)
    doubts = []
    for claim, share in zip(claims, shares, strict=True):
        nearest = next(iter(checked.evidence.nearest(claim.text, 1)), None)
        addressed = share >= 0.6 and not (nearest and _is_question(nearest))
        hazard = most_hazard * (1 - share) / len(claims)
        doubts.append(Doubt(claim, hazard, (0, len(claim.text)), nearest, addressed, checkable=False))
    return doubts
