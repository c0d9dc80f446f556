"""Tokens, finish reasons and settings, from the providers' real clients."""

import json
import tomllib

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.messages import AIMessage
from langchain_core.vectorstores import InMemoryVectorStore
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from pydantic import BaseModel

from groundlens_otel import GroundlensInstrumentor
from tests import standins
from tests.standins import Step, stand_in
from tests.support import ROOT, chain, echo, model

TOTALS = {"input_tokens": standins.INPUT, "output_tokens": standins.OUTPUT}
READ = {"cache_read.input_tokens": standins.CACHE_READ}
WRITTEN = {"cache_write.input_tokens": standins.CACHE_WRITE}
REASONED = {"reasoning.output_tokens": standins.REASONING}
OPENAI = ("openai", READ | WRITTEN | REASONED, ["stop", "tool_calls", "length"])
CLAUDE = (READ | WRITTEN, ["end_turn", "tool_use", "max_tokens"])

# How to make each client, and then its provider, the tokens that it details, and its three finish reasons.
CLIENTS = {
    "openai": (lambda server: server.openai(), *OPENAI),
    "openai priority": (lambda server: server.openai(service_tier="priority"), *OPENAI),
    "responses": (lambda server: server.openai(use_responses_api=True), *OPENAI),
    "responses flex": (lambda server: server.openai(use_responses_api=True, service_tier="flex"), *OPENAI),
    "anthropic": (lambda server: server.anthropic(), "anthropic", *CLAUDE),
    "bedrock": (lambda server: server.bedrock(disable_streaming=False), "aws.bedrock", *CLAUDE),
    "gemini": (lambda server: server.gemini(), "gcp.gemini", READ | REASONED, ["STOP", "STOP", "MAX_TOKENS"]),
    "ollama": (lambda server: server.ollama(), "ollama", {}, ["stop", "stop", "length"]),
}


def under(prefix, span):
    return {key.removeprefix(prefix): value for key, value in span.attributes.items() if key.startswith(prefix)}


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("client", CLIENTS)
def test_tokens_and_finish_reasons(traced, client, streams):
    pytest.importorskip("langchain_core", minversion="1")  # the older clients report fewer of these
    make, provider, details, reasons = CLIENTS[client]
    t = traced(scorer="off", capture_content=True)
    with stand_in("Hello.", [("echo", {"text": "a"})], Step("Hel", cut=True)) as server:
        chat = make(server).bind_tools([echo])
        for _ in range(3):
            list(chat.stream("Hi")) if streams else chat.invoke("Hi")
    for span, reason, finish in zip(t.spans(), reasons, ["stop", "tool_call", "length"], strict=True):
        values = span.attributes
        assert under("gen_ai.usage.", span) == TOTALS | details
        assert values["gen_ai.response.finish_reasons"] == (reason,)
        assert json.loads(values["gen_ai.output.messages"])[0]["finish_reason"] == finish
        assert values["gen_ai.provider.name"] == provider
        assert f"http://{values['server.address']}:{values['server.port']}" == server.url
        assert values.get("gen_ai.request.stream", False) == (streams or client == "ollama")
        (offered,) = json.loads(values["gen_ai.tool.definitions"])
        assert (offered["type"], offered["name"], *offered["parameters"]["properties"]) == ("function", "echo", "text")


@pytest.mark.parametrize("client", ["anthropic", "bedrock"])
def test_cache_writes_by_lifetime(traced, run, client):
    pytest.importorskip("langchain_core", minversion="1")
    t = traced(scorer="off")
    with stand_in() as server:
        run(CLIENTS[client][0](server), "Hi")
    expected = {"5m.input_tokens": standins.CACHE_WRITE_5M, "1h.input_tokens": standins.CACHE_WRITE_1H}
    assert under("groundlens.usage.cache_write.", t.one("chat")) == expected


def test_a_reply_from_the_cache_uses_no_tokens(traced, run):
    reader = InMemoryMetricReader()
    t = traced(meter_provider=MeterProvider([reader]))
    with stand_in() as server:
        chat = server.openai(cache=InMemoryCache())
        run(chat, "Hi"), run(chat, "Hi")
    first, second = t.spans()
    assert (len(server.requests), first.attributes["gen_ai.usage.input_tokens"]) == (1, standins.INPUT)
    assert under("gen_ai.usage.", second) == {"input_tokens": 0, "output_tokens": 0}
    assert (second.attributes["langchain.cache_hit"], second.attributes["groundlens.triage"]) == (True, "trusted")
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    (tokens,) = (metric.data.data_points for metric in scope.metrics if metric.name == "gen_ai.client.token.usage")
    points = [(point.count, point.sum, point.attributes["gen_ai.response.model"]) for point in tokens]
    assert points == [(1, standins.INPUT, "gpt-4.1-2025"), (1, standins.OUTPUT, "gpt-4.1-2025")]


