"""Units, currencies and scale words."""

import re

from .. import lang
from ..lang import LETTER
from ..words import key_words, vocabulary
from .kinds import Measure

# The symbols of each dimension, by their size in its base unit. `lang` has the words for them.
_SYMBOLS: dict[str, dict[float, str]] = {
    "percent": {1: "%", 0.01: "bps"},
    "mass": {1e-6: "mcg µg μg ug", 1e-3: "mg", 1: "g", 1e3: "kg", 28.3495: "oz", 453.592: "lb", 1e6: "tonne"},
    "length": {1e-9: "nm", 1e-3: "mm", 1e-2: "cm", 1: "m metre", 1e3: "km"}
    | {0.0254: "inch", 0.3048: "ft", 0.9144: "yd", 1609.344: "mi"},
    "area": {1: "m² m2 sqm", 0.092903: "sqft", 4046.86: "acre", 1e4: "hectare", 1e6: "km² km2", 2589988: "mi²"},
    "volume": {1e-6: "µl μl", 1e-3: "ml", 1e-2: "cl", 1: "l"}
    | {3.78541: "gal", 0.2366: "cup", 0.0148: "tbsp", 0.00493: "tsp"},
    "duration": {1e-3: "ms", 1: "s", 60: "m min", 3600: "h", 86400: "day", 604800: "wk", 1209600: "fortnight"}
    | {2629800: "mo", 31557600: "yr", 315576000: "decade"},
    "speed": {1: "m/s", 1 / 3.6: "km/h kmh kph", 0.44704: "mph", 0.51444: "knots"},
    "data": {1: "byte", 1e3: "kb", 1e6: "mb", 1e9: "gb", 1e12: "tb"}
    | {2**10: "kib kb", 2**20: "mib mb", 2**30: "gib gb", 2**40: "tib tb"},
    "bandwidth": {1e3: "kbps kbit/s", 1e6: "mbps mbit/s", 1e9: "gbps gbit/s"},
    "frequency": {1: "hz", 1e3: "khz", 1e6: "mhz", 1e9: "ghz"},
    "power": {1: "w", 1e3: "kw", 1e6: "mw", 1e9: "gw", 745.7: "hp"},
    "energy": {1: "wh", 1e3: "kwh", 1e6: "mwh", 1e9: "gwh"},
    "charge": {1: "mah", 1e3: "ah"},
    "voltage": {1e-3: "mv", 1: "v", 1e3: "kv"},
    "pressure": {1: "pa", 100: "hpa mbar", 1e3: "kpa", 1e5: "bar", 6894.76: "psi"},
    "USD": {1: "usd us$ $", 0.01: "cent ¢"},
    "EUR": {1: "eur €", 0.01: "cent"},
    "GBP": {1: "gbp £", 0.01: "pence"},
    "JPY": {1: "jpy ¥"},
    "CNY": {1: "cny rmb ¥"},
    "INR": {1: "inr ₹ rs"},
    "CHF": {1: "chf"},
    "KRW": {1: "krw ₩"},
    "RUB": {1: "rub ₽"},
    "BRL": {1: "brl r$"},
    "PLN": {1: "pln zł"},
    "CAD": {1: "cad c$ ca$ $"},
    "AUD": {1: "aud a$ au$ $"},
    **{code: {1: f"{code.lower()} $"} for code in ("NZD", "SGD", "HKD", "MXN")},
    **{code: {1: f"{code.lower()} kr"} for code in ("SEK", "NOK", "DKK")},
}
_TEMPERATURES = {
    Measure("temperature"): "°c ºc ℃ c",
    Measure("temperature", 5 / 9, -160 / 9): "°f ºf ℉ f",
    Measure("temperature", 1, -273.15): "kelvin",
}


def _spellings(words: str) -> list[str]:
    """`_` stands for a space, and a final `+` for an optional s."""
    spellings = []
    for word in words.split():
        word = word.replace("_", " ")
        spellings += [word[:-1], f"{word[:-1]}s"] if word.endswith("+") else [word]
    return spellings


