"""Fits a calibration to labelled examples, and measures it on the ones that it held back."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .calibration import Calibration
from .claims import ClaimsScorer, Examined, judged
from .encoders import Vector, load_encoder, unit
from .geometric import GeometricScorer
from .labelled import Row
from .reweighing import reweigh
from .types import Answer, GroundlensScore, UnscorableError
from .verdict import THRESHOLD, hazard_of

T = TypeVar("T")

FEWEST_ROWS = 10  # right answers, for a threshold or for the direction

_HELD_BACK = 0.3
_FEWEST_WRONG = 5  # answers, for weights
_FOLDS = 5
_MARGIN = 1e-6


@dataclass(slots=True)
class Outcomes:
    """Whether each held-back answer was flagged."""

    right: list[bool] = field(default_factory=list)
    wrong: list[bool] = field(default_factory=list)

    def shortfall(self, false_alarm_rate: float) -> tuple[float, int, int]:
        """Sorts the best first: false alarms past the rate by more than chance, then misses, then false alarms."""
        count = len(self.right)
        allowed = count * false_alarm_rate + math.sqrt(count * false_alarm_rate * (1 - false_alarm_rate))
        return max(sum(self.right) - math.ceil(allowed), 0), self.wrong.count(False), sum(self.right)


class Tuner:
    """`advance` is called once for each row that each of `scorers` has scored."""

    def __init__(
        self, rows: list[Row], scorers: Sequence[str], model: str, advance: Callable[[], object], *, reader: bool = True
    ) -> None:
        self._reader = reader
        self._examined: dict[tuple[str, int], Examined] = {}  # by scorer and line
        self._scorers, self._model, self._advance = scorers, model, advance
        groups = sorted({row.group for row in rows}, key=lambda group: hashlib.sha256(ascii(group).encode()).digest())
        if len(groups) < 2:
            raise ValueError("all its rows have one source, so none can be held back; give each a different `group`")
        # Sources with a wrong answer are often few, so they are shared out apart from the others.
        faulty = {row.group for row in rows if row.wrong}
        kinds = ([group for group in groups if (group in faulty) == has_fault] for has_fault in (True, False))
        held_back = {group for some in kinds for group in some[: round(_HELD_BACK * len(some))]} or {groups[0]}
        self.held_back = [row for row in rows if row.group in held_back]
        self._folds = {group: at % _FOLDS for at, group in enumerate(groups)}
        self._fitted = [row for row in rows if row.group not in held_back]
        self.right = [row for row in self._fitted if not row.wrong]
        self.fitted_on: dict[str, int] = {}

    def fit(self, false_alarm_rate: float) -> Calibration:
        direction, left_out = self._direction()
        values, weights = defaultdict(list), {}
        for name in self._scorers:
            if name == "geometric":
                for row, score in self._scores(name, Calibration(), self.right):
                    values[score.method].append(left_out.get(row.line, 0.0) if score.method == "dgi" else score.value)
            else:
                weights[name], values[name] = self._weights(name)
        self.fitted_on = {method: len(found) for method, found in values.items() if len(found) >= FEWEST_ROWS}
        if not self.fitted_on:
            raise ValueError(
                f"too few right answers: a threshold needs {FEWEST_ROWS} of one kind (with a context, or without) "
                f"besides those held back, and there are {max(map(len, values.values()), default=0)}"
            )
        thresholds = ((method, _threshold(method, values[method], false_alarm_rate)) for method in self.fitted_on)
        fitted = ((name, *item) for name, own in weights.items() if name in self.fitted_on for item in own.items())
        return Calibration(tuple(thresholds), direction, tuple(fitted))

    def better_of(self, new: Calibration, false_alarm_rate: float) -> tuple[Calibration, list[str]]:
        """The calibration to keep, and the methods for which that is the default, as it did better when held back."""
        before, after = self.measure(Calibration()), self.measure(new)
        worse = [
            method
            for method, _ in new.thresholds
            if method in ("claims", "nli")
            and before[method].shortfall(false_alarm_rate) < after[method].shortfall(false_alarm_rate)
        ]
        thresholds = tuple((method, THRESHOLD if method in worse else value) for method, value in new.thresholds)
        return Calibration(thresholds, new.direction, tuple(w for w in new.weights if w[0] not in worse)), worse

    def measure(self, calibration: Calibration) -> dict[str, Outcomes]:
        outcomes: dict[str, Outcomes] = defaultdict(Outcomes)
        for name in self._scorers:
            for row, score in self._scores(name, calibration, self.held_back):
                found = outcomes[score.method]
                (found.wrong if row.wrong else found.right).append(score.flagged)
        return outcomes

    def _weights(self, name: str) -> tuple[dict[str, float], list[float]]:
        """The weights, and each right answer's value under weights that were fitted without its source."""
        examined = self._examine(name, self._fitted)

        def fitted(without: int | None) -> dict[str, float]:
            rows = [(row, found) for row, found in examined if self._folds[row.group] != without]
            is_enough = sum(row.wrong for row, _ in examined) >= _FEWEST_WRONG
            return reweigh([found.doubts for _, found in rows], [row.wrong for row, _ in rows]) if is_enough else {}

        by_fold = [fitted(fold) for fold in range(_FOLDS)]
        right = ((row, found) for row, found in examined if not row.wrong)
        return fitted(None), [
            math.exp(-hazard_of(found.doubts, by_fold[self._folds[row.group]])) for row, found in right
        ]

    def _examine(self, name: str, rows: list[Row]) -> list[tuple[Row, Examined]]:
        """The rows that have something to be checked against. What `claims` cannot check, it never flags."""
        scorer = ClaimsScorer(self._model, Calibration(), name, reader=self._reader)
        for row in (row for row in rows if (name, row.line) not in self._examined):
            self._examined[name, row.line] = self._apply(scorer.examine, row)
        return [(row, found) for row in rows if not (found := self._examined[name, row.line]).is_unchecked]

    def _scores(self, name: str, calibration: Calibration, rows: list[Row]) -> list[tuple[Row, GroundlensScore]]:
        if name != "geometric":
            return [(row, judged(found, calibration, name)) for row, found in self._examine(name, rows)]
        scorer = GeometricScorer(self._model, calibration)
        return [(row, self._apply(scorer.score, row)) for row in rows if row.answer.response.strip()]

    def _apply(self, score: Callable[[Answer], T], row: Row) -> T:
        try:
            return score(row.answer)
        except UnscorableError as error:
            if error.reason == "model_unavailable":
                raise
            raise ValueError(f"line {row.line}: {error}") from error
        finally:
            self._advance()

    def _direction(self) -> tuple[tuple[float, ...], dict[int, float]]:
        """The direction, and by line each row's DGI against the direction of the other sources' rows.

        A row lies closer to a direction that it helped to make than a new answer would.
        """
        pairs = [row for row in self.right if row.answer.context is None]
        if len(pairs) < FEWEST_ROWS:
            pairs = [row for row in self.right if row.answer.question.strip()]
        if len(pairs) < FEWEST_ROWS:
            return (), {}
        embed = load_encoder(self._model).embed
        steps = np.array([unit(embed(row.answer.response) - embed(row.answer.question)) for row in pairs])
        total = steps.sum(axis=0)
        others: dict[str, Vector] = defaultdict(total.copy)
        for row, step in zip(pairs, steps, strict=True):
            others[row.group] -= step
        left_out = {row.line: float(step @ unit(others[row.group])) for row, step in zip(pairs, steps, strict=True)}
        return tuple(round(float(part), 6) for part in unit(total) if total.any()), left_out


def _threshold(method: str, values: list[float], false_alarm_rate: float) -> float:
    """A new right answer falls below the k-th lowest of n with a chance of k / (n + 1)."""
    value = sorted(values)[max(int(false_alarm_rate * (len(values) + 1)), 1) - 1] - _MARGIN
    return value if method in ("sgi", "dgi") else min(max(value, _MARGIN), 0.999)
