"""How each tool call of this turn ended: well, with an error, or with nothing."""

from typing import Literal, NamedTuple

from .. import lang
from ..documents.document import Document
from ..documents.passages import RESULTS, Evidence, Exhibit
from ..documents.records import Unit
from ..words import key_words, stems

Outcome = Literal["failed", "empty", "fine"]

_SHORT_REPORT = 40  # units; further on, a text that speaks of an error is about one, and is not one
_OPENING = 300  # characters
_ERROR_TEXT = lang.pattern(
    r"\W*+(?:(?:[\w.-]{1,20}: )?<ERROR_OPENING>"
    r"|(?:[\w'#.:-]+ ){0,5}<ERROR_ENDING>(?:\W*$| ?[:(-]| <ERROR_CAUSE>|[.,] ))"
)
_EMPTY_TEXT = lang.pattern(r"\W*+<NOTHING_FOUND>")
_BAD_STATUS = lang.pattern(r"^[45]\d\d\b|<ERROR_STATUS>")
_READING_TOOL = lang.pattern("<READING_TOOL>")


class Ending(NamedTuple):
    entry: Exhibit
    outcome: Outcome
    action: frozenset[str]  # the stems of its tool's name
    words: frozenset[str]  # those, and the stems of its arguments

    @property
    def only_reads(self) -> bool:
        return only_reads(self.entry.passage.name)


def only_reads(tool: str) -> bool:
    return bool(_READING_TOOL.search(key_words(tool)))


def latest_results(evidence: Evidence) -> list[Ending]:
    """Those since the user last spoke."""
    results: list[Ending] = []
    for before, entry in zip((None, *evidence.entries), evidence.entries, strict=False):
        if entry.origin == "user":
            results.clear()
        elif entry.origin in RESULTS:
            action = frozenset(stems(key_words(entry.passage.name)))
            arguments = before.document.index if before and before.origin == "action" else ()
            results.append(Ending(entry, outcome_of(entry), action, action.union(arguments)))
    return results


def outcome_of(entry: Exhibit) -> Outcome:
    passage, document = entry.passage, entry.document
    text, head = passage.text[:_OPENING].strip(), _first_report(document)
    if passage.failed or (_ERROR_TEXT.match(text.partition("\n")[0]) and not (head and head[0].record.is_row)):
        return "failed"
    if not head or text.lower() in ("none", "null"):  # a tool that changes something often has nothing to say
        return "empty" if passage.source != "tool" or only_reads(passage.name) or "[" in text else "fine"
    if text.startswith("[]"):
        return "empty"
    if len(head) > _SHORT_REPORT:
        return "fine"
    is_refusal = head[0].state == "false" and len(head) > 1 and lang.pattern("<REASON_KEY>").fullmatch(head[1].name)
    if is_refusal or any(map(_reports_failure, head)):
        return "failed"
    if any(_EMPTY_TEXT.match(unit.value[:_OPENING]) for unit in (head if len(head) <= 3 else head[:1])):
        return "empty"
    nothing = [unit for unit in head if _reports_nothing(unit)]
    has_rows = any(record.is_list and record.size for unit in head for record in unit.record.lineage())
    is_whole = len(head) == len(document.units) or text.startswith("{")
    return "empty" if nothing and is_whole and len(head) - len(nothing) <= 4 and not has_rows else "fine"


def _first_report(document: Document) -> list[Unit]:
    """The record with which a text begins, since whatever is pasted after it does not change its outcome."""
    units = document.units
    lineage = units[0].record.lineage() if units else []
    is_record = len(lineage) > 1 and bool(units[0].key)
    return units[: min(lineage[-2].last if is_record else len(units), _SHORT_REPORT + 1)]


def _reports_failure(unit: Unit) -> bool:
    if any(record.is_list and not record.name.startswith("error") for record in unit.record.lineage()):
        return False  # one row of a listing
    name = key_words(unit.name)
    if lang.pattern("(?:is )?<ERROR_KEY>(?! <COUNT_KEY>| rate)").match(unit.key):
        is_tally = unit.value.replace(".", "").isdigit() and ("code" not in unit.key or unit.value == "0")
        return unit.state not in ("false", "null") and not is_tally
    if lang.pattern("<SUCCESS_KEY>").fullmatch(name):
        return unit.state == "false"
    if lang.pattern("<EXIT_KEY>").fullmatch(name):
        return unit.value != "0"
    if lang.pattern("<MESSAGE_KEY>").fullmatch(name):
        return bool(_ERROR_TEXT.match(unit.value[:_OPENING]))
    if lang.pattern("<EFFECT_KEY>").search(unit.key) and unit.record.size == 1:
        return unit.value == "0"
    is_status = lang.pattern(r"(?:http )?<STATUS_KEY>(?: code)?").fullmatch(name) and unit.value.count(" ") < 4
    return bool(is_status and _BAD_STATUS.search(key_words(unit.value)))


def _reports_nothing(unit: Unit) -> bool:
    if unit.state == "null":
        is_payload = unit.value == "[]" or lang.pattern("<PAYLOAD_KEY>").fullmatch(unit.name) or unit.record.size == 1
        return bool(is_payload) and not lang.pattern("<ERROR_KEY>|warning").search(unit.key)
    return (unit.value == "0" or unit.state == "false") and bool(lang.pattern("<COUNT_KEY>").search(unit.key))
