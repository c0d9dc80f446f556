import enum
import pickletools
from collections import OrderedDict
from datetime import date
from decimal import Decimal
from types import MappingProxyType

from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from groundlens_otel.grounding.types import Answer, Passage, ToolCall
from groundlens_otel.scoring import wire


def answer_with(*texts):
    return Answer("q", "a", tuple(Passage(text, "tool") for text in texts))


def test_a_text_is_sent_once():
    ours, theirs, text = wire.SentTexts(), wire.SentTexts(), "évidence \ud800 " * 1000
    first, second = (ours.pack(wire.Parcel(answer_with("".join(list(text))))) for _ in range(2))
    assert (list(first[1].values()), list(second[1].values())) == ([text], [None])
    assert len(second[0]) < 500
    assert theirs.unpack(*first) == theirs.unpack(*second) == answer_with(text)


@given(st.lists(st.lists(st.integers(0, 9), max_size=6), max_size=20))
def test_both_sides_forget_in_step(requests):
    texts = [str(number) * (600_000 * number + 100) for number in range(9)] + ["x" * 8_000_001]
    ours, theirs = wire.SentTexts(), wire.SentTexts()
    for numbers in requests:
        answer = answer_with(*(texts[number] for number in numbers))
        assert theirs.unpack(*ours.pack(wire.Parcel(answer))) == answer


def test_no_class_of_the_application_is_sent():
    class Size(enum.StrEnum):
        LARGE = "large"

    class Address(BaseModel):
        city: str

    class Handle:
        def __str__(self):
            return "handle"

    given = [Size.LARGE, Address(city="Leeds"), Handle(), Decimal("1.5"), date(2024, 3, 1), OrderedDict(a=1), Handle]
    parcel = wire.Parcel(ToolCall("tool", MappingProxyType({"values": given})))
    assert not any(argument == __name__ for _, argument, _ in pickletools.genops(parcel.body))
    values = wire.SentTexts().unpack(parcel.body, {}).arguments["values"]
    assert values == ["large", {"city": "Leeds"}, "handle", 1.5, "2024-03-01", {"a": 1}, str(Handle)]
