"""Names and street addresses that the evidence does not have."""

import re
from collections.abc import Iterator, Sequence

from .evidence import Evidence
from .faults import Fault, fault
from .measures import MEASURES
from .mentions import Statement
from .records import Unit
from .words import LETTER, Span, fold, stem, stem_set, stems

Run = list[re.Match[str]]  # capitalised words side by side

_WORD = re.compile(rf"[{LETTER}][{LETTER}\u0300-\u036f]*+(?:'[{LETTER}]{{3,}}+)?")
_SPELLINGS = """St/Street Ave/Avenue Rd/Road Blvd/Boulevard Dr/Drive Ln/Lane Way Ct/Court Pl/Place Sq/Square Terrace
    Hwy/Highway Pkwy/Parkway"""
_STREET_KINDS = {kind: kinds.split("/") for kinds in _SPELLINGS.split() for kind in kinds.split("/")}
_STREET = re.compile(
    rf"(?<![\w$.,])(\d{{1,5}})[A-Za-z]? ((?:[A-Z0-9][\w.']{{0,20}} ){{1,3}}?)({'|'.join(_STREET_KINDS)})\b"
)
# Capitalised, but nobody's name.
_COMMON = stem_set(
    f"""{" ".join(_STREET_KINDS)} mr mrs ms prof sir id ok pm utc gmt est edt cst cdt mst pst pdt cet cest bst usd eur
    gbp faq url api pdf celsius fahrenheit english internet wifi wi fi tv tvs north south east west suite inc ltd co
    corp note step option total passage christmas earth ceo cfo cto ai eta apr vat sku cpu ram dob pin hr us uk eu
    n s e w eve nobody somebody someone anyone everyone everybody everything nothing people use"""
)
_LABEL = re.compile(r"[^:.]{1,40}:(?= |$)")
_PLACE_BEFORE = re.compile(r"\b(?:from|to|in|at|via|through|for|of|and|between)(?: the)? $|[,(:→-] *$")
_VERB_AFTER = re.compile(r" (?:is|was|has|had|will|wrote|won|led|leads|runs|owns|manages|holds|[a-z]{3,}ed)\b")
_ADVICE = re.compile(r"\b(?:could|might|try|suggest|recommend|consider|such as|like|contact|ask)\b|e\.g\.", re.I)
_SHORT_CLAIM = 150


def check_addresses(statement: Statement, evidence: Evidence) -> Iterator[Fault]:
    for street in _STREET.finditer(statement.text):
        if not _has_address(int(street[1]), set(stems(street[2])) - _COMMON, evidence):
            nearest = next(iter(evidence.nearest(street[0], 1)), None)
            message = f'"{street[0]}" is not an address in the evidence'
            yield fault(statement, street.span(), "address", message, nearest, contradicts=nearest is not None)


def respelled_streets(statement: Statement, evidence: Evidence) -> Iterator[Span]:
    """The "Ln" of "12 Mill Ln", where the evidence has "Lane"."""
    for street in _STREET.finditer(statement.text):
        if any(kind != street[3] and evidence.has(stem(kind)) for kind in _STREET_KINDS[street[3]]):
            yield statement.claim.start + street.start(3), statement.claim.start + street.end(3)


def _has_address(number: int, words: set[str], evidence: Evidence) -> bool:
    for document in evidence.documents:
        for position in document.between("", number, number)[:200]:
            unit = document.units[position]
            near = document.units[max(position - 1, 0) : position + 2] if unit.value.isdigit() else [unit]
            if words <= {word for other in near for word in other.words}:
                return True
    return False


def check_names(statement: Statement, evidence: Evidence, answer_words: frozenset[str]) -> Iterator[Fault]:
    """Goes by capital letters, so it says nothing of German, of a title, or of a script without them."""
    text = statement.text
    if statement.language == "de" or _is_title(text):
        return
    label = _LABEL.match(text)
    taken = [(value.start, value.end) for value in statement.values]
    taken += [found.span() for found in (label, *_STREET.finditer(text)) if found]
    for run in _capitalised(text, taken):
        missing = [word for word in run if not _is_known(word[0], evidence)]
        is_first = not re.search(r"[\w,)] *[(\"“']? *$", text[max(run[0].start() - 10, 0) : run[0].start()])
        is_whole_value = label is not None and run[-1].end() >= len(text) - 1
        if is_first and not (is_whole_value or _VERB_AFTER.match(text, run[-1].end())):
            missing = [word for word in missing if word is not run[0]]  # any word is capitalised there
        if not missing or _is_abbreviated(run, evidence):
            continue
        start, end = (missing if is_first else run)[0].start(), run[-1].end()
        rest = f"{text[:start]} {text[end:]}"
        rival = _rival(rest, evidence, answer_words)
        if rival and len(missing) < len(run) and not _has_namesake(rival, run, answer_words):
            rival = None  # "Stephen Hillenburg" for "Hillenburg"
        if is_first and len(run) == 1 and not rival:
            continue
        is_whole = len(missing) == len(run) and not (run[0][0].isupper() and len(run[0][0]) < 5)  # "SMS" is a word
        if evidence.is_short:
            is_sure = len(text) < _SHORT_CLAIM and (rival is not None or (is_whole and statement.language == "en"))
        else:  # among many names, one that is absent is often another's variant
            is_sure = rival is not None and statement.in_short_answer and len(text) < _SHORT_CLAIM
        is_excused = _ADVICE.search(text[:start]) or _may_spell_out_code(text, (start, end), evidence)
        yield fault(
            statement,
            (start, end),
            "name",
            f'"{statement.claim.text[start:end]}" is not in the evidence',
            rival or next(iter(evidence.nearest(rest, 1)), None),
            decisive=is_sure and statement.claim.asserts and not is_excused,
            contradicts=rival is not None,
        )


