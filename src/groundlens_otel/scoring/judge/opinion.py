"""Reads the judge's reply, and makes one verdict of it and the local one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, get_args

from ...grounding.reasoning import without_reasoning
from ...grounding.types import WORST_FIRST, Answer, Finding, FindingStatus, GroundlensScore, Triage
from .brief import Brief, JudgeError, Part

METHOD = "judge"

_STATUSES: tuple[FindingStatus, ...] = get_args(FindingStatus)  # the gravest first
_LONGEST_REPLY = 200_000
_MOST_OBJECTS = 200
_MOST_FINDINGS = 50
_LONGEST_QUOTE = 300
_OBJECT_START = re.compile(r'\{\s*"')
# The lowest score of each verdict, and the width of its band. The local score ranks the answers within a band.
_BANDS: dict[Triage, tuple[float, float]] = {"flagged": (0.0, 0.2), "review": (0.5, 0.09), "trusted": (0.9, 0.1)}


class _Remark(NamedTuple):
    finding: Finding
    reason: str


def verdict_from(reply: str, brief: Brief, answer: Answer, local: GroundlensScore) -> GroundlensScore:
    """Raises JudgeError for a reply that cannot be relied on."""
    remarks = sorted(_remarks(reply, brief, local), key=lambda remark: _STATUSES.index(remark.finding.status))
    if answer.role == "working":  # it may guess, infer and propose
        remarks = [remark for remark in remarks if remark.finding.status == "contradicted"]
    standing = [finding for finding in local.findings if _is_beyond_the_judge(finding, brief, answer)]
    triages: list[Triage] = ["trusted", *(_triage(remark.finding) for remark in remarks)]
    triages += (max(_triage(finding), local.triage, key=WORST_FIRST.index) for finding in standing)
    triage = min(triages, key=WORST_FIRST.index)

    if remarks:
        (first, reason), more = remarks[0], f" ({len(remarks) - 1} more in the findings)" if remarks[1:] else ""
        explanation = f'The judge found "{_short(first.text or "")}" {first.status}{more}. {reason}'.strip()
        redacted = f"The judge found a claim {first.status}{more}."
    elif standing:
        explanation = redacted = "The judge found no fault, but a finding that it cannot clear stands."
    else:
        explanation = redacted = "The judge found no fault."
    findings = dict.fromkeys((*(remark.finding for remark in remarks), *standing))
    in_order = tuple(sorted(findings, key=lambda finding: (finding.tool is not None, finding.start)))
    lowest, width = _BANDS[triage]
    value = lowest + width * min(max(local.normalized, 0.0), 1.0)
    return GroundlensScore(value, value, triage == "flagged", METHOD, explanation, in_order, redacted)


def _triage(finding: Finding) -> Triage:
    return "review" if finding.status == "unverified" else "flagged"


def _is_beyond_the_judge(finding: Finding, brief: Brief, answer: Answer) -> bool:
    """An argument that will be acted on, or a value that redaction hid from the judge and that no evidence holds."""
    parts = [part for part in brief.parts if (part.tool, part.argument) == (finding.tool, finding.argument)]
    if finding.argument is not None and (not parts or finding.kind == "argument"):
        return True
    return any(
        start < finding.end and finding.start < end and not any(hidden in passage.text for passage in answer.evidence)
        for part in parts
        for _, _, start, end in part.changes
        if (hidden := part.text[start:end].strip())
    )


def _remarks(reply: str, brief: Brief, local: GroundlensScore) -> list[_Remark]:
    remarks = [_remark(item, brief, local) for item in _listed_findings(reply)[:_MOST_FINDINGS]]
    placed = [remark for remark in remarks if remark is not None]
    # A finding that cannot be placed might be the grave one, unless there is a grave one anyway.
    if len(placed) < len(remarks) and all(remark.finding.status == "unverified" for remark in placed):
        raise JudgeError("invalid_reply")
    return placed


def _listed_findings(reply: str) -> list[Any]:
    """Prose or a code fence may surround the object. Two that differ are refused: one may be quoted from evidence."""
    reply = reply[:_LONGEST_REPLY]
    spoken = reply if reply.lstrip().startswith(("{", "```")) else without_reasoning(reply)
    lists = [found["findings"] for found in _objects(spoken) if "findings" in found]
    if not lists or not isinstance(lists[0], list) or any(other != lists[0] for other in lists):
        raise JudgeError("invalid_reply")
    return lists[0]


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in islice(_OBJECT_START.finditer(text), _MOST_OBJECTS):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                found, end = decoder.raw_decode(text, start.start())
                yield found


def _remark(item: Any, brief: Brief, local: GroundlensScore) -> _Remark | None:
    if not isinstance(item, dict) or not isinstance(quote := item.get("quote"), str):
        return None
    if (status := str(item.get("status")).strip().lower()) not in _STATUSES:
        return None
    named_first = sorted(enumerate(brief.parts, 1), key=lambda numbered: str(numbered[0]) != str(item.get("part")))
    for _, part in named_first:
        if places := part.places_of(quote.strip()):
            start, end = max(places, key=lambda place: _is_doubted(part, place, local))
            shown = str(item.get("evidence") or "").strip()
            evidence = _short(shown) if shown and any(shown in passage.text for passage in brief.evidence) else None
            kind = "unchecked" if status == "unverified" else "unsupported"
            finding = Finding(start, end, kind, part.text[start:end], evidence, part.tool, part.argument, status)
            return _Remark(finding, _short(str(item.get("reason") or "")))
    return None


def _is_doubted(part: Part, place: tuple[int, int], local: GroundlensScore) -> bool:
    """Of several places with the same words, the judge most likely means one that the local scorer doubts too."""
    return any(
        finding.argument == part.argument and finding.start < place[1] and place[0] < finding.end
        for finding in local.findings
    )


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"
