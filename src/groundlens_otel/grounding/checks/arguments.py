"""A tool call's ids, addresses and sums of money must come from the evidence. What the call makes or seeks need not."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from .. import lang
from ..documents.passages import Evidence, Exhibit, written
from ..documents.records import Unit
from ..locating.amounts import is_known_amount
from ..locating.codes import code_of_same_shape, has_code, is_assembled, miscopied_code
from ..locating.endings import only_reads, outcome_of
from ..types import ToolCall
from ..values.kinds import Code, Date, Number, Time
from ..values.measures import MEASURES, is_money, measures_of_key
from ..values.scanning import scan, squash
from ..words import fold, key_words, stems, vocabulary
from .case import Case
from .observation import Argument, Observation, excerpt

_ALIASES = vocabulary("ID_ALIASES")
_STREET = re.compile(r"\d{1,5}\w? .{3,100}|.{3,60} \d{1,5}\w?(?:,.{0,60})?")
_STANDARD = re.compile(r"(?i:utf|iso|sha|md|aes|rfc|base|int|float|x|h|mp|ipv|tls|http|gpt|fy|q)[-_]?\d{1,4}\w?")
_CODE_LIKE = re.compile(r"[{}<>=|\\]|\w\(|&&")
_DOSES = ("mass", "volume")  # other quantities, such as time-outs and sizes, are the caller's to choose
_PROSE_WORDS = 4
_LONGEST = 2000
_SMALLEST_RECORD = 3  # fields; a result with fewer may do no more than repeat what it was given

Unsupported = Iterator[tuple[str, Unit | None]]  # the parts of a value that were not given, and the nearest evidence


class _Leaf(NamedTuple):
    key: str  # in words
    value: str
    schema: Mapping[str, Any]

    def is_a(self, template: str) -> bool:
        return bool(lang.pattern(template).search(self.key))


def check_calls(case: Case) -> Iterator[Observation]:
    for call in case.answer.tool_calls:
        checker = _Call(case, call)
        for name, whole in call.arguments.items():
            leaves = () if name in call.answer_arguments else _leaves(str(name), whole, call.schema)
            argument, seen = None, set()
            for leaf in leaves:
                for text, nearest in checker.unsupported(leaf) if leaf[:2] not in seen else ():
                    argument = argument or Argument(call.name, str(name), written(whole) or text)
                    start = max(argument.text.find(text), 0)
                    message = f'"{excerpt(text)}", the {leaf.key} given to {call.name}, is not in the evidence'
                    message += f"; the nearest is {excerpt(nearest.text)}" if nearest else ""
                    yield Observation(argument, (start, start + len(text)), "argument", "invented", message, nearest)
                seen.add(leaf[:2])


def _leaves(key: str, value: Any, schema: Any) -> Iterator[_Leaf]:
    """The strings and numbers in an argument, each with its nearest key. Nothing under a key for code is one."""
    pending, seen = [(key, value, _part(schema, key))], set()
    while pending:
        key, value, part = pending.pop()
        may_be_id = lang.pattern("<CODE_OR_ID_KEY>$").search(key_words(key)) and isinstance(value, str | int)
        if lang.pattern("<CODE_KEY>$").search(key_words(key)) and not (may_be_id and len(written(value).split()) == 1):
            continue
        if isinstance(value, Mapping | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping):
                pending += reversed([(str(name), item, _part(part, name)) for name, item in value.items()])
            else:
                pending += ((key, item, _part(part, None)) for item in reversed(value))
        elif isinstance(value, str | float) or (type(value) is int and value.bit_length() < _LONGEST):
            yield _Leaf(key_words(key), str(value).strip(), part)


def _part(schema: Any, name: str | None) -> Mapping[str, Any]:
    """The schema of a property or, without a name, of an array's items. Alternatives are merged."""
    part = schema.get("properties" if name else "items") if isinstance(schema, Mapping) else None
    part = part.get(name) if name and isinstance(part, Mapping) else part
    if not isinstance(part, Mapping):
        return {}
    options = [option for option in part.get("anyOf") or () if isinstance(option, Mapping)]
    return {key: value for option in (*options, part) for key, value in option.items()}


