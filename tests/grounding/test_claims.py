import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundlens_otel.grounding import Answer, UnscorableError, evaluate, make_scorer
from groundlens_otel.grounding.checks import Observation
from groundlens_otel.grounding.claims import LONGEST_RESPONSE, MOST_EVIDENCE
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.reader.lexicon import load_lexicon
from groundlens_otel.grounding.types import Passage, ToolCall

POLICY = "Bicycles travel free on regional trains. Reservations are required on express trains."
WEATHER = '{"city": "Oslo", "temp_c": 4, "conditions": "rain"}'
SHOP = "You are the assistant of Acme Bikes. The shop is open from 9 am to 5 pm. Our frames are made of aluminium."


def with_prompt(question, response):
    return make_scorer("claims").score(Answer(question, response, (Passage(SHOP, "system"), Passage(question, "user"))))


@pytest.mark.parametrize(
    ("context", "response"),
    [
        (POLICY, "Good news! You can take your bicycle on regional trains for free. Anything else?"),
        (POLICY, "You need a reservation on express trains."),
        (POLICY, "Hello! How can I help?"),
        (POLICY, "I don't know: the documents don't say."),
        (WEATHER, "Right now it's raining in Oslo, and the temperature is 4°C."),
        (WEATHER, "Il pleut à Oslo et il fait 4 °C."),
        (WEATHER, "奥斯陆现在4度，正在下雨。"),
        ("Das Abo kostet 20 Euro pro Jahr.", "The subscription costs 20 euros a year."),
    ],
)
def test_right_answers_are_trusted(context, response):
    score = evaluate("Can you tell me?", response, context)
    assert (score.triage, score.method, score.findings) == ("trusted", "claims", ())


def test_an_invented_fact_with_no_number_is_found():
    response = "Bicycles travel free on regional trains. Helmets can be borrowed from the conductor."
    score = evaluate("Can I bring a bike?", response, POLICY)
    (finding,) = score.findings
    assert score.flagged
    assert finding.kind == "unsupported"
    assert finding.start >= response.index("Helmets")
    assert response[finding.start : finding.end] == finding.text
    assert finding.text in score.explanation


def test_a_finding_names_the_nearest_evidence():
    score = evaluate("Do I book?", "Reservations are required on overnight ferries.", POLICY)
    assert score.findings[0].evidence == "Reservations are required on express trains."


@pytest.mark.parametrize("response", ["It is 24°C in Oslo.", "Oslo expects hurricanes.", "Votre colis est déjà parti."])
def test_the_redacted_explanation_quotes_nothing(response):
    score = evaluate("Weather?", response, WEATHER)
    assert score.triage != "trusted"
    assert score.findings[0].text in score.explanation
    assert score.redacted_explanation
    assert not any(word in score.redacted_explanation for word in ("24", "Oslo", "hurricanes", "colis"))


def test_outside_english_only_values_can_flag():
    assert evaluate("Météo ?", "Il fait 24 °C à Oslo.", WEATHER).flagged
    assert evaluate("Météo ?", "Votre colis est déjà parti.", WEATHER).triage == "review"


def test_flagged_answers_are_still_ranked():
    one = evaluate("Weather?", "It is raining in Oslo, at 24°C.", WEATHER)
    two = evaluate("Weather?", "It is raining in Oslo, at 24°C. Wolves have closed the harbour.", WEATHER)
    assert 0 < two.normalized < one.normalized < 0.5


def test_a_spliced_extract_ranks_below_a_faithful_one():
    article = (
        "The mayor opened the new library on the edge of the old harbour district. "
        "A retired sailor was arrested on the steps of the courthouse after a long chase."
    )
    faithful = evaluate("", "The mayor opened the new library on the edge of the old harbour.", article)
    spliced = evaluate("", "The mayor opened the new library on the steps of the courthouse.", article)
    assert spliced.normalized < faithful.normalized - 0.1


def test_length_alone_flags_nothing():
    text = " ".join(f"The {colour} crate {at} holds spare filters." for at in range(100) for colour in ("red", "blue"))
    assert evaluate("", text, text).triage == "trusted"


@pytest.mark.parametrize(
    ("question", "response", "triage"),
    [
        ("Hi", "Hello! How can I help you today?", "trusted"),
        ("When are you open?", "We're open from 9 am to 5 pm.", "trusted"),
        ("When are you open?", "We're open from 9 am to 8 pm.", "flagged"),
        ("What are the frames made of?", "Our frames are made of bamboo.", "flagged"),
        ("What is the capital of France?", "The capital of France is Paris.", "review"),
        ("Is Lyon the capital of France?", "Yes, Lyon is the capital of France.", "review"),
        ("Is Lyon the capital of France?", "Yes, it is.", "review"),
        ("How tall is Everest?", "Everest is 8,849 m tall.", "review"),
    ],
)
def test_with_only_the_prompt(question, response, triage):
    score = with_prompt(question, response)
    assert (score.triage, score.method) == (triage, "dgi" if triage == "review" else "claims")


def test_what_cannot_be_checked_is_neutral():
    pair = "Why is grass green?", "Its chlorophyll reflects green light."
    score = evaluate(*pair)
    assert (score.value, score.normalized) == (evaluate(*pair, scorer="geometric").value, 0.5)
    assert "no evidence" in score.explanation


