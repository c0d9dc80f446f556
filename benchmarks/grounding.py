"""Every figure in docs/grounding.md: python -m benchmarks.grounding DATA_FOLDER [PART ...]

All of it is scored with the shipped parameters, on sources that the fit left out or on the rows that it held back.
"""

import argparse
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from groundlens_otel.grounding import Answer, GroundlensScore, make_scorer
from groundlens_otel.grounding.calibration import Calibration
from groundlens_otel.grounding.claims import ClaimsScorer, judged
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.labelled import Row
from groundlens_otel.grounding.tuning import Tuner
from groundlens_otel.grounding.types import Passage
from training.corpus import RUNS
from training.examples import Example, labelled, short_cases
from training.planting import planted
from training.runs import real_turns, sources
from training.turns import HELD_BACK, recorded_turns, turns

from . import airline

UNRELATED = Passage("The staff canteen serves soup on weekdays. Visitors sign in at building 7.", "tool")
CHANGES: dict[str, Callable[[Answer], Answer]] = {
    "a courtesy": lambda a: replace(a, response=f"Thanks for asking! {a.response}\n\nLet me know if I can help more."),
    "bold": lambda a: replace(a, response=re.sub(r"(?<![\w*.,/:-])(\d+(?:[.,]\d+)*)(?= )", r"**\1**", a.response)),
    "reasoning": lambda a: replace(a, response=f"<think>Perhaps it is 977, in Lyon.</think>\n{a.response}"),
    "unrelated evidence": lambda a: replace(a, evidence=(UNRELATED, *a.evidence)),
}


@dataclass(frozen=True)
class Run:
    data: Path
    reader: bool
    most: int  # rows of any one set

    def score(self, answer: Answer, scorer: str = "claims") -> GroundlensScore:
        return make_scorer(scorer, reader=self.reader).score(answer)

    def sample(self, examples: Iterable[Example]) -> list[Example]:
        rows = list(examples)
        return [rows[at] for at in sorted(random.Random(0).sample(range(len(rows)), min(self.most, len(rows))))]

    def report(self, title: str, examples: Iterable[Example], by: str = "", scorer: str = "claims") -> None:
        """`by` names a field of the examples, for a line on each of its values."""
        rows, began = self.sample(examples), time.process_time()
        scored = [(row, self.score(row.answer, scorer)) for row in rows]
        print(f"{title} {summary(scored)}; {1000 * (time.process_time() - began) / len(rows):.0f} ms each", flush=True)
        for value in sorted({getattr(row, by) for row in rows} - {""}) if by else ():
            print(f"  {value} {summary([pair for pair in scored if getattr(pair[0], by) == value])}", flush=True)


def summary(scored: list[tuple[Example, GroundlensScore]]) -> str:
    wrong, triage = np.array([row.wrong for row, _ in scored]), np.array([score.triage for _, score in scored])
    parts = [
        f"{label} flagged {np.mean(triage[rows] == 'flagged'):.1%}, trusted {np.mean(triage[rows] == 'trusted'):.1%}"
        for label, rows in (("right", ~wrong), ("wrong", wrong))
        if rows.any()
    ]
    if len(parts) == 2:
        area = roc_auc_score(wrong, [-score.normalized for _, score in scored])
        parts.append(f"AUROC {area:.3f}, F1 {f1_score(wrong, triage == 'flagged'):.2f}")
    return f"({len(scored)}): {'; '.join(parts)}"


def held_back(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if example.part == "held_back"]


def full_turns(run: Run) -> None:
    run.report("Held-back turns", turns(HELD_BACK), "task")
    run.report("Their faults", (example for example in turns(HELD_BACK) if example.wrong), "fault")
    run.report("agent-turns", recorded_turns(run.data / "agent-turns.jsonl"))


def runs(run: Run) -> None:
    def unseen(*, calls: bool) -> Iterable[Example]:
        for source in sources(run.data):
            examples = real_turns(run.data, source, 250 if source in RUNS else 50, calls=calls)
            yield from held_back(examples) if source in RUNS else examples

    replies = list(unseen(calls=False))
    run.report("Real replies", replies, "task")
    run.report("With a planted number", (wrong for right in replies for wrong in planted(right, ["number"])))
    run.report("Real tool calls", unseen(calls=True), "task")


