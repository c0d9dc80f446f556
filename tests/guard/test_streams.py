"""A rejected answer reaches no stream, and a cleared one reaches it once."""

import asyncio
import inspect
import itertools
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.types import Command

from groundlens_otel import AnswerGuard, UngroundedAnswerError, verdict_of
from tests.guard.kit import (
    ASK,
    FALLBACK,
    LOOK_UP,
    RIGHT,
    WRONG,
    FareScorer,
    Turns,
    actions,
    collect,
    deep,
    heard,
    invoking,
    leaks,
    said,
    turns,
)
from tests.support import THREAD, WordScorer

MODES = ["messages", "updates", "values", "custom", "debug", "tasks", "checkpoints"]
HELLO = "Thanks for asking."
releases = pytest.mark.parametrize("release", ["whole", "sentence"])


class Overhears(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def note(self, *args, **kwargs):
        self.events.append((args, kwargs))

    on_chat_model_start = on_llm_new_token = on_llm_end = on_llm_error = on_chain_end = on_chain_error = note


def every_mode(graph):
    return collect(graph.stream(ASK, THREAD, stream_mode=MODES, subgraphs=True))


def every_mode_async(graph):
    return collect(graph.astream(ASK, THREAD, stream_mode=MODES, subgraphs=True))


def events_v2(graph):
    return collect(graph.astream_events(ASK, THREAD, version="v2"))


def log(graph):
    return collect(graph.astream_log(ASK, THREAD))


def events_v3(graph):
    if "stream_events" not in vars(Pregel):
        pytest.skip("this LangGraph has no v3 events")
    return list(graph.stream_events(ASK, THREAD, version="v3"))


def events_v3_async(graph):
    if "stream_events" not in vars(Pregel):
        pytest.skip("this LangGraph has no v3 events")

    async def main():
        stream = graph.astream_events(ASK, THREAD, version="v3")
        return [each async for each in (await stream if inspect.isawaitable(stream) else stream)]

    return asyncio.run(main())


STREAMS = [every_mode, every_mode_async, events_v2, log, events_v3, events_v3_async]


@releases
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("stream", STREAMS)
def test_no_stream_callback_or_checkpoint_has_the_rejected_answer(recording, build, stream, release):
    own, given, saver = Overhears(), Overhears(), InMemorySaver()
    model = turns(LOOK_UP, f"{HELLO} {WRONG}", f"{HELLO} {RIGHT}", callbacks=[own])
    graph = build(AnswerGuard(release=release), model, checkpointer=saver)
    seen = stream(graph.with_config(callbacks=[given]) if stream is every_mode else graph)
    assert leaks(seen, "100 today")
    assert leaks(own.events, "100 today")
    assert not leaks([seen, own.events, given.events, list(saver.list(None))])
    last = graph.get_state(THREAD).values["messages"][-1]
    assert (said([last]), verdict_of(last).triage) == (f"{HELLO} {RIGHT}", "trusted")
    assert len(recording.spans("chat")) == 3


@pytest.mark.parametrize("stream", [every_mode, events_v2])
def test_nor_does_a_deep_agents(recording, stream):
    seen = stream(deep(AnswerGuard(), turns(LOOK_UP, WRONG, RIGHT)))
    assert leaks(seen, "100 today")
    assert not leaks(seen)


def test_nor_does_the_error_of_raise(recording, build):
    seen = []
    with pytest.raises(UngroundedAnswerError):
        seen.extend(
            build(AnswerGuard("raise"), turns(LOOK_UP, WRONG)).stream(ASK, stream_mode=MODES[:5], subgraphs=True)
        )
    assert leaks(seen, "100")
    assert not leaks(seen)


def test_only_the_interrupt_has_a_paused_answer(recording, build):
    graph = build(AnswerGuard("pause"), turns(LOOK_UP, WRONG), checkpointer=InMemorySaver())
    assert said(heard(graph, config=THREAD)) == ""
    state = graph.get_state(THREAD)
    assert leaks(state.interrupts)
    assert not leaks(state.values)
    assert not leaks(collect(graph.stream(Command(resume={"type": "reject"}), THREAD, stream_mode=MODES[:4])))


def test_nor_does_a_model_that_asks_another(recording, method):
    hidden = turns(WRONG, RIGHT)

    class Relay(Turns):
        def _reply(self, messages):
            return hidden.invoke(messages)

    assert said(heard(invoking(AnswerGuard("replace"), Relay(script=[])), method=method)) == FALLBACK


@releases
@pytest.mark.parametrize("fields", [{}, {"disable_streaming": True}])
def test_the_messages_stream_has_the_tool_call_and_the_answer_once(recording, build, method, release, fields):
    chunks = heard(build(AnswerGuard(release=release), turns(LOOK_UP, WRONG, RIGHT, **fields)), method=method)
    assert said(chunks) == RIGHT
    assert [call["args"] for chunk in chunks for call in chunk.tool_calls] == [{"flight": "NX214"}]
    assert len({chunk.id for chunk in chunks}) == 2


def test_a_step_that_is_known_to_be_working_streams_as_it_comes(traced, method):
    traced(scorer=FareScorer(), roles={"model": "working"})
    chunks = heard(invoking(AnswerGuard(), turns(WRONG)), method=method)
    assert [chunk.content for chunk in chunks if chunk.content] == ["The", " fare", " is", " $239", " today."]


class Pieces(Turns):
    """Each step is a list of chunks' contents. A function among them is called when the stream gets there."""

    def _stream(self, messages, *args, **kwargs):
        self.prompts.append(messages)
        for piece in self.script[min(len(self.prompts), len(self.script)) - 1]:
            if callable(piece):
                piece()
            else:
                yield ChatGenerationChunk(message=AIMessageChunk(piece))


def by_sentence(*script, method="stream", **options):
    chat = AnswerGuard(release="sentence", **options).wrap(Pieces(script=list(script)))
    return [text for chunk in collect(getattr(chat, method)("It is $100, or $100.50.")) if (text := said([chunk]))]


def test_a_sentence_leaves_before_the_model_writes_the_next(recording, method):
    arrived = threading.Event()
    model = Pieces(script=[["Thanks for", " asking.", lambda: arrived.wait(60) or 1 / 0, " Good", " bye."]])
    listener = Overhears()
    listener.on_llm_new_token = lambda *args, **kwargs: arrived.set()
    chunks = collect(getattr(AnswerGuard(release="sentence").wrap(model), method)("Hi", {"callbacks": [listener]}))
    assert [chunk.content for chunk in chunks if chunk.content] == [HELLO, " Good bye."]


def test_release_stops_at_the_first_fault(recording, method):
    pieces = [f"One moment. {HELLO} The fare is", " $239. Have a good trip."]
    assert by_sentence(pieces, on_flagged="replace", method=method) == ["One moment.", f" {HELLO}", f" {FALLBACK}"]


@pytest.mark.parametrize("retry", [f"{HELLO} {RIGHT}", RIGHT])
def test_a_retry_goes_on_from_what_was_released(recording, retry):
    assert by_sentence([f"{HELLO} {WRONG}"], [retry]) == [HELLO, f" {RIGHT}"]


def test_a_flagged_sentence_stays_back_when_the_whole_gets_no_score(recording):
    score = recording.scorer.score
    recording.scorer.score = lambda answer: 1 / 0 if "Bye" in answer.response else score(answer)
    assert by_sentence([f"{WRONG} Bye"], on_flagged="replace") == [FALLBACK]


def test_a_full_stop_inside_a_number(recording):
    assert "".join(by_sentence(["It is $100.", "50 in all. Bye now."])) == "It is $100.50 in all. Bye now."
    assert not leaks(by_sentence(["It is $100.", "99 in all."], on_flagged="replace"), "100.99")
    assert actions(recording) == ["replace"]


def test_an_answer_of_one_sentence_is_scored_once(recording):
    assert by_sentence(["It is", " $100 today."]) == ["It is $100 today."]
    assert len(recording.scorer.asked) == 1


@pytest.mark.parametrize(
    "pieces",
    [
        ['{"answer": "Thanks for asking. ', 'It is $239."}'],
        ["<think>Say $239.</think>", f"{HELLO} {WRONG}"],
        [
            [{"type": "thinking", "thinking": "Say $239.", "index": 0}],
            [{"type": "text", "text": f"{HELLO} {WRONG}", "index": 1}],
        ],
    ],
    ids=["json", "tags", "block"],
)
def test_structured_output_and_thinking_are_held_whole(recording, pieces):
    assert by_sentence(pieces, on_flagged="replace", fallback=lambda score: "No.") == ["No."]


def test_closing_the_stream_closes_the_models_and_ends_the_span(recording, method):
    chat = AnswerGuard(release="sentence").wrap(Pieces(script=[[f"{HELLO} ", lambda: 1 / 0]]))

    async def main():
        stream = chat.astream("Hi")
        await anext(stream)
        await stream.aclose()

    if method == "stream":
        next(stream := chat.stream("Hi"))
        stream.close()
    else:
        asyncio.run(main())
    assert recording.one("chat").attributes["langgraph.stopped"] == "abandoned"


SENTENCES = ["Good day!", "It is $100.", "1. Pay $100.50 now", "票价是 $100。", 'He said "yes."', "It is $239."]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5), st.sampled_from([" ", "\n"]), st.data())
def test_however_the_text_is_cut_only_its_cleared_start_leaves(recording, sentences, gap, data):
    text = gap.join(sentences)
    cuts = [0, *sorted(data.draw(st.sets(st.integers(1, len(text) - 1)))), len(text)]
    pieces = [text[start:end] for start, end in itertools.pairwise(cuts)]
    if data.draw(st.booleans()):
        pieces = [[{"type": "text", "text": piece, "index": 0}] for piece in pieces]
    released = "".join(by_sentence(pieces, on_flagged="replace"))
    if "$239" in text:
        assert released.endswith(FALLBACK)
        assert text[: text.index("$239")].startswith(released.removesuffix(FALLBACK).strip())
    else:
        assert released == text


def test_the_judge_has_the_last_word_and_is_not_overheard(traced, method):
    opinion = '{"findings": [{"part": 1, "quote": "$239", "status": "contradicted", "reason": "It is $100."}]}'
    recording = traced(scorer=WordScorer(), judge=turns(opinion, '{"findings": []}'), judge_on="always")
    graph = invoking(AnswerGuard(), turns(LOOK_UP, WRONG, RIGHT))
    assert said(heard(graph, method=method)) == RIGHT
    assert [span.attributes["groundlens.method"] for span in recording.spans("chat")[1:]] == ["judge", "judge"]
