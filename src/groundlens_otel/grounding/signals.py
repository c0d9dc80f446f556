"""What the fitted model sees: a row of signals for each content word of a claim, and one for the claim."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .alignment import Aligner, Alignment, Word, is_negation, words_of
from .checks import Checked, Claim, Unit
from .checks.words import vocabulary
from .copying import copied_runs, copying_signals, count_splices
from .encoders import Vector, unit
from .lexicon import Lexicon
from .types import Answer

Columns = dict[str, Any]

# Stop words, which tell advice and small talk from a statement of fact.
_MANNERS = {
    "to_reader": vocabulary("you your you're you'll you'd"),
    "of_self": vocabulary("i i'm i've i'll me let's"),
    "hedged": vocabulary("would could might may should if"),
    "adding": vocabulary("also too plus additionally"),
    "stating": vocabulary("is are was were has includes comes"),
}
_FAULT_GROUPS = {
    "value": ("number", "unit", "sign", "date", "time", "identifier", "url", "address"),
    "name": ("name",),
    "record": ("record",),
    "state": ("boolean", "null"),
    "polarity": ("negation", "failed_tool", "empty_result"),
}


@dataclass(frozen=True, slots=True)
class Signals:
    """One claim. `words` are its content words, with offsets in the claim; the arrays have a row for each."""

    claim: Claim
    words: list[Word]
    nearest: list[Unit]  # best first
    by_word: Columns
    overall: Columns
    vectors: Vector


def read_signals(answer: Answer, checked: Checked, lexicon: Lexicon) -> list[Signals]:
    """The signals of each claim that asserts something."""
    aligner = Aligner(checked.evidence, lexicon)
    marks = _marks(answer.response, checked)
    question = [word for word in words_of(answer.question[:2000]) if word.content]
    asked, asked_vectors = {word.root for word in question}, lexicon.vectors([word.text for word in question])
    opening = next((word.text for word in words_of(answer.response[:20])), "")
    said: set[str] = set()
    found = []
    for at, claim in enumerate(checked.claims):
        words = words_of(claim.text) if claim.asserts else []
        if any(word.content for word in words):
            alignment = aligner.align(claim.text, words)
            columns = _own_signals(claim, words, marks, lexicon)
            columns["asked"] = [word.root in asked for word in words]
            columns["asked_cosine"] = (alignment.vectors @ asked_vectors.T).max(axis=1, initial=0)
            columns["said_before"] = [word.root in said for word in words]
            columns["count"] = np.log1p([min(aligner.count(word), 8) for word in words])
            said.update(word.root for word in words)
            found.append(_signals(claim, alignment, {name: np.asarray(row, float) for name, row in columns.items()}))
            found[-1].overall.update(settled=at in checked.settled, says_yes=opening == "yes", says_no=opening == "no")
    _add_answer_signals(found, sum(len(passage.text) for passage in answer.evidence))
    return found


def _marks(response: str, checked: Checked) -> dict[str, NDArray[np.bool_]]:
    """Which characters of the response the exact checks confirmed or faulted."""
    marks = {name: np.zeros(len(response) + 1, bool) for name in ("confirmed", "decisive", *_FAULT_GROUPS)}
    for start, end in checked.confirmed:
        marks["confirmed"][start:end] = True
    for fault in checked.faults:
        if fault.claim is not None:
            span = slice(fault.finding.start, fault.finding.end)
            marks["decisive"][span] |= fault.decisive
            marks[next((name for name, kinds in _FAULT_GROUPS.items() if fault.finding.kind in kinds), "value")][
                span
            ] = True
    return marks


def _own_signals(claim: Claim, words: list[Word], marks: dict[str, NDArray[np.bool_]], lexicon: Lexicon) -> Columns:
    last_letters = [claim.start + word.end - 1 for word in words]
    negations = np.array([is_negation(word) for word in words])
    return {
        **{name: marked[last_letters] for name, marked in marks.items()},
        "digits": [not word.text.isalpha() for word in words],
        "capital": [at > 0 and claim.text[word.start].isupper() for at, word in enumerate(words)],
        "rarity": [lexicon.entry(word.text).rarity for word in words],
        "place": np.arange(len(words)) / len(words),
        "concluded": np.cumsum([word.text == "so" for word in words]) > 0,
        "negated": [0 < word.since_negation <= 4 for word in words],
        "after_negation": [word.since_negation > 0 for word in words],
        "before_negation": [negations[at + 1 : at + 5].any() for at in range(len(words))],
    }


def _signals(claim: Claim, alignment: Alignment, columns: Columns) -> Signals:
    content = np.array([word.content for word in alignment.words])
    support = np.maximum.reduceat(alignment.similarity, alignment.starts, axis=1)  # of each word, by each unit
    known = (columns["count"] > 0) | (columns["confirmed"] > 0) | (support.max(axis=1) > 0.99)
    respelled = (columns["confirmed"] > 0) & (support.max(axis=1) < 0.99)  # "noon" for 12:00
    support[respelled] = 1
    weights = content * (0.3 + columns["rarity"])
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
        **_neighbour_signals(alignment, support, content),
        **_state_signals(alignment, support, columns),
        **_replacement_signals(alignment, order[0], content),
    }
    by_word = {name: np.asarray(column, np.float32)[content] for name, column in columns.items()}
    overall = {**_claim_signals(claim, alignment, order[0], weights), **copying_signals(alignment.same, runs)}
    overall["splices"] = np.tanh(count_splices(claim.text, alignment))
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


def _neighbour_signals(alignment: Alignment, support: Vector, content: NDArray[np.bool_]) -> Columns:
    """Whether a word keeps in the evidence the company that it has in the claim."""
    places = np.cumsum(content)
    apart: NDArray[np.intp] = places[None, :] - places[:, None]
    strong = support**2
    columns = {}
    for name, near in (("previous", apart == -1), ("next", apart == 1), ("window", (abs(apart) <= 3) & (apart != 0))):
        near = near & content
        count = near.sum(axis=1, keepdims=True)
        company = np.where(count, near @ strong / np.maximum(count, 1), 1)
        columns[f"with_{name}"] = (company * strong).max(axis=1)
    pairs = np.asarray((alignment.same[1:, 1:] & alignment.same[:-1, :-1]).any(axis=1))
    padded = np.pad(pairs, 1, "edge") if len(pairs) else np.ones(2)
    return columns | {"pair_before": padded[:-1], "pair_after": padded[1:]}


def _state_signals(alignment: Alignment, support: Vector, own: Columns) -> Columns:
    """Whether a word names a field that is true, false or null, or stands after a negation in the evidence."""
    states = np.array([unit.state or "" for unit in alignment.units] or [""])
    columns = {state: (support**2 * (states == state)).max(axis=1) for state in ("true", "false", "null")}
    columns["stated"] = (support**2 * (states == "")).max(axis=1)
    affirmed = 1 - np.maximum(own["after_negation"], own["before_negation"])
    columns["against_false"] = np.maximum(columns["false"] - columns["true"], 0) * affirmed
    columns["against_true"] = np.maximum(columns["true"] - columns["false"], 0) * (1 - affirmed)
    columns["only_null"] = np.maximum(columns["null"] - columns["true"], 0)
    negated = np.array([0 < word.since_negation <= 4 for word in alignment.unit_words])
    agrees = negated[None, :] == (own["negated"] > 0)[:, None]
    columns["other_polarity"] = alignment.same.any(axis=1) & ~(alignment.same & agrees).any(axis=1)
    return columns


def _replacement_signals(alignment: Alignment, best: int, content: NDArray[np.bool_]) -> Columns:
    """Whether the evidence has the words around this one with another word between them, and how alike the two are."""
    same = np.pad(alignment.same, 2)
    before = same[1:-3, 1:-3] * (1 + same[:-4, :-4].astype(np.int8))
    after = same[3:-1, 3:-1] * (1 + same[4:, 4:].astype(np.int8))
    unused = np.array([word.content for word in alignment.unit_words]) & ~alignment.same.any(axis=0)
    frame = (before + after) * unused
    kept = ((before + after) * alignment.same).max(axis=1)
    other = frame.argmax(axis=1)
    replaced = np.maximum(frame.max(axis=1) - kept, 0)
    left_out = unused & (np.searchsorted(alignment.starts, np.arange(len(unused)), "right") == best + 1)
    return {
        "replaced": replaced,
        "replacement_cosine": alignment.similarity[np.arange(len(content)), other] * (replaced > 0),
        "left_out_cosine": (alignment.similarity * left_out).max(axis=1),
        "other_value_cosine": (alignment.similarity * (unused & _in_field_value(alignment))).max(axis=1),
    }


def _in_field_value(alignment: Alignment) -> NDArray[np.bool_]:
    """Which of the units' words are the value of a field, and not its key."""
    values = [f" {unit.value.lower()} " if unit.is_field else "" for unit in alignment.units] or [""]
    owners = np.searchsorted(alignment.starts, np.arange(len(alignment.unit_words)), "right") - 1
    return np.array([word.text in values[owner] for word, owner in zip(alignment.unit_words, owners, strict=True)])


def _claim_signals(claim: Claim, alignment: Alignment, best: int, weights: Vector) -> Columns:
    first, last = np.append(alignment.starts, len(alignment.unit_words))[best : best + 2]
    nearest = alignment.unit_words[first:last]
    used = np.asarray(alignment.same[:, first:last].any(axis=0))[[word.content for word in nearest]]
    negated, denied = any(map(is_negation, alignment.words)), any(map(is_negation, nearest))
    return {
        "length": np.log(len(alignment.words)),
        "listed": claim.listed,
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


def _add_answer_signals(claims: list[Signals], evidence_length: int) -> None:
    """An answer that strays in one claim is likelier to stray in the others."""
    if not claims:
        return
    shared = {
        f"answer_{name}": np.concatenate([claim.by_word[name] for claim in claims]).mean()
        for name in ("absent", "gap", "with_window", "run")
    }
    shared["answer_gaps"] = np.log1p(min(sum(claim.by_word["gap"].sum() for claim in claims), 40))
    shared["evidence_length"] = np.log(np.clip(evidence_length, 100, 4000))
    for at, claim in enumerate(claims):
        claim.overall.update(shared, claims=np.log(min(len(claims), 20)), position=at / len(claims))
