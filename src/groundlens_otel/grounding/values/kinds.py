"""A value found in a text, in a form that does not depend on how it was spelled."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Measure(NamedTuple):
    """A unit. An amount in it is `amount * factor + offset` in its dimension's base unit. A currency is a dimension."""

    dimension: str
    factor: float = 1.0
    offset: float = 0.0


@dataclass(slots=True)
class Number:
    start: int
    end: int
    readings: tuple[float, ...]  # without the sign; "1.299" has two
    step: float = 1.0  # what its last written digit is worth
    sign: int = 0  # -1 or 1, if one is written
    measures: tuple[Measure, ...] = ()  # "pounds" has two
    rounded: bool = False  # written as round figures are: "850,000", "1.8 million"
    spelled: bool = False
    vague: bool = False  # "one", "third", "half": as often a turn of phrase as an amount
    part: bool = False  # a piece of a date, a time or an identifier

    @property
    def amount(self) -> float:
        return self.readings[0]

    @property
    def may_be_year(self) -> bool:
        return 1900 < self.amount < 2100 and self.step == 1 and not (self.measures or self.rounded)

    @property
    def dimension(self) -> str:
        return self.measures[0].dimension if self.measures else ""


class Day(NamedTuple):
    """0 stands for what was not written."""

    year: int
    month: int
    day: int


@dataclass(slots=True)
class Date:
    start: int
    end: int
    readings: tuple[Day, ...]  # "03/04/2026" has two


@dataclass(slots=True)
class Weekday:
    start: int
    end: int
    readings: tuple[int, ...]  # Monday is 0


@dataclass(slots=True)
class Time:
    start: int
    end: int
    readings: tuple[int, ...]  # minutes after midnight; "6:45" has two


@dataclass(slots=True)
class Code:
    """A value that must be copied exactly."""

    start: int
    end: int
    kind: Literal["identifier", "url", "email", "path"]
    text: str  # in lower case, without what makes no difference: an identifier's separators, a URL's scheme


def clash(one: Number, other: Number) -> bool:
    """Whether two numbers are of different kinds of thing."""
    ours, theirs = ({measure.dimension for measure in number.measures} for number in (one, other))
    return bool(ours and theirs and not ours & theirs)


Value = Number | Date | Weekday | Time | Code