def _has_namesake(unit: Unit, name: Run, answer_words: frozenset[str]) -> bool:
    """Whether a unit has part of a name joined to another part, as "Sofia Marin" is for "Greta Marin"."""
    ours = {stem(word[0]) for word in name}
    theirs = ({stem(word[0]) for word in run} - {""} for run in _capitalised(fold(unit.value)))
    return any(words & ours and words - answer_words for words in theirs)


def _capitalised(text: str, taken: Sequence[Span] = ()) -> Iterator[Run]:
    run: Run = []
    for word in _WORD.finditer(text):
        if not word[0][0].isupper() or len(word[0]) < 2 or any(start <= word.start() < end for start, end in taken):
            continue
        if run and text[run[-1].end() : word.start()] not in (" ", "-"):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _is_title(text: str) -> bool:
    is_capitalised = all(word[0].isupper() for word in _WORD.findall(text) if stem(word))
    return is_capitalised and ":" not in text and "|" not in text and not text.endswith(".")


def _is_known(word: str, evidence: Evidence) -> bool:
    root = stem(word)
    if not root or root in _COMMON or word.lower() in MEASURES or evidence.has(root):
        return True
    # "Italian" for Italy, or "PayPal" inside a key or an address.
    start = word.lower()[: max(len(word) - 4, 4)] if word.endswith(("an", "ans", "ese", "ish", "ic")) else word.lower()
    return len(start) > 3 and any(start in document.text for document in evidence.documents)


def _is_abbreviated(run: Run, evidence: Evidence) -> bool:
    """Whether the evidence has a name's initials, or spells out a name that is initials."""
    if len(run) > 1:
        initials = "".join(word[0][0] for word in run)
        dotted = ".".join(initials).lower()
        is_there = any(dotted in document.text or initials in document.abbreviations for document in evidence.documents)
        return is_there or evidence.has(initials.lower())
    letters = run[0][0]
    if not letters.isupper() or len(letters) > 5:
        return False
    spelled = re.compile(r"\b" + r"\w{1,20}+ (?:of |and |for |the ){0,2}".join(letters.lower()))
    return any(spelled.search(document.text, 0, 20_000) for document in evidence.documents)


def _may_spell_out_code(text: str, span: Span, evidence: Evidence) -> bool:
    """Whether a name may be "Houston" for IAH or "Germany" for DE: general knowledge, which cannot be checked here."""
    before, after = text[: span[0]][-20:], text[span[1] :][:20]
    codes = {code for document in evidence.documents for code in document.abbreviations}
    if (beside := re.match(r" *\(([A-Z]{2,5})\)", after) or re.search(r"\b([A-Z]{2,5}) *\($", before)) and evidence.has(
        beside[1].lower()
    ):
        return True
    is_place = _PLACE_BEFORE.search(before) or after.startswith(" to ")
    return any(code[0] == text[span[0]] or (is_place and len(code) < 4 and stem(code) not in _COMMON) for code in codes)


def _rival(rest: str, evidence: Evidence, answer_words: frozenset[str]) -> Unit | None:
    """Evidence that has the rest of a claim's words, with a name that the answer leaves out."""
    words = set(stems(rest))
    unknown = sum(not evidence.has(word) for word in words)
    if unknown > max(1, len(words) * 0.4):
        return None
    for unit in evidence.nearest(rest, 2):
        text = fold(unit.value)
        for run in _capitalised(text) if not text.endswith("?") else ():
            is_name = unit.is_field or run[-1].start() > 0 or _VERB_AFTER.match(text, run[-1].end())
            if is_name and any(
                (root := stem(word[0])) and root not in answer_words and root not in _COMMON for word in run
            ):
                return unit
    return None
