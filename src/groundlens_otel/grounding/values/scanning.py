"""Finds every value in a sentence or a field. A URL is not also a date, nor a date three numbers."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..words import UNSPACED, fold
from .dates import days_in, times_in
from .kinds import Code, Number, Value
from .measures import CURRENCY_BEFORE, MEASURES, SCALES
from .numbers import numbers_in

_URL_CHARS = rf"""[^\s<>"'\]|，。、{UNSPACED}]"""
_URL = re.compile(
    rf"""(?<![\w@./-])(?:(?:[a-z][a-z0-9]{{1,9}}://|www\.){_URL_CHARS}++
    |(?:[a-z0-9-]{{1,63}}+\.){{1,5}}(?:com|org|net|io|dev|gov|edu|co\.uk|example|test)\b(?!@|\.\w)(?:/{_URL_CHARS}*+)?)""",
    re.X | re.A,
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,5}", re.A)
_PATH = re.compile(
    r"""(?<![^\s("'=])(?:(?:~|\.\.?)?(?:/[\w.@-]++){2,}+|[A-Z]:(?:\\[\w.-]++)++
    |(?:[\w-][\w./-]{0,200})\.(?:py|ts|json|ya?ml|toml|csv|txt|md|pdf|docx?|xlsx?|pptx?|log|sql|sh|png|jpe?g|zip|conf)\b)""",
    re.X | re.A,
)
_DIGIT_CODE = re.compile(
    r"""(?<![\w.,+-])(?:v?\d{1,4}(?:\.\d{1,5}){2,3}|\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,6}|\(\d{3}\)\ ?\d{3}[ -]\d{4}
    |\d{1,5}(?:-\d{2,7}){2,5}|\d{15,}+
    |[A-Z]{2}\d\d(?:\ [A-Z\d]{4}){2,7}(?:\ \d{1,3})?|\d{4}(?:\ \d{4}){3}|0\d{1,4}(?:\ \d{2,6}){1,4})(?![\w-]|\.\d)""",
    re.X | re.A,
)
_ALPHANUMERIC = re.compile(r"(?<![\w])(?<!\d[.,])[A-Za-z0-9]++(?:[-_]++[A-Za-z0-9]++)*+", re.A)
_NOT_A_CODE = re.compile(
    r"(?i:top|mid|under|over|pre|post|sub|late|early|age|day|week|month|year|[a-z]+-(?:to|of|in|for))-\d|x\d+$"
)
_DURATION = re.compile(r"PT(?:(\d{1,4})H)?(?:(\d{1,4})M)?(?:(\d{1,6})S)?")
_PLAIN_NUMBER = re.compile(r"(-?)(\d{1,14}(?:\.(\d{1,20}))?)")
_TERSE_UNITS = {"G": "gb", "T": "tb", "Ki": "kib", "Mi": "mib", "Gi": "gib", "Ti": "tib", "C": "°c", "F": "°f"}
_TERSE = re.compile(rf"(?<![\w.,-])(-?)(\d{{1,4}}(?:\.(\d{{1,3}}))?)({'|'.join(_TERSE_UNITS)})\b")
_SHORT = 100


def scan(text: str, language: str) -> tuple[Value, ...]:
    """The values in a text. They may be shared, so they must not be changed."""
    if (plain := _PLAIN_NUMBER.fullmatch(text)) and (language in ("", "en") or len(plain[3] or "") != 3):
        return (Number(0, len(text), (float(plain[2]),), 10.0 ** -len(plain[3] or ""), -len(plain[1])),)
    return (_scan_short if len(text) <= _SHORT else _scan_long)(text, language)


def _scan(text: str, language: str) -> tuple[Value, ...]:
    text = fold(text)
    values: list[Value] = []
    free = list(text)

    def take(found: Iterable[Value]) -> None:
        for value in found:
            if "\0" not in free[value.start : value.end]:
                free[value.start : value.end] = "\0" * (value.end - value.start)
                values.append(value)

    take((*_locators(text), *days_in(text), *times_in(text)))
    if re.search(r"\d|[A-Z]_[A-Z]", text):
        values += _terse_amounts("".join(free))
        take(_identifiers("".join(free)))
    return (*values, *numbers_in("".join(free), language))


_scan_short = lru_cache(maxsize=2048)(_scan)
_scan_long = lru_cache(maxsize=128)(_scan)


def _terse_amounts(text: str) -> Iterator[Number]:
    """`41G` and `-8C` may be seats or rooms. So they get no width: they bear an amount out, but claim none."""
    for found in _TERSE.finditer(text):
        step, measures = 10.0 ** -len(found[3] or ""), MEASURES[_TERSE_UNITS[found[4]]]
        yield Number(found.start(), found.start(), (float(found[2]),), step, -len(found[1]), measures)


def _locators(text: str) -> list[Code]:
    if not re.search(r"\w[./\\]\w|:[/\\]", text):
        return []
    codes = [Code(*found.span(), "email", found[0].lower()) for found in _EMAIL.finditer(text)] if "@" in text else []
    for found in _URL.finditer(text):
        url = found[0].rstrip(".,;:!?")
        while url.endswith(")") and url.count("(") < url.count(")") < 10:
            url = url[:-1].rstrip(".,;:!?")
        codes.append(Code(found.start(), found.start() + len(url), "url", plain_url(url)))
    for found in _PATH.finditer(text):
        path = found[0].rstrip(".")
        codes.append(Code(found.start(), found.start() + len(path), "path", path.lower()))
    return codes


def plain_url(url: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", url.lower()).partition("#")[0].rstrip("/")


def squash(identifier: str) -> str:
    """An identifier without its case and separators. The dots of a version or an IP address do count."""
    if re.fullmatch(r"v?[\d.]+", identifier):
        return identifier.removeprefix("v")
    return re.sub(r"[\W_]", "", identifier.lower())


def _identifiers(text: str) -> list[Value]:
    values: list[Value] = []
    for found in _DIGIT_CODE.finditer(text):
        is_amount = re.fullmatch(r"\d{1,3}(?:\.\d{3})+", found[0])
        if not is_amount and (found[0].count(".") > 1 or sum(map(str.isdigit, found[0])) >= 7):
            values.append(Code(*found.span(), "identifier", squash(found[0])))
    for found in _ALPHANUMERIC.finditer(text):
        word = found[0]
        if word.isalpha() or word.isdigit():
            continue
        if duration := _DURATION.fullmatch(word):
            hours, minutes, seconds = (int(part or 0) for part in duration.groups())
            values.append(Number(*found.span(), (hours * 60 + minutes + seconds / 60,), measures=MEASURES["min"]))
            continue
        if not word.islower():
            word = re.sub(r"(?:-[a-z]{3,20}){1,3}$", "", word[:200]) if len(word) < 200 else word  # "COVID-19-related"
        if is_identifier(word):
            values.append(Code(found.start(), found.start() + len(word), "identifier", squash(word)))
    return values


def is_identifier(word: str) -> bool:
    """Whether a run of letters, digits, hyphens and underscores is a code, and not an amount such as "5mg"."""
    if word.isupper() and word.count("_") > 1:  # the name of a setting
        return True
    if not (re.search(r"\d", word) and re.search("[A-Za-z]", word)):
        return False
    if word[0].isalpha():
        return not (_NOT_A_CODE.match(word) or (word[3:].isdigit() and CURRENCY_BEFORE.match(word[:3])))
    if "_" in word or re.fullmatch(r"[\da-f-]{7,}", word):
        return True
    letters = re.findall("[A-Za-z]+", word)
    if len(letters) == 1 and (letters[0].lower() in MEASURES or letters[0].lower() in SCALES):
        return (letters[0] in ("G", "C", "F", "B", "H", "S") and len(word) < 4) or word[-1].isdigit()
    return any(run.isupper() and run not in ("X", "TH", "ST", "ND", "RD") for run in letters) or (
        len(word) > 7 and len(letters) > 2 and "-" not in word
    )
