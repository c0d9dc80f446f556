"""Finds numbers, in digits or in words, with their sign, scale and unit."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

import text_to_num

from .kinds import Number
from .measures import CURRENCY_BEFORE, MEASURES, SCALE_AFTER, SCALES, UNIT_AFTER, is_money

_DIGITS = re.compile(
    r"""(?<!\d)(?:
    (?P<grouped>[1-9]\d{0,2}(?:(?:,\d\d){1,4},\d{3}|(?P<mark>[,.'\xa0 ])\d{3}(?:(?P=mark)\d{3}){0,5}))(?!\d)
    (?:(?!(?P=mark))[.,](?P<fraction>\d{1,20}))?
    |(?P<whole>\d{1,30}+|(?<![\w.])(?=\.\d))(?:(?P<point>[.,])(?P<decimals>\d{1,20}+))?
    (?P<exponent>[eE][-+]?\d\d?\b)?
    )(?!\d)(?P<vulgar>\ ?[¼½¾⅓⅔]|\ [1-3]/[2-48]\b)?|(?P<alone>[¼½¾⅓⅔])""",
    re.X,
)
_ANY_DIGIT = re.compile(r"[\d¼½¾⅓⅔]")
_PULLED_APART = re.compile(r"(?<![\d.,])\d{1,3}(?:(?: ?, \d{3}){1,4}| ?\. \d{1,3})(?![.,]?\d)")
_SIGN = re.compile(r"(?:(?<![\w%)+-])(?<!\d )([-+–])|\b(minus |negative ))$", re.I)
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?|\S")
_IDIOM = re.compile(
    r"\b(?:(half a dozen|half an?|a dozen|dozen|half|(?:three[ -])?quarters? of an?|quarter|once|twice|double|single"
    r"|both|couple|pair)|(an?|per|every|next|last)(?= (?:minute|hour|day|week|fortnight|month|year|decade)\b))\b",
    re.I,
)
_IDIOMS = {"dozen": 12, "a dozen": 12, "half a dozen": 6, "half": 0.5, "half a": 0.5, "half an": 0.5, "quarter": 0.25}
_IDIOMS |= {"twice": 2, "double": 2, "both": 2, "couple": 2, "pair": 2, "quarter of a": 0.25, "quarter of an": 0.25}
_IDIOMS |= {"three quarters of a": 0.75, "three quarters of an": 0.75}
_TWICE_A_DAY = re.compile(r"twice (?:a |per |daily|weekly)", re.I)
_HAN_DIGITS = {char: digit for digit, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_HAN = re.compile(
    "[〇零一二两三四五六七八九十百千][〇零一二两三四五六七八九十百千万萬亿億]{0,20}"
    "(?=[个個件元円人天名张張次台本歳岁年席枚位条间])"
)
_HYPHEN = re.compile(r"-(?!(?<=ty-)(?:one|two|th[ri]|fou|fi[vfr]|six|se[vc]|eigh|nin))")  # of "three-day"
_JOINT = re.compile(r",? ?(?:and )?")


class _Token(text_to_num.Token):  # type: ignore[misc]
    def __init__(self, word: str) -> None:
        self._word = word

    def text(self) -> str:
        return self._word


def numbers_in(text: str, language: str) -> list[Number]:
    """The numbers in a folded text, in order."""
    numbers = list(_in_digits(text, language)) if _ANY_DIGIT.search(text) else []
    implied: list[Number] = []
    if numbers and (rejoined := _rejoined(text)):
        implied = [replace(number, end=number.start) for number in numbers]  # in case they were two numbers
        numbers = [
            number for number in numbers if all(number.end <= n.start or n.end <= number.start for n in rejoined)
        ]
        numbers = sorted(numbers + rejoined, key=lambda number: number.start)
    edges = [0, *(edge for number in numbers for edge in (number.start, number.end)), len(text)]
    rest = "".join(
        "\0" * (end - start) if at % 2 else text[start:end] for at, (start, end) in enumerate(pairwise(edges))
    )
    numbers += _in_words(rest, language or "en")
    return _joined(sorted(numbers, key=lambda number: number.start), text) + implied


def _rejoined(text: str) -> list[Number]:
    """The numbers that a tokeniser has pulled apart, as in "$ 10, 000" and "1. 5 million"."""
    numbers = []
    for found in islice(_PULLED_APART.finditer(text), 20):
        if text.islower() or found[0].endswith(" 000"):
            digits = re.sub("[ ,]", "", found[0])
            step = 10.0 ** -len(digits.partition(".")[2])
            numbers.append(Number(*found.span(), (float(digits),), step, rounded="," in found[0]))
            _add_surroundings(numbers[-1], text)
    return numbers


def _in_digits(text: str, language: str) -> Iterator[Number]:
    at, previous = 0, None
    while found := _DIGITS.search(text, at):
        start, end = found.span()
        if (found["mark"] == " " and language == "en" and not found["grouped"].endswith("000")) or (
            found["point"] == "," and language == "en" and len(found["decimals"]) > 2
        ):
            end = start + len(re.split("[ ,]", found[0])[0])  # two numbers side by side
            number = Number(start, end, (float(text[start:end]),))
        else:
            number = Number(start, end, *_readings(found, language), rounded=bool(found["grouped"]))
        plain = number.amount
        _add_surroundings(number, text)
        number.start = max(number.start, at)  # in "5$ 6" the sign is the first number's
        if previous and plain and text[previous.end : number.start] in ("-", "–", " to ", " and ", " or "):
            previous.readings += (previous.amount * number.amount / plain,) * (number.amount != plain)  # 2-3 million
        yield number
        at, previous = max(number.end, start + 1), number


def _readings(found: re.Match[str], language: str) -> tuple[tuple[float, ...], float]:
    if found["alone"]:
        return (unicodedata.numeric(found["alone"]),), 0.01
    if found["grouped"]:
        digits, decimals = re.sub(r"\D", "", found["grouped"]), found["fraction"] or ""
        amount = float(f"{digits}.{decimals}0")
        if decimals or found["mark"] not in (",", ".") or len(digits) > 6 or found["grouped"].count(found["mark"]) > 1:
            return (amount,), 10.0 ** -len(decimals)
        # One mark before three digits: a decimal mark in some languages, a thousands mark in others.
        if language == "en":
            return ((amount,), 1.0) if found["mark"] == "," else ((amount / 1000,), 0.001)
        return (amount, amount / 1000), 1.0
    decimals = found["decimals"] or ""
    power = float(f"1{found['exponent'] or ''}")
    amount = float(f"{found['whole']}.{decimals}0") * power
    if vulgar := (found["vulgar"] or "").strip():
        return (amount + (int(vulgar[0]) / int(vulgar[2]) if "/" in vulgar else unicodedata.numeric(vulgar)),), 0.01
    return (amount,), 10.0 ** -len(decimals) * power


def _add_surroundings(number: Number, text: str) -> None:
    """Widen a number over the currency and sign before it, and the scale and unit after it."""
    before = text[max(number.start - 12, 0) : number.start]
    if before[-1:] not in ("", "(") and (currency := CURRENCY_BEFORE.search(before)):
        number.measures = MEASURES.get(currency[1].lower(), ())
        number.sign = -currency[0].endswith("-")
        number.start -= len(currency[0])
        before = before[: currency.start()]
    if before[-1:] in "-+– " and (sign := _SIGN.search(before)):
        number.sign = 1 if sign[1] == "+" else -1
        number.start -= len(sign[0])
    if ordinal := _ORDINAL.match(text, number.end):
        number.end, number.part = ordinal.end(), True
        return
    if scale := SCALE_AFTER.match(text, number.end):
        _add_scale(number, scale)
    if (unit := UNIT_AFTER.match(text, number.end)) and not _is_no_unit(unit, number):
        measures = MEASURES.get(unit[1].lower().replace("-", " "), ())
        if not number.measures or (is_money(measures) and len(measures) == 1):
            number.measures, number.end = measures, unit.end()


def _add_scale(number: Number, found: re.Match[str]) -> None:
    word = found[1].lower().replace("-", " ")
    scaled = tuple(reading * SCALES.get(word, 1) for reading in number.readings)
    if word in ("m", "mm", "b") and not number.measures and not (found[0] in ("M", "B") or number.spelled):
        number.readings += scaled * (found[0] == "m")  # "5m" is metres or millions
        return
    number.readings, number.end, number.rounded = scaled, found.end(), True
    number.step *= SCALES.get(word, 1)


def _is_no_unit(unit: re.Match[str], number: Number) -> bool:
    decade = unit[0] == "s" and number.amount % 10 == 0 and number.amount > 1000
    return decade or unit[1] in ("G", "c", "f", "S", "H", "M", "Mi") or (number.spelled and len(unit[1]) < 2)


def _in_words(text: str, language: str) -> Iterator[Number]:
    numbers = []
    spaced = _HYPHEN.sub(" ", text) if language == "en" else text
    if text_to_num.alpha2digit(spaced, language, 0) != spaced:
        tokens = list(_TOKEN.finditer(spaced))
        for found in text_to_num.find_numbers([_Token(token[0]) for token in tokens], language, 0):
            start, end = tokens[found.start].start(), tokens[found.end - 1].end()
            vague = found.is_ordinal or found.value <= 1 or (language == "en" and text[end - 1] == "s")  # "millions"
            step = 1.0 if found.value.is_integer() else 0.1
            numbers.append(Number(start, end, (found.value,), step, rounded=True, spelled=True, vague=vague))
    for idiom in _IDIOM.finditer(text):
        amount = float(_IDIOMS.get(idiom[0].lower().replace("-", " "), 1))
        is_exact = "dozen" in idiom[0] or _TWICE_A_DAY.match(text, idiom.start())
        numbers.append(Number(*idiom.span(), (amount,), 0.01, spelled=True, vague=not is_exact))
    if not text.isascii():
        for han in _HAN.finditer(text):
            numbers.append(Number(*han.span(), (_han_amount(han[0]),), spelled=True, vague=han[0] == "一"))
    reach = 0
    for number in sorted(numbers, key=lambda number: (number.start, -number.end)):
        if number.start >= reach:
            if text.startswith(" dozen", number.end):
                number.readings, number.end = (number.amount * 12,), number.end + 6
            elif half := re.match(" and (?:a )?half", text[number.end : number.end + 11]):
                number.readings, number.end, number.step = (number.amount + 0.5,), number.end + half.end(), 0.1
            _add_surroundings(number, text)
            reach = number.end
            yield number


def _han_amount(numeral: str) -> float:
    total = section = digit = 0
    for char in numeral:
        if char in _HAN_DIGITS:
            digit = digit * 10 + _HAN_DIGITS[char]
        elif (power := _HAN_POWERS[char]) < 10**4:
            section, digit = section + (digit or 1) * power, 0
        else:
            total, section, digit = total + (section + digit) * power, 0, 0
    return float(total + section + digit)


def _joined(numbers: list[Number], text: str) -> list[Number]:
    """Reads "2 hours 30 minutes" and "1万2000" as one number each, followed by their pieces."""
    joined: list[Number] = []
    pieces: list[Number] = []
    for number in numbers:
        last = joined[-1] if joined else None
        if last and number.start - last.end < 7 and (whole := _sum_of(last, number, text)):
            pieces += [replace(last, part=True), replace(number, part=True)]
            joined[-1] = whole
        else:
            joined.append(number)
    return joined + pieces


def _sum_of(first: Number, second: Number, text: str) -> Number | None:
    if first.end == second.start and text[first.end - 1] in "千万萬亿億만억":
        return replace(second, start=first.start, readings=(first.amount + second.amount,))
    if not _JOINT.fullmatch(text, first.end, second.start) or (first.vague and second.vague):
        return None
    for large in first.measures:
        for small in second.measures:
            if large.dimension == small.dimension and second.amount * small.factor < large.factor:
                amount = first.amount * large.factor / small.factor + second.amount
                return replace(second, start=first.start, readings=(amount,), measures=(small,), vague=False)
    return None
