"""Joins the network's reading of each claim with the neural reader's. training/fit.py fits its figures."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from ..checks import Case
from .network import Network, Reading
from .neural import Opinion
from .premises import Pair, pair_for
from .signals import Signals

Overall = Mapping[str, float]

_FEW_CLAIMS = 4
_FEW_WORDS = 7
_UNDOUBTED = -2  # log odds
_FROM_NOWHERE = re.compile("unverified number (?!may_follow)")
MOST_READ = 8  # of an answer's claims, the neural reader sees those that the network doubts most


class Scale(NamedTuple):
    factor: float  # on each claim's hazard: it puts the chosen rate of false alarms at the threshold
    trusted: float  # the hazard, so scaled, up to which an answer is trusted


@dataclass(frozen=True, slots=True)
class Weighed:
    signals: Signals
    reading: Reading
    logit: float  # of the claim's being unsupported
    opinion: Opinion | None = None


def setting_of(case: Case) -> str:
    """A reply to documents is expected to keep to them. An agent at work also infers, explains and advises."""
    return "documents" if case.has_documents else "agent"


def joint_columns(logit: float, opinion: Opinion, overall: Overall) -> list[float]:
    """The reader's opinion is weighed apart where it is weak: in arithmetic, spellings, fields and long answers."""
    is_worked_out = any(name.endswith((" calculated", " may_follow")) for name in overall)
    is_of_field = any(name.startswith("confirmed boolean") for name in overall)
    against, fields, length = opinion.against, overall["fields"], overall["claims"]
    weakened = (against * weakness for weakness in (is_worked_out, is_of_field, overall["respelled"], fields, length))
    # An agent's long reply has many harmless asides. A reply to documents is to have none, however long it is.
    asides = 0 if overall["documents"] else length
    return [1, logit, against, max(against, 0), opinion.contradicted, fields, asides, *weakened]


def to_read(claims: Sequence[Overall], logits: Sequence[float]) -> list[int]:
    """Not claims with a number from nowhere: the reader cannot tell a calculated one from a wrong one."""
    has_number = [any(_FROM_NOWHERE.match(name) for name in overall) for overall in claims]
    readable = (at for at, overall in enumerate(claims) if not (has_number[at] or _is_beyond_reader(overall)))
    still_open = (at for at in readable if not _is_settled(claims[at], logits[at]))
    return sorted(still_open, key=lambda at: -logits[at])[:MOST_READ]


def _is_settled(overall: Overall, logit: float) -> bool:
    """A few undoubted words about a known record, as "Order A-7 is open", leave the reader nothing to add."""
    is_of_record = overall["fields"] > 0.5 and any(name.startswith("confirmed identifier") for name in overall)
    is_restated = is_of_record and overall["absent_words"] < 1 and not overall["adds_negation"]  # one word at most
    return bool(is_restated and overall["length"] < math.log(_FEW_WORDS) and logit < _UNDOUBTED)


def _is_beyond_reader(overall: Overall) -> bool:
    """It knows only English, and it doubts most of any long description that is written from a record's fields."""
    is_description = overall["documents"] and overall["fields"] > 0.5 and overall["claims"] > math.log(_FEW_CLAIMS)
    return bool(overall["foreign"] or is_description)


class Weighing:
    def __init__(self, network: Network | None = None, parameters: Mapping[str, Any] | None = None) -> None:
        self._network = network or Network()
        self._parameters = parameters or json.loads((files(__package__) / "data" / "weighing.json").read_bytes())

    def scale(self, case: Case, *, with_reader: bool) -> Scale:
        return Scale(*self._parameters[setting_of(case)]["with_reader" if with_reader else "alone"])

    def weigh(self, case: Case, claims: list[Signals], read: Callable[[Pair], Opinion] | None) -> list[Weighed]:
        readings = [self._network.read(signals) for signals in claims]
        weighed = [Weighed(signals, reading, reading.logit) for signals, reading in zip(claims, readings, strict=True)]
        if read is None:
            return weighed
        for at in to_read([signals.overall for signals in claims], [r.logit for r in readings]):
            fields = (unit for unit in case.facts.nearest(claims[at].claim.text, 2) if unit.is_field)
            if any(case.identities.may_have_changed(case.facts.holding(unit), unit) for unit in fields):
                continue  # the reader would take the old value for the present one
            opinion = read(pair_for(claims[at].claim, case.evidence, case.question))
            columns = joint_columns(readings[at].logit, opinion, claims[at].overall)
            logit = float(np.dot(columns, self._parameters[setting_of(case)]["joint"]))
            weighed[at] = Weighed(claims[at], readings[at], logit, opinion)
        return weighed
