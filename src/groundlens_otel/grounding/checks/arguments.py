"""A tool call's ids, addresses, URLs, paths and sums of money must come from the evidence. Free text need not."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from ..types import Finding, ToolCall
from .codes import has_code, similar_code
from .columns import Tables
from .evidence import Evidence, is_label
from .faults import Fault, excerpt
from .identity import Identities
from .measures import MONEY_WORDS, is_money
from .records import Unit
from .scanning import scan, squash
from .values import Code, Date, Number, Time
from .words import fold, key_words, stems, vocabulary

_THINGS = "order|ticket|booking|invoice|reservation|account|phone|zip|flight"
_NAMING_KEY = re.compile(
    rf"""\b(?:ids?|uu?ids?|guid|skus?|iban|isbn|arn|ref|reference|username|handle|sha|postcode|{_THINGS}
    |(?:{_THINGS}|tracking|serial|confirmation|card|policy|case|issue|pr|part|promo|coupon|discount|postal|product)
    \ (?:numbers?|no|num|codes?))$""",
    re.X,
)
_PATH_KEY = re.compile(r"\b(?:paths?|files?|file ?name|filepath|dir|directory|folder)$")
_MONEY_KEY = re.compile(
    r"(?<!max )(?<!min )\b(?:amount|price|total|cost|fee|refund|charge|payment)(?: (?:in )?(?:usd|eur|gbp|cents))?$"
)
_FREE_TEXT_KEY = re.compile(
    r"""\b(?:q|query|search|keywords?|text|message|body|content|subject|title|summary|description|notes?|comment|reason
    |thought|prompt|question|expression|sql|script|command|pattern|password|format|encoding|model|timezone
    |idempotency\ key|request\ id)$""",
    re.X,
)
_STREET = re.compile(r"\d{1,5}\w? .{3,100}|.{3,60} \d{1,5}\w?(?:,.{0,60})?")
# Words that APIs accept in an id's place.
_ALIASES = vocabulary("me self primary default all none null auto current latest new main root head")
_LONGEST = 2000
_MOST_OPERANDS = 200


def check_call(call: ToolCall, evidence: Evidence) -> Iterator[Fault]:
    for argument, whole in call.arguments.items():
        written = None
        for key, value in dict.fromkeys(_leaves(str(argument), whole)):
            for text, nearest in _unsupported(key_words(key), value, evidence):
                written = written or _as_text(whole)
                start = max(written.find(text), 0)
                quoted = excerpt(nearest.text) if nearest else None
                finding = Finding(start, start + len(text), "argument", text, quoted, call.name, str(argument))
                message = f'"{excerpt(text)}", the {key} given to {call.name}, is not in the evidence'
                yield Fault(finding, None, True, message + (f"; the nearest is {quoted}" if quoted else ""))


def _as_text(value: Any) -> str:
    """An argument as offsets count in it: a string as it is, anything else as JSON."""
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except (RecursionError, TypeError, ValueError):
        return ""


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """The strings and numbers in an argument, each with its nearest key."""
    pending, seen = [(key, value)], set()
    while pending:
        key, value = pending.pop()
        if isinstance(value, Mapping | list | tuple):
            if id(value) not in seen:
                seen.add(id(value))
                items = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
                pending += reversed([(str(name), item) for name, item in items])
        elif isinstance(value, str | float) or (type(value) is int and value.bit_length() < _LONGEST):
            yield key, str(value).strip()


def _unsupported(key: str, value: str, evidence: Evidence) -> Iterator[tuple[str, Unit | None]]:
    """The parts of a value that must have been given and were not, each with the nearest evidence."""
    if not value or len(value) > _LONGEST or _FREE_TEXT_KEY.search(key) or value.lower() in _ALIASES:
        return
    if _MONEY_KEY.search(key) and len(values := scan(value, "")) == 1 and isinstance(number := values[0], Number):
        if not any(_is_known_amount(amount, evidence) for amount in number.readings):
            yield value, next(iter(evidence.nearest(key, 1)), None)
    elif re.search("address|street", key) and _STREET.fullmatch(value):
        if not _is_known_street(value, evidence):
            yield value, next(iter(evidence.nearest(value, 1)), None)
    else:
        for part in [value] if "://" in value else re.split(r"[,;] ?", value):
            for code in _codes(key, part):
                if not (has_code(code, evidence) or _is_assembled(code, part, evidence)):
                    yield part[code.start : code.end], similar_code(code, evidence)


def _codes(key: str, text: str) -> list[Code]:
    values = scan(text, "")
    codes = [value for value in values if isinstance(value, Code)]
    is_named = bool(_NAMING_KEY.search(key))
    if codes and codes[0].end - codes[0].start >= len(text) - 1:
        # Under another key, "utf-8" and "sha256" are settings, where "INV-20931" is still an identifier.
        is_setting = sum(map(str.isdigit, text)) < 4 and not (text.isupper() and len(text) > 5)
        return [] if codes[0].kind == "identifier" and is_setting and not is_named else codes[:1]
    if _PATH_KEY.search(key) and any(map(str.isalnum, text)):
        return [Code(0, len(text), "path", fold(text).lower())]
    if is_named and squash(text) and not any(isinstance(value, Date | Time) for value in values):
        is_word = text.replace("_", "").isalpha() and re.fullmatch(rf"(?:sort )?(?:{_THINGS})", key)  # order="newest"
        if any(map(str.isdigit, text)) or not (is_word or " " in text):
            return [Code(0, len(text), "identifier", squash(fold(text)))]
    return [code for code in codes if code.kind == "email" and text.count(" ") <= 3]  # "Ann Lee <ann@example.com>"


def _is_assembled(code: Code, text: str, evidence: Evidence) -> bool:
    """Whether a code is put together from given parts: "order_5512" for "order 5512", or a folder and a file name."""
    if code.kind == "identifier" and (parts := re.fullmatch(r"([A-Za-z_-]+)(\d{4,15})", text)):
        is_given = any(
            evidence.source_of(document) == "user" and re.search(rf"(?<![\w-]){parts[2]}\b", document.text)
            for document in evidence.documents
        )
        return is_given and all(map(evidence.has, stems(key_words(parts[1]))))
    if code.kind != "path":
        return False
    path = code.text.removeprefix("./").rstrip("/")
    cuts = [(path[: cut.start()], path[cut.end() :]) for cut in re.finditer(r"[/\\]", path)][-8:]
    return any(
        all(has_code(Code(0, 0, "path", piece), evidence) for piece in pieces if piece) for pieces in [(path,), *cuts]
    )


def _is_known_street(address: str, evidence: Evidence) -> bool:
    """Goes by the number and the first word: the rest may be abbreviated, or come from other fields."""
    words = stems(address.partition(",")[0])
    numbers = [Code(0, 0, "identifier", word) for word in words if word.isdigit()]
    names = [word for word in words if word.isalpha() and len(word) > 1][:1]
    return all(has_code(number, evidence) for number in numbers) and all(map(evidence.has, names))


def _is_known_amount(amount: float, evidence: Evidence) -> bool:
    """Whether a sum of money is in the evidence, in whole units or cents, or is within two steps of its sums.

    The working is not shown, and was often done in an earlier turn, so this allows far more than a claim is allowed.
    """
    sums, factors = _operands(evidence)
    steps = {round(abs(a + sign * b), 2) for a, b in product(sums, repeat=2) for sign in (1, -1)}
    steps |= {round(a * factor, 2) for a, factor in product(sums, factors)}
    for target in (amount, amount / 100, amount * 100):
        if not target or any(document.between("", target - 0.005, target + 0.005) for document in evidence.documents):
            return True
    for target in (amount, amount / 100):
        earlier = {target, *(abs(target + sign * a) for a in sums for sign in (1, -1)), *(target / f for f in factors)}
        if not steps.isdisjoint(round(candidate, 2) for candidate in earlier):
            return True
    totals = Tables(evidence.documents, Identities()).sums(Number(0, 0, (amount,)))
    return any(abs(total - amount) < 0.005 for total in totals)


def _operands(evidence: Evidence) -> tuple[list[float], set[float]]:
    """The newest sums of money in the evidence, and the counts and rates that they might be multiplied by."""
    sums: dict[float, None] = {}
    factors: set[float] = set()
    units = ((document, unit) for document in reversed(evidence.documents) for unit in document.units)
    for document, unit in islice(units, 25 * _MOST_OPERANDS):
        for value in document.values(unit):
            if not isinstance(value, Number) or value.part or is_label(unit) or not value.amount:
                continue
            if is_money(value.measures) or not MONEY_WORDS.isdisjoint(unit.key.split()) or len(document.units) == 1:
                sums[value.amount] = None
            if value.dimension == "percent" or value.amount < 1:
                rate = value.amount / 100 if value.dimension == "percent" else value.amount
                factors |= {rate, 1 + rate, abs(1 - rate) or 1}
            elif value.amount <= 100 and not is_money(value.measures) and MONEY_WORDS.isdisjoint(unit.key.split()):
                factors.add(value.amount)
    return list(sums)[:_MOST_OPERANDS], set(sorted(factors)[:_MOST_OPERANDS])
