"""An answer as claims: its sentences, list items and table rows, each with the headings above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .words import fold, sentences, stems, trimmed

_LINE = re.compile(r"[^\r\n]+")
_MARKER = re.compile(r"([ \t>]*+)(#{1,6} +|[-*+•–] +|\(?\d{1,3}[.)] +|(?i:step) \d{1,2}[:.] +)?")
TABLE_RULE = re.compile(r"(?=[^-]*+-)[\s|:+=-]{3,}+$")
_MOST_HEADINGS = 4
_LONGEST_HEADING = 300
_LONGEST_ROW = 1500

_COURTESY = re.compile(
    r"""(?:(?:hi|hello|hey|dear|greetings|good\ (?:morning|afternoon|evening|day|luck)|goodbye|bye|welcome|thanks
    |thank\ you|many\ thanks|sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|alright|all\ right|great
    |perfect|understood|got\ it|no\ problem|no\ worries|my\ pleasure|you're\ (?:very\ )?welcome|you\ are\ welcome|sorry
    |(?:best|kind|warm)\ (?:regards|wishes)|cheers|take\ care|safe\ travels|(?:good|great)\ (?:question|news)
    |hallo|danke|guten\ tag|gerne|bonjour|merci|hola|gracias|ciao|grazie|olá|obrigad[oa]|你好|您好|谢谢|こんにちは)
    (?:\ (?:there|again|so\ much|very\ much))?(?:,?\ (?-i:[A-Z])[\w.]*+){0,2}[\s,.!:;，。—-]*+)++$""",
    re.I | re.X,
)
_CONVERSATION = re.compile(
    r"""(?:(?:sure|ok|okay|and|but|so|also|otherwise|alternatively|meanwhile|now|first|next|just|hi|hello)[,!]?\ )?
    (?:(?:please|kindly)\ (?!note|be\ (?:aware|advised))|thanks?\ (?:you|for)|let(?:\ me|\ us|'s)\ |feel\ free
    |(?:do\ not|don't)\ hesitate|(?:i\ |we\ )?hope\ |have\ an?\ (?:\w+\ ){1,3}
        (?:day|trip|time|one|evening|weekend|journey)
    |enjoy\ |(?:i'm\ |i\ am\ |i'd\ be\ |always\ )?(?:happy|glad|here)\ (?:to|i)\ |is\ there\ anything|anything\ else
    |(?:i|we)(?:\ can|\ could|\ will|'ll|\ would|'d|\ need|\ recommend|\ suggest|\ appreciate)\ (?!confirm|see|tell|not)
    |i\ (?:apologi[sz]e\ for|understand\ (?:your|how|that\ this))|(?:(?:i'm|i\ am)\ (?:\w+\ )?)?sorry\ (?:for|to|about)
    |you\ (?:could|might|may\ (?:want|wish)\ to)\ (?:also\ |want\ to\ )?(?:try|ask|check|contact)\b
    |(?:one|just\ a)\ moment|(?:would|could|can|shall|should|do)\ (?:you|i)\ )
    |.{0,200}?\b(?:let\ (?:me|us)\ know|feel\ free\ to|(?:do\ not|don't)\ hesitate|just\ (?:ask|say)
    |if\ you(?:'d|\ would)?\ (?:like|want|wish|prefer),\ (?:i|we)\b|,\ please\ (?!note))""",
    re.I | re.X,
)
_REFUSAL = re.compile(
    r"""\b(?:(?:i|we)(?:'m|'re|'ve|\ am|\ are|\ was|\ were|\ have)?\ (?:\w+ly\ |still\ )?
    (?:unable|not\ (?:able|sure|certain)|can(?:no|')t|(?:could|do|did|was|were|have|wo)(?:\ not|n't)
        |(?:have|found|see)\ no)\b
    |unable\ to\ (?:answer|determine|find|provide|say)|no\ idea
    |(?:document|passage|context|source|text|article|result|record|note|data|information|material|report|file|page)s?
    \ (?:\w+\ ){0,3}(?:do|does|did)(?:\ not|n't)\ (?:\w+ly\ )?
    (?:say|mention|state|specify|contain|provide|include|cover|give|list|indicate|show|address|name|tell|offer)
    |(?:no|not\ enough|insufficient)\ (?:\w+\ )?(?:information|mention|details?|data)\b
    |(?:not|n't)\ (?:\w+ly\ )?(?:mentioned|specified|stated|something\ i)
    |(?:not|n't)\ (?:provided|given|listed|covered|included|available)\ in\ the
    |nothing\ in\ the|can(?:no|')t\ be\ (?:determined|answered)
    |(?:not\ possible|impossible)\ to\ (?:say|tell|determine|answer)
    |weiß\ (?:ich\ |es\ )?(?:leider\ )?nicht|ne\ sais\ pas|no\ (?:lo\ )?sé|non\ (?:lo\ )?so|não\ sei)
    |不知道|わかりません""",
    re.I | re.X,
)
_TURN = re.compile(r"(?:\b(?:but|however|although|though)\b,?|;) ", re.I)
_LEAD_IN = re.compile(r"(?:(?:sure|certainly|okay)[,!]? )?(?:here(?:'s| is| are)|below (?:is|are))\b", re.I)


@dataclass(frozen=True, slots=True)
class Claim:
    """`text` is `response[start:end]`. A greeting, question, offer, refusal or bare heading `asserts` nothing."""

    start: int
    end: int
    text: str
    asserts: bool
    headings: tuple[str, ...] = ()  # the headings and parent list items above it, outermost first
    columns: tuple[str, ...] = ()  # for a row of a table, its header
    listed: bool = False  # it begins a list item or a row

    @property
    def context(self) -> str:
        return " ".join((*self.headings, *self.columns))


def split_claims(response: str) -> list[Claim]:
    """The claims of an answer, in order."""
    claims: list[Claim] = []
    above: list[tuple[int, str]] = []  # (depth, text)
    columns: tuple[str, ...] = ()
    lines = list(_LINE.finditer(response))
    for at, line in enumerate(lines):
        marker = _MARKER.match(line[0])
        assert marker  # every part of it is optional
        start, end = trimmed(response, line.start() + marker.end(), line.end())
        text = response[start:end]
        if TABLE_RULE.match(line[0]) or text.startswith("```") or not any(map(str.isalnum, text)):
            continue
        if "|" not in text:
            columns = ()
        elif not columns and at + 1 < len(lines) and TABLE_RULE.match(lines[at + 1][0]):
            columns = tuple(cells(text[:_LONGEST_ROW]))
            continue
        depth, titled = _depth(marker, text)
        while above and above[-1][0] >= depth:
            above.pop()
        headings = tuple(heading for _, heading in above[-_MOST_HEADINGS:])
        listed = bool(columns) or depth > 10
        for first, last in _parts(text, whole=bool(columns)):
            part = text[first:last]
            asserts = not titled and _asserts(fold(part))
            claims.append(Claim(start + first, start + last, part, asserts, headings, columns, listed))
            listed = False
        if not columns:
            above.append((depth, text[-_LONGEST_HEADING:]))
    return claims


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _depth(marker: re.Match[str], text: str) -> tuple[int, bool]:
    """How deep a line lies in the outline, and whether it is only a title."""
    indent, sign = len(marker[1]), marker[2] or ""
    if sign.startswith("#"):
        return sign.count("#"), True
    if sign:
        return 11 + 2 * indent + (len(sign.strip()) == 1), False  # bullets go under a numbered item, even unindented
    if "|" in text:
        return 11, False
    if text.startswith("**") and text.rstrip(":").endswith("**") and text.count("**") == 2:
        return 9, text.rstrip("*").endswith(":")
    if indent:
        return 12 + 2 * indent, False
    return (8 if text.endswith(":") else 9), False


def _parts(text: str, *, whole: bool) -> Iterator[tuple[int, int]]:
    """A line's sentences. What follows "I don't know, but" is a claim of its own."""
    for start, end in [(0, len(text))] if whole and len(text) < _LONGEST_ROW else sentences(text):
        sentence = fold(text[start:end])
        refusal = _REFUSAL.search(sentence)
        if refusal and (turn := _TURN.search(sentence, refusal.end())):
            yield trimmed(text, start, start + turn.start())
            start += turn.end()
        yield start, end


def _asserts(sentence: str) -> bool:
    sentence = sentence.strip()
    if sentence.rstrip("\"')” ").endswith(("?", "؟")) or not stems(sentence):
        return False
    if sentence.endswith(":") and (_LEAD_IN.match(sentence) or len(sentence.split()) <= 4):
        return False
    return not (_COURTESY.match(sentence) or _CONVERSATION.match(sentence) or _REFUSAL.search(sentence))
