"""Prints the weights with which `nli` joins the fitted model and the cross-encoder.

python -m training.fit_entailment DATA_FOLDER

They are fitted on claims that the network has not seen, and on none of FEVER.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from groundlens_otel.grounding.checks import check
from groundlens_otel.grounding.entailment import is_whole_prose, load_entailment
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.lexicon import load_lexicon
from groundlens_otel.grounding.network import Network
from groundlens_otel.grounding.signals import read_signals

from .examples import Example, labelled, short_answers, training_examples
from .fit import Recipe, Table, fit


def claim_rows(examples: list[Example], network: Network) -> tuple[np.ndarray, np.ndarray]:
    columns, labels = [], []
    for example in examples:
        checked = check(example.answer)
        claims = read_signals(example.answer, checked, load_lexicon(DEFAULT_MODEL))
        # Without spans, a label belongs to a claim only if the answer has no other.
        for signals in claims if example.spans is not None or len(claims) == 1 else ():
            own = load_entailment().columns(signals, network.read(signals), checked.evidence)
            # Most SummEdits rows are wrong by construction. A column of their own absorbs that, and is then dropped.
            columns.append([*own, example.dataset == "summedits"])
            labels.append(example.spans is None or example.is_faulty(signals.claim.start, signals.claim.end))
    return np.array(columns), np.array(labels)


def chosen_examples(data: Path, examples: list[Example]) -> list[Example]:
    unseen = [example for example in examples if example.fold == 0]
    edits = [example for example in labelled(data, "summedits") if ". " not in example.answer.response]
    generator = random.Random(0)
    return [
        *generator.sample([example for example in unseen if example.dataset == "short"], 250),
        *generator.sample([example for example in unseen if example.dataset == "ragtruth"], 40),
        *generator.sample(edits, 200),
    ]


def whole_prose_weights() -> tuple[float, ...]:
    """The network has seen these answers, but its column is not used."""
    prose = [example for example in short_answers() if is_whole_prose(check(example.answer).evidence)]
    columns, labels = claim_rows(random.Random(0).sample(prose, 250), Network())
    constant, against, contradicts = fitted(columns[:, [0, 2, 3]], labels)
    return constant, 0.0, against, contradicts


def fitted(columns: np.ndarray, labels: np.ndarray) -> tuple[float, ...]:
    weights = LogisticRegression(fit_intercept=False, C=10).fit(columns, labels).coef_[0]
    return tuple(round(float(weight), 3) for weight in weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    examples = training_examples(data)
    columns, labels = claim_rows(
        chosen_examples(data, examples), Network(fit(Table(examples), Recipe(members=2), held_out=0))
    )
    print("WEIGHTS =", fitted(columns, labels)[:-1])
    print("WHOLE_PROSE_WEIGHTS =", whole_prose_weights())


if __name__ == "__main__":
    main()
