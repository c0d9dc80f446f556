"""Units, currencies and scale words."""

import re

from .values import Measure
from .words import LETTER, key_words, vocabulary

_UNITS: dict[str, dict[float, str]] = {
    "percent": {
        1: "% pct percent per_cent percentage prozent pour_cent por_ciento per_cento procent",
        0.01: "bps basis_points",
    },
    "mass": {
        1e-6: "mcg µg μg ug microgram+",
        1e-3: "mg milligram+ milligramm 毫克 мг",
        1: "g gram+ gramme+ gramm 克",
        1e3: "kg kgs kilo+ kilogram+ kilogramm 公斤 千克 кг",
        28.3495: "oz ounce+",
        453.592: "lb+ pound+",
        1e6: "tonne+ ton+",
    },
    "length": {
        1e-9: "nm nanometer+ nanometre+",
        1e-3: "mm millimeter+ millimetre+",
        1e-2: "cm centimeter+ centimetre+ 厘米 см",
        1: "m meter+ metre+ mètre+ metros 米",
        1e3: "km kilometer+ kilometre+ kilomètre+ kilómetros 公里 км",
        0.0254: "inch inches",
        0.3048: "ft foot feet",
        0.9144: "yd yard+",
        1609.344: "mi mile+",
    },
    "area": {
        1: "m² m2 sqm square_meter+ square_metre+",
        0.092903: "sqft sq_ft square_feet square_foot",
        4046.86: "acre+",
        1e4: "hectare+",
        1e6: "km² km2 square_kilometer+ square_kilometre+",
        2589988: "square_mile+",
    },
    "volume": {
        1e-6: "µl μl microliter+ microlitre+",
        1e-3: "ml milliliter+ millilitre+",
        1e-2: "cl",
        1: "l liter+ litre+",
        3.78541: "gal gallon+",
        0.2366: "cup+",
        0.0148: "tbsp tablespoon+",
        0.00493: "tsp teaspoon+",
    },
    "duration": {
        1e-3: "ms millisecond+",
        1: "s sec+ second+ sekunden secondes segundos 秒",
        60: "m min+ minute+ minuten minutos minuti 分钟 分間 минут",
        3600: "h hr+ hour+ stunde stunden heure+ hora+ 小时 時間",
        86400: "day+ business_day+ working_day+ calendar_day+ night+ "
        "tag tage tagen werktage werktagen jour+ día+ dias giorni dagen 天 日間 дней дня",
        604800: "wk+ week+ woche wochen semaine+ semana+ settimane 週間",
        2629800: "mo month+ monat monate monaten mois meses mesi 个月 ヶ月 か月",
        31557600: "yr+ year+ jahr jahre jahren ans año+ anni",
        1209600: "fortnight+",
        315576000: "decade+",
    },
    "speed": {
        1: "m/s meters_per_second metres_per_second",
        1 / 3.6: "km/h kmh kph kilometers_per_hour kilometres_per_hour",
        0.44704: "mph miles_per_hour",
        0.51444: "knots",
    },
    "data": {
        1: "byte+",
        1e3: "kb kilobyte+",
        1e6: "mb megabyte+",
        1e9: "gb gigabyte+",
        1e12: "tb terabyte+",
        2**10: "kib kb",
        2**20: "mib mb",
        2**30: "gib gb",
        2**40: "tib tb",
    },
    "bandwidth": {1e3: "kbps kbit/s", 1e6: "mbps mbit/s", 1e9: "gbps gbit/s"},
    "frequency": {1: "hz", 1e3: "khz", 1e6: "mhz", 1e9: "ghz"},
    "power": {1: "w watt+", 1e3: "kw kilowatt+", 1e6: "mw megawatt+", 1e9: "gw gigawatt+", 745.7: "hp horsepower"},
    "energy": {1: "wh", 1e3: "kwh kilowatt_hour+", 1e6: "mwh", 1e9: "gwh"},
    "charge": {1: "mah", 1e3: "ah"},
    "voltage": {1e-3: "mv", 1: "v volt+", 1e3: "kv"},
    "pressure": {1: "pa", 100: "hpa mbar", 1e3: "kpa", 1e5: "bar", 6894.76: "psi"},
    "USD": {1: "usd us$ $ dollar+ us_dollar+ dólares 美元 ドル", 0.01: "cent+ ¢"},
    "EUR": {1: "eur € euro+ евро 欧元 ユーロ", 0.01: "cent+"},
    "GBP": {1: "gbp £ pound+ british_pound+ pounds_sterling pfund", 0.01: "pence"},
    "JPY": {1: "jpy ¥ yen japanese_yen 円 日元"},
    "CNY": {1: "cny rmb ¥ yuan chinese_yuan 元"},
    "INR": {1: "inr ₹ rs rupee+ indian_rupee+"},
    "CHF": {1: "chf franc+ swiss_franc+ franken"},
    "KRW": {1: "krw ₩ 원"},
    "RUB": {1: "rub ₽ руб рублей rouble+ ruble+"},
    "BRL": {1: "brl r$ reais"},
    "PLN": {1: "pln zł"},
    "CAD": {1: "cad canadian_dollar+ c$ ca$ $ dollar+"},
    "AUD": {1: "aud australian_dollar+ a$ au$ $ dollar+"},
    **{code: {1: f"{code.lower()} $ dollar+"} for code in ("NZD", "SGD", "HKD")},
    "MXN": {1: "mxn $ peso+ mexican_peso+"},
    **{code: {1: f"{code.lower()} kr kronor kroner"} for code in ("SEK", "NOK", "DKK")},
}
_TEMPERATURES = {
    Measure("temperature"): "°c ºc ℃ c celsius degrees_celsius degrees_c deg_c grad_celsius",
    Measure("temperature", 5 / 9, -160 / 9): "°f ºf ℉ f fahrenheit degrees_fahrenheit degrees_f deg_f",
    Measure("temperature", 1, -273.15): "kelvin",
}
_SCALES = {
    1e2: "hundred",
    1e3: "k thousand+ tsd tausend mille mil тыс 千 천",
    1e4: "万 萬 만",
    1e5: "lakh+",
    1e6: "m mn mm million+ mio millionen millones millón milioni milhões miljoen млн 百万",
    1e7: "crore+ 千万",
    1e8: "亿 億 억",
    1e9: "b bn billion+ mrd milliarde milliarden milliard+ miliardi miljard bilhões mil_millones млрд",
    1e12: "tn trillion+ 兆",
}


