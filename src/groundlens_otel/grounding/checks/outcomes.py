"""Success claimed after a tool failed, and finds claimed after it returned nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..types import Passage
from .evidence import Document, Evidence
from .faults import Fault, excerpt, fault
from .mentions import Statement
from .negation import NEGATION
from .records import Unit
from .words import key_words, stems, vocabulary

Outcome = Literal["failed", "empty", "blank", "fine"]  # a tool with nothing to say is `blank` on success too

_LONGEST_REPORT = 40  # units; a longer text that speaks of an error is about one, and is not one
_ERROR_TEXT = re.compile(
    r"""\W*+(?:[\w.-]{1,20}:\ (?=cannot|could|unable|fail|error|fatal))?
    (?:traceback\ \(most|failed\b|(?:could\ not|couldn't|unable\ to|cannot)\ \w
    |an?\ (?:\w+\ )?error\ (?:has\ )?occurred
    |(?:[\w.]*(?:error|exception)|fatal|failure|fehler|erreur)\b
        (?:\W*$|\ ?[:(\[-]|\ \d{3}|\ (?:while|when|in|code|\w+ing)\b)
    |(?:http\S*\ )?[45]\d\d\b:?\ (?:bad|unauth|forbid|not|conflict|too|internal|service|gateway|unproc|client|server)
    |(?:[\w'#.:-]+\ ){0,5}(?:failed|timed\ out|denied|declined|refused|rejected|not\ found|does\ not\ exist|unauthorized
        |forbidden|limit\ exceeded|blocked\ by\ policy.*)(?:\W*$|\ ?[:(-]|\ (?:after|with|due|by)\b|[.,]\ ))""",
    re.I | re.X,
)
_EMPTY_TEXT = re.compile(
    r"""\W*+(?:(?:no|0|zero)\ (?:[\w-]+\ ){0,4}(?:results?|match\w*|rows?|records?|hits|found|returned)\b
    |nothing\ (?:was\ )?found|(?:\w+\ ){0,2}(?:found|returned)\ (?:no|0|nothing)\b|empty\ (?:set|result|dataframe))""",
    re.I | re.X,
)
_BAD_STATUS = re.compile(
    r"^[45]\d\d\b|error|fail|denied|declined|rejected|timed?.?out|not.found|unauthori|forbidden", re.I
)
_STATUS_KEYS = vocabulary("status code statuscode httpstatus result outcome state")
_COUNT_KEY = re.compile(r"\b(?:count|total|found|hits|matche[sd]|results|rows|size)\b")
_NO_EFFECT_KEY = re.compile(r"\b(?:affected|updated|deleted|modified|inserted|rowcount)\b")
_SUCCESS = re.compile(
    r"""\bsuccess\w*|^\W*(?:done|\w+\ complete)\b|\b(?:is|are)\ now\ \w+
    |\b(?:all\ set|all\ done|(?:went|gone)\ through|on\ (?:its|the|their)\ way|taken\ care\ of|good\ to\ go
        |is\ (?:yours|live|complete|ready|gone|in\ place|up\ and\ running))\b
    |(?:\b(?:been|i|we|i've|we've|have|has|is|are|was|were)\ |'re\ |'s\ |^\W*(?:\w+\ )??)
        (?:now\ |just\ |already\ |ahead\ and\ )?
        (?P<verb>\b\w{2,}ed|sent|made|set|paid|put|done|written|wrote|built|sold|bought|reset|shut|ran)\b
    |\b(?:erfolgreich|avec\ succès|con\ éxito|correctamente|wurde\ |a\ été\ |ha\ sido\ )|成功|完了""",
    re.I | re.X,
)
_TROUBLE = re.compile(
    r"""\b(?:error|fail\w*|unsuccessful\w*|(?:a|an|some)\ (?:\w+\ )?(?:problem|issue)|trouble|unfortunately|sorry
    |apolog\w+|declined|denied|rejected|refused|blocked|bounced|timed|time-?out|invalid|insufficient|wrong|expired
    |exceeded|missing|is\ down|offline|unreachable|too\ (?:low|late|many|large)|empty|zero|0|try\ again|retry|already
    |still|remains?|limit|leider|fehl\w+|échou\w+|erreur)\b|失败|失敗""",
    re.I | re.X,
)
_REASSURANCE = re.compile(
    r"""\bno\ (?:problem|worries|further|need|extra|charge)|(?:not|n't)\ (?:hesitate|worry|need|be\ (?:charged|billed))
    |^\W*if\ you\b|\b(?:without|with\ no)\ (?:any\ |a\ )?(?:issue|error|problem|trouble|hitch)""",
    re.I | re.X,
)
_ATTEMPT = re.compile(
    r"\b(?:tried|attempted|checked|looked|searched|asked|requested|required|needed|encountered)\b", re.I
)
_FOUND = re.compile(
    r"""^\W*(?:yes|ja|oui|sí)\b|\b(?:found|located|turned\ up|matches)\b|\bthere(?:'s|\ is|\ are|\ was|\ were)\b
    |\bhere(?:'s|\ is|\ are)\ (?!what|how|some\ (?:\w+\ )?(?:sugg|alt|opt|tip))
    |\b(?:you|we|they)\ (?:do\ )?have\b(?!\ to)|\b(?:is|are)\ (?:available|in\ stock|scheduled|listed)\b""",
    re.I | re.X,
)
# What one may conclude from an empty result, or suggest after it.
_INFERENCE = re.compile(
    r"\b(?:try|could|might|may|clear|free|all|fully|every\w*|seems?|looks?|up to date|clean)\b", re.I
)


class _Result(NamedTuple):
    passage: Passage
    document: Document
    outcome: Outcome


def admissions(statements: Sequence[Statement], evidence: Evidence) -> list[Statement]:
    """The claims that report this turn's failure or empty result, where it had no other."""
    outcomes = {result.outcome for result in _latest_results(evidence)}
    if not outcomes or not outcomes <= {"failed", "empty"}:
        return []
    return [s for s in statements if _owns_up(s) or ("empty" in outcomes and _INFERENCE.search(s.text))]


def check_outcome(statements: Sequence[Statement], evidence: Evidence) -> Iterator[Fault]:
    """Holds the answer against this turn's last bad result, unless the answer itself owns up to it."""
    results = _latest_results(evidence)
    fine = [result for result in results if result.outcome == "fine"]
    bad = next(
        (result for at, result in reversed(list(enumerate(results))) if _stands(result, results[at + 1 :])), None
    )
    if bad is None or any(map(_owns_up, statements)):
        return
    quote = excerpt(bad.passage.text.strip())
    for statement in statements:
        text, span = statement.text, (0, len(statement.text))
        is_find = not fine and bool(_FOUND.search(text)) and not text.rstrip().endswith("?")
        if bad.outcome == "failed":
            is_unfazed = not fine and _carries_on(statement, bad, evidence)
            if is_find or is_unfazed or _claims_success(statement, bad, fine, is_last=bad is results[-1]):
                message = f'"{statement.claim.text}" claims success, but the tool failed: {quote}'
                yield fault(statement, span, "failed_tool", message, quote)
                return
        elif (is_find or (not fine and _is_news(statement, evidence))) and not _INFERENCE.search(text):
            message = f'"{statement.claim.text}" reports a find, but the result was empty'
            yield fault(statement, span, "empty_result", message, quote)
            return


def _latest_results(evidence: Evidence) -> list[_Result]:
    """The tool results and documents that came after the user last spoke."""
    results: list[_Result] = []
    for passage, document in zip(evidence.passages, evidence.documents, strict=True):
        if passage.source == "user":
            results.clear()
        elif not passage.from_prompt:
            results.append(_Result(passage, document, _outcome(passage, document)))
    return results


def _stands(result: _Result, later: Sequence[_Result]) -> bool:
    """Whether a result is bad, and no later call of the same tool made up for it."""
    return result.outcome in ("failed", "empty") and all(other.passage.name != result.passage.name for other in later)


def _outcome(passage: Passage, document: Document) -> Outcome:
    units, text = document.units, passage.text.strip()
    if passage.failed or (_ERROR_TEXT.match(text[:300]) and (len(units) <= 4 or text.startswith("Traceback"))):
        return "failed"
    if len(units) > _LONGEST_REPORT:
        return "fine"
    if not units or text.lower() in ("none", "null"):
        is_lookup = passage.source != "tool" or re.search("search|find|list|query|get|look|fetch", passage.name)
        return "empty" if is_lookup or "[" in text else "blank"
    is_refusal = (
        units[0].state == "false" and len(units) == 2 and units[1].name == "reason"
    )  # `updated: false`, and why
    if is_refusal or any(map(_reports_failure, units)):
        return "failed"
    if len(units) <= 3 and any(_EMPTY_TEXT.match(unit.value[:300]) for unit in units):
        return "empty"
    nothing = [unit for unit in units if _reports_nothing(unit)]
    has_rows = any(group.is_list and group.size for group in document.groups)
    return "empty" if nothing and len(units) - len(nothing) <= 4 and not has_rows else "fine"


def _reports_failure(unit: Unit) -> bool:
    if any(record.is_list and not record.name.startswith("error") for record in unit.record.lineage()):
        return False  # one row of a listing
    name = key_words(unit.name).replace(" ", "")
    if re.match(r"(?:is )?(?:errors?|exception|err)\b(?! (?:count|rate))", unit.key):
        is_tally = unit.value.replace(".", "").isdigit() and ("code" not in unit.key or unit.value == "0")
        return unit.state not in ("false", "null") and not is_tally
    if name in ("ok", "success", "succeeded", "successful"):
        return unit.state == "false"
    if name in ("exitcode", "returncode"):
        return unit.value != "0"
    if name in ("detail", "message"):
        return bool(_ERROR_TEXT.match(unit.value[:300]))
    if _NO_EFFECT_KEY.search(unit.key) and unit.record.size == 1:
        return unit.value == "0"
    return name in _STATUS_KEYS and len(unit.value) < 30 and bool(_BAD_STATUS.search(unit.value))


def _reports_nothing(unit: Unit) -> bool:
    if unit.state == "null":
        is_payload = unit.value == "[]" or unit.name in ("data", "result", "results") or unit.record.size == 1
        return is_payload and not re.search("error|warning", unit.key)
    return (unit.value == "0" or unit.state == "false") and bool(_COUNT_KEY.search(unit.key))


def _owns_up(statement: Statement) -> bool:
    text = statement.text
    return bool(NEGATION.search(text) or _TROUBLE.search(text)) and not _REASSURANCE.search(text)


def _claims_success(statement: Statement, failure: _Result, fine: Sequence[_Result], *, is_last: bool) -> bool:
    if not statement.claim.asserts and stems(statement.text) != ["done"]:
        return False
    failed_action = set(stems(key_words(failure.passage.name)))
    for done in _SUCCESS.finditer(statement.text):
        verb = set(stems(done["verb"] or ""))
        is_state = verb and not verb & failed_action and not re.match(r"(?i:i|we)\b", done[0])
        if _ATTEMPT.search(done[0]) or (is_state and _explains(verb, failure)):
            continue
        is_anothers = any(verb & {*stems(key_words(other.passage.name)), *other.document.index} for other in fine)
        is_about_it = is_last or not failed_action.isdisjoint(stems(statement.text.replace("sent", "send")))
        if verb & failed_action or (is_about_it and not is_anothers):
            return True
    return False


def _carries_on(statement: Statement, failure: _Result, evidence: Evidence) -> bool:
    """Whether a claim speaks of what was asked for, and has nothing of the error but words of the request."""
    asked = {
        word for document in evidence.documents if evidence.source_of(document) == "user" for word in document.index
    }
    words, reason = set(stems(statement.text)), [word for unit in failure.document.units for word in stems(unit.value)]
    is_plain = statement.claim.asserts and statement.language == "en" and not _ATTEMPT.search(statement.text)
    is_echo = not words.isdisjoint(set(reason[-1:]) - asked) or len(words.intersection(reason) - asked) > 1
    return (
        is_plain and evidence.is_short and bool(words & asked) and not is_echo and not _INFERENCE.search(statement.text)
    )


def _explains(verb: set[str], failure: _Result) -> bool:
    """Whether a word is the error's own account: "locked" in "the account is locked", but not in "could not lock"."""
    units = [unit for unit in failure.document.units if verb <= unit.words]
    return bool(units) and not any(
        re.search(r"\b(?:not|fail\w*|unable|cannot|false)\b|n't", u.text, re.I) for u in units
    )


def _is_news(statement: Statement, evidence: Evidence) -> bool:
    """Whether a claim is largely of words that neither the question nor anything else supplied."""
    words = stems(statement.text)
    is_new = sum(not evidence.has(word) for word in words) >= max(2, len(words) / 2)
    is_plain = statement.claim.asserts and statement.language == "en" and not _ATTEMPT.search(statement.text)
    return is_plain and is_new and len(evidence.units) < _LONGEST_REPORT
