"""Yes and no: negation, true, false and null fields, opposite states, and the direction of a change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from .binding import Binder, key_terms
from .evidence import Document, Evidence
from .faults import Fault, fault, says
from .matching import Hit
from .mentions import Mention, Statement
from .records import Unit
from .values import Number
from .words import WORD, clauses, fold, key_words, stem, stem_set, stems

NEGATION = re.compile(
    r"""\b(?:not(?!\ (?:only|just))|no(?!\.\ ?\d|\ (?:more|less|fewer|later)\ than)|never|none|nothing|neither|nor|without|cannot|lack\w*|absen\w+
    |un(?:able|available|supported)|ineligible|prohibit\w*|forbid\w*|banned|barred|disallow\w*|exclud\w+|disabled|impossible|fail(?:s|ed)?\ to|out\ of(?=\ (?:stock|service|order))|sold\ out
    |nicht|kein\w*|ohne|pas|sans|aucune?|sin|ningun\w*|non(?!-)|senza|não|sem|niet|geen|zonder|не|нет)\b|n't\b|[不没無无未]|ません|ない""",
    re.I | re.X,
)
_CONDITION = re.compile(r"\b(?:if|unless|whether|when|once|until|except|only|in case|should you)\b", re.I)
_UNKNOWN = re.compile(r"\b(?:unknown|unclear|unspecified|information|missing|pending|awaiting|yet|tbd|empty|blank|un\w+ed)\b", re.I)
_CONTRAST = re.compile(r"[;；:—()]|\b(?:but|while|whereas|although|though|however|so|because|despite|yet|which|who|aber|mais|pero)\b", re.I)
_NEW_CLAUSE = re.compile(
    r"(?:,|\band)\s+(?:also\s+)?(?:it|they|we|you|i|he|she|there|the\s+\w+\s+(?:is|are|has)|is|are|was|has|have|does|offers?|provides?|comes?|includes?|with|making|\w+\s+(?:is|are|was|were))\b", re.I
)  # fmt: skip
_PREDICATE = re.compile(r"\b(?:is|are|was|were|has|have|can|will|does|do)(?:n't|not| not| no longer)\b|\b(?:is|are) (?:\w+ )?(?:un\w+|disabled|excluded|prohibited|out of|sold out|off\b|false)|: *(?:no|none|not|false|❌|✗)", re.I)  # fmt: skip
_FLAG_WORDS = stem_set("flag enabled allowed available included supported required offered accepts ok status restaurants business good")
_WEAK = stem_set("allowed permitted able possible yes available please note unfortunately currently also include use get need eligible accepted")
_OPPOSITES = [
    tuple(map(stem_set, pair.split("/")))
    for pair in (
        "open opened reopened/closed shut resolved",
        "approved accepted granted/rejected denied declined refused",
        "passed succeeded successful success green/failed failure unsuccessful",
        "active enabled/inactive disabled suspended expired deactivated",
        "confirmed/cancelled canceled",
        "paid/unpaid overdue",
        "online/offline",
        "healthy/unhealthy degraded",
        "valid/invalid expired",
        "locked/unlocked",
        "delivered completed/pending",
        "required mandatory/optional",
        "won/lost",
    )
]
_UP = stem_set("rose rise risen rising up increased grew grown growth gained climbed jumped higher surged improved soared profit surplus stieg gestiegen augmenté hausse subió aumentó")  # fmt: skip
_DOWN = stem_set("fell fall fallen dropped decreased declined shrank shrunk lost loss losses lower slipped dipped plunged reduced reduction cut slid contracted deficit overdrawn sank gesunken fiel baissé baisse bajó cayó")  # fmt: skip
_CHANGE = stem_set("change delta growth diff difference variance return yoy mom qoq pnl net trend movement")


def is_negated(text: str, start: int, end: int) -> bool:
    """Whether the words at a span are denied: "no parking or wifi", "parking is not offered", "non-refundable"."""
    before = _CONTRAST.split(text[max(start - 200, 0) : start])[-1]
    before = _NEW_CLAUSE.split(before)[-1]
    if re.search(r"\bnon-?$", before, re.I) or text.startswith("-free", end):
        return True
    if last := list(NEGATION.finditer(before))[-1:]:
        scope = before[last[0].end() :]
        is_bare_no = last[0][0].lower() == "no" and scope.startswith(",")
        # "no parking and free wifi" denies only the parking, where "no parking or wifi" denies both.
        if not is_bare_no and not (last[0][0].lower() in ("no", "without") and re.search(r"\band\b", scope)):
            return True
    after = re.split(r"[;.—]|\b(?:but|while|whereas|although|though|however|so|because)\b", text[end : end + 120])[0]
    denial = _PREDICATE.search(after)
    if denial and not re.search(r"\b(?:is|are|was|were|it|they|there|which|that)\b|(?:,|\band) *$", after[: denial.start()]):
        return True
    return bool(re.match(r" ?(?:\| *(?:no|❌|✗)|(?:\w+ )?(?:unavailable|not\b|nicht\b))", after, re.I))