class _Call:
    def __init__(self, case: Case, call: ToolCall) -> None:
        self._case, self._call = case, call
        # A tool that does many things is told which in an argument.
        told = (
            value for key, value in call.arguments.items() if lang.pattern("<VERB_KEY>").fullmatch(key_words(str(key)))
        )
        self._verbs = key_words(" ".join((call.name, *(v for v in told if isinstance(v, str) and " " not in v))))
        self._creates = bool(lang.pattern("<CREATING_TOOL>").search(self._verbs))
        self._reads = only_reads(self._verbs)

    @cached_property
    def _given(self) -> Evidence:
        return Evidence(entry for entry in self._case.evidence.entries if entry.origin != "action")

    def _has(self, code: Code, text: str) -> bool:
        """An earlier call's argument is no evidence, and neither is a result that only echoes it."""
        evidence = Evidence(entry for entry in self._given.entries if not _only_echoes(entry, code, text))
        return has_code(code, evidence) or is_assembled(code, text, evidence)

    def unsupported(self, leaf: _Leaf) -> Unsupported:
        value = leaf.value
        if not value or len(value) > _LONGEST or value.lower() in _ALIASES or _is_in_schema(leaf):
            return
        if leaf.is_a("<QUERY_KEY>$") and (self._reads or not value.endswith(".")):
            return
        values = scan(value, "")
        number = values[0] if len(values) == 1 and isinstance(values[0], Number) else None
        if number and number.end - number.start == len(value) and (amount := self._amount(leaf, number)):
            if not (self._reads or is_known_amount(amount, self._given)):
                yield value, next(iter(self._given.nearest(leaf.key, 1)), None)
        elif leaf.is_a("<ADDRESS_KEY>") and _STREET.fullmatch(value):
            if not _is_known_street(value, self._given):
                yield value, next(iter(self._given.nearest(value, 1)), None)
        elif value.count(" ") >= _PROSE_WORDS - 1 and not re.fullmatch(r"\S+(?:[,;] \S+)+", value):
            yield from self._in_prose(value) if not _CODE_LIKE.search(value) else ()
        else:
            for part in [value] if "://" in value else re.split(r"[,;] ?", value):
                for code in _codes(leaf, part):
                    if not (self._has(code, part) or self._may_be_new(leaf, code)):
                        yield part[code.start : code.end], self._nearest(code)

    def _nearest(self, code: Code) -> Unit | None:
        return miscopied_code(code, self._given) or code_of_same_shape(code, self._given)

    def _amount(self, leaf: _Leaf, number: Number) -> Number | None:
        """A sum of money or a dose, in the unit that its name or its schema gives it."""
        measures, scale = measures_of_key(leaf.key)
        if lang.pattern("<MINOR_UNIT>").search(f"{leaf.key} {leaf.schema.get('description', '')}"):
            measures = MEASURES["cent"]
        measures = number.measures or measures
        is_sum = is_money(measures) or (leaf.is_a("<PAYING_KEY>") and not measures)
        if leaf.is_a("<BOUND_KEY>") or not (is_sum or (measures and measures[0].dimension in _DOSES)):
            return None
        return Number(0, 0, tuple(reading * scale for reading in number.readings), number.step, measures=measures)

    def _in_prose(self, text: str) -> Unsupported:
        """A request to another agent, say. Its words are free, but the ids and the sums in it are not."""
        for value in sorted(scan(text, "en"), key=lambda value: value.start):
            part = text[value.start : value.end]
            if isinstance(value, Code) and value.kind in ("identifier", "email") and _is_surely_code(value, part):
                if not (self._has(value, part) or (self._reads and not self._nearest(value))):
                    yield part, self._nearest(value)
            elif isinstance(value, Number) and is_money(value.measures) and not (self._reads or value.spelled):
                yield from [(part, None)] * (not is_known_amount(value, self._given))

    def _may_be_new(self, leaf: _Leaf, code: Code) -> bool:
        """Whether the call makes the thing that it names, or looks whether there is one."""
        if code.kind == "path":
            has_content = any(lang.pattern("<CODE_KEY>").fullmatch(key_words(str(key))) for key in self._call.arguments)
            is_made = self._creates or has_content or leaf.is_a("<TARGET_KEY>")
            return is_made or self._reads or bool(re.search(r"[*?]|^\.$", leaf.value))
        if code.kind == "url":
            site = re.split(r"\W", code.text.partition("/")[0])[-2:][0]
            is_slip = any(_differs_in_a_digit(code.text, known) for d in self._given.documents for known in d.codes)
            return self._reads and not is_slip and any(site in document.text for document in self._given.documents)
        return self._creates and code.kind == "identifier" and leaf.is_a("<NEW_NAME_KEY>$")


