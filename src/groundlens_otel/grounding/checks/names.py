"""Names and street addresses that the evidence does not have."""

import re
from collections.abc import Iterator

from .evidence import Evidence
from .faults import Fault, fault
from .mentions import Statement
from .records import Unit
from .words import LETTER, Span, fold, stem, stem_set, stems

_WORD = re.compile(rf"[{LETTER}]+(?:'[{LETTER}]{{3,}})?")
_STREET_KINDS = "St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Dr|Drive|Ln|Lane|Way|Ct|Court|Pl|Place|Sq|Square|Terrace|Hwy|Highway|Pkwy|Parkway"
_STREET = re.compile(rf"(?<![\w$.,])(\d{{1,5}})[A-Za-z]? ((?:[A-Z0-9][\w.']{{0,20}} ){{1,3}}?)(?:{_STREET_KINDS})\b")
# Capitalised, but nobody's name.
_COMMON = stem_set(
    f"""{_STREET_KINDS} mr mrs ms dr prof sir id ok am pm utc gmt est edt cst cdt mst pst pdt cet cest bst usd eur gbp faq url api pdf
    celsius fahrenheit english internet wifi wi fi tv north south east west suite inc ltd co corp yes note step option total passage
    christmas earth ceo cfo cto ai n s e w"""
)
_PLACE_BEFORE = re.compile(r"\b(?:from|to|in|at|via|through|for|of|and|between|with|by|on)(?: the)? $|[,(:→-] *$")
_IS_SUBJECT = re.compile(r" (?:is|was|has|had|will|wrote|won|led|leads|runs|owns|manages|holds|[a-z]{3,}ed)\b")


def _capitalised(text: str, taken: list[Span]) -> Iterator[list[re.Match[str]]]:
    """Runs of capitalised words."""
    run: list[re.Match[str]] = []
    for word in _WORD.finditer(text):
        if not word[0][0].isupper() or len(word[0]) < 2 or any(start <= word.start() < end for start, end in taken):
            continue
        if run and text[run[-1].end() : word.start()] not in (" ", "-"):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def check_names(statement: Statement, evidence: Evidence, answer_words: frozenset[str]) -> Iterator[Fault]:
    text = statement.text
    taken = [(value.start, value.end) for value in statement.values]
    for street in _STREET.finditer(text):
        taken.append(street.span())
        if not _has_address(street, evidence):
            yield fault(statement, street.span(), "address", f'"{street[0]}" is not an address in the evidence', _nearest(street[0], evidence))
    label = re.match(r"[^:.]{1,40}:(?= |$)", text)
    if statement.language == "de" or _is_title(text):
        return
    for run in _capitalised(text, taken):
        if label and run[-1].end() <= label.end():
            continue
        missing = [word for word in run if not _is_known(word[0], evidence)]
        opens = not re.search(r"[\w,)] *[(\"“']? *$", text[: run[0].start()])
        if opens and missing[:1] == run[:1] and not _IS_SUBJECT.match(text, run[-1].end()) and not (label and run[-1].end() >= len(text) - 1):
            missing = missing[1:]
        if not missing or _is_abbreviated(run, evidence):
            continue
        span = (run[0] if missing[0] is run[0] or not opens else missing[0]).start(), run[-1].end()
        nearest = _nearest(text[: span[0]] + " " + text[span[1] :], evidence)
        rival = _rival(statement, span, evidence, answer_words)
        may_be_word = opens and len(run) == 1
        if may_be_word and not rival:
            continue
        is_sure = (rival is not None or (len(missing) == len(run) and len(text) < 120)) and not _may_spell_out_code(text, span, evidence)
        message = f'"{statement.claim.text[slice(*span)]}" is not in the evidence'
        yield fault(statement, span, "name", message, rival or nearest, decisive=is_sure and statement.claim.asserts, contradicts=rival is not None)


def _is_title(text: str) -> bool:
    words = [word for word in _WORD.findall(text) if stem(word)]
    return ":" not in text and "|" not in text and all(word[0].isupper() for word in words) and not text.endswith(".")


def _is_known(word: str, evidence: Evidence) -> bool:
    root = stem(word)
    if not root or root in _COMMON or evidence.has(root):
        return True
    # "Italian" for Italy, "PayPal" in a key or an address.
    shortened = word.lower()[: max(len(word) - 3, 4)] if re.search(r"(?:an|ese|ish|i|ic)s?$", word) else word.lower()
    return len(shortened) > 3 and any(shortened in document.text for document in evidence.documents)


def _is_abbreviated(run: list[re.Match[str]], evidence: Evidence) -> bool:
    """Whether the evidence has a name's initials, or spells out a name that is initials."""
    initials = "".join(word[0][0] for word in run).lower()
    if len(run) > 1:
        return evidence.has(initials) or any(".".join(initials) in document.text for document in evidence.documents)
    if not run[0][0].isupper() or len(run[0][0]) > 5:
        return False
    spelled = r"\w{1,20} (?:of |and |for |the ){0,2}".join(run[0][0].lower())
    return any(re.search(rf"\b{spelled}", document.text[:100_000]) for document in evidence.documents)


def _may_spell_out_code(text: str, span: Span, evidence: Evidence) -> bool:
    """ "Houston" for IAH, or "Germany" for DE: general knowledge, which cannot be checked here."""
    if re.match(r" *\([A-Z]{2,5}\)", text[span[1] :]) or re.search(r"\b[A-Z]{2,5} *\($", text[: span[0]]):
        return True
    is_place = _PLACE_BEFORE.search(text[: span[0]]) or re.match(" to ", text[span[1] :])
    initial = text[span[0]]
    return any(len(code) == 3 and is_place or code[0] == initial for d in evidence.documents for code in d.abbreviations)


def _rival(statement: Statement, span: Span, evidence: Evidence, answer_words: frozenset[str]) -> Unit | None:
    """Evidence that has the claim's other words, with a name that the answer leaves out."""
    rest = statement.text[: span[0]] + " " + statement.text[span[1] :]
    words = set(stems(rest))
    known = sum(map(evidence.has, words))
    if words and known < len(words) * 0.6 and len(words) - known > 1:
        return None
    for unit in evidence.nearest(rest, 2):
        for run in _capitalised(text := fold(unit.value), []):
            is_name = unit.is_field or run[-1].start() > 0 or _IS_SUBJECT.match(text, run[-1].end())
            if is_name and any((root := stem(word[0])) and root not in answer_words | _COMMON for word in run):
                return unit
    return None


def _has_address(street: re.Match[str], evidence: Evidence) -> bool:
    words = {word for word in stems(street[2]) if word not in _COMMON}
    for document in evidence.documents:
        for position in document.between("", int(street[1]), int(street[1]))[:200]:
            unit = document.units[position]
            near = document.units[max(position - 1, 0) : position + 2] if unit.value.isdigit() else [unit]
            if words <= {word for other in near for word in other.words}:
                return True
    return False


def _nearest(text: str, evidence: Evidence) -> Unit | None:
    return next(iter(evidence.nearest(text, 1)), None)
