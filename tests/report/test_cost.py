import socket

import pytest

from groundlens_otel import attributes
from groundlens_otel.report.cost import Spend, spend_of
from groundlens_otel.report.wording import cost
from tests.rebuild.exports import span

DECEMBER_2025 = 1_765_000_000 * 10**9


def spend(model, provider="", read=100_000, written=10_000, **more):
    values = {attributes.OPERATION: "chat", attributes.REQUEST_MODEL: model, attributes.PROVIDER: provider, **more}
    values |= {attributes.INPUT_TOKENS: read, attributes.OUTPUT_TOKENS: written}
    return spend_of(span(1, attributes=values, start_ns=DECEMBER_2025))


@pytest.mark.parametrize(
    ("model", "provider", "more", "shown"),
    [
        ("gpt-4o-2024-08-06", "openai", {}, "$0.3500"),
        ("gpt-4o", "openai", {attributes.CACHE_READ_TOKENS: 80_000}, "$0.2500"),
        ("claude-sonnet-4-5", "anthropic", {attributes.CACHE_WRITE_TOKENS: 100_000}, "$0.5250"),
        (
            "claude-sonnet-4-5",
            "anthropic",
            {attributes.CACHE_WRITE_TOKENS: 100_000, attributes.CACHE_WRITE_1H_TOKENS: 100_000},
            "$0.7500",
        ),
        ("anthropic/claude-sonnet-4-5", "openai", {}, "$0.4500"),  # through a gateway
        ("gemini-2.5-flash", "gcp.gen_ai", {}, "$0.0550"),
        ("homegrown-1", "openai", {}, "unknown"),
        ("deepseek-r1:7b", "ollama", {}, "unknown"),
        ("", "", {}, "unknown"),
        ("gpt-4o", "openai", {attributes.CACHE_READ_TOKENS: 10**9}, "unknown"),
    ],
)
def test_list_prices_need_no_network(monkeypatch, model, provider, more, shown):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    assert cost(spend(model, provider, **more)) == shown


def test_what_has_no_price_is_never_free():
    assert cost(spend("gpt-4o") + spend("homegrown-1")) == "$0.3500 + unknown"
    assert cost(spend("gpt-4o", read=0, written=0)) == "unknown"
    assert spend("gpt-4o", read=0, written=0, **{attributes.CACHE_HIT: True}) == Spend()