def _spellings(words: str) -> list[str]:
    """`_` stands for a space, and a final `+` for an optional s."""
    spellings = []
    for word in words.split():
        word = word.replace("_", " ")
        spellings += [word[:-1], f"{word[:-1]}s"] if word.endswith("+") else [word]
    return spellings


def _measures() -> dict[str, tuple[Measure, ...]]:
    table = {Measure(name, factor): words for name, units in _UNITS.items() for factor, words in units.items()}
    measures: dict[str, tuple[Measure, ...]] = {}
    for measure, words in (table | _TEMPERATURES).items():
        for spelling in _spellings(words):
            measures[spelling] = (*measures.get(spelling, ()), measure)
    return measures


def _any_of(spellings: list[str]) -> str:
    longest_first = sorted(spellings, key=len, reverse=True)
    return "|".join(re.escape(spelling).replace(r"\ ", "[ -]") for spelling in longest_first)


MEASURES = _measures()
SCALES = {spelling: scale for scale, words in _SCALES.items() for spelling in _spellings(words)}
_WORD_END = rf"(?:(?<![{LETTER}])|(?!'?[{LETTER}]))"
UNIT_AFTER = re.compile(rf"(?:[ \xa0]{{1,3}}|-)?({_any_of(list(MEASURES))}){_WORD_END}", re.I)
SCALE_AFTER = re.compile(rf"[ \xa0-]?({_any_of(list(SCALES))}){_WORD_END}(?:\.(?= [€A-Z]UR| €| Euro))?", re.I)
_CURRENCY_SIGNS = [
    spelling
    for spelling, (first, *_) in MEASURES.items()
    if first.dimension.isupper() and len(spelling) <= 3 and spelling not in ("yen", "rub", "円", "元", "원", "¢")
]
CURRENCY_BEFORE = re.compile(rf"(?<![A-Za-z])({_any_of(_CURRENCY_SIGNS)})\.?[ \xa0]?-?$", re.I)

MONEY_WORDS = vocabulary(
    """price prices cost costs amount total subtotal fee fees balance fare charge tax refund payment salary revenue due
    paid rate premium rent budget value shipping discount deposit"""
)
_KEY_TOKEN = re.compile(r"[%$€£¥]|\bk?m[2²]\b|°?[^\W\d_]+")
_MIXED_CASE_UNIT = re.compile(r"(?<![a-z])(?:[kMG](?:Wh?|Hz)|mAh|[KMGT]iB|[kh]Pa)(?![a-z])")
# In a key, these are units only beside a word for what they measure: `temp_min` is not in minutes.
_NEEDS_COMPANY = {
    "c": "temp feel high low",
    "f": "temp feel high low",
    "min": "duration eta wait time delay length prep cook bake walk drive travel elapsed remaining",
    "s": "duration time latency",
    "m": "height length width depth distance elevation altitude",
}
_NEVER_IN_KEYS = vocabulary("second minute hour day night week month year tag bar w v l h mo pa ah ans cup ton rs")


def is_money(measures: tuple[Measure, ...]) -> bool:
    return any(measure.dimension.isupper() for measure in measures)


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
