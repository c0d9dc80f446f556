"""What the scorer sees of an example before anything is weighed, in a form that is small and can be kept on disk."""

from dataclasses import dataclass

import numpy as np

from groundlens_otel.grounding.checks import CHECKS, Case
from groundlens_otel.grounding.doubts import from_checks
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.reader.lexicon import load_lexicon
from groundlens_otel.grounding.reader.premises import Pair, pair_for
from groundlens_otel.grounding.reader.signals import Signals, read_signals
from groundlens_otel.grounding.reader.stitching import stitching
from groundlens_otel.grounding.verdict import hazard_of

from .examples import Example, Part


@dataclass(frozen=True)
class ObservedClaim:
    words: list[str]  # "" for one that is given no vector
    by_word: np.ndarray
    overall: dict[str, float]
    faulty_words: np.ndarray
    is_faulty: bool
    pair: Pair | None  # for the neural reader, unless the example trains that


@dataclass(frozen=True)
class Observed:
    dataset: str
    task: str
    part: Part
    fault: str
    wrong: bool
    has_spans: bool
    has_documents: bool
    word_names: list[str]
    claims: list[ObservedClaim]
    exact_hazard: float  # from the checks, and from stitching
    is_unverified: bool


def observe(example: Example) -> Observed:
    case = Case(example.answer)
    observations = [observation for check in CHECKS for observation in check(case)]
    signals = read_signals(case, observations, load_lexicon(DEFAULT_MODEL))
    doubts = list(from_checks(case, observations, is_open_book=True))
    return Observed(
        example.dataset,
        example.task,
        example.part,
        example.fault,
        example.wrong,
        example.spans is not None,
        case.has_documents,
        list(signals[0].by_word) if signals else [],
        [_claim(example, case, own) for own in signals],
        hazard_of(doubts, {}) + sum(stitching(signals)),
        bool(doubts),
    )


def _claim(example: Example, case: Case, signals: Signals) -> ObservedClaim:
    claim = signals.claim
    spans = (claim.draft.locate(claim.start + word.start, claim.start + word.end) for word in signals.words)
    return ObservedClaim(
        [word.text if vector.any() else "" for word, vector in zip(signals.words, signals.vectors, strict=True)],
        np.stack(list(signals.by_word.values()), axis=1).astype(np.float16),
        {name: float(value) for name, value in signals.overall.items()},
        np.array([example.is_faulty(*span) for span in spans]),
        example.is_faulty(*claim.draft.locate(claim.start, claim.end)),
        None if example.part == "fit" else pair_for(claim, case.evidence, case.question),
    )
