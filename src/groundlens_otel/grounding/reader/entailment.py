"""What `nli` adds: a large cross-encoder, in place of the neural reader."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from ..documents.passages import RESULTS, Evidence
from ..documents.records import Unit
from ..encoders import Vector
from ..hub import NLI_MODEL, loading_model, open_sentence_transformers
from ..loading import Lazy
from ..words import fold
from .neural import Opinion
from .weighing import Scale, Weighed

SCALE = Scale(factor=1.0, trusted=0.25)  # the weights below give chances that need no scaling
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

    def revise(self, claims: list[Weighed], evidence: Evidence) -> list[Weighed]:
        revised, weights = list(claims), WHOLE_PROSE_WEIGHTS if is_whole_prose(evidence) else WEIGHTS
        english = (at for at, claim in enumerate(claims) if not claim.signals.overall["foreign"])
        for at in sorted(english, key=lambda at: -claims[at].logit)[:_MOST_CLAIMS]:
            columns = self.columns(claims[at], evidence)
            opinion = Opinion(float(columns[2]), float(columns[3]))
            revised[at] = replace(claims[at], logit=float(columns @ weights), opinion=opinion)
        return revised

    def columns(self, claim: Weighed, evidence: Evidence) -> Vector:
        """A constant, the network's logit, and the cross-encoder's against entailment and for contradiction."""
        signals = claim.signals
        units = _given(evidence) if is_whole_prose(evidence) else signals.nearest
        premise = " ".join(unit.text[:_LONGEST_TEXT] for unit in sorted(units, key=lambda unit: unit.position))
        pair = fold(premise), fold(signals.claim.text[:_LONGEST_TEXT])
        with self._lock:
            logits = self._model.predict([pair], show_progress_bar=False)[0]
        entails, neutral, contradicts = (
            logits[self._labels[name]] for name in ("entailment", "neutral", "contradiction")
        )
        against = np.logaddexp(neutral, contradicts) - entails
        return np.array([1, claim.reading.logit, against, contradicts - np.logaddexp(neutral, entails)], np.float32)


def is_whole_prose(evidence: Evidence) -> bool:
    units = _given(evidence)
    return 0 < len(units) <= _WHOLE_EVIDENCE and not any(unit.key for unit in units)


def _given(evidence: Evidence) -> list[Unit]:
    return [unit for document in evidence.only(*RESULTS).documents for unit in document.units[: _WHOLE_EVIDENCE + 1]]


load_entailment = Lazy(Entailment).get
