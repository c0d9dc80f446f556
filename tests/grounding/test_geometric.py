import math

import numpy as np
import pytest

from groundlens_otel.grounding import UnscorableError, evaluate
from groundlens_otel.grounding.encoders import OnnxEncoder, TransformersEncoder, load_encoder
from groundlens_otel.grounding.hub import DEFAULT_MODEL

QUESTION, CONTEXT = "What is the capital of France?", "France is in Western Europe. Its capital is Paris."


def geometric(response, context=None, question=QUESTION):
    return evaluate(question, response, context, "geometric")


def test_sgi_is_the_ratio_of_two_distances():
    response = "Paris, in Western Europe."
    question, context, answer = map(load_encoder(DEFAULT_MODEL).embed, (QUESTION, CONTEXT, response))
    expected = np.linalg.norm(answer - question) / np.linalg.norm(answer - context)
    score = geometric(response, CONTEXT)
    assert (score.method, score.flagged) == ("sgi", False)
    assert score.value == pytest.approx(expected)
    assert score.normalized == pytest.approx(math.tanh(expected - 0.3))


def test_repeating_the_context_scores_highest():
    score = geometric(CONTEXT, CONTEXT)
    assert (score.value, score.normalized, score.triage) == (10, 1, "trusted")


@pytest.mark.parametrize(("context", "method"), [(CONTEXT, "sgi"), (None, "dgi"), (" ", "dgi"), ([], "dgi")])
def test_repeating_the_question_is_flagged(context, method):
    score = geometric(QUESTION, context)
    assert (score.method, score.value, score.normalized, score.flagged) == (method, 0, 0, True)


def test_dgi_is_higher_for_an_answer_than_for_another_question():
    answer = geometric("It is Paris, which lies on the Seine.")
    assert answer.value > geometric("How do I bake bread?").value
    assert answer.normalized == pytest.approx((answer.value + 1) / 2)


def test_a_blank_response_has_no_score():
    with pytest.raises(UnscorableError) as raised:
        geometric(" \n", CONTEXT)
    assert raised.value.reason == "no_text"


def test_surrogates_and_huge_texts_are_scored():
    assert geometric("Paris \ud800 " * 500_000, "x" * 5_000_000, "\udfff").method == "sgi"


@pytest.mark.slow
def test_onnx_and_sentence_transformers_agree(model_folder):
    pytest.importorskip("sentence_transformers")
    ours, theirs = OnnxEncoder(model_folder), TransformersEncoder(DEFAULT_MODEL)
    for text in (
        "",
        CONTEXT,
        " Grüße aus 東京 🙂 [SEP]\n",
        "A long, unrepetitive text: " + " ".join(map(str, range(900))),
    ):
        assert np.abs(ours.embed(text) - theirs.embed(text)).max() < 1e-4
