"""Fits a calibration to labelled examples, and measures it on the ones that it held back."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .calibration import Calibration
from .encoders import Vector, load_encoder, unit
from .labelled import Row
from .scorers import NamedScorer
from .types import GroundlensScore, UnscorableError

FEWEST_ROWS = 10  # right answers, for a threshold or for the direction

_HELD_BACK = 0.3
_MARGIN = 1e-6


@dataclass(slots=True)
class Outcomes:
    """Whether each held-back answer was flagged."""

    right: list[bool] = field(default_factory=list)
    wrong: list[bool] = field(default_factory=list)


class Tuner:
    """`advance` is called once for each row that each of `scorers` has scored."""

    def __init__(self, rows: list[Row], scorers: Sequence[str], model: str, advance: Callable[[], object]) -> None:
        self._scorers, self._model, self._advance = scorers, model, advance
        groups = sorted({row.group for row in rows}, key=lambda group: hashlib.sha256(ascii(group).encode()).digest())
        if len(groups) < 2:
            raise ValueError("all its rows have one source, so none can be held back; give each a different `group`")
        held_back = set(groups[: max(round(_HELD_BACK * len(groups)), 1)])
        self.held_back = [row for row in rows if row.group in held_back]
        self.right = [row for row in rows if row.group not in held_back and not row.wrong]
        self.fitted_on: dict[str, int] = {}

    def fit(self, false_alarm_rate: float) -> Calibration:
        direction, left_out = self._direction()
        values = defaultdict(list)
        for name in self._scorers:
            for row, score in self._scores(name, Calibration(), self.right):
                if name == "geometric" or score.method == name:  # what `claims` cannot check, it never flags
                    values[score.method].append(left_out.get(row.line, 0.0) if score.method == "dgi" else score.value)
        self.fitted_on = {method: len(found) for method, found in values.items() if len(found) >= FEWEST_ROWS}
        if not self.fitted_on:
            raise ValueError(
                f"too few right answers: a threshold needs {FEWEST_ROWS} of one kind (with a context, or without) "
                f"besides those held back, and there are {max(map(len, values.values()), default=0)}"
            )
        thresholds = ((method, _threshold(method, values[method], false_alarm_rate)) for method in self.fitted_on)
        return Calibration(tuple(thresholds), direction)

    def measure(self, calibration: Calibration) -> dict[str, Outcomes]:
        outcomes: dict[str, Outcomes] = defaultdict(Outcomes)
        for name in self._scorers:
            for row, score in self._scores(name, calibration, self.held_back):
                if name == "geometric" or score.method == name:
                    found = outcomes[score.method]
                    (found.wrong if row.wrong else found.right).append(score.flagged)
        return outcomes

    def _scores(self, name: str, calibration: Calibration, rows: list[Row]) -> list[tuple[Row, GroundlensScore]]:
        scorer, scores = NamedScorer(name, self._model, calibration), []
        for row in rows:
            try:
                scores.append((row, scorer.score(row.answer)))
            except UnscorableError as error:
                if error.reason == "model_unavailable":
                    raise
                raise ValueError(f"line {row.line}: {error}") from error
            self._advance()
        return scores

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