@lru_cache(maxsize=1024)
def _flag_name(name: str) -> frozenset[str]:
    words = key_terms(name)
    return words - _FLAG_WORDS or words


def _places(text: str) -> dict[str, list[tuple[int, int, bool]]]:
    """Where each stem stands, and whether a prefix denies it. "Wi-Fi" and "take out" also stand as one word."""
    places: dict[str, list[tuple[int, int, bool]]] = {}
    words = list(WORD.finditer(text))
    for word, following in zip(words, [*words[1:], None], strict=False):
        places.setdefault(stem(word[0]), []).append((*word.span(), False))
        if prefix := re.match(r"(?:un|non|in|dis)(?=[a-z]{4})", word[0], re.I):
            places.setdefault(stem(word[0][prefix.end() :]), []).append((*word.span(), True))
        if following and following.start() == word.end() + 1:
            places.setdefault(stem(word[0] + following[0]), []).append((word.start(), following.end(), False))
    return places


def check_flags(statement: Statement, evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    """Claims about fields that are true, false or null."""
    text, places = statement.text, None
    spoken: dict[tuple[int, int, bool], list[tuple[Document, Unit]]] = {}
    for document in reversed(evidence.documents):
        for name, units in document.flags.items():
            places = places or _places(text)
            words = _flag_name(name)
            joined = stem("".join(word for word in key_words(name).split() if stem(word) not in _FLAG_WORDS))
            if joined and joined in places:
                words = frozenset([joined])
            if words and all(word in places for word in words):
                for place in min((places[word] for word in sorted(words)), key=len):
                    spoken.setdefault(place, []).extend((document, unit) for unit in units[:200])
    for (start, end, prefixed), fields in spoken.items():
        if _CONDITION.search(text[:start]):
            continue
        denied = is_negated(text, start, end) != prefixed
        scopes = statement.scopes(start, end)
        best = fields[0]
        for field in fields:
            best = field if binder.preference(scopes, *field, *best) > 0 else best
        meant = [unit for document, unit in fields if binder.preference(scopes, document, unit, *best) >= 0]
        states, unit = {unit.state for unit in meant}, best[1]
        quoted = statement.claim.text[start:end]
        if states == {"null"}:
            if not denied and not _UNKNOWN.search(text) and not _is_said_elsewhere(unit, evidence):
                yield fault(statement, (start, end), "null", f'"{quoted}" has no value in the evidence', unit, decisive=unit.value != "[]")
        elif states <= ({"true"} if denied else {"false", "null"}):
            message = f'"{quoted}" is {"denied" if denied else "affirmed"}, but {says(evidence, best[0])} {unit.text}'
            yield fault(statement, (start, end), "boolean", message, unit, decisive=not _is_said_elsewhere(unit, evidence))


def _is_said_elsewhere(flag: Unit, evidence: Evidence) -> bool:
    """Whether other text of a tool or a document uses a flag's words, so that a claim may rest on that."""
    words = _flag_name(flag.name)
    for passage, document in zip(evidence.passages, evidence.documents, strict=True):
        if passage.source != "user" and words:
            for position in document.index.get(min(words), ())[:50]:
                unit = document.units[position]
                if not unit.state and words <= frozenset(stems(unit.value)):
                    return True
    return False


@dataclass(frozen=True, slots=True)
class _Clause:
    start: int
    end: int
    words: frozenset[str]
    denied: bool
    conditional: bool


def _clauses_of(text: str) -> list[_Clause]:
    """A sentence cut only where a new statement begins, so that a denial keeps all that it governs."""
    cuts = sorted({0, len(text), *(m.start() for pattern in (_CONTRAST, _NEW_CLAUSE) for m in pattern.finditer(text) if m[0] not in ":")})
    found = []
    for start, end in zip(cuts, cuts[1:], strict=False):
        part = re.sub(r"^\W*(?:no|yes|nein|non)\s*[,.!-]", "", text[start:end], flags=re.I)
        part, prefixes = re.subn(r"\b(?:non-?|un(?=\w{3,}(?:able|ed)\b)(?!der|it|able|available|supported))(?=[a-z]{4})", " ", part, flags=re.I)
        main = _CONDITION.split(part)[0] if len(_CONDITION.split(part)[0]) > 12 else part
        denials = len(NEGATION.findall(main)) + prefixes
        words = frozenset(stems(NEGATION.sub(" ", part))) - _WEAK
        found.append(_Clause(start, end, words, denials > 0, bool(_CONDITION.search(part))))
    return found


def check_negation(statement: Statement, evidence: Evidence) -> Iterator[Fault]:
    """Clauses that repeat one of the evidence, but for a "not" or an opposite word."""
    for ours in _clauses_of(statement.text):
        if not ours.words:
            continue
        agreeing, opposed = 0.0, None
        for unit in evidence.nearest(statement.text[ours.start : ours.end], 6):
            if unit.value.rstrip().endswith("?") or unit.state:
                continue
            for theirs in _clauses_of(fold(unit.text)):
                swapped = _opposites(ours.words, theirs.words)
                shared = len(ours.words & theirs.words) + bool(swapped)
                cover = shared / len(ours.words)
                if (ours.denied != theirs.denied) == bool(swapped):
                    agreeing = max(agreeing, cover)
                elif shared >= 2 or (shared == len(theirs.words) == len(ours.words)):
                    fit = (cover, shared / len(theirs.words))
                    if ours.conditional == theirs.conditional and (not opposed or fit > opposed[0]):
                        opposed = fit, unit
        if opposed and opposed[0][0] >= 0.5 and opposed[0][0] > agreeing:
            (cover, covered), unit = opposed
            span = statement.trim(ours.start, ours.end)
            message = f'"{statement.claim.text[slice(*span)]}" is the opposite of the evidence: {unit.text}'
            yield fault(statement, span, "negation", message, unit, decisive=cover + covered >= 1.3 and cover >= 0.6 and covered >= 0.4)


def _opposites(ours: frozenset[str], theirs: frozenset[str]) -> frozenset[str]:
    """The words of ours whose opposite, and no like word, is among theirs."""
    for one, other in (*_OPPOSITES, (_UP, _DOWN)):
        for first, second in ((one, other), (other, one)):
            if ours & first and theirs & second and not (ours & second or theirs & first):
                return ours & first
    return frozenset()


def check_status(statement: Statement, evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    """ "The ticket is closed", where its status is "open"."""
    for found in re.finditer(r"(?:\b(?:is|are|was|were|been|remains?|has|now|still|currently)|:) +(?=(\w+))", statement.text):
        word, (start, end) = frozenset([stem(found[1])]), found.span(1)
        others = [other for pair in _OPPOSITES for one, other in (pair, pair[::-1]) if word & one]
        if not others or is_negated(statement.text, start, end) or _CONDITION.search(statement.text[:start]):
            continue
        fields = [(d, d.units[at]) for d in evidence.documents for other in sorted(frozenset().union(*others)) for at in d.index.get(other, ())[:50]]
        fields = [(d, u) for d, u in fields if u.is_field and " " not in u.value and _opposites(word, frozenset(stems(u.value)))]
        same = [(d, d.units[at]) for d in evidence.documents for pair in _OPPOSITES for one in pair if word & one for like in sorted(one) for at in d.index.get(like, ())[:50]]
        scopes = statement.scopes(start, end)
        for document, unit in fields:
            rivals = [(d, u) for d, u in same if u.is_field or d is document]
            names = [scope - word for scope in scopes]
            if all(binder.preference(names, document, unit, d, u) > 0 for d, u in rivals):
                message = f'"{found[1]}" is the opposite of what {says(evidence, document)} {unit.text}'.replace("says ", "says: ", 1)
                yield fault(statement, (start, end), "negation", message, unit, decisive=bool(re.search("status|state|result|outcome|conclusion|decision", unit.key)))
                break


def _direction(before: str, after: str) -> int:
    """Which way the words around an amount say that it went. In "fell to 7", 7 is a level and has no direction."""
    if re.search(r"\b(?:to|from|at|auf|à) +(?:\w+ +)?$", before):
        return 0
    for word in (*WORD.findall(after)[:1], *WORD.findall(before)[:-6:-1], *WORD.findall(after)[1:3]):
        if word in ("up", "down") and not before.endswith("up to "):
            return 1 if word == "up" else -1
        if (root := stem(word)) in _UP or root in _DOWN:
            return 1 if root in _UP else -1
    return -1 if re.match(r" *(?:degrees )?below (?:zero|freezing)| *in the red", after) else 0


def has_wrong_sign(mention: Mention[Number], hit: Hit) -> bool:
    stated, known = mention.value, hit.value
    assert isinstance(known, Number)
    if known.part or not stated.amount:
        return False
    if "temperature" in (stated.dimension, known.dimension) and stated.measures[:1] != known.measures[:1] and known.measures and stated.measures:
        return False
    ours = stated.sign or _direction(mention.before, mention.after)
    key = frozenset(stems(hit.unit.key))
    if hit.unit.is_field:
        said = _direction(key_words(hit.unit.name) + " ", "")
        theirs = -1 if known.sign < 0 else said or known.sign or int(bool(key & _CHANGE) or stated.sign < 0 and "temp" in hit.unit.key)
    else:
        text = fold(hit.unit.value).lower()
        start, end = next((span for span in clauses(text) if known.end <= span[1]), (0, len(text)))
        theirs = known.sign or _direction(text[start : known.start], text[known.end : end])
    is_level = "temperature" in (stated.dimension, known.dimension) or "temp" in hit.unit.key or "balance" in hit.unit.key
    if is_level and not key & _CHANGE:
        is_owed = re.search(r"\b(?:owe\w*|overdra\w+|negative|debt|due|below|minus)\b", mention.statement.text, re.I)
        if known.sign < 0:
            return stated.sign >= 0 and not is_owed
        return stated.sign < 0 and theirs >= 0
    return ours * theirs < 0
