"""The `claims` and `nli` scorers: exact checks and fitted models, made into one verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .calibration import Calibration
from .checks import CHECKS, Case, Check
from .doubts import Doubt, from_checks, from_models, rests_on_prompt
from .encoders import load_encoder
from .forks import unforked
from .geometric import GeometricScorer
from .hub import needs_sentence_transformers
from .loading import Lazy
from .reader.entailment import SCALE, load_entailment
from .reader.lexicon import load_lexicon
from .reader.neural import load_reader
from .reader.signals import read_signals
from .reader.weighing import Weighing
from .types import REVIEW_BELOW, Answer, GroundlensScore, UnscorableError
from .verdict import THRESHOLD, verdict

MOST_EVIDENCE = 4_000_000
LONGEST_RESPONSE = 250_000


class Examined(NamedTuple):
    """All that is known of an answer before a calibration is applied."""

    doubts: list[Doubt]
    trusted_hazard: float
    all_clear: str
    is_unchecked: bool  # it says something, and there is no material to check that against
    is_empty: bool  # it was given documents, and says nothing


class ClaimsScorer:
    def __init__(
        self,
        model: str,
        calibration: Calibration,
        method: str,
        *,
        reader: bool = True,
        checks: Sequence[Check] = (),
        weighing: Weighing | None = None,
    ) -> None:
        self._method = method
        self._calibration = calibration
        self._checks = (*CHECKS, *checks)
        self._lexicon = load_lexicon(model)
        with unforked:
            self._weighing = weighing or Weighing()
        self._entailment = load_entailment() if method == "nli" else None
        self._read = load_reader().read if reader and not self._entailment else None
        # Only DGI runs the encoder, and most agents never need it. A model of the user's choosing fails early.
        self._geometric = Lazy(lambda: GeometricScorer(model, calibration))
        if needs_sentence_transformers(model):
            load_encoder(model)

    def score(self, answer: Answer) -> GroundlensScore:
        examined = self.examine(answer)
        score = judged(examined, self._calibration, self._method)
        if score.flagged or not examined.is_unchecked or not answer.response.strip():
            return score
        explanation = "There was no evidence to check the answer against."
        value = self._geometric.get().dgi(answer).value
        return GroundlensScore(value, 0.5, False, "dgi", explanation, score.findings, explanation)

    def examine(self, answer: Answer) -> Examined:
        _refuse_unscorable(answer)
        with unforked:
            case = Case(answer)
            observations = [observation for check in self._checks for observation in check(case)]
            weighed = self._weighing.weigh(case, read_signals(case, observations, self._lexicon), self._read)
            scale = self._weighing.scale(case, with_reader=self._read is not None)
            if self._entailment:
                weighed, scale = self._entailment.revise(weighed, case.evidence), SCALE
            is_open_book = case.grounded or rests_on_prompt(case, weighed)
            doubts = [
                *from_checks(case, observations, is_open_book=is_open_book),
                *from_models(case, weighed, observations, scale.factor, is_open_book=is_open_book),
            ]
        is_empty = case.has_documents and answer.role == "answer" and not (weighed or answer.tool_calls)
        is_unchecked = not is_open_book and any(doubt.observation.status == "unverified" for doubt in doubts)
        return Examined(doubts, scale.trusted, _all_clear(case, len(weighed)), is_unchecked, is_empty)


def judged(examined: Examined, calibration: Calibration, method: str) -> GroundlensScore:
    threshold, weights = dict(calibration.thresholds).get(method, THRESHOLD), calibration.weights_for(method)
    score = verdict(examined.doubts, weights, threshold, examined.trusted_hazard, method, examined.all_clear)
    # Such an answer is trusted, but ranks below those that the documents bear out.
    return replace(score, normalized=min(score.normalized, REVIEW_BELOW)) if examined.is_empty else score


def _refuse_unscorable(answer: Answer) -> None:
    if not answer.response.strip() and not answer.tool_calls:
        raise UnscorableError("no_text", "The response has no text to score.")
    if max(sum(len(passage.text) for passage in answer.evidence), len(answer.question)) > MOST_EVIDENCE:
        raise UnscorableError("too_large", f"The evidence is longer than {MOST_EVIDENCE:,} characters.")
    if len(answer.response) > LONGEST_RESPONSE:
        raise UnscorableError("too_large", f"The response is longer than {LONGEST_RESPONSE:,} characters.")


def _all_clear(case: Case, count: int) -> str:
    if count:
        claims = "The claim is" if count == 1 else f"All {count} claims are"
        return f"{claims} supported by the {'evidence' if case.grounded else 'prompt'}."
    if case.answer.tool_calls:
        return "No argument of the tool call is invented."
    return "Nothing in this working step is contradicted." if case.assertions else "The answer claims nothing."
