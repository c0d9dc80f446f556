"""Names that the evidence does not have. It goes by capital letters, so it is silent on German and on titles."""

import re
from collections.abc import Iterator, Sequence

from .. import lang
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..lang import LETTER
from ..parsing.claim import Claim
from ..values.measures import MEASURES
from ..words import Span, fold, stem, stem_set, stems
from .addresses import STREET
from .case import Case
from .observation import Observation, Status

Run = list[re.Match[str]]  # capitalised words side by side

_WORD = re.compile(rf"[{LETTER}][{LETTER}\u0300-\u036f]*+(?:'[{LETTER}]{{3,}}+)?")
_COMMON = stem_set("STREETS") | stem_set("NOT_NAMES")
_LABEL = re.compile(r"[^:.]{1,40}:(?= |$)")
_PLACE_BEFORE = lang.pattern(r"<BEFORE_PLACE>(?: the)? $|[,(:→-] *$")
_VERB_AFTER = lang.pattern(" <AFTER_NAME>")
_EXAMPLE = lang.pattern("<EXAMPLE>|<ADVICE>")
_MOST_UNKNOWN = 0.4  # of a claim's other words, if a sentence is to be the one that it restates
_LONGEST_ACRONYM = 5


def check_names(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        if claim.language != "de" and not _is_title(claim.text):
            yield from _absent_names(case, claim)


def _absent_names(case: Case, claim: Claim) -> Iterator[Observation]:
    text, evidence = claim.text, case.evidence
    label = _LABEL.match(text)
    taken = [(value.start, value.end) for value in claim.values]
    taken += [found.span() for found in (label, *STREET.finditer(text)) if found]
    for run in _capitalised(text, taken):
        missing = [word for word in run if not _is_known(word[0], evidence)]
        is_first = not re.search(r"[\w,)] *[(\"“']? *$", text[max(run[0].start() - 10, 0) : run[0].start()])
        is_whole_value = label is not None and run[-1].end() >= len(text) - 1
        if is_first and not (is_whole_value or _VERB_AFTER.match(text, run[-1].end())):
            missing = [word for word in missing if word is not run[0]]  # any word is capitalised there
        if not missing or _is_abbreviated(run, evidence):
            continue
        span = start, end = (missing if is_first else run)[0].start(), run[-1].end()
        rest = f"{text[:start]} {text[end:]}"
        rival = _rival(rest, case)
        if rival and len(missing) < len(run) and not _has_namesake(rival, run, case.said):
            rival = None  # "Stephen Hillenburg" for "Hillenburg"
        if is_first and len(run) == 1 and not rival:
            continue
        status: Status = "hint"
        if _EXAMPLE.search(text[:start]) or _may_spell_out_code(text, span, evidence):
            cause = "excused"
        elif rival:
            is_sure = case.is_brief and not (run[0][0].isupper() or claim.draft.working)
            status, cause = "contradicted" if is_sure else "hint", "rival"
        else:
            cause = "absent" if len(missing) == len(run) and not run[0][0].isupper() else "part"
        nearest = rival or next(iter(case.facts.nearest(rest, 1)), None)
        yield Observation(
            claim, span, "name", status, f'"{claim.written(*span)}" is not in the evidence', nearest, cause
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
    if not letters.isupper() or len(letters) > _LONGEST_ACRONYM:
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


def _rival(rest: str, case: Case) -> Unit | None:
    """Evidence that has the rest of a claim's words, with a name that the answer leaves out."""
    words, evidence, answer_words = set(stems(rest)), case.evidence, case.said
    unknown = sum(not evidence.has(word) for word in words)
    if unknown > max(1, len(words) * _MOST_UNKNOWN):
        return None
    for unit in case.facts.nearest(rest, 2):
        text = fold(unit.value)
        for run in _capitalised(text) if not text.endswith("?") else ():
            is_name = unit.is_field or run[-1].start() > 0 or _VERB_AFTER.match(text, run[-1].end())
            if is_name and any(
                (root := stem(word[0])) and root not in answer_words and root not in _COMMON for word in run
            ):
                return unit
    return None