def test_request_settings(traced):
    t = traced(scorer="off")
    shared = {"temperature": 0.5, "top_p": 0.9, "seed": 7}
    penalties = {"frequency_penalty": 0.1, "presence_penalty": 0.2}
    with stand_in() as server:
        server.openai(**shared, **penalties, n=2, max_tokens=9).invoke("Hi", stop=["END"], top_p=0.8)
        server.ollama(**shared, top_k=3, num_predict=9, stop=["END"], disable_streaming=True).invoke("Hi")
    openai, ollama = (under("gen_ai.request.", span) for span in t.spans())
    shared |= {"max_tokens": 9, "stop_sequences": ("END",)}
    assert openai == {**shared, **penalties, "model": "gpt-4.1", "top_p": 0.8, "choice.count": 2}
    assert ollama == {**shared, "model": "llama3.2", "top_k": 3, "stream": True}
    assert t.spans()[0].attributes["gen_ai.response.finish_reasons"] == ("stop", "stop")


def test_a_structured_reply_is_json(traced):
    class City(BaseModel):
        name: str

    t = traced(scorer="off")
    with stand_in('{"name": "Oslo"}') as server:
        server.openai().with_structured_output(City).invoke("Hi")
    assert t.one("chat").attributes["gen_ai.output.type"] == "json"


def test_the_credentials_of_a_providers_tool_stay_out_of_its_definition(traced):
    t = traced(scorer="off", capture_content=True)
    remote = {"type": "mcp", "server_label": "crm", "server_url": "http://127.0.0.1/?key=secret"}
    model("a").invoke("Hi", tools=[remote])
    assert json.loads(t.one("chat").attributes["gen_ai.tool.definitions"]) == [{"type": "mcp", "name": "mcp"}]


def test_metadata_that_two_chunks_carried_is_read_once(traced):
    t = traced(scorer="off")
    model(AIMessage("a", response_metadata={"finish_reason": "stopstop", "model_name": "m-1m-1"})).invoke("Hi")
    assert under("gen_ai.response.", t.one("chat")) == {"model": "m-1", "finish_reasons": ("stop",)}


def test_the_scope_has_the_packages_version(traced):
    t = traced()
    echo.invoke("a")
    scope = t.one("").instrumentation_scope
    assert scope.version == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert scope.schema_url.startswith("https://opentelemetry.io/schemas/")


def test_the_embedding_behind_a_retrieval(traced, run):
    client = pytest.importorskip("langchain_openai").OpenAIEmbeddings
    with stand_in() as server:
        store = InMemoryVectorStore(client(model="small", check_embedding_ctx_length=False, **server.address("/v1")))
        store.add_texts(["Returns are free."])
        t = traced(capture_content=True)
        run(store.as_retriever(), "returns")
    assert t.tree() == ["retrieval VectorStoreRetriever", "  embeddings small"]
    assert dict(t.one("embeddings").attributes) == {
        "gen_ai.operation.name": "embeddings",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.embeddings.dimension.count": 2,
        "gen_ai.usage.input_tokens": 4,
        "server.address": "127.0.0.1",
        "server.port": int(server.url.rpartition(":")[2]),
    }


def test_an_embedding_class_that_is_defined_later(traced):
    before = dict(vars(Embeddings)), dict(vars(DeterministicFakeEmbedding))
    t = traced()

    class HouseEmbeddings(BaseModel, Embeddings):
        def embed_documents(self, texts):
            raise ConnectionError

        def embed_query(self, text):
            return self.embed_documents([text])[0]

    with pytest.raises(ConnectionError):
        chain(index=lambda state: HouseEmbeddings().embed_query("a")).invoke({"log": []})
    assert t.tree()[1:] == ["  node index !", "    embeddings !"]
    assert t.one("embeddings").attributes["gen_ai.provider.name"] == "house"
    GroundlensInstrumentor().uninstrument()
    assert (dict(vars(Embeddings)), dict(vars(DeterministicFakeEmbedding))) == before
