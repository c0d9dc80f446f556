"""The claims scorer."""

import re

from .calibration import Calibration
from .geometric import GeometricScorer
from .types import Answer, Finding, GroundlensScore, UnscorableError

_VALUE = re.compile(r"\w*\d\w*")


class ClaimsScorer:
    def __init__(self, model: str, calibration: Calibration, method: str) -> None:
        self._geometric = GeometricScorer(model, calibration)
        self._method = method

    def score(self, answer: Answer) -> GroundlensScore:
        if not answer.response.strip() and not answer.tool_calls:
            raise UnscorableError("no_text", "The response has no text to score.")
        known = {value for passage in answer.evidence for value in _VALUE.findall(passage.text)}
        findings = [
            Finding(match.start(), match.end(), "number", match[0])
            for match in _VALUE.finditer(answer.response)
            if match[0] not in known
        ]
        for call in answer.tool_calls:
            for name, value in call.arguments.items():
                if isinstance(value, str) and _VALUE.fullmatch(value) and value not in known:
                    findings.append(Finding(0, len(value), "argument", value, None, call.name, name))
        if answer.context is None and answer.response.strip():
            why = "There was no evidence to check the answer against."
            return GroundlensScore(self._geometric.dgi(answer).value, 0.5, False, "dgi", why, (), why)
        if findings:
            why = f'"{findings[0].text}" is not in the evidence'
            return GroundlensScore(
                0.1, 0.1, True, self._method, why, tuple(findings), "A value is not in the evidence."
            )
        why = "The evidence holds every value."
        return GroundlensScore(0.9, 0.9, False, self._method, why, (), why)
