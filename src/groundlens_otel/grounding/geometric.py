"""SGI and DGI (arXiv:2512.13771 and 2602.13224): where a response lies, as a vector, from its question and context."""

import json
import math
from functools import cache
from importlib.resources import files

import numpy as np

from .calibration import Calibration
from .encoders import Encoder, Vector, load_encoder, unit
from .forks import unforked
from .types import Answer, GroundlensScore, UnscorableError

THRESHOLDS = {"sgi": 0.95, "dgi": 0.30}

_STRONG_SGI = 1.20
_HIGHEST_SGI = 10.0
_SAME_POINT = 1e-6


class GeometricScorer:
    def __init__(self, model: str, calibration: Calibration) -> None:
        self._encoder = load_encoder(model)
        self._thresholds = THRESHOLDS | dict(calibration.thresholds)
        self._direction = unit(np.array(calibration.direction, np.float32)) if calibration.direction else None

    def score(self, answer: Answer) -> GroundlensScore:
        if not answer.response.strip():
            raise UnscorableError("no_text", "The response has no text to score.")
        context = answer.context
        return self.sgi(answer, context) if context and context.strip() else self.dgi(answer)

    @unforked
    def sgi(self, answer: Answer, context: str) -> GroundlensScore:
        response = self._encoder.embed(answer.response)
        to_question = float(np.linalg.norm(response - self._encoder.embed(answer.question)))
        to_context = float(np.linalg.norm(response - self._encoder.embed(context)))
        if to_context < _SAME_POINT:
            return self._verdict("sgi", _HIGHEST_SGI, 1.0, "the response repeats the context")
        value = to_question / to_context
        if value < self._thresholds["sgi"]:
            reading = "the response stays nearer to the question than a grounded one would"
        else:
            reading = f"the response engages {'strongly' if value >= _STRONG_SGI else 'partly'} with the context"
        return self._verdict("sgi", value, math.tanh(max(0.0, value - 0.3)), reading)

    @unforked
    def dgi(self, answer: Answer) -> GroundlensScore:
        step = self._encoder.embed(answer.response) - self._encoder.embed(answer.question)
        if np.linalg.norm(step) < _SAME_POINT:
            return self._verdict("dgi", 0.0, 0.0, "the response repeats the question")
        direction = _reference_direction(self._encoder) if self._direction is None else self._direction
        if direction.shape != step.shape:
            raise UnscorableError("error", "The calibration's DGI direction was fitted with another model.")
        value = float(unit(step) @ direction)
        likeness = "unlike" if value < self._thresholds["dgi"] else "like"
        reading = f"with no context, the step from question to response is {likeness} that of the reference answers"
        return self._verdict("dgi", value, (value + 1) / 2, reading)

    def _verdict(self, method: str, value: float, normalized: float, reading: str) -> GroundlensScore:
        explanation = f"{method.upper()}={value:.3f}: {reading}."
        flagged = value < self._thresholds[method] or value == 0
        return GroundlensScore(value, normalized, flagged, method, explanation, redacted_explanation=explanation)


@cache
def _reference_direction(encoder: Encoder) -> Vector:
    """The mean step from a question to its answer, over the pairs that ship with the package."""
    pairs = json.loads((files(__package__) / "data" / "reference-pairs.json").read_bytes())["pairs"]
    return unit(np.mean([unit(encoder.embed(answer) - encoder.embed(question)) for question, answer in pairs], axis=0))
