import asyncio

import pytest
from langchain_core.messages import AIMessage

from groundlens_otel import averdict_of, verdict_of
from tests import support
from tests.guard.kit import WRONG, FareScorer, turns


@pytest.mark.parametrize("scoring", ["background", "inline"])
def test_a_later_node_reads_the_verdict_which_is_worked_out_once(traced, run, scoring):
    recording, replies = traced(scorer=FareScorer(), scoring=scoring), []
    graph = support.chain(
        quote=lambda state: replies.append(turns(WRONG).invoke("?").model_copy()),
        route=lambda state: {"log": [verdict_of(replies[0]).triage]},
    )
    assert run(graph, {})["log"] == ["flagged"]
    assert recording.one("chat").attributes["groundlens.triage"] == verdict_of(replies[0]).triage
    assert len(recording.scorer.asked) == 1


def test_a_streamed_reply_has_a_verdict(recording):
    first, *rest = turns(WRONG).stream("?")
    assert verdict_of(sum(rest, first)).flagged


def test_other_messages_have_none(recording):
    reply = turns(WRONG).invoke("?")
    others = [AIMessage(WRONG), reply.model_copy(update={"content": "Edited."}), turns("").invoke("?")]
    assert [verdict_of(each) for each in others] == [None] * 3
    with pytest.raises(TypeError, match="message"):
        verdict_of(WRONG)


def test_the_async_form_waits_without_blocking(recording):
    recording.scorer.gate.clear()

    async def main():
        reply = await turns(WRONG).ainvoke("?")
        waiting = asyncio.create_task(averdict_of(reply))
        assert await averdict_of(reply, timeout=0.05) is None
        assert not waiting.done()
        recording.scorer.gate.set()
        return await waiting

    assert asyncio.run(main()).flagged
