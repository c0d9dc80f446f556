"""Identifiers, URLs, e-mail addresses, paths and names in backticks must be copied exactly."""

import re
from collections.abc import Iterator
from itertools import islice

from .. import lang
from ..locating.codes import code_of_same_shape, has_code, is_assembled, miscopied_code
from ..parsing.claim import Claim
from ..values.kinds import Code
from .case import Case
from .observation import Observation, Status

_KINDS = {"identifier": "identifier", "path": "identifier", "url": "url", "email": "address"}
_EXAMPLE = lang.pattern("<EXAMPLE>")
_NAME_IN_CODE = re.compile(r"[\w./-]{4,80}")
_SHORTEST_CODE = 5  # "5G" and "Q3" are as likely to be words as codes
_MOST_CODES = 1000


def check_identifiers(case: Case) -> Iterator[Observation]:
    claims = (claim for claim in case.claims if claim.act != "code")
    codes = ((claim, value) for claim in claims for value in claim.values if isinstance(value, Code))
    for claim, code in islice(codes, _MOST_CODES):
        yield _observed(case, claim, code)
    for claim in case.assertions:
        yield from _in_backticks(case, claim)


def _observed(case: Case, claim: Claim, code: Code) -> Observation:
    span, kind, text = (code.start, code.end), _KINDS[code.kind], claim.written(code.start, code.end)
    if has_code(code, case.evidence) or is_assembled(code, text, case.evidence):
        return Observation(claim, span, kind, "confirmed")
    is_version = bool(re.fullmatch(r"[\d.]+\.\d+", code.text))  # versions all look alike
    is_word = code.kind == "identifier" and (len(code.text) < _SHORTEST_CODE or sum(map(str.isdigit, code.text)) < 2)
    original = None if len(code.text) < _SHORTEST_CODE - 1 else miscopied_code(code, case.facts)
    nearest = original or code_of_same_shape(code, case.facts)
    status: Status
    if _EXAMPLE.search(claim.text[: code.start]) and not (claim.asserts and original):
        status, cause = "hint", "example"
    elif code.kind == "url" and "/" not in text and not original:
        status, cause = "unverified", "site"
    elif code.kind == "path" or (is_version and not (original and case.grounded and case.is_brief)):
        status, cause = (
            ("hint" if claim.act in ("plan", "offer", "advice") else "unverified"),
            "path" if code.kind == "path" else "version",
        )
    elif original and not (is_word and text.islower()):
        status, cause = "contradicted", "slip"
    elif is_word and "_" not in text:
        status, cause = "hint", "rival_word" if nearest else "word"
    else:
        status, cause = "invented", "absent"
    message = f'"{text}" is not in the evidence' + (f"; the nearest is {nearest.text}" if nearest else "")
    return Observation(claim, span, kind, status, message, nearest, cause)


def _in_backticks(case: Case, claim: Claim) -> Iterator[Observation]:
    for start, end in ((a - claim.start, b - claim.start) for a, b in claim.draft.code if claim.start <= a < claim.end):
        name = claim.text[start:end].removesuffix("()")
        if _NAME_IN_CODE.fullmatch(name) and not any(v.start < end and start < v.end for v in claim.values):
            parts = re.split(r"[./]", name.lower())
            is_known = all(any(part in document.text for document in case.evidence.documents) for part in parts)
            status: Status = "confirmed" if is_known else "hint"
            message = f'"{name}" is not in the evidence'
            yield Observation(claim, (start, start + len(name)), "identifier", status, message, cause="backticks")
