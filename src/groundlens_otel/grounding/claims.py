"""The `claims` and `nli` scorers: exact checks and a fitted model, made into one verdict."""

import math
import re

from .calibration import Calibration
from .checks import Checked, Fault, check
from .doubts import Doubt, doubts_by_overlap, doubts_from_signals, in_english
from .encoders import load_encoder
from .entailment import load_entailment
from .forks import unforked
from .geometric import GeometricScorer
from .hub import needs_sentence_transformers
from .lexicon import load_lexicon
from .loading import Lazy
from .network import COUNTED_CLAIMS, Network
from .signals import read_signals
from .types import REVIEW_BELOW, Answer, Finding, GroundlensScore, UnscorableError

# The raw value is the fitted chance that the whole answer is supported. This threshold gives the best F1 on RAGTruth.
THRESHOLD = 0.68
MOST_EVIDENCE = 4_000_000
LONGEST_RESPONSE = 250_000

# A decisive fault scales the value down rather than setting it, so that flagged answers can still be ranked.
_AFTER_FAULT = 0.5
_AFTER_ARGUMENT = 0.1
_HIGHEST_REVIEW = REVIEW_BELOW - 0.01
_YES_OR_NO = re.compile(r"(?:yes|no)(?:,? (?:it|they|he|she|there|you) [\w']+(?: not)?)?[.!]?", re.IGNORECASE)


class ClaimsScorer:
    def __init__(self, model: str, calibration: Calibration, method: str, network: Network | None = None) -> None:
        self._method = method
        self._threshold = dict(calibration.thresholds).get(method, THRESHOLD)
        self._lexicon = load_lexicon(model)
        with unforked:
            self._network = network or Network()
        self._entailment = load_entailment() if method == "nli" else None
        # Only DGI runs the encoder, and most agents never need it. A model of the user's choosing fails early.
        self._geometric = Lazy(lambda: GeometricScorer(model, calibration))
        if needs_sentence_transformers(model):
            load_encoder(model)

    def score(self, answer: Answer) -> GroundlensScore:
        _refuse_unscorable(answer)
        with unforked:
            checked = check(answer)
            doubts = self._doubts(answer, checked)
            if checked.grounded:
                return self._verdict(checked, doubts)
            # A prompt is seldom all that a model may know, so its silence is no fault.
            settled = [doubt for doubt in doubts if self._settled(doubt)]
            verdict = self._verdict(checked, settled)
        unsettled = len(settled) < len(doubts) or checked.faults or _YES_OR_NO.fullmatch(answer.response.strip())
        return self._unchecked(answer) if unsettled and not verdict.flagged else verdict

    def _doubts(self, answer: Answer, checked: Checked) -> list[Doubt]:
        """One for each claim that asserts something, the gravest first."""
        if in_english(answer, checked, self._lexicon):
            claims = read_signals(answer, checked, self._lexicon)
            readings = [self._network.read(signals) for signals in claims]
            if self._entailment:
                readings = self._entailment.revise(claims, readings, checked.evidence)
            doubts = doubts_from_signals(claims, readings)
        else:
            doubts = doubts_by_overlap(checked, most_hazard=-math.log(_value_at(0.55, self._threshold)))
        return sorted(doubts, key=lambda doubt: -doubt.hazard)

    def _settled(self, doubt: Doubt) -> bool:
        """Whether a prompt by itself bears the claim out or contradicts it."""
        supported = math.exp(-doubt.hazard) >= self._threshold
        return doubt.addressed if supported else doubt.contradicted

    def _verdict(self, checked: Checked, doubts: list[Doubt]) -> GroundlensScore:
        decisive = [fault for fault in checked.faults if fault.decisive]
        bad_call = any(fault.claim is None for fault in decisive)
        value = math.exp(-sum(doubt.hazard for doubt in doubts[:COUNTED_CLAIMS]))
        if decisive:
            value *= _AFTER_ARGUMENT if bad_call else _AFTER_FAULT
        flagged = value < self._threshold or bad_call
        normalized = _normalized(value, self._threshold)
        if decisive:  # under a lenient calibration, a fault is still never trusted
            normalized = min(normalized, _HIGHEST_REVIEW)

        faults: list[Fault | Doubt] = list(decisive)
        if normalized < REVIEW_BELOW:
            faults += self._likely_faults(checked, doubts, gravest=not decisive)
        if faults:
            more = f" ({len(faults) - 1} more in the findings)" if len(faults) > 1 else ""
            explanation, redacted = faults[0].message + more, faults[0].redacted + more
        else:
            explanation = redacted = _all_clear(checked, doubts)
        findings = tuple(sorted((fault.finding for fault in faults), key=_position))
        return GroundlensScore(value, normalized, flagged, self._method, explanation, findings, redacted)

    def _likely_faults(self, checked: Checked, doubts: list[Doubt], *, gravest: bool) -> list[Fault | Doubt]:
        """The claims that would be flagged alone or, if `gravest`, at least the worst one."""
        by_claim: dict[int, list[Fault]] = {}
        for fault in checked.faults:
            if fault.claim is not None:
                by_claim.setdefault(checked.claims[fault.claim].start, []).append(fault)
        found: list[Fault | Doubt] = []
        for at, doubt in enumerate(doubts):
            if math.exp(-doubt.hazard) < self._threshold or (gravest and at == 0):
                exact = by_claim.get(doubt.claim.start, [])
                found += [fault for fault in exact if not fault.decisive] if exact else [doubt]
        return found

    def _unchecked(self, answer: Answer) -> GroundlensScore:
        value = self._geometric.get().dgi(answer).value
        explanation = f"There was no evidence to check the answer against (DGI={value:.3f})."
        return GroundlensScore(value, 0.5, False, "dgi", explanation, redacted_explanation=explanation)


def _refuse_unscorable(answer: Answer) -> None:
    if not answer.response.strip() and not answer.tool_calls:
        raise UnscorableError("no_text", "The response has no text to score.")
    if max(sum(len(passage.text) for passage in answer.evidence), len(answer.question)) > MOST_EVIDENCE:
        raise UnscorableError("too_large", f"The evidence is longer than {MOST_EVIDENCE:,} characters.")
    if len(answer.response) > LONGEST_RESPONSE:
        raise UnscorableError("too_large", f"The response is longer than {LONGEST_RESPONSE:,} characters.")


def _normalized(value: float, threshold: float) -> float:
    """The value with its odds shifted so that the threshold falls at 0.5."""
    return value * (1 - threshold) / (value * (1 - threshold) + (1 - value) * threshold)


def _value_at(normalized: float, threshold: float) -> float:
    return _normalized(normalized, 1 - threshold)


def _position(finding: Finding) -> tuple[bool, int]:
    return finding.tool is not None, finding.start


def _all_clear(checked: Checked, doubts: list[Doubt]) -> str:
    if not doubts:
        return "The answer claims nothing." if checked.claims else "No argument of the tool call is invented."
    claims = "The claim is" if len(doubts) == 1 else f"All {len(doubts)} claims are"
    return f"{claims} supported by the {'evidence' if checked.grounded else 'prompt'}."