def _measures() -> dict[str, tuple[Measure, ...]]:
    table = {Measure(name, factor): words for name, units in _SYMBOLS.items() for factor, words in units.items()}
    named = lang.table("UNITS")
    measures: dict[str, tuple[Measure, ...]] = {}
    for measure, symbols in (table | _TEMPERATURES).items():
        words = " ".join(f"{symbol} {named.get(symbol, '')}" for symbol in symbols.split())
        for spelling in dict.fromkeys(_spellings(words)):
            measures[spelling] = (*measures.get(spelling, ()), measure)
    return measures


def _any_of(spellings: list[str]) -> str:
    longest_first = sorted(spellings, key=len, reverse=True)
    return "|".join(re.escape(spelling).replace(r"\ ", "[ -]") for spelling in longest_first)


MEASURES = _measures()
SCALES = {spelling: float(scale) for scale, words in lang.table("SCALES").items() for spelling in _spellings(words)}
_WORD_END = rf"(?:(?<![{LETTER}])|(?!'?[{LETTER}]))"
UNIT_AFTER = re.compile(rf"(?:[ \xa0]{{1,3}}|-)?({_any_of(list(MEASURES))}){_WORD_END}", re.I)
SCALE_AFTER = re.compile(rf"[ \xa0-]?({_any_of(list(SCALES))}){_WORD_END}(?:\.(?= [€A-Z]UR| €| Euro))?", re.I)
_CURRENCY_SIGNS = [
    sign for name, units in _SYMBOLS.items() if name.isupper() for sign in units[1].split() if sign != "rub"
]
CURRENCY_BEFORE = re.compile(rf"(?<![A-Za-z])({_any_of(_CURRENCY_SIGNS)})\.?[ \xa0]?-?$", re.I)

_TABLE_SCALE = re.compile(
    rf"(?:(?:\b(?:usd|eur|gbp|chf)|[$€£¥]) ?|\bin |\()({_any_of(list(SCALES))}|'?000s?)(?![\w/²]|[.,]\d)", re.I
)

MONEY_WORDS = vocabulary("MONEY_KEY")
_KEY_TOKEN = re.compile(r"[%$€£¥]|\bk?m[2²]\b|°?[^\W\d_]+")
_MIXED_CASE_UNIT = re.compile(r"(?<![a-z])(?:[kMG](?:Wh?|Hz)|mAh|[KMGT]iB|[kh]Pa)(?![a-z])")
_NEEDS_COMPANY = lang.table("UNITS_IN_COMPANY")
_NEVER_IN_KEYS = vocabulary("NO_UNIT_IN_KEY")


def is_money(measures: tuple[Measure, ...]) -> bool:
    return any(measure.dimension.isupper() for measure in measures)


def declared_scales(text: str) -> set[float]:
    """Those that a heading such as "EUR m" or "in thousands" gives to the figures under it."""
    return {SCALES.get(word.lower(), 1e3) for word in _TABLE_SCALE.findall(text)}


def measures_of_key(key: str) -> tuple[tuple[Measure, ...], float]:
    """The unit and the scale that a key such as `weight_kg` or `Revenue ($M)` gives its value."""
    key = _MIXED_CASE_UNIT.sub(lambda unit: unit[0].lower(), key)
    words = _KEY_TOKEN.findall(key_words(key).partition(" per ")[0])
    measures: tuple[Measure, ...] = ()
    for word in words:
        if word in _NEEDS_COMPANY and not any(company in key.lower() for company in _NEEDS_COMPANY[word].split()):
            continue
        if word in MEASURES and word not in _NEVER_IN_KEYS and not is_money(measures):
            measures = MEASURES[word]
    last = words[-1] if words else ""
    if last[1:] in ("usd", "eur", "gbp") and last[0] in SCALES:
        return MEASURES[last[1:]], SCALES[last[0]]
    scales = [SCALES[word] for word in words[1:] if word in SCALES]
    return measures, scales[0] if scales and (not measures or is_money(measures)) else 1.0