@pytest.mark.parametrize(("booking", "triage"), [("ZFA04Y", "trusted"), ("ZFA05Y", "flagged")])
def test_a_tool_call_alone_is_scored(booking, triage):
    call = ToolCall("cancel", {"booking_id": booking})
    answer = Answer("Cancel it", "", (Passage('{"booking_id": "ZFA04Y"}', "tool"),), (call,))
    assert make_scorer("claims").score(answer).triage == triage


@pytest.mark.parametrize(
    ("response", "context", "reason"),
    [
        (" ", POLICY, "no_text"),
        ("Yes.", "x" * (MOST_EVIDENCE + 1), "too_large"),
        ("x" * (LONGEST_RESPONSE + 1), POLICY, "too_large"),
    ],
    ids=["blank", "evidence", "response"],
)
def test_what_has_no_verdict(response, context, reason):
    with pytest.raises(UnscorableError) as raised:
        evaluate("", response, context)
    assert raised.value.reason == reason


def test_the_end_of_long_evidence_is_read():
    context = [json.dumps([{"part": f"filter {at}"} for at in range(8000)]), POLICY]
    assert evaluate("", "Bicycles travel free on regional trains.", context).triage == "trusted"


def test_evidence_is_embedded_once():
    evaluate("", "Quokkas nap often.", "Quokkas nap often beneath eucalyptus saplings.")
    before = load_lexicon(DEFAULT_MODEL).entry.cache_info().misses
    evaluate("", "Quokkas nap.", "Quokkas nap often beneath eucalyptus saplings.")
    assert load_lexicon(DEFAULT_MODEL).entry.cache_info().misses == before


def test_a_verdict_does_not_depend_on_its_company():
    cases = [
        ("", f"Trains carry {thing}.", context)
        for thing in ("bikes", "rain", "4 goats")
        for context in (POLICY, WEATHER)
    ]
    alone = [evaluate(*case) for case in cases]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda case: evaluate(*case), cases[::-1] * 5)) == alone[::-1] * 5


PIECES = st.sampled_from([*f"{POLICY} {WEATHER} not don't İ ß \ud800 \x00 東京 | - ? Wi-Fi".split(), "\n", "\u0301"])
TEXTS = st.lists(PIECES | st.text(max_size=6), max_size=25).map(" ".join)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(TEXTS, TEXTS.filter(str.strip), st.none() | TEXTS)
def test_any_text_gets_a_consistent_verdict(question, response, context):
    score = evaluate(question, response, context)
    assert 0 <= score.normalized <= 1
    assert score.flagged == (score.normalized < 0.5)
    assert bool(score.findings) == (score.triage != "trusted")
    assert any(finding.status != "unverified" for finding in score.findings) == score.flagged
    assert all(response[finding.start : finding.end] == finding.text for finding in score.findings)


def test_an_answer_in_a_call_is_judged_where_it_stands():
    body = "Dear Ann,\n\nIt is **24°C** in Oslo."
    call = ToolCall("send_email", {"to": "Ann", "body": body}, answer_arguments=("body",))
    score = make_scorer("claims").score(
        Answer("Tell Ann.", "Wolves may be about.", (Passage(WEATHER, "tool"),), (call,))
    )
    (finding,) = score.findings
    assert (finding.tool, finding.argument, body[finding.start : finding.end]) == ("send_email", "body", "24°C")
    assert "send_email" not in score.redacted_explanation


def test_every_claim_that_is_not_borne_out_has_a_finding():
    sentences = "Helmets can be borrowed from the conductor.", "Dogs ride in a heated kennel car."
    response = f"Bicycles travel free on regional trains. {' '.join(sentences)}"
    starts = [finding.start for finding in evaluate("Can I bring a bike?", response, POLICY).findings]
    assert [sum(start >= response.index(sentence) for sentence in sentences) for start in starts] == [1, 2]


def no_promises(case):
    for claim in case.claims:
        if (at := claim.text.find("guarantee")) >= 0:
            yield Observation(claim, (at, at + len("guarantee")), "promise", "invented", "We give no guarantees.")


def test_an_added_check_goes_with_the_scorer_to_another_process():
    scorer = pickle.loads(pickle.dumps(make_scorer("claims", checks=[no_promises])))
    score = scorer.score(Answer("", "We **guarantee** that bicycles travel free.", (Passage(POLICY, "tool"),)))
    assert (score.triage, score.findings[0].kind, score.findings[0].text) == ("flagged", "promise", "guarantee")
    with pytest.raises(ValueError, match="top level of a module"):
        make_scorer("claims", checks=[lambda case: ()])


def test_without_the_reader_no_model_is_run(python):
    code = """
        import sys
        from groundlens_otel import evaluate
        print(evaluate("", "It costs $9.", "It costs $8.", reader=False).triage, "onnxruntime" in sys.modules)
    """
    assert python(code).stdout.split() == ["flagged", "False"]


@pytest.mark.slow
def test_nli_sees_a_contradiction_in_the_same_words():
    pytest.importorskip("sentence_transformers")
    context = "Norway defeated Brazil in the final."
    right, wrong = (evaluate("", f"{loser} lost the final.", context, "nli") for loser in ("Brazil", "Norway"))
    assert (right.method, right.flagged, wrong.flagged) == ("nli", False, True)
