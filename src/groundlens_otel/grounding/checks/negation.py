"""What a sentence denies, and claims that repeat the evidence but for a "not" or an opposite word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from .evidence import Evidence
from .faults import Fault, fault
from .mentions import Statement
from .records import Unit
from .signs import DOWN, UP
from .words import fold, stem_set, stems

NEGATION = re.compile(
    r"""\b(?:not(?!\ (?:only|just|all))|no(?!\.\ ?[\w-]{0,8}\d|\ (?:more|less|fewer|later)\ than
        |\ (?:wonder|doubt|matter))
    |never|none|nobody|nothing|neither|nor|without|cannot|lack\w*|absen\w+|un(?:able|available|supported|likely)
    |ineligible|prohibit\w*|forbid\w*|(?:banned|barred)(?!\ for)|disallow\w*|exclud\w+|exempt|disabled|impossible
    |avoid|difficulty|(?:fail(?:s|ed)?|yet|refus\w+)\ to|out\ of(?=\ (?:stock|service|order))|sold\ out
    |rather\ than|instead\ of|(?<!,\ )free\ (?:of|from)(?!\ charge)
    |nicht|kein\w*|ohne|pas|sans|aucune?|sin|ningun\w*|non(?!-)|senza|não|sem|niet|geen|zonder|не|нет)\b
    |n't\b|[不没無无未]|ません|ない""",
    re.I | re.X,
)
CONDITION = re.compile(r"\b(?:if|unless|whether|when|until|except|only|as long as|in case|should you)\b", re.I)
_CONTRAST = re.compile(
    r"[;；—()]|\b(?:but|while|whereas|although|though|(?<!, )however|so|because|despite|which|who|aber|mais|pero)\b",
    re.I,
)
_NEW_CLAUSE = re.compile(
    r"""(?:,(?:\ or)?|\band)\ +(?=(?:also\ )?(?:it|they|we|you|i|he|she|there|is|are|was|has|have|does|do|will|can
    |offers?|provides?|comes?|includes?|with|making|(?:\w+\ ){1,2}(?:is|are|was|were|has))(?:n't)?\b)""",
    re.I | re.X,
)
_SUBJECTS = re.compile(r"(?:(?:[\w-]+ )?[\w-]+, ){0,6}(?:[\w-]+ )?[\w-]+,? and (?:[\w-]+ ){1,2}(?:are|were)\b")
_DENYING_PREDICATE = re.compile(
    r"""\b(?:is|are|was|were|has|have|ca|can|will|wo|does|do)(?:n't|\ ?not|\ (?:\w+ly\ )?not|\ no\ longer)\b
    |\b(?:is|are|was|been)\ (?:\w+\ )?(?:un(?:available|supported)|disabled|excluded|prohibited|forbidden|banned|missing
    |blocked|out\ of|sold\ out|off\b|false|inactive|extra\b)
    |:\ *(?:no\b|none|not\b|false|off\b|disabled|unavailable|❌|✗)""",
    re.I | re.X,
)
# Words by which a clause may deny something with no "not".
_HINT = re.compile(r"\b(?:optional|missing|lifted|free to|is (?:off|free)|intact|illegal|until)\b|\[\]", re.I)
_WISH = re.compile(r"\?$|\b(?:I|[Ww]e)(?:'d| would| (?:\w+ly |don't |do not )?(?:need|want|wish|hope))\b")
_DENYING_PREFIX = re.compile(
    r"\b(?:non-?|un(?!der|install)|in(?=\w+(?:ble|ive|ect|ate|ent|id)\b))(?=([a-z]{4,}))", re.I
)
# Words that carry a "not" and little else: in "pets are not allowed", it is the pets that are denied.
_LIGHT = stem_set(
    """allowed permitted able possible available please note unfortunately currently include use get need eligible
    accepted offered provided longer bring take welcome sorry afraid make go come require apply evidence sign"""
)
OPPOSITES = [
    (stem_set(one), stem_set(other))
    for one, other in (
        ("open reopened unresolved", "closed shut resolved"),
        ("approved accepted granted", "rejected denied declined refused"),
        ("passed succeeded successful success green", "failed failure unsuccessful"),
        ("active enabled", "inactive disabled suspended deactivated"),
        ("confirmed", "cancelled canceled"),
        ("paid", "unpaid overdue"),
        ("online", "offline"),
        ("healthy", "unhealthy degraded"),
        ("valid", "invalid"),
        ("locked", "unlocked"),
        ("delivered completed approved", "pending"),
        ("required mandatory compulsory", "optional"),
        ("won", "lost"),
    )
]


