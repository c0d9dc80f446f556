"""A person decides on the very answer that they were shown."""

import asyncio
import itertools
import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt

from groundlens_otel import AgentTrace, AnswerGuard, UngroundedAnswerError, verdict_of
from tests import support
from tests.guard.kit import (
    ASK,
    FALLBACK,
    LOOK_UP,
    RIGHT,
    STILL_WRONG,
    WRONG,
    Quote,
    actions,
    heard,
    invoking,
    said,
    turns,
)
from tests.support import THREAD

APPROVE = {"decisions": [{"type": "approve"}]}
REJECT = {"decisions": [{"type": "reject", "message": "No."}]}
TYPED = "For you it is $55."  # as wrong as the model's, but a person's


def edit(arguments, name="answer"):
    return {"decisions": [{"type": "edit", "edited_action": {"name": name, "args": arguments}}]}


def shown(result):
    (pause,) = result["__interrupt__"]
    (request,) = pause.value["action_requests"]
    return request["args"]


def one_node(function):
    return support.chain(InMemorySaver(), quote=lambda state: {"log": function()})


@pytest.mark.parametrize(
    ("decision", "delivered", "action", "final"),
    [
        (APPROVE, WRONG, "approve", "flagged"),
        ([{"type": "accept"}], WRONG, "approve", "flagged"),
        (edit({"text": TYPED}), TYPED, "edit", None),
        ({"type": "respond", "message": TYPED}, TYPED, "edit", None),
        (REJECT, FALLBACK, "reject", None),
        (edit({"text": 5}), FALLBACK, "reject", None),
        ("yes?", FALLBACK, "reject", None),
    ],
)
def test_each_decision(recording, build, run, decision, delivered, action, final):
    model = turns(LOOK_UP, WRONG, STILL_WRONG)
    graph = build(AnswerGuard("pause"), model, checkpointer=InMemorySaver())
    paused = run(graph, ASK, THREAD)
    assert shown(paused) == {"text": WRONG}
    assert "The fare of NX214 is $100." in paused["__interrupt__"][0].value["description"]
    first = len(recording.spans())

    last = run(graph, Command(resume=decision), THREAD)["messages"][-1]
    assert (last.content, actions(recording)) == (delivered, ["pause", action])
    assert len(model.prompts) == len(recording.spans("chat")) == len(recording.scorer.asked) == 2
    resumed = recording.spans()[first:]
    assert not any("gen_ai.usage.output_tokens" in span.attributes for span in resumed)
    finals = [AgentTrace.from_spans(resumed).final, verdict_of(last)]
    assert [each and each.triage for each in finals] == [final, final]
    assert resumed[0].attributes.get("groundlens.final.triage") == final


def test_the_approved_answer_is_streamed_once(recording, build, method):
    graph = build(AnswerGuard("pause"), turns(LOOK_UP, WRONG, STILL_WRONG), checkpointer=InMemorySaver())
    (pause,) = graph.invoke(ASK, THREAD)["__interrupt__"]
    assert said(heard(graph, Command(resume={pause.id: APPROVE}), THREAD, method)) == WRONG


def test_resuming_without_a_decision_asks_again_about_the_same_answer(recording):
    model = turns(WRONG, STILL_WRONG)
    graph = invoking(AnswerGuard("pause"), model, checkpointer=InMemorySaver())
    assert shown(graph.invoke(ASK, THREAD)) == shown(graph.invoke(None, THREAD)) == {"text": WRONG}
    assert graph.invoke(Command(resume=APPROVE), THREAD)["messages"][-1].content == WRONG
    assert len(model.prompts) == 1


def test_a_prompt_that_changes_between_runs_gets_the_same_answer(recording):
    clock, guard = itertools.count(), AnswerGuard("pause")
    greet, quote = guard.wrap(turns("Hello to you.")), guard.wrap(turns(WRONG, STILL_WRONG))
    graph = one_node(lambda: [chat.invoke(f"It is {next(clock)} o'clock.").content for chat in (greet, quote)])
    graph.invoke({}, THREAD)
    assert graph.invoke(Command(resume=APPROVE), THREAD)["log"] == ["Hello to you.", WRONG]


def test_several_answers_and_the_applications_own_questions_in_one_node(recording, run):
    model = turns(WRONG, STILL_WRONG, RIGHT)
    chat = AnswerGuard("pause").wrap(model)
    graph = one_node(lambda: [interrupt("a"), chat.invoke("1").content, interrupt("b"), chat.invoke("2").content])
    result, asked = run(graph, {}, THREAD), []
    for answer in ("A", APPROVE, "B", edit({"text": TYPED})):
        value = result["__interrupt__"][0].value
        asked.append(value if isinstance(value, str) else value["args"]["text"])
        result = run(graph, Command(resume=answer), THREAD)
    assert asked == ["a", WRONG, "b", STILL_WRONG]
    assert (result["log"], len(model.prompts)) == (["A", WRONG, "B", TYPED], 2)


