"""A tool call's ids, addresses, URLs and paths must come from the evidence. Free text need not."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..types import Finding, ToolCall
from .evidence import Evidence
from .faults import Fault, excerpt
from .codes import has_code, similar_code
from .scanning import scan, squash
from .values import Code, Date, Time
from .words import fold, key_words, stems, vocabulary

_NAMING_KEY = re.compile(
    r"(?:^| )(?:ids?|uu?id|guid|sku|iban|isbn|arn|ref|reference|token|username|handle|slug|sha|phone|zip|postcode|account"
    r"|(?:order|ticket|booking|invoice|reservation|tracking|serial|confirmation|flight|account|card|phone|policy|case|issue|pr|part|promo|coupon|discount|postal|zip|product)(?: (?:numbers?|no|num|codes?))"
    r"|order|ticket|booking|invoice|reservation)$"
)
_PATH_KEY = re.compile(r"(?:^| )(?:paths?|files?|filename|filepath|dir|directory|folder)$")
_FREE_TEXT_KEY = re.compile(
    r"(?:^| )(?:q|query|search|keywords?|text|message|body|content|subject|title|summary|description|notes?|comment|reason|thought"
    r"|prompt|question|expression|sql|script|command|pattern|password|format|encoding|model|timezone|idempotency key)$"
)
# Words that APIs accept in an id's place.
_ALIASES = vocabulary("me self primary default all none null auto current latest new main root asc desc")


def check_call(call: ToolCall, evidence: Evidence) -> Iterator[Fault]:
    for argument, whole in call.arguments.items():
        for key, value in _leaves(str(argument), whole):
            for text, code in _codes(key_words(key), value):
                if not _is_given(text, code, evidence):
                    start = max(_as_text(whole).find(text), 0)
                    nearest = similar_code(code, evidence)
                    finding = Finding(start, start + len(text), "argument", text, nearest and excerpt(nearest.text), call.name, str(argument))
                    yield Fault(finding, None, True, f'"{excerpt(text)}", the {key} given to {call.name}, is not in the evidence')


def _as_text(value: Any) -> str:
    """An argument as offsets count in it: a string as it is, anything else as JSON."""
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except (RecursionError, TypeError, ValueError):
        return ""


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """The strings and whole numbers in an argument, each with its nearest key."""
    pending, seen = [(key, value)], set()
    while pending:
        key, value = pending.pop()
        if isinstance(value, Mapping | list | tuple):
            if id(value) not in seen:
                seen.add(id(value))
                items = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
                pending += reversed([(str(name), item) for name, item in items])
        elif isinstance(value, str | int) and not isinstance(value, bool):
            yield key, str(value).strip()


def _codes(key: str, value: str) -> Iterator[tuple[str, Code]]:
    """The parts of a value that must have been given, as written and as compared."""
    if not value or len(value) > 2000 or _FREE_TEXT_KEY.search(key) or value.lower() in _ALIASES:
        return
    if re.fullmatch(r"\d{1,5}\w? .{3,100}|.{3,60} \d{1,5}\w?(?:,.{0,60})?", value) and re.search("address|street", key):
        yield value, Code(0, len(value), "path", "")
        return
    for part in re.split(r"[,;] ?", value) if "://" not in value else [value]:
        values = scan(part, "")
        whole = next((v for v in values if isinstance(v, Code) and v.end - v.start >= len(part) - 1), None)
        is_named = bool(_NAMING_KEY.search(key))
        if whole and (whole.kind != "identifier" or is_named or len(re.findall(r"\d", part)) >= 3 or (part.isupper() and len(part) > 5)):
            yield part, whole
        elif _PATH_KEY.search(key) and any(map(str.isalnum, part)):
            yield part, Code(0, len(part), "path", fold(part).lower())
        elif is_named and squash(part) and (" " not in part or any(map(str.isdigit, part))) and not any(isinstance(v, Date | Time) for v in values):
            if "id" in key or not part.replace("_", "").isalpha() or " " in key or key.endswith(("name", "handle")):
                yield part, Code(0, len(part), "identifier", squash(fold(part)))
        elif part.count(" ") <= 3:  # "Ann Lee <ann@example.com>"
            yield from ((part[v.start : v.end], v) for v in values if isinstance(v, Code) and v.kind == "email")


def _is_given(text: str, code: Code, evidence: Evidence) -> bool:
    if not code.text:  # a street address, whose words may be abbreviated or come from several fields
        words = stems(text.partition(",")[0])
        needed = [word for word in words if word.isdigit()] + [word for word in words if not word.isdigit() and len(word) > 1][:1]
        return all(any(word in d.index or word in d.text for d in evidence.documents) if not word.isdigit() else has_code(Code(0, 0, "identifier", word), evidence) for word in needed)
    if has_code(code, evidence):
        return True
    if code.kind != "path":
        return False
    # A path may join a folder from one place to a name from another.
    path = code.text.removeprefix("./").rstrip("/")
    cuts = [(path[: cut.start()], path[cut.end() :]) for cut in re.finditer(r"[/\\]", path)][-8:]
    return any(all(has_code(Code(0, 0, "path", piece), evidence) for piece in pieces if piece) for pieces in [(path,), *cuts])
