"""Text that a model wrote is worth what its own verdict was, however it comes back."""

import json
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from tests.history.kit import steps, verdicts
from tests.support import THREAD, Library, agent, chain, echo, looks_up, model, says

DRAFT = "The fare is 180 dollars for each adult. The café at the gate costs 239 dollars a day."
FORMS = {
    "pasted": lambda text: f"Check this: {text} Thanks",
    "json": lambda text: json.dumps({"draft": text.replace(". ", ".\n")}),
    "upper case": str.upper,
    "bold": lambda text: text.replace("239 dollars", "**239** dollars"),
    "wrapped": lambda text: textwrap.fill(text, 20),
    "numbered lines": lambda text: "\n".join(f"{n:6}\t{line}" for n, line in enumerate(textwrap.wrap(text, 30), 1)),
    "cut short": lambda text: text[:-5],
}


def passes_on(reply, form=str):
    return lambda state: says(reply, form(state["log"][-1]))(state)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_what_was_not_borne_out_supports_nothing_and_taints(recording, form):
    first = says(DRAFT, "Tell me. An adult pays 180.")
    chain(first=first, second=passes_on("It is 239.", form), third=says("Apart.")).invoke({"log": []})
    assert verdicts(recording) == ["flagged", ("flagged", 0), "trusted"]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_what_was_borne_out_still_supports(recording, form):
    chain(first=says(DRAFT, "Tell me. An adult pays 180."), second=passes_on("It is 180.", form)).invoke({"log": []})
    assert steps(recording)[1].triage == "trusted"
    assert recording.scorer.evidence("model") == "The fare is 180 dollars for each adult."


def test_rewording_does_not_launder(recording):
    nodes = {"a": says(DRAFT, "180"), "b": passes_on("A day in the café comes to 239."), "c": passes_on("Pay 239.")}
    chain(**nodes).invoke({"log": []})
    assert [step.triage for step in steps(recording)] == ["flagged"] * 3
    assert 1 in steps(recording)[2].tainted_by


@pytest.mark.parametrize("reply", ["239", '{"answer": 239}', "票价是 239 元。"])
def test_nor_does_picking_the_value_out(recording, reply):
    chain(first=says(reply), second=says("It is 239.", "Write an email that quotes $239.")).invoke({"log": []})
    assert verdicts(recording) == ["flagged", ("flagged", 0)]


def test_nor_does_our_own_explanation(recording):
    graph = agent(model("The fee is 35 euros.", "Yes, 35."), [echo], checkpointer=InMemorySaver())
    graph.invoke({"messages": ["What is the fee?"]}, THREAD)
    graph.invoke({"messages": [f"A check said: {steps(recording)[0].score.explanation} Are you sure?"]}, THREAD)
    assert verdicts(recording) == ["flagged", ("flagged", 0)]


def test_a_working_step_lends_only_what_it_was_shown(recording):
    plan = "Plan:\nTell the customer that order 1042 is covered against water damage."
    chain(first=says(plan, "Is my order 1042 covered?"), second=passes_on("Order 1042.")).invoke({"log": []})
    assert verdicts(recording) == ["trusted", "trusted"]
    assert "water" not in recording.scorer.evidence()


def test_a_guess_taints_only_the_step_that_takes_it_up(recording):
    plan = says("Plan: find out whether the fee is 35 euros.")
    chain(plan=plan, careful=passes_on("I do not know.")).invoke({"log": []})
    chain(plan=plan, careless=passes_on("The fee is 35.")).invoke({"log": []})
    assert verdicts(recording) == ["review", "trusted", "review", ("flagged", 2)]


def test_a_step_that_was_not_scored_vouches_for_nothing(traced):
    t = traced(roles={"first": "skip"})
    chain(first=says(DRAFT), second=passes_on("Fine.")).invoke({"log": []})
    assert len(t.spans("chat")) == 2
    assert "239" not in "".join(passage.text for passage in t.scorer.answers["Fine."].evidence)


def test_explicit_context_does_not_launder(recording):
    ask = lambda state: {"log": [model("It is 239.").invoke("q", {"metadata": {"context": state["log"][-1]}}).content]}  # noqa: E731
    chain(first=says(DRAFT), second=ask).invoke({"log": []})
    assert verdicts(recording) == ["flagged", ("flagged", 0)]


@pytest.mark.parametrize("read", [looks_up, lambda text: lambda _: Library(texts=[text]).invoke("q") and None])
def test_a_memory_does_not_launder_in_another_thread(recording, read):
    memory = "The customer has a discount of 40 percent on every order."
    model([("save_memory", {"content": memory})]).invoke("Hello.", {"metadata": {"thread_id": "earlier"}})
    chain(recall=read(memory), speak=says("You get 40 percent off.")).invoke({"log": []}, THREAD)
    assert verdicts(recording) == ["flagged", ("flagged", 0)]


def test_a_file_that_was_written_before_a_restart_does_not_launder(recording):
    text = "Capacity reached 62 gigawatts over the course of last year."
    calls = [{"name": name, "args": args, "id": name} for name, args in (("write", {"content": text}), ("read", {}))]
    prompt = [HumanMessage("Report."), AIMessage("", tool_calls=calls), ToolMessage("Done.", tool_call_id="write")]
    model("", "It is 62.").invoke([*prompt, ToolMessage(f"     1\t{text}", tool_call_id="read")])
    assert verdicts(recording) == ["flagged"]


def test_a_person_may_choose_what_the_model_proposed(recording):
    graph = agent(
        model("Which suits you?\nRoom 214\nRoom 301", "Room 214 it is."), [echo], checkpointer=InMemorySaver()
    )
    graph.invoke({"messages": ["I need a room."]}, THREAD)
    graph.invoke({"messages": ["Room 214"]}, THREAD)
    assert steps(recording)[-1].triage == "trusted"


@pytest.mark.parametrize("look", [looks_up, lambda text: lambda _: Library(texts=[text]).invoke("q") and None])
def test_a_query_is_not_cut_from_what_it_found(recording, look):
    found = "Top result: the Eiffel Tower height is 330 metres, with its antenna."
    chain(query=says("Eiffel Tower height"), look=look(found), speak=says("330 metres.")).invoke({"log": []})
    assert found in recording.scorer.evidence()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1).filter(str.strip))
def test_an_echo_takes_nothing_from_the_evidence(recording, text):
    chain(first=says(text, text), second=says("Again.", text)).invoke({"log": []})
    assert recording.scorer.evidence() == text