def _is_in_schema(leaf: _Leaf) -> bool:
    choices = leaf.schema.get("enum")
    given = [*(choices if isinstance(choices, list) else ()), leaf.schema.get("default"), leaf.schema.get("const")]
    is_moment = leaf.schema.get("format") in ("date", "date-time", "time", "duration")
    return is_moment or any(leaf.value.removesuffix(".0") == str(value).removesuffix(".0") for value in given)


def _only_echoes(entry: Exhibit, code: Code, text: str) -> bool:
    if not entry.passage.arguments or text.lower() not in written(entry.passage.arguments).lower():
        return False
    is_bare = code.kind == "identifier" and len(entry.document.units) < _SMALLEST_RECORD
    return outcome_of(entry) != "fine" or (
        is_bare and not lang.pattern("<CREATING_TOOL>").search(key_words(entry.passage.name))
    )


def _is_surely_code(code: Code, text: str) -> bool:
    """Whether a value can be told from a word by its looks alone, as "INV-20931" can and "utf-8" cannot."""
    digits = sum(map(str.isdigit, text))
    is_shaped = digits >= 3 or (text.isupper() and digits and len(text) > 2)
    return code.kind != "identifier" or bool(is_shaped and not _STANDARD.fullmatch(text) and "." not in text)


def _codes(leaf: _Leaf, text: str) -> list[Code]:
    values = scan(text, "")
    codes = [value for value in values if isinstance(value, Code)]
    is_setting = leaf.is_a("<SETTING_KEY>(?: <NUMBERED_KEY>)?$")
    is_named = leaf.is_a(r"<ID_KEY>$|\w <NUMBERED_KEY>$") and not is_setting
    if codes and codes[0].end - codes[0].start >= len(text) - 1:
        is_code = is_named or (_is_surely_code(codes[0], text) and not (is_setting and codes[0].kind == "identifier"))
        return codes[:1] if is_code else []
    if leaf.is_a("<PATH_KEY>$") and any(map(str.isalnum, text)):
        return [Code(0, len(text), "path", fold(text).lower())]
    is_serial = bool(re.fullmatch(r"#\d+|\d*[1-9]\d{4,8}(?<!00)", text)) and not (
        is_setting or leaf.is_a("<BOUND_KEY>|<MOMENT_KEY>")
    )
    is_moment = any(isinstance(value, Date | Time) for value in values)
    if (is_named or is_serial) and squash(text) and not is_moment and (" " not in text or re.search(r"\d", text)):
        return [Code(0, len(text), "identifier", squash(fold(text)))]
    return [code for code in codes if code.kind == "email"]  # "Ann Lee <ann@example.com>"


def _differs_in_a_digit(one: str, other: str) -> bool:
    changed = [a + b for a, b in zip(one, other, strict=False) if a != b]
    return len(one) == len(other) and len(changed) == 1 and changed[0].isdigit()


def _is_known_street(address: str, evidence: Evidence) -> bool:
    """Goes by the number and the first word: the rest may be abbreviated, or come from other fields."""
    words = stems(address.partition(",")[0])
    numbers = [Code(0, 0, "identifier", word) for word in words if word.isdigit()]
    names = [word for word in words if word.isalpha() and len(word) > 1][:1]
    return all(has_code(number, evidence) for number in numbers) and all(map(evidence.has, names))
