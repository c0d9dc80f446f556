"""A score as span attributes, written the same way in the application, in `serve` and in `report --score`."""

import json
from typing import Any

from ..grounding.types import Answer, EvidenceKind, Finding, GroundlensScore
from . import attributes
from .content import Content, encodable

MOST_FINDINGS = 50
UNDECLARED = "(undeclared)"


def rollup_attributes(score: GroundlensScore) -> dict[str, Any]:
    """What a node or graph takes from its worst model call."""
    return {
        attributes.SCORE: float(score.normalized),
        attributes.METHOD: score.method,
        attributes.TRIAGE: score.triage,
    }


def score_attributes(score: GroundlensScore, answer: Answer, content: Content) -> dict[str, Any]:
    """What a model call's span says of its verdict."""
    values = rollup_attributes(score)
    values[attributes.RAW_SCORE] = float(score.value)
    values[attributes.FLAGGED] = bool(score.flagged)
    values[attributes.EXPLANATION] = explanation(score, content if content.on_spans else None)
    values[attributes.EVIDENCE] = _evidence_kind(answer, score.method)
    if score.judge_failure:
        values[attributes.JUDGE_FAILURE] = score.judge_failure
    if score.findings:
        values[attributes.FINDINGS] = _findings_json(score.findings[:MOST_FINDINGS], answer, content)
    if content.on_spans and (context := answer.context) is not None:
        values[attributes.CONTEXT] = content.text(context).text
    return values


def explanation(score: GroundlensScore, content: Content | None) -> str:
    """The explanation, quoting content only if `content` is given.

    Quotes are fragments, which a redaction function may no longer recognize, so with one nothing is quoted.
    """
    if content is not None and content.redact is None:
        return content.text(score.explanation).text
    return score.redacted_explanation or f"{score.triage.capitalize()}, with a score of {score.normalized:.2f}."


def _evidence_kind(answer: Answer, method: str) -> EvidenceKind:
    """What the verdict rests on: the newest evidence, else the prompt, else nothing."""
    for passage in reversed(answer.evidence):
        if passage.source in ("explicit", "tool", "retrieval"):
            return passage.source
    return "prompt" if answer.evidence and method != "dgi" else "none"


def _declared_names(finding: Finding, answer: Answer) -> tuple[str, str]:
    """A name that no tool declares was made up by the model, and may be anyone's text."""
    schemas = [call.schema for call in answer.tool_calls if call.name == finding.tool and call.schema is not None]
    if not schemas or finding.tool is None:
        return UNDECLARED, UNDECLARED
    is_declared = finding.argument is not None and finding.argument in (schemas[0].get("properties") or ())
    return finding.tool, str(finding.argument) if is_declared else UNDECLARED


def _findings_json(findings: tuple[Finding, ...], answer: Answer, content: Content) -> str:
    quote = content.on_spans and content.redact is None
    rows: list[str] = []
    room = content.limit - 2
    for finding in findings:
        row: dict[str, Any] = {
            "start": finding.start,
            "end": finding.end,
            "kind": finding.kind,
            "status": finding.status,
        }
        if finding.tool is not None:
            names = (finding.tool, finding.argument) if quote else _declared_names(finding, answer)
            row["tool"], row["argument"] = names
        quoted = {**row, "text": finding.text, "evidence": finding.evidence} if quote else row
        texts = (json.dumps(choice, ensure_ascii=False, separators=(",", ":")) for choice in (quoted, row))
        if text := next((text for text in texts if len(text) < room), None):
            rows.append(text)
            room -= len(text) + 1
    return encodable(f"[{','.join(rows)}]")
