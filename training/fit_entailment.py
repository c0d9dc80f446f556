"""Prints the weights with which `nli` joins the fitted model and the cross-encoder.

python -m training.fit_entailment DATA_FOLDER

They are fitted on the joining part of the data, and on none of FEVER.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from groundlens_otel.grounding.checks import CHECKS, Case
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.reader.entailment import is_whole_prose, load_entailment
from groundlens_otel.grounding.reader.lexicon import load_lexicon
from groundlens_otel.grounding.reader.signals import read_signals
from groundlens_otel.grounding.reader.weighing import Weighing

from .examples import Example, labelled, short_answers


def claim_rows(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    columns, labels, weighing = [], [], Weighing()
    for example in examples:
        case = Case(example.answer)
        signals = read_signals(case, [found for check in CHECKS for found in check(case)], load_lexicon(DEFAULT_MODEL))
        # Without spans, a label belongs to a claim only if the answer has no other.
        for weighed in weighing.weigh(case, signals, None) if example.spans is not None or len(signals) == 1 else ():
            # Most SummEdits rows are wrong by construction. A column of their own absorbs that, and is then dropped.
            columns.append([*load_entailment().columns(weighed, case.evidence), example.dataset == "summedits"])
            claim = weighed.signals.claim
            labels.append(example.spans is None or example.is_faulty(*claim.draft.locate(claim.start, claim.end)))
    return np.array(columns), np.array(labels)


def chosen_examples(data: Path) -> list[Example]:
    edits = (example for example in labelled(data, "summedits") if ". " not in example.answer.response)
    sizes = ((short_answers(), 250), (labelled(data, "ragtruth"), 40), (edits, 200))
    joining = (([example for example in examples if example.part == "joining"], size) for examples, size in sizes)
    return [example for some, size in joining for example in random.Random(0).sample(some, min(size, len(some)))]


def whole_prose_weights() -> tuple[float, ...]:
    """The network has seen these answers, but its column is not used."""
    prose = [example for example in short_answers() if is_whole_prose(Case(example.answer).evidence)]
    columns, labels = claim_rows(random.Random(0).sample(prose, 250))
    constant, against, contradicts = fitted(columns[:, [0, 2, 3]], labels)
    return constant, 0.0, against, contradicts


def fitted(columns: np.ndarray, labels: np.ndarray) -> tuple[float, ...]:
    weights = LogisticRegression(fit_intercept=False, C=10).fit(columns, labels).coef_[0]
    return tuple(round(float(weight), 3) for weight in weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    columns, labels = claim_rows(chosen_examples(parser.parse_args().data))
    print("WEIGHTS =", fitted(columns, labels)[:-1])
    print("WHOLE_PROSE_WEIGHTS =", whole_prose_weights())


if __name__ == "__main__":
    main()
