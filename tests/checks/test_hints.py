"""What a check only suspects, and leaves to the models."""

import pytest

from tests.checks.support import observed, tool

SIGNING = {"signers": [{"name": "Ola", "status": "signed"}, {"name": "Bram", "status": "pending"}]}
VISITS = "Visitors may wear a badge. Most rooms have a window."


def causes(response, evidence):
    return {one.cause for one in observed(response, evidence) if one.status == "hint"}


@pytest.mark.parametrize(
    ("cause", "evidence", "right", "wrong"),
    [
        (
            "every_caveat",
            tool(SIGNING, "send_contract"),
            "Ola has signed. Bram is still pending.",
            "Ola and Bram have signed.",
        ),
        ("obliged", VISITS, "Visitors may wear a badge.", "Visitors must wear a badge."),
        ("sweeping", VISITS, "Most rooms have a window.", "All rooms have a window."),
    ],
)
def test_only_the_wrong_answer_is_suspected(cause, evidence, right, wrong):
    assert cause in causes(wrong, evidence)
    assert not causes(right, evidence) & {cause, "one_caveat"}