def is_negated(text: str, start: int, end: int) -> bool:
    """Whether the words at a span are denied: "no parking or wifi", "parking is not offered", "non-refundable"."""
    before = _NEW_CLAUSE.split(_CONTRAST.split(text[max(start - 200, 0) : start])[-1])[-1]
    if before.lower().endswith(("non-", "non ")) or text.startswith("-free", end):
        return True
    if re.search(r"\bout of $", before, re.I) and NEGATION.match(text, start - len("out of ")):
        return True
    if negators := list(NEGATION.finditer(before)):
        word, scope = negators[-1][0].lower(), before[negators[-1].end() :]
        # "no parking and free wifi" denies only the parking, where "no parking or wifi" denies both.
        has_ended = word in ("no", "without") and re.search(r"^,|\band (?:an? |free )", scope)
        if not has_ended:
            return True
    after = _CONTRAST.split(text[end : end + 120])[0]
    if denial := _DENYING_PREDICATE.search(after):
        between = after[: denial.start()]
        is_other_subject = re.search(r",|\band\b", between) and denial[0].lower().startswith(
            ("is", "was", "has", "does")
        )
        if not (is_other_subject or re.search(r"\b(?:is|are|was|were|it|they|there|that)\b|(?:,|\band) *$", between)):
            return True
    return bool(
        re.match(r" *(?:\| *(?:no\b|❌|✗)|\(no\b|(?:\w+ )?(?:unavailable|disabled|off|not|nicht)\b)", after, re.I)
    )


@dataclass(frozen=True, slots=True)
class _Clause:
    start: int
    end: int
    words: frozenset[str]
    light: frozenset[str]
    denied: frozenset[str]  # the words that a "not" bears on
    prefixed: frozenset[str]  # the roots of words such as "non-refundable"
    conditional: bool


@lru_cache(maxsize=1024)
def _clauses_of(text: str) -> list[_Clause]:
    """A sentence cut only where a new statement begins, so that a denial keeps all that it governs."""
    cuts = {found.start() for pattern in (_CONTRAST, _NEW_CLAUSE) for found in pattern.finditer(text)}
    clauses = []
    if subjects := _SUBJECTS.match(text):
        cuts = {cut for cut in cuts if cut >= subjects.end()}
    for start, end in pairwise(sorted({0, len(text), *cuts})):
        part = re.sub(r"^\W*(?:no|nein|non)\s*[,.!-]", "", text[start:end], flags=re.I)
        words = frozenset(stems(NEGATION.sub(" ", part.replace("exclud", "includ"))))
        prefixed = frozenset(stems(" ".join(_DENYING_PREFIX.findall(part))))
        is_conditional = bool(CONDITION.search(part) or re.search(r"(?:n't|not|never) \w+ since", part))
        clauses.append(_Clause(start, end, words - _LIGHT, words & _LIGHT, _denied_in(part), prefixed, is_conditional))
    return clauses


def _denied_in(clause: str) -> frozenset[str]:
    """The first telling word after each "not" or, for a bare "is not allowed", the words before it."""
    denied: set[str] = set()
    for found in NEGATION.finditer(clause):
        before, after = clause[: found.start()], clause[found.end() :]
        if CONDITION.search(before.rpartition(",")[2]):
            continue
        # "platform 7 instead of platform 3" does not deny the platform.
        skipped = _LIGHT | set(stems(before))
        following = [word for word in stems(after.partition(",")[0]) if word not in skipped]
        is_passive = re.search(r"\b(?:is|are|be) (?:\w+ly )?$|\b(?:is|are)$", before)
        is_bare = not found[0].isascii() or (
            is_passive and not set(stems(after.split(None, 1)[0] if after.strip() else "")) - _LIGHT
        )
        subjects = stems(before) if _SUBJECTS.match(before) else stems(before)[-2:]
        denied.update(following[:1], subjects if is_bare or not following else ())
    return frozenset(denied)


