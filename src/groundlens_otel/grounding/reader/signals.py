"""What the network sees: a row of signals for each content word of a claim, and one for the claim."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import lang
from ..checks import Case, Observation
from ..documents.passages import RESULTS
from ..documents.records import Unit
from ..encoders import Vector, unit
from ..parsing.claim import Claim
from .alignment import NEGATION_REACH, Aligner, Alignment, Word, is_negation, words_of
from .copying import copied_runs, copying_signals, count_splices
from .english import in_english
from .lexicon import Lexicon
from .usage import Columns, neighbour_signals, replacement_signals, state_signals

_MANNERS = {name: frozenset(words.split()) for name, words in lang.table("MANNERS").items()}
_MARKS = ("confirmed", "calculated", "sure", "unverified", "hint")
_MOST_CLAIMS = 400  # the checks read all of an answer; the models read this much of it
_COMMON = 8  # a word in more units than this is no commoner for it
_LEAST_WEIGHT = 0.3  # of the commonest word in choosing the nearest units, where the rarest has 1 more


@dataclass(frozen=True, slots=True)
class Signals:
    """One claim. `words` are its content words, with offsets in the claim; the arrays have a row for each."""

    claim: Claim
    words: list[Word]
    nearest: list[Unit]  # best first
    by_word: Columns
    overall: Columns
    vectors: Vector


def read_signals(case: Case, observations: Sequence[Observation], lexicon: Lexicon) -> list[Signals]:
    """The signals of each claim that asserts something to a person."""
    claims = [claim for claim in case.assertions if not claim.draft.working][:_MOST_CLAIMS]
    if not claims:
        return []
    aligner, is_foreign = Aligner(case.evidence, lexicon), not in_english(case, lexicon)
    observed = defaultdict(list)
    for observation in observations:
        observed[observation.subject].append(observation)
    question = [word for word in words_of(case.question) if word.content]
    asked, asked_vectors = {word.root for word in question}, lexicon.vectors([word.text for word in question])
    results = case.evidence.only(*RESULTS)
    said: set[str] = set()
    found = []
    for claim in claims:
        if not (words := words_of(claim.text)):
            continue
        if not any(word.content for word in words):  # a bare "Yes."
            words = [word._replace(content=True) for word in words]
        alignment = aligner.align(claim.text, words)
        columns = _own_signals(claim, words, lexicon) | _marks(words, observed[claim])
        columns["asked"] = [word.root in asked for word in words]
        columns["asked_cosine"] = (alignment.vectors @ asked_vectors.T).max(axis=1, initial=0)
        columns["said_before"] = [word.root in said for word in words]
        columns["count"] = np.log1p([min(case.evidence.count(word.root), _COMMON) for word in words])
        columns["in_results"] = [results.count(word.root) > 0 for word in words]
        said.update(word.root for word in words)
        signals = _signals(claim, alignment, {name: np.asarray(row, float) for name, row in columns.items()})
        for seen in observed[claim]:
            name = f"{seen.status} {seen.kind} {seen.cause}"
            signals.overall[name] = max(signals.overall.get(name, 0), seen.strength)
        signals.vectors[:] *= not is_foreign
        found.append(signals)
    shared = {"foreign": is_foreign, "grounded": case.grounded, "documents": case.has_documents}
    _add_answer_signals(found, shared | _working_signals(observations))
    return found


def _working_signals(observations: Sequence[Observation]) -> Columns:
    """In an answer that calculates, a number from nowhere is likelier to have been calculated too."""
    causes = Counter(
        seen.cause if seen.status != "unverified" else "open" for seen in observations if seen.kind == "number"
    )
    return {f"answer_{name}": np.log1p(min(causes[name], _COMMON)) for name in ("calculated", "may_follow", "open")}


def _marks(words: list[Word], observations: list[Observation]) -> Columns:
    """Which words the checks confirmed or doubted."""
    marks = {name: np.zeros(len(words)) for name in _MARKS}
    for seen in observations:
        within = [word.start < seen.span[1] and seen.span[0] < word.end for word in words]
        for name in ("sure" if seen.flags else seen.status, *(["calculated"] * (seen.cause == "calculated"))):
            marks[name] = np.maximum(marks[name], np.multiply(within, seen.strength))
    return marks


def _own_signals(claim: Claim, words: list[Word], lexicon: Lexicon) -> Columns:
    negations = np.array([is_negation(word) for word in words])
    return {
        "digits": [not word.text.isalpha() for word in words],
        "capital": [at > 0 and claim.text[word.start].isupper() for at, word in enumerate(words)],
        "rarity": [lexicon.entry(word.text).rarity for word in words],
        "place": np.arange(len(words)) / len(words),
        "concluded": np.cumsum([word.text in _MANNERS["concluding"] for word in words]) > 0,
        "explained": np.cumsum([word.text in _MANNERS["explaining"] for word in words]) > 0,
        "negated": [word.is_negated for word in words],
        "after_negation": [word.since_negation > 0 for word in words],
        "before_negation": [negations[at + 1 : at + 1 + NEGATION_REACH].any() for at in range(len(words))],
    }


def _signals(claim: Claim, alignment: Alignment, columns: Columns) -> Signals:
    content = np.array([word.content for word in alignment.words])
    support = np.maximum.reduceat(alignment.similarity, alignment.starts, axis=1)  # of each word, by each unit
    known = (columns["count"] > 0) | (columns["confirmed"] > 0) | (support.max(axis=1) > 0.99)
    respelled = (columns["confirmed"] > 0) & (support.max(axis=1) < 0.99)  # "noon" for 12:00
    support[respelled] = 1
    weights = content * (_LEAST_WEIGHT + columns["rarity"])
    order, covered = _cover(support, weights / weights.sum())
    runs = copied_runs(alignment.same)
    columns |= {
        "absent": ~known,
        "cosine": np.where(known, 1, alignment.anywhere[:, 0]),
        "second_cosine": alignment.anywhere[:, 1],
        "gap": np.where(known, 0, 1 - alignment.anywhere[:, 0]) * columns["rarity"],
        **{f"in_best_{count + 1}": cover for count, cover in enumerate(covered)},
        "in_shortlist": support.max(axis=1),
        "run": np.log1p(runs),
        "in_passage": _nearby_support(alignment, support, order[0]),
        **neighbour_signals(alignment, support, content),
        **state_signals(alignment, support, columns),
        **replacement_signals(alignment, order[0], content),
    }
    by_word = {name: np.asarray(column, np.float32)[content] for name, column in columns.items()}
    overall = {**_claim_signals(claim, alignment, order[0], weights), **copying_signals(alignment.same, runs)}
    overall["splices"] = np.tanh(count_splices(claim.text, alignment))
    overall["respelled"] = respelled.any()
    overall["absent_words"] = np.log1p(by_word["absent"].sum())
    overall["absent_run"] = np.log1p(max(map(len, bytes(by_word["absent"] > 0).split(b"\0"))))
    nearest = [alignment.units[at] for at in dict.fromkeys(order)] if alignment.units else []
    words = [word for word in alignment.words if word.content]
    return Signals(claim, words, nearest, by_word, overall, (alignment.vectors * ~respelled[:, None])[content])


def _cover(support: Vector, weights: Vector) -> tuple[list[int], list[Vector]]:
    """The three units that together support most of the claim, and each word's support from one, two and three."""
    order, covered = [], []
    best = np.zeros(len(support), np.float32)
    for _ in range(3):
        order.append(int((weights @ np.maximum(support, best[:, None]) ** 2).argmax()))
        best = np.maximum(best, support[:, order[-1]])
        covered.append(best)
    return order, covered


