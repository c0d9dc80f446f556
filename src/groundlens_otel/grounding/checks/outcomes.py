"""Success claimed after a tool failed, and finds claimed after it returned nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from ..types import Passage
from .evidence import Document, Evidence
from .faults import Fault, fault
from .mentions import Statement
from .negation import NEGATION
from .records import Unit
from .words import key_words, stems, vocabulary

Outcome = Literal["failed", "empty", "blank", "fine"]

_LONGEST_REPORT = 40  # units; a longer text that speaks of an error is about one, and is not one
_ERROR_TEXT = re.compile(
    r"""\W*(?:(?:\w*error|\w*exception|fatal|failure|fehler|erreur)\b(?:\W*$|\ ?[:(\[-]|\ \d{3}|\ (?:while|when|in|executing|invoking))|traceback\ \(most|failed\b|(?:could\ not|couldn't|unable\ to|cannot)\ \w+
    |(?:http\S*\ )?[45]\d\d\b:?\ (?:bad|unauth|forbid|not|conflict|too|internal|service|gateway|unproc|client|server)
    |an?\ (?:\w+\ )?error\ (?:has\ )?occurred
    |(?:[\w'#-]+\ ){0,5}(?:failed|timed\ out|denied|declined|refused|rejected|not\ found|unauthorized|forbidden|limit\ exceeded)(?:\W*$|:|\ (?:after|with|due|by)\b|\.\ ))""",
    re.I | re.X,
)
_EMPTY_TEXT = re.compile(
    r"\W*(?:(?:no|0|zero) (?:[\w-]+ ){0,3}(?:results?|match\w*|rows?|records?|hits|found|returned)\b|nothing (?:was )?found"
    r"|(?:\w+ ){0,2}(?:found|returned) (?:no|0|nothing)\b|empty (?:set|result|dataframe))",
    re.I,
)
_BAD_STATUS = re.compile(r"(?:[45]\d\d\b|.*(?:error|fail|denied|declined|rejected|timeout|timed.out|not.found|unauthori|forbidden))", re.I)
_STATUS_KEYS = vocabulary("status code statuscode httpstatus result outcome state")
_COUNT_KEYS = re.compile(r"\b(?:count|total|found|hits|matches|results|rows|affected|size)\b")
_SUCCESS = re.compile(
    r"""\bsuccess\w*|\b(?:all\ set|all\ done|went\ through|gone\ through|on\ (?:its|the)\ way|taken\ care\ of|good\ to\ go|is\ (?:now\ )?(?:live|complete|ready|gone|in\ place))\b
    |^\W*done\b|\b(?:is|are)\ now\ \w+
    |(?:\b(?:has|have)\ (?:now\ |just\ )?been|'s\ been|\b(?:i|we)(?:'ve|\ have)?|\b(?:is|are|was|were)|'re|^\W*(?:\w+\ )?)\ ?(?:now\ |just\ |already\ |gone\ ahead\ and\ )?
    \b(?:\w{2,}ed|sent|made|set|paid|put|done|written|wrote|built|sold|bought|reset|shut|ran)\b
    |\berfolgreich|\bavec\ succès|\bcon\ éxito|\bcorrectamente|\bwurde\ \w*ge\w+|\ba\ été\ \w+|\bha\ sido\ \w+|成功|完了""",
    re.I | re.X,
)
_TROUBLE = re.compile(
    r"\b(?:error|fail\w*|unsuccessful\w*|problem|issue|trouble|unfortunately|sorry|apolog\w+|declined|denied|rejected|refused|blocked|timed|time-?out"
    r"|invalid|insufficient|wrong|expired|exceeded|missing|down|empty|zero|again|retry|leider|fehl\w+|échou\w+|erreur)\b|失败|失敗", re.I
)  # fmt: skip
_ATTEMPT = re.compile(r"\b(?:tried|attempted|checked|looked|searched|asked|requested|need|required|received|encountered)\b", re.I)
_FOUND = re.compile(
    r"^\W*(?:yes|ja|oui|sí)\b|\b(?:i|we)(?:'ve| have)? (?:found|located|see)\b|\bthere(?:'s| is| are)\b|\bhere(?:'s| is| are) (?!what|how)"
    r"|\b(?:you|we|they) (?:do )?have\b(?! to)|\b(?:is|are) (?:available|in stock|scheduled|listed|free|open)\b|\b(?:returned|shows|turned up|matches)\b|\bfound\b",
    re.I,
)


def outcome_of(passage: Passage, document: Document) -> Outcome:
    """A `blank` result is what a tool with nothing to say returns, on success too."""
    units = document.units
    if passage.failed or _ERROR_TEXT.match(passage.text[:300]) and (len(units) <= 3 or "Traceback" in passage.text[:20]):
        return "failed"
    if len(units) > _LONGEST_REPORT:
        return "fine"
    if not units or passage.text.strip().lower() in ("none", "null"):
        return "empty" if "[" in passage.text else "blank"
    if any(_reports_failure(unit) for unit in units if not any(r.is_list and not r.name.startswith("error") for r in unit.record.lineage())):
        return "failed"
    if len(units) <= 3 and any(_EMPTY_TEXT.match(unit.value) for unit in units):
        return "empty"
    has_rows = any(group.is_list for group in document.groups)
    nothing = [u for u in units if u.value == "[]" or (u.value in ("0", "false", "False") and _COUNT_KEYS.search(u.key)) or (u.state == "null" and u.name in ("data", "result", "results"))]
    is_about_it = len(units) - len(nothing) <= 4 and not all(re.search("error|warning", unit.key) for unit in nothing)
    return "empty" if nothing and is_about_it and not has_rows else "fine"


def _reports_failure(unit: Unit) -> bool:
    name = key_words(unit.name).replace(" ", "")
    if re.match(r"(?:is )?(?:errors?|exception|err)\b(?! (?:count|rate))", unit.key):
        return unit.state not in ("false", "null") and not (unit.value.replace(".", "").isdigit() and "code" not in unit.key)
    if name in ("ok", "success", "succeeded", "successful"):
        return unit.state == "false"
    if name in ("exitcode", "returncode"):
        return unit.value != "0"
    if name in ("detail", "message"):
        return bool(_ERROR_TEXT.match(unit.value))
    return name in _STATUS_KEYS and len(unit.value) < 30 and bool(_BAD_STATUS.match(unit.value))


def check_outcome(statements: Sequence[Statement], evidence: Evidence) -> Iterator[Fault]:
    """Holds the answer against the latest tool result, unless the answer itself owns up to it."""
    results = _latest_results(evidence)
    if not results or (outcome := outcome_of(*results[-1])) == "fine":
        return
    passage, document = results[-1]
    if any(NEGATION.search(s.text) or _TROUBLE.search(s.text) for s in statements if not _is_reassurance(s.text)):
        return
    others = [(p, d) for p, d in results[:-1] if outcome_of(p, d) == "fine"]
    quote = passage.text.strip()[:200]
    for statement in statements:
        text = statement.text
        if not (statement.claim.asserts or _FOUND.search(text)) or text.rstrip().endswith("?") or _ATTEMPT.search(text) and not _FOUND.search(text):
            continue
        span = (0, len(text))
        if outcome == "failed" and (done := _SUCCESS.search(text) or (not others and _FOUND.search(text))):
            action = set(stems(done[0]))
            by_another = any(action & {*stems(key_words(p.name)), *d.index} for p, d in others)
            own_words = action and all(word in document.index for word in action) and not action & set(stems(key_words(passage.name))) and "not" not in document.text and "fail" not in document.text
            if not (by_another or own_words):
                yield fault(statement, span, "failed_tool", f'"{text}" claims success, but the tool failed: {quote}', quote)
                return
        elif outcome != "failed" and not others and (_FOUND.search(text) or (outcome == "empty" and _names_something(statement, evidence))):
            if outcome == "empty" or passage.source != "tool" or re.search("search|find|list|query|get|look|fetch", passage.name):
                yield fault(statement, span, "empty_result", f'"{text}" reports a find, but the result was empty', quote)
                return


def _is_reassurance(text: str) -> bool:
    return bool(re.search(r"\bno (?:problem|worries|further|need|extra|charge)|(?:not|n't) (?:hesitate|worry|need)|\bif you\b|won't be (?:charged|billed)", text, re.I))


def _names_something(statement: Statement, evidence: Evidence) -> bool:
    """Whether a claim is mostly of words that neither the question nor anything else supplied."""
    words = stems(statement.text)
    return statement.claim.asserts and statement.language == "en" and not re.search(r"\b(?:try|could|might|may|clear|free|all|fully|every\w*)\b", statement.text, re.I) and sum(not evidence.has(word) for word in words) >= max(2, len(words) / 2) and len(evidence.units) < 20


def _latest_results(evidence: Evidence) -> list[tuple[Passage, Document]]:
    """The tool results and documents that came after the user last spoke."""
    results: list[tuple[Passage, Document]] = []
    for passage, document in zip(evidence.passages, evidence.documents, strict=True):
        if passage.source == "user":
            results.clear()
        elif not passage.from_prompt:
            results.append((passage, document))
    return results
