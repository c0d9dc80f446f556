"""Finds dates, weekdays and times. A date keeps track of which of its fields were written."""

import datetime
import re
from collections.abc import Iterator

import text_to_num

from .. import lang
from ..lang import LETTER
from .kinds import Date, Day, Time, Weekday

_MONTH_NUMBER = {name: int(number) for number, names in lang.table("MONTHS").items() for name in names.split()}
_WEEKDAY_NUMBER = {name: int(number) for number, names in lang.table("WEEKDAYS").items() for name in names.split()}
_SHORT_WEEKDAYS = {name[:3].title(): int(number) for number, name in lang.en.WEEKDAYS.items()}
_SHORT_WEEKDAYS |= {"Tues": 1, "Thur": 3, "Thurs": 3}
_WEEKDAY_SETS = {"weekday": (0, 1, 2, 3, 4), "weekend": (5, 6), "daily": tuple(range(7))}
_WEEKDAY_WORDS = {name.lower() + s for name in (*_WEEKDAY_NUMBER, *_SHORT_WEEKDAYS, *_WEEKDAY_SETS) for s in ("", "s")}

_MONTH = rf"(?<![{LETTER}])(?P<month>{'|'.join(sorted(_MONTH_NUMBER, key=len, reverse=True))})(?![{LETTER}])"
_ORDINAL = (
    r"(?:(?:twenty|thirty)[ -])?"
    r"(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w{3,5}teen|twentie|thirtie)th)"
)
_DAY = rf"(?P<day>3[01]|[12]\d|0?[1-9]|{_ORDINAL})(?:st|nd|rd|th|er|º)?(?![\w%]|[:.,]\d\d?\b)"
_YEAR = r"(?P<year>[12]\d{3})(?![\d%]|:\d)"
_MERIDIEM = r"\s{0,2}(?:[ap]\.m\b\.?|[ap]m\b|(?:in\sthe|this)\s(?:morning|afternoon|evening)|at\snight|tonight)"
_WORD = re.compile(rf"[{LETTER}]{{3,}}(?:-feira)?")
_SPELLED_TIME_HINT = re.compile(
    r" (?:past |to (?:one|t[weh]|f[oi]|s[ie]|e[il]|nine)"
    r"|o'clock|[apAP]\.?[mM]\b|morning|afternoon|evening|at night|tonight)"
)
_DIGIT = re.compile(r"\d")
_NUMERIC_HINT = re.compile(r"\d(?:[-/.]\d| ?[月월])")
_ISO_T = re.compile(r"T(?<=\dT)(?=\d\d:)")
_THROUGH = re.compile(r" ?(?:-|–|to|through|thru|until|bis|à|au|a) ?")
_DAY_BEFORE = re.compile(r"(?<![\w:.,$€£-])([1-3]?\d)(?:[-–]| (?:and|to) )$")
_DAY_AFTER = re.compile(r"(?:[-–]| (?:and|to) )([1-3]?\d)(?=[.,;)](?!\d)|$)")

