"""After a halt, or an approval that nobody gave, the thread is still one that a provider accepts."""

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import ToolExecutionBlockedError
from tests.policy.kit import HELLO, prebuilt
from tests.support import THREAD, agent, model


def unanswered(messages):
    """As a provider checks: each call's result follows it at once, and once."""
    waiting = []
    for message in messages:
        if message.type == "tool":
            waiting.remove(message.tool_call_id)
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in getattr(message, "tool_calls", ())]
    return waiting


@pytest.mark.parametrize("build", [agent, prebuilt])
@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("ending", ["denied", "rejected", "never answered"])
def test_the_next_turn_has_a_result_for_each_call(build, durability, ending, guarded, tools, run):
    guarded()
    stopped = ("delete_files" if ending == "denied" else "send_email", {})
    graph = build(model([("get_weather", {}), stopped], "Hello."), tools.all, checkpointer=InMemorySaver())
    for given in (HELLO, Command(resume="Not today."))[: 1 + (ending == "rejected")]:
        try:
            run(graph, given, THREAD, durability=durability)
        except ToolExecutionBlockedError:
            assert ending != "never answered"
    messages = run(graph, HELLO, THREAD, durability=durability)["messages"]
    assert ([each.type for each in messages], unanswered(messages)) == (
        ["human", "ai", "tool", "tool", "human", "ai"],
        [],
    )
    assert (messages[2].content == "get_weather done") == ("get_weather" in tools.names)
    cause = {"denied": "rule 'deny_list'", "rejected": "Not today.", "never answered": "none was given"}[ending]
    assert messages[3].status == "error" and cause in messages[3].content
    assert graph.get_state(THREAD).values["messages"] == messages


@pytest.mark.parametrize("mend", ["result", "removal"])
def test_an_application_that_mends_the_thread_itself_is_left_to(mend, guarded, tools):
    guarded()
    graph = agent(model([("delete_files", {})], "Hello."), tools.all, checkpointer=InMemorySaver())
    with pytest.raises(ToolExecutionBlockedError):
        graph.invoke(HELLO, THREAD)
    asker = graph.get_state(THREAD).values["messages"][-1]
    own = (
        {"role": "tool", "content": "No.", "tool_call_id": "call_0_0"} if mend == "result" else RemoveMessage(asker.id)
    )
    first = next(graph.stream({"messages": [own, ("user", "hi")]}, THREAD, stream_mode="values"))["messages"]
    assert [each.content for each in first if each.type == "tool"] == (["No."] if mend == "result" else [])


def test_a_deep_agent_after_a_halt_in_its_sub_agent(guarded, tools):
    deepagents = pytest.importorskip("deepagents")
    guarded()
    clerk = {"name": "clerk", "description": "Tidies.", "system_prompt": "Tidy.", "tools": tools.all}
    boss = model([("task", {"subagent_type": "clerk", "description": "Tidy up."})], "Hello.")
    clerk["model"] = model([("delete_files", {})])
    graph = deepagents.create_deep_agent(boss, subagents=[clerk], checkpointer=InMemorySaver())
    with pytest.raises(ToolExecutionBlockedError):
        graph.invoke(HELLO, THREAD)
    graph.invoke(HELLO, THREAD)
    messages = graph.get_state(THREAD).values["messages"]
    assert unanswered(messages) == [] and "deny_list" in messages[2].content