def test_an_approval_is_not_used_twice(recording):
    chat = AnswerGuard("pause").wrap(turns(WRONG, STILL_WRONG))
    graph = one_node(lambda: [chat.invoke("?").content, chat.invoke("?").content])
    graph.invoke({}, THREAD)
    assert shown(graph.invoke(Command(resume=APPROVE), THREAD)) == {"text": STILL_WRONG}
    assert shown(graph.invoke(None, THREAD)) == {"text": STILL_WRONG}


def test_an_earlier_call_that_is_flagged_only_on_resuming_does_not_take_the_decision(recording):
    guard = AnswerGuard("pause")
    greet, quote = guard.wrap(turns("Hello to you.", STILL_WRONG)), guard.wrap(turns(WRONG, RIGHT))
    graph = one_node(lambda: [greet.invoke("Hi").content, quote.invoke("?").content])
    graph.invoke({}, THREAD)
    assert shown(graph.invoke(Command(resume=APPROVE), THREAD)) == {"text": STILL_WRONG}
    assert graph.invoke(Command(resume=REJECT), THREAD)["log"] == [FALLBACK, WRONG]


@pytest.mark.parametrize("is_async", [False, True])
def test_answers_of_a_batch_are_reviewed_one_at_a_time(recording, is_async):
    class Numbered(type(turns())):
        def _reply(self, messages):
            self.prompts.append(messages)
            return AIMessage(f"For {messages[0].content} it is ${len(self.prompts)}00.")

    chat, names = AnswerGuard("pause").wrap(Numbered(script=[])), ["Ann", "Bo", "Cy"]
    graph = one_node(
        lambda: [each.content for each in (asyncio.run(chat.abatch(names)) if is_async else chat.batch(names))]
    )
    result, approved = graph.invoke({}, THREAD), []
    while "__interrupt__" in result:
        approved.append(shown(result)["text"])
        result = graph.invoke(Command(resume=APPROVE), THREAD)
    assert result["log"] == sorted(approved)


def test_structured_output_is_edited_by_its_fields(recording):
    def paused():
        chat = AnswerGuard("pause").wrap(turns([("Quote", {"answer": WRONG})])).with_structured_output(Quote)
        graph = one_node(lambda: [chat.invoke("?").answer])
        assert shown(graph.invoke({}, THREAD)) == {"answer": WRONG}
        return graph

    assert paused().invoke(Command(resume=edit({"answer": TYPED}, "Quote")), THREAD)["log"] == [TYPED]
    with pytest.raises(UngroundedAnswerError):
        paused().invoke(Command(resume=REJECT), THREAD)


def test_retries_and_fallbacks_do_not_take_a_pause_for_a_failure(recording):
    model, spare = turns(WRONG), turns(RIGHT)
    guard = AnswerGuard("pause")
    for chat in (guard.wrap(model).bind(a=1).with_retry(), guard.wrap(model.with_fallbacks([spare]))):
        assert shown(one_node(lambda chat=chat: [chat.invoke("?").content]).invoke({}, THREAD)) == {"text": WRONG}
    assert (len(model.prompts), spare.prompts) == (2, [])


def test_pause_without_a_checkpointer_says_so_before_any_answer(recording, build):
    model = turns(RIGHT)
    for runnable, request in ((build(AnswerGuard("pause"), model), ASK), (AnswerGuard("pause").wrap(model), "?")):
        with pytest.raises(RuntimeError, match="checkpointer"):
            runnable.invoke(request)
    assert model.prompts == []


def test_another_process_resumes(recording, tmp_path):
    support.run_python(
        """
        from langgraph.checkpoint.sqlite import SqliteSaver
        from groundlens_otel import AnswerGuard
        from tests.guard.kit import ASK, LOOK_UP, WRONG, FareScorer, invoking, turns
        from tests.support import THREAD, Traced

        Traced(scorer=FareScorer())
        with SqliteSaver.from_conn_string("saved.db") as saver:
            invoking(AnswerGuard("pause"), turns(LOOK_UP, WRONG), checkpointer=saver).invoke(ASK, THREAD)
        """,
        tmp_path,
    )
    with SqliteSaver.from_conn_string(str(tmp_path / "saved.db")) as saver:
        graph = invoking(AnswerGuard("pause"), turns(), checkpointer=saver)
        last = graph.invoke(Command(resume=APPROVE), THREAD)["messages"][-1]
    assert (last.content, verdict_of(last).findings[0].text) == (WRONG, "$239")


def test_a_note_of_version_1_is_read(recording):
    note = json.loads((support.ROOT / "tests/fixtures/guard-note-1.json").read_text())
    saver = InMemorySaver()
    graph = invoking(AnswerGuard("pause"), turns(STILL_WRONG), checkpointer=saver)
    graph.invoke(ASK, THREAD)
    state = graph.get_state(THREAD)
    saver.put_writes(state.config, [("__resume__", [note])], state.tasks[0].id)
    assert graph.invoke(Command(resume=APPROVE), THREAD)["messages"][-1].content == WRONG
