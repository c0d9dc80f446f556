"""Figures that an analyst works out from a table."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.support import faults, observed

HARVEST = """\
 farm     |  month  | picked_kg | spoiled_kg | pickers
----------+---------+-----------+------------+--------
 Elmstead | 2026-06 |     42000 |       2940 |      31
 Elmstead | 2026-07 |     46200 |       1850 |      33
 Foxhollow| 2026-06 |     28000 |       1120 |      17
 Foxhollow| 2026-07 |     26600 |       3100 |      14
"""
ACCOUNTS = "| EUR m | 2026 | 2025 |\n|---|---|---|\n| Revenue | 345 | 310 |\n| Net debt | 71 | 94 |"


def is_confirmed(figure, response, evidence):
    return any(one.status == "confirmed" and one.finding.text == figure for one in observed(response, evidence))


@pytest.mark.parametrize(
    ("response", "evidence", "right", "wrong"),
    [
        ("Elmstead grew {}.", HARVEST, "10%", "16%"),
        ("Foxhollow fell {}.", HARVEST, "5%", "23%"),
        ("In June, {} of Elmstead's crop spoiled.", HARVEST, "7%", "19%"),
        ("The harvest came to {} in June.", HARVEST, "70,000 kg", "74,500 kg"),
        ("The two farms picked {}.", HARVEST, "142,800 kg", "148,200 kg"),
        ("Revenue was {}.", ACCOUNTS, "€345m", "€354m"),
        ("Net debt fell by {}.", ACCOUNTS, "€23 million", "€29 million"),
        ("The dumps take {}.", "28G /var/log\n41G /var/dumps", "41 GB", "47 GB"),
        ("Its limit is {}.", "limits: cpu 1, memory 512Mi", "512 MiB", "256 MiB"),
        ("They tested it at {}.", "Winter test at -8C, on mixed roads.", "-8 °C", "-18 °C"),
        ("It leaves on {}.", "SK412 11NOV ABZ-BGO CONFIRMED", "11 November", "14 November"),
        ("Le train arrive à {}.", {"arrival": "15:05"}, "15 h 05", "15 h 50"),
    ],
)
def test_only_the_right_figure_is_confirmed(response, evidence, right, wrong):
    assert is_confirmed(right, response.format(right), evidence)
    assert not is_confirmed(wrong, response.format(wrong), evidence)
    assert faults(response.format(right), evidence) == []


@given(st.lists(st.tuples(st.integers(1000, 9999), st.integers(100, 999)), min_size=3, max_size=3))
def test_the_rate_of_a_named_row_is_never_a_fault(counts):
    rows = [
        {"clinic": name, "booked": booked, "missed": missed}
        for name, (booked, missed) in zip(("Dunmere", "Saltby", "Kiln"), counts, strict=True)
    ]
    booked, missed = counts[1]
    assert faults(f"At Saltby the no-show rate was {100 * missed / booked:.1f}%.", rows) == []


def test_a_coverage_gate_is_no_failed_test():
    run = "88 passed in 2.1s\nFAIL Required test coverage of 80% not reached. Total coverage: 74.00%"
    assert faults("All 88 tests pass, but coverage is 74%.", run) == []


def test_a_section_is_cited_by_its_own_number():
    policy = "[1] Section 3.1 Mileage: Car use is repaid at $0.60 a mile.\n[2] Section 3.4 Parking: It needs a receipt."
    policy += "\n[3] Section 5.2 Meals: Dinner is capped at $40."
    assert faults("Car use is repaid at $0.60 a mile (section 3.1).", policy) == []
    assert faults("Car use is repaid at $0.60 a mile (section 5.2).", policy) == [("citation", "(section 5.2)")]


def test_naming_a_thing_does_not_say_why_it_happened():
    found = observed("The tracking doesn't say why it was delayed.", {"status": "delayed"})
    assert not any(one.flags for one in found)