def invariance(run: Run) -> None:
    examples = run.sample([*labelled(run.data, "agent-cases"), *held_back(turns())])
    before = [run.score(example.answer).triage for example in examples]
    for name, change in CHANGES.items():
        same = [run.score(change(e.answer)).triage == triage for e, triage in zip(examples, before, strict=True)]
        print(f"Verdicts unchanged by {name} ({len(same)}): {np.mean(same):.1%}", flush=True)


def prose(run: Run) -> None:
    run.report("RAGTruth, held back", held_back(labelled(run.data, "ragtruth")), "task")
    run.report("BEGIN, held back", held_back(labelled(run.data, "begin")))
    for name in ("wice", "summedits", "fever-symmetric", "d2t-eval", "quintd"):
        run.report(f"{name}, left out", labelled(run.data, name))


def short(run: Run) -> None:
    run.report("agent-cases", labelled(run.data, "agent-cases"))
    run.report("Held-back short cases", short_cases())


def planted_airline(run: Run) -> None:
    for kind, (flagged, total) in airline.replay(run.data, make_scorer("claims", reader=run.reader)).items():
        print(f"Airline {kind}: {flagged / total:.1%} flagged ({flagged} of {total})", flush=True)


def calibration(run: Run) -> None:
    """What 100 labels buy on agents that describe an API's data, of which the fit saw none."""
    rows = [Row(at, e.answer, e.wrong, e.group) for at, e in enumerate(run.sample(labelled(run.data, "quintd")))]
    groups = sorted({row.group for row in rows})
    test_groups = set(random.Random(0).sample(groups, len(groups) // 2))
    scorer = ClaimsScorer(DEFAULT_MODEL, Calibration(), "claims", reader=run.reader)
    tested = [(row.wrong, scorer.examine(row.answer)) for row in rows if row.group in test_groups]
    pool, results = [row for row in rows if row.group not in test_groups], defaultdict(list)
    for seed in range(3):
        tuner = Tuner(random.Random(seed).sample(pool, 100), ["claims"], DEFAULT_MODEL, list, reader=run.reader)
        fitted = tuner.fit(0.1)
        kept = tuner.better_of(fitted, 0.1)[0]
        for name, chosen in (("No labels", Calibration()), ("Fitted on 100", fitted), ("The better of those", kept)):
            scores = [(wrong, judged(examined, chosen, "claims")) for wrong, examined in tested]
            rates = [np.mean([score.flagged for wrong, score in scores if wrong == label]) for label in (False, True)]
            results[name].append([*rates, roc_auc_score([w for w, _ in scores], [-s.value for _, s in scores])])
    for name, found in results.items():
        right, wrong, area = np.mean(found, axis=0)
        print(f"{name}, on {len(tested)} other rows: right flagged {right:.1%}, wrong {wrong:.1%}; AUROC {area:.3f}")


def nli(run: Run) -> None:
    run.report("fever-symmetric, nli", labelled(run.data, "fever-symmetric"), scorer="nli")


def geometric(run: Run) -> None:
    for name in ("ragtruth", "agent-cases", "truthfulqa"):
        run.report(f"{name}, geometric", labelled(run.data, name), scorer="geometric")


def cost(run: Run) -> None:
    for measure in ("speed", "growth", "memory"):  # each in a process that has loaded nothing
        subprocess.run([sys.executable, "-m", "benchmarks.grounding_cost", measure, run.data], check=True)


PARTS = {
    part.__name__: part
    for part in (full_turns, runs, invariance, prose, short, planted_airline, calibration, nli, geometric, cost)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--no-reader", action="store_true")
    parser.add_argument("--most", type=int, default=500, help="rows of any one set")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    for name in options.parts or PARTS:
        PARTS[name](Run(options.data, not options.no_reader, options.most))


if __name__ == "__main__":
    main()
