"""Each client's way of answering is read as it was meant, and nothing else approves."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel.common.reviews import Review, read_review

SHOWN = {"order": "1042", "amount": 80, "tags": ["a"], "zip": None}


def edit(name="refund", **args):
    return {"type": "edit", "edited_action": {"name": name, "args": args}}


@pytest.mark.parametrize(
    "decision, review",
    [
        ({"type": "approve"}, Review("approve")),
        ({"type": "accept", "args": {"action": "refund", "args": {"amount": "80"}}}, Review("approve")),
        ({"type": "approve", "reviewer": "ada"}, Review("approve", reviewer="ada")),
        (edit(amount="45"), Review("edit", {"amount": "45"})),
        (edit("delete_files", amount=45), Review("reject")),
        ({"type": "edit"}, Review("reject")),
        ({"type": "reject", "message": None}, Review("reject")),
        ({"type": "reject", "message": "Too much."}, Review("reject", message="Too much.")),
        ({"type": "response", "args": "Too much."}, Review("reject", message="Too much.")),
        ({"type": "respond", "message": "Paid by hand."}, Review("respond", message="Paid by hand.")),
        ({"type": "ignore", "args": None}, Review("reject")),
        ({"type": "Approve"}, Review("reject")),
    ],
)
def test_a_decision_alone_in_a_list_or_batched(decision, review):
    for answer in (decision, [decision], {"decisions": [decision]}):
        assert read_review(answer, "refund", SHOWN) == review


def test_agent_inbox_sends_edits_as_text():
    typed = {"order": "1043", "amount": "45.5", "tags": '["a", "b"]', "zip": "12345"}
    review = read_review([{"type": "edit", "args": {"action": "refund", "args": typed}}], "refund", SHOWN)
    assert review.arguments == {"order": "1043", "amount": 45.5, "tags": ["a", "b"], "zip": "12345"}


def test_the_reviewer_may_stand_beside_the_decisions():
    assert read_review({"decisions": [{"type": "approve"}], "reviewer_id": 7}, "refund", SHOWN).reviewer == "7"


@pytest.mark.parametrize("answer", [1, "yes", [True], {"decisions": []}, {"decisions": [{"type": "approve"}] * 2}])
def test_an_unknown_answer_rejects(answer):
    assert read_review(answer, "refund", SHOWN).kind == "reject"


KEYS = st.sampled_from(["type", "decisions", "args", "edited_action", "name", "message", "reviewer"])
LEAVES = st.none() | st.integers() | st.sampled_from(["edit", "reject", "respond", "response", "refund"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner)))
def test_no_answer_approves_without_saying_so(answer):
    assert read_review(answer, "refund", SHOWN).kind != "approve"
