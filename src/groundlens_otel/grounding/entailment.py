"""What `nli` adds: a cross-encoder reads each claim beside its nearest evidence."""

import threading
from typing import Any

import numpy as np

from .checks import Evidence
from .checks.words import fold
from .encoders import Vector
from .hub import NLI_MODEL, loading_model, open_sentence_transformers
from .loading import Lazy
from .network import Reading
from .signals import Signals

# The revised logit of a claim's being unsupported, as weights on the columns of `Entailment.columns`.
# training/fit_entailment.py prints them.
WEIGHTS = (0.043, 0.549, 0.153, 0.196)
# Where the cross-encoder reads all the evidence, and that is prose, it needs no help from the fitted model.
WHOLE_PROSE_WEIGHTS = (-0.575, 0.0, 0.438, 0.198)

_MOST_CLAIMS = 24  # of a longer answer, only the most doubted claims are read
_LONGEST_TEXT = 600
_WHOLE_EVIDENCE = 4  # this many units, or fewer, are read whole


class Entailment:
    def __init__(self) -> None:
        with loading_model(NLI_MODEL):
            # It is published in half precision, which is slow on a CPU.
            self._model: Any = open_sentence_transformers("CrossEncoder", NLI_MODEL, model_kwargs={"dtype": "float32"})
        self._labels = self._model.model.config.label2id
        self._lock = threading.Lock()  # its tokenizer cannot be used by two threads at once

    def revise(self, claims: list[Signals], readings: list[Reading], evidence: Evidence) -> list[Reading]:
        revised, weights = list(readings), WHOLE_PROSE_WEIGHTS if is_whole_prose(evidence) else WEIGHTS
        for at in sorted(range(len(claims)), key=lambda at: -readings[at].hazard)[:_MOST_CLAIMS]:
            logit = self.columns(claims[at], readings[at], evidence) @ weights
            revised[at] = readings[at]._replace(hazard=float(np.logaddexp(0, logit)))
        return revised

    def columns(self, signals: Signals, reading: Reading, evidence: Evidence) -> Vector:
        """A constant, the fitted model's logit, and the cross-encoder's against entailment and for contradiction."""
        units = evidence.units if len(evidence.units) <= _WHOLE_EVIDENCE else signals.nearest
        premise = " ".join(unit.text[:_LONGEST_TEXT] for unit in sorted(units, key=lambda unit: unit.position))
        pair = fold(premise), fold(signals.claim.text[:_LONGEST_TEXT])
        with self._lock:
            logits = self._model.predict([pair], show_progress_bar=False)[0]
        entails, neutral, contradicts = (
            logits[self._labels[name]] for name in ("entailment", "neutral", "contradiction")
        )
        own = np.log(np.expm1(np.clip(reading.hazard, 1e-6, 20)))
        against = np.logaddexp(neutral, contradicts) - entails
        return np.array([1, own, against, contradicts - np.logaddexp(neutral, entails)], np.float32)


def is_whole_prose(evidence: Evidence) -> bool:
    return len(evidence.units) <= _WHOLE_EVIDENCE and not any(unit.key for unit in evidence.units)


load_entailment = Lazy(Entailment).get
