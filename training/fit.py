"""Fits the network and the weighing: python -m training.fit DATA_FOLDER

It takes about fifteen minutes on one CPU core. training/README.md describes the data and credits its authors.
"""

import argparse
import json
import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from groundlens_otel.grounding.doubts import COUNTED
from groundlens_otel.grounding.reader.neural import Opinion, load_reader
from groundlens_otel.grounding.reader.premises import Pair
from groundlens_otel.grounding.reader.weighing import joint_columns, to_read
from groundlens_otel.grounding.verdict import THRESHOLD

from .corpus import SHARES, sets
from .cross_encoder import DATA
from .network import Member, Recipe, Table, claim_logits, fit_member, parameters_of
from .observed import Observed, observe

Columns = dict[int, list[float]]  # for each claim of an answer that the neural reader reads

# Of right answers, the most that may be flagged and the fewest that must be trusted. Each set of a setting must hold.
AIMS = {
    "agent": {"turns": (0.08, 0.61), "runs": (0.055, 0.76)},
    "documents": {"ragtruth": (0.2, 0.55), "short": (0.05, 0.85)},
}
_RIGHT_COUNTS = {"turns": 2.5, "runs": 2.5, "short": 2.0}  # most of what an agent says is right, unlike these sets
_RIDGE = 0.0003


def fit_members(table: Table, recipe: Recipe, parts: tuple[str, ...], seeds: range) -> list[Member]:
    used = np.array([answer.part in parts for answer in table.answers])
    sizes = Counter(answer.dataset for answer, is_used in zip(table.answers, used, strict=True) if is_used)
    chances = used * np.array([SHARES[answer.dataset] / max(sizes[answer.dataset], 1) for answer in table.answers])
    weights = np.array([1 if answer.wrong else _RIGHT_COUNTS.get(answer.dataset, 1) for answer in table.answers])
    return [fit_member(table, recipe, chances * weights, seed) for seed in seeds]


def columns_of(answer: Observed, logits: np.ndarray, read: Callable[[Pair], Opinion]) -> Columns:
    claims = answer.claims
    chosen = to_read([claim.overall for claim in claims], logits.tolist())
    return {at: joint_columns(float(logits[at]), read(claims[at].pair), claims[at].overall) for at in chosen}


def joined(logits: np.ndarray, columns: Columns, weights: list[float]) -> np.ndarray:
    return np.array([np.dot(columns[at], weights) if at in columns else own for at, own in enumerate(logits)])


def hazard(logits: np.ndarray) -> float:
    return float(np.sort(np.logaddexp(0, logits))[-COUNTED:].sum())


def fit_joint(answers: list[Observed], columns: list[Columns]) -> list[float]:
    """A logistic regression on the claims that were read, in which each set counts by its share."""
    rows = [
        (own, answer.claims[at].is_faulty if answer.has_spans else answer.wrong, answer.dataset)
        for answer, read in zip(answers, columns, strict=True)
        if answer.has_spans or len(answer.claims) == 1
        for at, own in read.items()
    ]
    sizes = Counter(dataset for *_, dataset in rows)
    inputs, labels = torch.tensor([row[0] for row in rows]).float(), torch.tensor([row[1] for row in rows]).float()
    counts = torch.tensor([SHARES[dataset] / sizes[dataset] for *_, dataset in rows])
    weights = torch.zeros(inputs.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = functional.binary_cross_entropy_with_logits(inputs @ weights, labels, counts, reduction="sum")
        (total := total / counts.sum() + _RIDGE * weights[3:].square().sum()).backward()
        return total

    optimizer.step(loss)
    return [round(weight, 4) for weight in weights.tolist()]


def fit_scale(answers: list[Observed], hazards: list[float], aims: dict[str, tuple[float, float]]) -> list[float]:
    """The largest factor, and then the least trusted hazard, with which the right answers meet their aims."""
    flagging, right = -math.log(THRESHOLD), {}
    for name in aims:
        own = [(a, h) for a, h in zip(answers, hazards, strict=True) if a.dataset == name and not a.wrong]
        right[name] = np.array([(a.exact_hazard, h, a.is_unverified) for a, h in own]).T
    factor = max(
        (
            f
            for f in np.geomspace(0.02, 5, 300)
            if all(np.mean(e + f * h > flagging) <= aims[n][0] for n, (e, h, _) in right.items())
        ),
        default=0.02,
    )
    needed = (np.quantile(e + factor * h + 1e3 * doubted, aims[name][1]) for name, (e, h, doubted) in right.items())
    return [round(float(factor), 4), round(float(min(max(needed), 0.9 * flagging)), 4)]


def fit_weighing(
    answers: list[Observed], logits: list[np.ndarray], read: Callable[[Pair], Opinion]
) -> dict[str, dict[str, Any]]:
    """`logits` must come from members that saw none of these answers."""
    parameters = {}
    for setting, aims in AIMS.items():
        own = [(a, z) for a, z in zip(answers, logits, strict=True) if a.has_documents == (setting == "documents")]
        chosen, columns = [answer for answer, _ in own], [columns_of(answer, z, read) for answer, z in own]
        joint = fit_joint(chosen, columns)
        with_reader = [hazard(joined(z, read_ones, joint)) for (_, z), read_ones in zip(own, columns, strict=True)]
        parameters[setting] = {
            "joint": joint,
            "with_reader": fit_scale(chosen, with_reader, aims),
            "alone": fit_scale(chosen, [hazard(z) for _, z in own], aims),
        }
    return parameters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    examples = (example for make in sets(parser.parse_args().data).values() for example in make())
    answers = [observe(example) for example in examples if example.part != "held_back"]
    table, recipe = Table(answers), Recipe()
    # Half of the ensemble is kept from the joining part, so that the weighing is fitted on answers new to it.
    blind = fit_members(table, recipe, ("fit",), range(2))
    members = blind + fit_members(table, recipe, ("fit", "joining"), range(2, 4))
    np.savez_compressed(DATA / "claims.npz", **parameters_of(table, members))
    joining = [(a, z) for a, z in zip(table.answers, claim_logits(table, blind), strict=True) if a.part == "joining"]
    joining += [(answer, np.zeros(0)) for answer in answers if answer.part == "joining" and not answer.claims]
    weighing = fit_weighing([answer for answer, _ in joining], [z for _, z in joining], load_reader().read)
    (DATA / "weighing.json").write_text(json.dumps(weighing, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