_NUMERIC_DATES = [
    re.compile(pattern, re.A | re.X)
    for pattern in (
        r"(?<![\w-])(?P<year>[12]\d{3})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?:T(?=\d)|(?![\dA-Za-z]|-\d\d?\b))",
        r"(?<![\w./-])(?P<either>\d\d?)([-/.])(?P<other>\d\d?)\2(?P<year>[12]\d{3}|(?<=/)\d\d)(?!\w|[./-]\d)",
        r"(?<![\w-])(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])(?![\w-])",
        r"(?:(?P<year>\d{4})\ ?[年년]\ ?)?(?<!\d)(?P<month>\d\d?)\ ?[月월](?:\ ?(?P<day>\d\d?)\ ?[日号일])?",
    )
]
_NAMED_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<![\w:.,$€£]){_DAY}(?:\.? (?:of |de )?|-){_MONTH}(?! \d\d?\b(?![:.]\d| ?[ap]m))"
        rf"(?:(?:\.?,? (?:de )?|-){_YEAR})?",
        r"\b(?P<day>[0-3]\d)(?P<month>(?-i:[A-Z]{3}))(?P<year>20\d\d)?\b",  # on tickets
        rf"{_MONTH}\.? {{1,2}}(?:the )?{_DAY}(?: ?,? {{1,2}}{_YEAR})?",
        rf"{_MONTH}(?:\.?,? (?:of |de )?{_YEAR})?",
    )
]
_TIME = re.compile(
    rf"""(?<![\dA-Za-z:$€£])(?<!\d[.,])(?P<hour>2[0-4]|[01]?\d)(?:
    (?::|\ :\ (?=\d\d))(?P<minute>[0-5]\d|0)
        (?::[0-5]\d(?:\.\d{{1,9}})?(?:[-+]\d\d:?\d\d(?!:))?)?(?!\d)(?:Z\b|\+\d\d:\d\d|\+\d\b)?
    |\.(?P<dotted>[0-5]\d)(?={_MERIDIEM}|\ Uhr)
    |(?:h|[\ \xa0]h[\ \xa0](?=\d\d(?!\ ?m)))(?P<french>[0-5]\d)(?!\w)
    |[時点시](?!間|간)(?:\ ?(?P<han>\d\d?)[分분]|(?P<half>半))?
    |(?P<bare>(?=[ \xa0]?(?:[ap]\.?m\b|o'clock|Uhr\b|in\ the\ (?:morning|afternoon|evening)
        |(?:-|–|to\ )\ ?\d\d?(?::\d\d)?\ ?[ap]\.?m\b))))""",
    re.I | re.X,
)
_AFTER_TIME = re.compile(rf"(?: o'clock| Uhr)?({_MERIDIEM})?", re.I)
_SPELLED_TIME = re.compile(
    rf"""\b(?:(?P<part>half|quarter|twenty[ -]five|twenty|(?:five|ten)(?=\ past)|(?<=at\ )(?:five|ten))
        \ (?P<way>past|to)\ )?
    (?P<hour>one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)
    (?:[ -](?P<minute>fifteen|thirty|forty[ -]five))?\b(?(part)|(?=\ o'clock|{_MERIDIEM}))""",
    re.I | re.X,
)
_NOON = re.compile(r"\b(?:12 )?(noon|midday|midnight)\b", re.I)


def days_in(text: str) -> list[Date | Weekday]:
    """The dates and weekdays in a folded text, in order of precedence: a later one may overlap an earlier."""
    words = set(_WORD.findall(text.lower()))
    patterns = _NUMERIC_DATES if _NUMERIC_HINT.search(text) else []
    if not words.isdisjoint(_MONTH_NUMBER):
        patterns = patterns + _NAMED_DATES
    dates = [Date(*found.span(), days) for p in patterns for found in p.finditer(text) if (days := _days(found))]
    dates += [day for date in dates for day in _other_end(date, text)]
    return [*dates, *(() if words.isdisjoint(_WEEKDAY_WORDS) else _weekdays(text))]


def _other_end(date: Date, text: str) -> Iterator[Date]:
    """The day that shares its month with a date: the 14 of "14 and 15 January", the 15 of "January 14-15"."""
    day, written = date.readings[0], text[date.start : date.end]
    if day.day and written[0].isdigit() and " " in written:
        found = _DAY_BEFORE.search(text, max(date.start - 12, 0), date.start)
        if found and int(found[1]) < day.day:
            yield Date(*found.span(1), (day._replace(day=int(found[1])),))
    elif written[0].isalpha() and not day.year:
        found = _DAY_AFTER.match(text, date.end)
        if found and 0 < day.day < int(found[1]) <= 31:
            yield Date(*found.span(1), (day._replace(day=int(found[1])),))


def times_in(text: str) -> list[Time]:
    # The T of an ISO timestamp would otherwise make its hour part of a word.
    times = [_time(found) for found in _TIME.finditer(_ISO_T.sub(" ", text))] if _DIGIT.search(text) else []
    if _SPELLED_TIME_HINT.search(text):
        times += map(_spelled_time, _SPELLED_TIME.finditer(text))
    if "oon" in text or "idday" in text or "idnight" in text:
        times += (Time(*found.span(), (720 * (found[1].lower() != "midnight"),)) for found in _NOON.finditer(text))
    return times


