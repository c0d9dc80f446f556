"""Scorers by name. Options are checked at once; models and the code that needs them load on first use."""

import os
import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from .calibration import Calibration, read_calibration
from .hub import DEFAULT_MODEL, needs_sentence_transformers, require_sentence_transformers
from .loading import Lazy, import_gently
from .reasoning import without_reasoning
from .types import Answer, Finding, GroundlensScore, Passage, Scorer

if TYPE_CHECKING:
    from .checks import Check

SCORERS = ("claims", "nli", "geometric")


class NamedScorer:
    """One of the built-in scorers."""

    def __init__(
        self, name: str, model: str, calibration: Calibration, reader: bool = True, checks: tuple["Check", ...] = ()
    ) -> None:
        self.name = name
        self._model = model
        self._calibration = calibration
        self._reader = reader
        self._checks = checks
        self._scorer = Lazy(self._build)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the options, and loads the models itself."""
        return NamedScorer, (self.name, self._model, self._calibration, self._reader, self._checks)

    def load(self) -> None:
        """Load the models now. Raises UnscorableError if they cannot be had."""
        self._scorer.get()

    def score(self, answer: Answer) -> GroundlensScore:
        return self._scorer.get().score(answer)

    def _build(self) -> Scorer:
        import_gently("numpy", f"{__package__}.geometric", f"{__package__}.claims")
        from .claims import ClaimsScorer
        from .geometric import GeometricScorer

        if self.name == "geometric":
            return GeometricScorer(self._model, self._calibration)
        return ClaimsScorer(self._model, self._calibration, self.name, reader=self._reader, checks=self._checks)


_shared = lru_cache(maxsize=16)(NamedScorer)


def make_scorer(
    scorer: str | Scorer,
    *,
    model: str = DEFAULT_MODEL,
    calibration: str | os.PathLike[str] | None = None,
    reader: bool = True,
    checks: Sequence["Check"] = (),
) -> Scorer:
    """The scorer of that name, or the user's own object unchanged.

    `reader=False` does without the neural reader of `claims`. `checks` are run after the built-in ones.
    """
    if isinstance(scorer, Scorer) and not isinstance(scorer, type) and callable(scorer.score):
        return scorer
    name = scorer.strip().lower() if isinstance(scorer, str) else None
    if name not in SCORERS:
        raise ValueError(f"scorer must be {', '.join(SCORERS)} or an object with a score method, not {scorer!r}")
    if not isinstance(model, str | os.PathLike) or not os.fspath(model).strip():
        raise ValueError(f"groundlens_model must be a hub name or a folder, not {model!r}")
    model = os.fspath(model)
    if name == "nli":
        require_sentence_transformers('scorer="nli"')
    if needs_sentence_transformers(model):
        require_sentence_transformers(f"groundlens_model={model!r}")
    calibrated = Calibration() if calibration is None else read_calibration(calibration, name, model)
    if checks:
        return NamedScorer(name, model, calibrated, reader, _sendable(checks))
    return _shared(name, model, calibrated, reader)


def _sendable(checks: Sequence["Check"]) -> tuple["Check", ...]:
    if not isinstance(checks, list | tuple) or not all(map(callable, checks)):
        raise ValueError(f"checks must be a list of functions that take a Case, not {checks!r}")
    for check in checks:
        try:
            pickle.dumps(check)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ValueError(
                f"checks: {check!r} cannot be sent to the scoring process; define it at the top level of a module"
            ) from error
    return tuple(checks)


def check_arguments(answer: Answer) -> tuple[Finding, ...]:
    """The invented arguments of an answer's tool calls. It needs no model, and serves beside any scorer."""
    from .checks import Case, check_calls, check_figures, check_identifiers

    if not answer.tool_calls:
        return ()
    case = Case(replace(answer, response=""))
    checks = (check_calls, *((check_figures, check_identifiers) if case.claims else ()))
    return tuple(found.finding for check in checks for found in check(case) if found.flags)


def evaluate(
    question: str,
    response: str,
    context: str | Sequence[str] | None = None,
    scorer: str | Scorer = "claims",
    *,
    groundlens_model: str = DEFAULT_MODEL,
    calibration: str | os.PathLike[str] | None = None,
    reader: bool = True,
    checks: Sequence["Check"] = (),
) -> GroundlensScore:
    """Score one response against its context or, without one, against the question alone.

    Raises UnscorableError if the response is blank, the context is past the size limit, or the model cannot be had.
    """
    chosen = make_scorer(scorer, model=groundlens_model, calibration=calibration, reader=reader, checks=checks)
    return chosen.score(answer_from(question, response, context))


def answer_from(question: str, response: str, context: str | Sequence[str] | None) -> Answer:
    """The answer that a model call with this question and explicit context would be scored as."""
    contexts = [] if context is None else list(context) if isinstance(context, list | tuple) else [context]
    texts = [text for text in contexts if isinstance(text, str)]
    if not (isinstance(question, str) and isinstance(response, str) and len(texts) == len(contexts)):
        raise TypeError("question and response must be strings, and context a string, a list of strings or None")
    response = without_reasoning(response)
    if explicit := "\n\n".join(text for text in texts if text.strip()):
        return Answer(question, response, (Passage(explicit, "explicit"),))
    return Answer(question, response, (Passage(question, "user"),) if question.strip() else ())