def _nearby_support(alignment: Alignment, support: Vector, best: int) -> Vector:
    """Each word's support from the best unit and those just around it."""
    units = alignment.units
    near = [unit.record is units[best].record and abs(unit.position - units[best].position) <= 2 for unit in units]
    return np.asarray((support * (near or [False])).max(axis=1), np.float32)


def _claim_signals(claim: Claim, alignment: Alignment, best: int, weights: Vector) -> Columns:
    first, last = np.append(alignment.starts, len(alignment.unit_words))[best : best + 2]
    nearest = alignment.unit_words[first:last]
    used = np.asarray(alignment.same[:, first:last].any(axis=0))[[word.content for word in nearest]]
    negated, denied = any(map(is_negation, alignment.words)), any(map(is_negation, nearest))
    return {
        "length": np.log(len(alignment.words)),
        "listed": claim.item.listed,
        "row": bool(claim.item.columns),
        "advice": claim.act == "advice",
        "report": bool(claim.reports),
        "conditional": any(clause.conditional for clause in claim.clauses),
        **{name: any(word.text in marks for word in alignment.words) for name, marks in _MANNERS.items()},
        "lead_in": claim.text.endswith(":"),
        "from_field": bool(alignment.units and alignment.units[best].is_field),
        "fields": np.mean([bool(unit.key) for unit in alignment.units] or [False]),
        "sentence_cosine": unit(weights @ alignment.vectors) @ unit(alignment.unit_vectors[first:last].sum(axis=0)),
        "nearest_used": used.mean() if len(used) else 0,
        "adds_negation": negated and not denied,
        "drops_negation": denied and not negated,
        "absent_stop_words": np.mean(~alignment.same[:, first:last].any(axis=1) & (weights == 0)),
    }


def _add_answer_signals(claims: list[Signals], shared: Columns) -> None:
    """An answer that strays in one claim is likelier to stray in the others."""
    if not claims:
        return
    shared |= {
        f"answer_{name}": np.concatenate([claim.by_word[name] for claim in claims]).mean()
        for name in ("absent", "gap", "with_window", "run", "confirmed")
    }
    shared["answer_gaps"] = np.log1p(min(sum(claim.by_word["gap"].sum() for claim in claims), 40))
    for at, claim in enumerate(claims):
        claim.overall.update(shared, claims=np.log(min(len(claims), 20)), position=at / len(claims))