def opposed_words(ours: frozenset[str], theirs: frozenset[str]) -> frozenset[str]:
    """The words of ours whose opposite, and no like word, is among theirs."""
    for one, other in (*OPPOSITES, (UP, DOWN)):
        for first, second in ((one, other), (other, one)):
            if ours & first and theirs & second and not (ours & second or theirs & first):
                return ours & first
    return frozenset()


def _compare(ours: _Clause, theirs: _Clause) -> tuple[int, bool | None]:
    """How many words two clauses share, and whether they disagree. None if a denial bears on something unshared."""
    only_ours, only_theirs = ours.prefixed - theirs.prefixed, theirs.prefixed - ours.prefixed
    flipped = (only_ours & theirs.words) | (only_theirs & ours.words)
    swapped = flipped or opposed_words(ours.words, theirs.words)
    shared = ours.words & theirs.words
    denials = [bool(clause.denied & (shared | swapped)) for clause in (ours, theirs)]
    size = len(shared | swapped) - max(len(swapped - shared) - 1, 0)
    if bool(ours.denied) != bool(theirs.denied) and not any(denials):
        return size, None
    return size, (bool(ours.denied) != bool(theirs.denied)) != bool(swapped)


def check_negation(statement: Statement, evidence: Evidence) -> Iterator[Fault]:
    for ours in _clauses_of(statement.text):
        agreeing: list[tuple[int, _Clause]] = []
        opposed: list[tuple[int, float, Unit, _Clause]] = []
        for unit in evidence.nearest(statement.text[ours.start : ours.end], 5) if ours.words else ():
            for theirs in _clauses_of(fold(unit.text)) if _is_statement(unit) else ():
                shared, disagrees = _compare(ours, theirs)
                if not disagrees:
                    agreeing.append((shared, theirs))
                elif ours.conditional == theirs.conditional and shared >= min(
                    2, len(ours.words), len(theirs.words) or 2
                ):
                    opposed.append((shared, shared / len(theirs.words), unit, theirs))
        if not opposed:
            continue
        shared, of_theirs, unit, theirs = max(opposed, key=lambda found: found[:2])
        # Beside "water damage is excluded", "the warranty covers defects" does not bear out "covers water damage".
        disputed = ours.words & theirs.words
        needed = len(disputed) if evidence.is_short and not ours.denied else 1
        is_borne_out = any(size >= shared and len(other.words & disputed) >= needed for size, other in agreeing)
        elsewhere = max((len(ours.words & other.words - disputed) for _, other in agreeing), default=0)
        of_ours = shared / len(ours.words)
        has_same_verb = bool(ours.light & theirs.light)
        if not is_borne_out and of_ours >= 0.5 and (shared > 1 or of_theirs >= 0.5 or has_same_verb):
            span = statement.trim(ours.start, ours.end)
            message = f'"{statement.claim.text[slice(*span)]}" is the opposite of the evidence: {unit.text}'
            # In a long text some clause is near by chance, so it must be nearer.
            is_near = of_ours > 0.8 and (
                (of_theirs > 0.8 and shared > 2) or (of_theirs >= 0.4 and statement.in_short_answer)
            )
            is_covered = shared + elsewhere >= 0.6 * len(ours.words)
            is_sure = is_near or (is_covered and evidence.is_short and statement.in_short_answer)
            affirming = unit.text[theirs.start : theirs.end] if ours.denied else statement.text[ours.start : ours.end]
            yield fault(statement, span, "negation", message, unit, decisive=is_sure and not _HINT.search(affirming))


def _is_statement(unit: Unit) -> bool:
    """False for a wish, a question, and a field that only names something."""
    is_name = unit.is_field and unit.value.count(" ") < 2 and not NEGATION.search(unit.value)
    return not (_WISH.search(unit.value) or unit.state or is_name)