def _days(found: re.Match[str]) -> tuple[Day, ...]:
    fields = found.groupdict()
    year, day = int(fields["year"] or 0), _whole_number(fields.get("day") or "0")
    if "either" in fields:
        year += 2000 * (year < 100)
        first, second = int(fields["either"]), int(fields["other"])
        days = [Day(year, second, first)] + [Day(year, first, second)] * (found[2] != ".")
    elif (month := fields["month"]).isdigit():
        days = [Day(year, int(month), day)]
    else:
        is_word = (
            month in ("may", "march", "mar", "mars", "august") and not year and not (day and found.string.islower())
        )
        alone = not (year or day)
        if is_word or (
            alone and not (_stands_for_month(found) and month.lower() not in ("mars", "mayo", "mai", "mei"))
        ):
            return ()
        days = [Day(year, _MONTH_NUMBER.get(month.lower(), 0), day)]
    return tuple(day for day in days if 1 <= day.month <= 12 and day.day <= 31)


def _whole_number(written: str) -> int:
    digits = re.search(r"\d+", written if written.isdigit() else text_to_num.alpha2digit(written.lower(), "en", 0))
    return int(digits[0]) if digits else 0


def _stands_for_month(found: re.Match[str]) -> bool:
    """Whether a month's name with no number beside it is a month, and not a verb or somebody's name."""
    before = found.string[max(found.start() - 12, 0) : found.start()].lower()
    if re.search(r"\b(?:in|of|since|until|by|from|to|for|through|and|last|next|early|late|mid|im|en)[ -]$", before):
        return len(found[0]) > 3 or found[0] == "May"
    return found[0] == found.string or len(found[0]) > 6


def _time(found: re.Match[str]) -> Time:
    minute = int(found["minute"] or found["dotted"] or found["french"] or found["han"] or 0) + 30 * bool(found["half"])
    is_24h = found["hour"].startswith("0") or found[0].count(":") > 1 or bool(found["french"])
    return _on_clock(found, int(found["hour"]), minute, is_24h=is_24h)


def _spelled_time(found: re.Match[str]) -> Time:
    written = (found["part"] or found["minute"] or "0").lower()
    minute = {"half": 30, "quarter": 15}.get(written) or _whole_number(written)
    return _on_clock(found, _whole_number(found["hour"]), -minute if found["way"] == "to" else minute, is_24h=False)


def _on_clock(found: re.Match[str], hour: int, minute: int, *, is_24h: bool) -> Time:
    """A time, in whichever half of the day the words around it allow."""
    after = _AFTER_TIME.match(found.string, found.end())
    assert after  # every part of it is optional
    before = found.string[max(found.start() - 3, 0) : found.start()]
    meridiem = (after[1] or "").strip().lower()
    if meridiem.startswith(("a.", "am")) or "morning" in meridiem or re.search("午前|上午|早上|오전", before):
        hours = [hour % 12 if hour <= 12 else hour]
    elif meridiem or re.search("午後|下午|晚上|오후", before):
        hours = [hour % 12 + 12]
    elif hour >= 12 or is_24h or "Uhr" in after[0]:
        hours = [hour % 24]
    else:
        hours = [hour, (hour + 12) % 24]
    return Time(found.start(), after.end(), tuple((hour * 60 + minute) % 1440 for hour in hours))


def _weekdays(text: str) -> Iterator[Weekday]:
    last: Weekday | None = None
    for word in _WORD.finditer(text):
        name = word[0].lower()
        number = _WEEKDAY_NUMBER.get(name, _WEEKDAY_NUMBER.get(name.removesuffix("s"), _SHORT_WEEKDAYS.get(word[0])))
        if number is not None:
            days: tuple[int, ...] = (number,)
            if last and _THROUGH.fullmatch(text, last.end, word.start()):  # the days between count as well
                days += tuple((number - back) % 7 for back in range(1, (number - last.readings[0]) % 7))
            yield (last := Weekday(*word.span(), days))
        elif days := _WEEKDAY_SETS.get(name.removesuffix("s"), ()):
            yield Weekday(word.start(), word.start(), days)  # no width: it bears out a weekday, but claims none


def as_date(day: Day, year: int = 0) -> datetime.date | None:
    try:
        return datetime.date(day.year or year, day.month, day.day)
    except ValueError:
        return None


def agree(stated: Day, known: Day) -> bool:
    """Whether a known date bears out a stated one. A year that the evidence leaves out is not held against it."""
    return (
        stated.month == known.month
        and stated.day in (0, known.day)
        and (stated.year in (0, known.year) or not known.year)
    )


def from_timestamp(seconds: float, end: int) -> tuple[Date, Time]:
    moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
    return Date(0, end, (Day(moment.year, moment.month, moment.day),)), Time(
        0, end, (moment.hour * 60 + moment.minute,)
    )
