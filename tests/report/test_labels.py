"""Labelling in the page, and the file that it saves."""

import json

import pytest

from groundlens_otel.grounding.labelled import read_labelled
from groundlens_otel.report import render_html
from tests.rebuild import runs
from tests.report import shop
from tests.support import until


@pytest.fixture
def save(tab, downloads):
    def save():
        (file := downloads / "labels.json").unlink(missing_ok=True)
        tab.click(".save")
        until(lambda: tab.js("true") and file.exists() and file.read_bytes().endswith(b"\n}\n"))
        return file

    return save


def test_the_doubted_answers_are_labelled_by_keyboard_and_the_marks_outlast_the_report(tab, morning, save):
    tab.show(morning.page).click(".tabs button", "Label")
    for number, key in enumerate("wrr", 1):
        tab.says(".pager b", f"Answer {number} of 4")
        tab.type(key)
    tab.says(".pager b", "Answer 4 of 4")
    tab.type("k")
    tab.shows(".marks [aria-pressed=true]", "Answer is right r")
    tab.type("u")
    tab.shows(".save", "Save 2 labels")
    tab.reload()
    tab.says(".pager", "Answer 3 of 4 2 marked")
    tab.show(render_html(morning.traces[:-2]), "#?view=label").shows(".marked", "marked wrong", "marked right")
    labels = json.loads(save().read_text("utf-8"))["labels"]
    assert {(label["group"], label["hallucinated"]) for label in labels} == {
        ("customer-1", True),
        ("customer-2", False),
    }


def test_quick_keys_never_mark_an_answer_that_is_not_shown(tab, morning):
    tab.show(morning.page, "#?view=label").says(".pager b", "Answer 1 of 4")
    tab.js(
        "['w', 'r'].forEach((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    tab.says(".pager b", "Answer 2 of 4")
    tab.shows(".marked", "marked wrong")


def test_a_miss_is_marked_with_its_words(tab, morning, save):
    tab.show(morning.traces[1].to_html()).type("j")
    tab.js("getSelection().selectAllChildren(find('.answer'))")
    tab.type("m")
    (label,) = json.loads(save().read_text("utf-8"))["labels"]
    assert (label["mark"], label["hallucinated"], label["triage"]) == ("missed", True, "trusted")
    assert label["missed_words"] == "There is nothing else."


def test_a_label_gives_the_scorer_the_same_question_again(tab, save):
    def run():
        script = [shop.LOOK_UP, "The fee is 15 euros.", shop.REFUND, "As I said, the fee is 15 euros."]
        shop.converse("thread", ["Where is A-77?", "Refund it."], script)

    scorer = runs.NumberScorer()
    tab.show(render_html(shop.traces_of(shop.record(run, scorer=scorer, scoring="inline"))), "#?view=chat")
    tab.says(".chat", "As I said")
    tab.type("jw" * 4)
    tab.shows(".save", "Save 4 labels")

    def asked(answer):
        calls = [(call.name, call.arguments, call.answer_arguments) for call in answer.tool_calls]
        return repr((answer.question, answer.response, answer.evidence, calls, answer.node, answer.role))

    assert sorted(asked(row.answer) for row in read_labelled(save())) == sorted(map(asked, scorer.answers))


def test_labels_without_content_say_so(tab, save, command):
    (trace,) = shop.traces_of(shop.record(shop.crash, capture_content=False))
    tab.show(trace.to_html()).click(".marks button", "wrong")
    ran = command("calibrate", save())
    tab.says(".alert", "1 label cannot teach the scorer")
    assert ran.status == 2 and "content was not captured" in ran.err


def test_marks_that_the_browser_will_not_keep_can_still_be_saved(tab, morning, save):
    tab.show(morning.page, "#?view=label").says(".pager b", "Answer 1 of 4")
    tab.js("void (Storage.prototype.setItem = () => { throw new Error('full') })")
    tab.type("w")
    tab.says(".pager", "Answer 2 of 4 1 marked")
    tab.says(".alert", "Save the labels before you leave")
    assert len(read_labelled(save())) == 1
