"""Every figure in docs/grounding.md: python -m benchmarks.grounding DATA_FOLDER [PART ...]

The sets that the fit uses are measured by five-fold cross-validation: each answer is scored with parameters fitted
without its source document. The other sets are scored with the shipped parameters. It needs the development extras.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from groundlens_otel.grounding import Answer, GroundlensScore, Scorer, make_scorer
from groundlens_otel.grounding.calibration import Calibration
from groundlens_otel.grounding.claims import ClaimsScorer
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.network import Network
from training import examples
from training.examples import FOLDS, Example
from training.fit import Recipe, Table, fit

from . import airline


class HeldOut:
    """A `claims` scorer for each fold, fitted on the others."""

    def __init__(self, data: Path) -> None:
        self._data = data

    @cached_property
    def by_fold(self) -> list[Scorer]:
        table = Table(examples.training_examples(self._data))
        networks = [Network(fit(table, Recipe(), held_out=fold)) for fold in range(FOLDS)]
        return [ClaimsScorer(DEFAULT_MODEL, Calibration(), "claims", network) for network in networks]

    def score(self, example: Example) -> GroundlensScore:
        return self.by_fold[example.fold].score(example.answer)


class ByConversation:
    """Scores a replayed airline turn with the parameters that never saw its conversation's task."""

    def __init__(self, data: Path, held_out: HeldOut) -> None:
        self._scorers = held_out.by_fold
        self._folds = {self._said(example.answer): example.fold for example in examples.airline_replies(data)}

    def score(self, answer: Answer) -> GroundlensScore:
        # A turn that is not a reply is a tool call, which the fitted model does not judge.
        return self._scorers[self._folds.get(self._said(answer), 0)].score(answer)

    @staticmethod
    def _said(answer: Answer) -> tuple[str, ...]:
        return tuple(passage.text for passage in answer.evidence if passage.source == "user")


def shipped(name: str) -> Callable[[Example], GroundlensScore]:
    return lambda example: make_scorer(name).score(example.answer)


def report(title: str, rows: Iterable[Example], score: Callable[[Example], GroundlensScore], *, tasks=False) -> None:
    rows = list(rows)
    scores = [score(row) for row in rows]
    wrong, flagged = np.array([row.wrong for row in rows]), np.array([score.flagged for score in scores])
    # What cannot be checked has a neutral normalized score, so DGI is ranked by its raw value.
    risk = -np.array([score.value if score.method == "dgi" else score.normalized for score in scores])
    names = np.array([row.task for row in rows])
    areas = {name: roc_auc_score(wrong[names == name], risk[names == name]) for name in sorted(set(names))}
    ranking = (
        " ".join(f"{name} {area:.3f}" for name, area in areas.items()) if tasks else f"{np.mean([*areas.values()]):.3f}"
    )
    rates = f"flags {flagged[~wrong].mean():.1%} of right and {flagged[wrong].mean():.1%} of wrong answers"
    verdicts = f"F1 {f1_score(wrong, flagged):.3f}; {(flagged == wrong).sum()} right verdicts"
    print(f"{title} ({len(rows)}): AUROC {ranking}; {verdicts}; {rates}", flush=True)


def ragtruth(data: Path, held_out: HeldOut) -> None:
    rows = list(examples.labelled(data, "ragtruth"))
    report("RAGTruth, claims", rows, held_out.score, tasks=True)
    summaries = [row for row in rows if row.task == "Summary"]
    report("Single sentences of its summaries, claims", examples.single_claims(summaries), held_out.score)
    report("Spliced extracts of its articles, claims", examples.extracts(summaries), held_out.score)


def agents(data: Path, held_out: HeldOut) -> None:
    report("Short answers, claims", examples.short_answers(), held_out.score)
    report("New cases of its kinds, claims", examples.held_back_cases(), shipped("claims"))
    report("agent-cases, claims", examples.labelled(data, "agent-cases"), shipped("claims"))
    for kind, (flagged, total) in airline.replay(data, ByConversation(data, held_out)).items():
        print(f"Airline {kind}, claims: {flagged / total:.1%} flagged ({flagged} of {total})", flush=True)


def transfer(data: Path, _: HeldOut) -> None:
    for name in ("d2t-eval", "quintd", "summedits", "fever-symmetric"):
        report(f"{name}, claims", examples.labelled(data, name), shipped("claims"))


def nli(data: Path, _: HeldOut) -> None:
    report("fever-symmetric, nli", examples.labelled(data, "fever-symmetric"), shipped("nli"))


def geometric(data: Path, _: HeldOut) -> None:
    report("RAGTruth, geometric", examples.labelled(data, "ragtruth"), shipped("geometric"), tasks=True)
    for name in ("agent-cases", "fever-symmetric"):
        report(f"{name}, geometric", examples.labelled(data, name), shipped("geometric"))
    report("truthfulqa, geometric", list(examples.labelled(data, "truthfulqa"))[::5], shipped("geometric"))


def cost(data: Path, _: HeldOut) -> None:
    for measure in ("speed", "growth", "memory", "stall"):  # each in a process that has loaded nothing
        subprocess.run([sys.executable, "-m", "benchmarks.grounding_cost", measure, data], check=True)


PARTS = {part.__name__: part for part in (ragtruth, agents, transfer, nli, geometric, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    held_out = HeldOut(options.data)
    for name in options.parts or PARTS:
        PARTS[name](options.data, held_out)


if __name__ == "__main__":
    main()
