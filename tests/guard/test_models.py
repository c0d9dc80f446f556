"""The guard around real clients, other runnables and other middleware."""

import json

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import AnswerGuard, UngroundedAnswerError, verdict_of
from tests import standins
from tests.guard.kit import (
    ASK,
    FALLBACK,
    LOOK_UP,
    RIGHT,
    WRONG,
    Quote,
    actions,
    collect,
    fare,
    heard,
    invoking,
    leaks,
    said,
    turns,
    with_middleware,
)
from tests.standins import stand_in
from tests.support import THREAD

CLIENTS = {
    "openai": lambda server: server.openai(),
    "responses": lambda server: server.openai(use_responses_api=True),
    "anthropic": lambda server: server.anthropic(),
    "gemini": lambda server: server.gemini(),
    "bedrock": lambda server: server.bedrock(),
    "ollama": lambda server: server.ollama(),
}
KNOWN = "It is $100. What does it cost?"


@pytest.mark.parametrize("way", ["invoke", "whole", "sentence"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_client_is_repaired(recording, client, way):
    wrong, right = (f"Thanks for asking. {text}" for text in (WRONG, RIGHT))
    with stand_in(LOOK_UP, wrong, right) as server:
        guard = AnswerGuard(release="sentence" if way == "sentence" else "whole")
        graph = invoking(guard, CLIENTS[client](server), checkpointer=InMemorySaver())
        if way == "invoke":
            graph.invoke(ASK, THREAD)
        else:
            chunks = heard(graph, config=THREAD, method="astream")
            assert said(chunks) == right
            assert not leaks(chunks)
            assert sum(bool(said([chunk])) for chunk in chunks) == (2 if way == "sentence" else 1)
    messages = graph.get_state(THREAD).values["messages"]
    last = next(message for message in reversed(messages) if message.type == "ai")
    assert (said([last]), verdict_of(last).triage) == (right, "trusted")
    assert not leaks(messages)
    assert "contradicts" in json.dumps(server.requests[2])
    tokens = [span.attributes["gen_ai.usage.output_tokens"] for span in recording.spans("chat")]
    assert tokens == [standins.OUTPUT] * 3
    assert len(server.requests) == 3


@pytest.mark.parametrize("client", ["openai", "responses", "anthropic"])
def test_a_real_clients_answer_is_approved_as_it_was(recording, client):
    with stand_in(WRONG, RIGHT) as server:
        graph = invoking(AnswerGuard("pause"), CLIENTS[client](server), checkpointer=InMemorySaver())
        graph.invoke(ASK, THREAD)
        assert said(heard(graph, Command(resume={"type": "approve"}), THREAD)) == WRONG
    assert len(server.requests) == 1


def as_json(text):
    return json.dumps({"answer": text})


def as_call(text):
    return [("Quote", {"answer": text})]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("client", "method", "form"),
    [
        ("openai", "json_schema", as_json),
        ("openai", "function_calling", as_call),
        ("anthropic", "function_calling", as_call),
    ],
)
def test_structured_output(recording, client, method, form, streams):
    def fallback(score):
        if form is as_json:
            return AIMessage(as_json("Unknown."))
        return AIMessage("", tool_calls=[{"name": "Quote", "args": {"answer": "Unknown."}, "id": None}])

    def ask(*texts, **options):
        with stand_in(*map(form, texts)) as server:
            chat = AnswerGuard(**options).wrap(CLIENTS[client](server)).with_structured_output(Quote, method=method)
            return list(chat.stream(KNOWN))[-1] if streams else chat.invoke(KNOWN)

    assert ask(WRONG, RIGHT) == Quote(answer=RIGHT)
    assert ask(WRONG, fallback=fallback) == Quote(answer="Unknown.")
    with pytest.raises(UngroundedAnswerError, match="function of the score"):
        ask(WRONG)


def test_the_raw_message_of_structured_output_is_the_cleared_one(recording, run):
    chat = AnswerGuard().wrap(turns(as_call(WRONG), as_call(RIGHT)).with_structured_output(Quote, include_raw=True))
    result = run(chat, KNOWN)
    assert (result["parsed"].answer, verdict_of(result["raw"]).triage) == (RIGHT, "trusted")


def test_an_agents_response_format(recording, run):
    graph = with_middleware(AnswerGuard(), turns(LOOK_UP, as_call(WRONG), as_call(RIGHT)), response_format=Quote)
    result = run(graph, ASK)
    assert result["structured_response"] == Quote(answer=RIGHT)
    assert not leaks(result)


def test_a_wrapped_model_is_a_chat_model_with_the_same_settings(recording):
    chat = AnswerGuard().wrap(turns(RIGHT, model_name="gpt-x", tags=["mine"]))
    assert isinstance(chat, BaseChatModel)
    assert (chat.model_name, chat.tags, chat.get_name()) == ("gpt-x", ["mine"], "Turns")
    chat.invoke(KNOWN)
    assert recording.one("chat").name == "chat gpt-x"


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_a_wrapped_model_serves_the_prebuilt_agent(recording):
    from langgraph.prebuilt import create_react_agent

    graph = create_react_agent(AnswerGuard().wrap(turns(LOOK_UP, WRONG, RIGHT)), [fare])
    assert said(heard(graph)) == RIGHT


def test_a_chain_is_guarded_at_its_model(recording, method):
    chain = ChatPromptTemplate([("user", "{question}")]) | turns(WRONG).with_config(tags=["t"]) | StrOutputParser()
    assert "".join(collect(getattr(AnswerGuard().wrap(chain), method)({"question": "?"}))) == FALLBACK


def test_with_retry_retries_failures_and_not_refusals(recording):
    class Flaky(type(turns())):
        def _reply(self, messages):
            reply = super()._reply(messages)
            return reply if len(self.prompts) > 1 else 1 / 0

    model = Flaky(script=[WRONG])
    with pytest.raises(UngroundedAnswerError):
        AnswerGuard("raise").wrap(model).with_retry(wait_exponential_jitter=False, stop_after_attempt=5).invoke("?")
    assert len(model.prompts) == 2


def test_explicit_context_is_the_evidence_of_each_attempt(recording):
    reply = AnswerGuard().wrap(turns(WRONG, RIGHT)).invoke("?", {"metadata": {"context": "It is $100."}})
    assert reply.content == RIGHT


def test_the_models_cache_and_rate_limit_still_serve(recording, method):
    class Counting(BaseRateLimiter):
        taken = 0

        def acquire(self, *, blocking=True):
            self.taken += 1

        async def aacquire(self, *, blocking=True):
            self.taken += 1

    for cache, calls in ((InMemoryCache(), 1), (None, 2)):
        model = turns(WRONG, cache=cache, rate_limiter=Counting())
        chat = AnswerGuard("replace").wrap(model)
        assert [said(collect(getattr(chat, method)("?"))) for _ in range(2)] == [FALLBACK] * 2
        assert len(model.prompts) == model.rate_limiter.taken == calls


def test_a_model_has_one_guard(recording):
    graph = with_middleware(AnswerGuard("replace"), AnswerGuard("raise").wrap(turns(WRONG)))
    assert graph.invoke(ASK)["messages"][-1].content == FALLBACK
    assert len(recording.spans("chat")) == len(recording.scorer.asked) == 1


@pytest.mark.parametrize(
    "given",
    ["openai:gpt-4.1", RunnableLambda(str), turns().configurable_fields(delay=ConfigurableField("delay"))],
    ids=["name", "function", "configurable"],
)
def test_what_cannot_be_guarded_is_refused(given):
    with pytest.raises(TypeError, match="no chat model"):
        AnswerGuard().wrap(given)


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_model_that_other_middleware_swaps_in_is_guarded(recording, method, place):
    middleware = pytest.importorskip("langchain.agents.middleware")
    others = [middleware.ModelFallbackMiddleware(turns(WRONG))]
    assert said(heard(with_middleware(AnswerGuard("replace"), turns(), **{place: others}), method=method)) == FALLBACK


@pytest.mark.parametrize("place", ["before", "after"])
def test_middleware_that_retries_lets_a_pause_through(recording, place):
    others = [pytest.importorskip("langchain.agents.middleware").ModelRetryMiddleware(initial_delay=0.01)]
    graph = with_middleware(AnswerGuard("pause"), turns(WRONG, RIGHT), checkpointer=InMemorySaver(), **{place: others})
    assert "__interrupt__" in graph.invoke(ASK, THREAD)


def test_other_middleware_still_knows_the_models_class(recording):
    caching = pytest.importorskip("langchain_anthropic.middleware").AnthropicPromptCachingMiddleware
    with stand_in(WRONG) as server:
        graph = with_middleware(AnswerGuard(), server.anthropic(), after=[caching(unsupported_model_behavior="raise")])
        assert graph.invoke(ASK)["messages"][-1].content == FALLBACK
    assert all("cache_control" in json.dumps(request) for request in server.requests)


def test_other_middlewares_own_calls_are_left_alone(recording):
    middleware, notes = pytest.importorskip("langchain.agents.middleware"), []

    @middleware.wrap_model_call
    def summarize(request, handler):
        notes.append(turns(WRONG).invoke("Sum up.", {"metadata": {"lc_source": "summarization"}}).content)
        return handler(request)

    with_middleware(AnswerGuard("replace"), turns(WRONG), after=[summarize]).invoke(ASK)
    assert (notes, actions(recording)) == ([WRONG], ["replace"])
    assert turns(WRONG).invoke("?").content == WRONG


@pytest.mark.parametrize("decision", ["approve", "edit"])
def test_a_providers_structured_output_is_reviewed(recording, decision):
    strategy = pytest.importorskip("langchain.agents.structured_output").ProviderStrategy
    answer = {"type": decision, "edited_action": {"name": "answer", "args": {"answer": "Ask us."}}}
    with stand_in(as_json(WRONG)) as server:
        guard, saver = AnswerGuard("pause"), InMemorySaver()
        graph = with_middleware(guard, server.openai(), response_format=strategy(Quote), checkpointer=saver)
        graph.invoke(ASK, THREAD)
        result = graph.invoke(Command(resume=answer), THREAD)
    assert result["structured_response"].answer == {"approve": WRONG, "edit": "Ask us."}[decision]
    assert len(server.requests) == 1


def test_a_wrapped_model_serves_a_deep_agent_and_writes_its_summaries_unguarded(recording, run):
    chat = AnswerGuard("replace").wrap(turns(WRONG))
    assert run(pytest.importorskip("deepagents").create_deep_agent(chat), ASK)["messages"][-1].content == FALLBACK
    assert run(chat, "Sum up.", {"metadata": {"lc_source": "summarization"}}).content == WRONG
