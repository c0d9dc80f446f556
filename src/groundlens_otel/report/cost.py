"""Tokens, and what they cost at the list prices that ship with genai-prices. Nothing is fetched."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from ..rebuild import SpanRecord, dialects
from ..telemetry import attributes

# These serve, on the user's own machine, models that others sell under the same names.
_SELF_HOSTED = ("ollama", "vllm", "llamacpp", "huggingface")
_CACHE_COUNTS = {
    "cache_read_tokens": (attributes.CACHE_READ_TOKENS, "llm.token_count.prompt_details.cache_read"),
    "cache_write_tokens": (attributes.CACHE_WRITE_TOKENS, "llm.token_count.prompt_details.cache_write"),
    "cache_write_5m_tokens": (attributes.CACHE_WRITE_5M_TOKENS,),
    "cache_write_1h_tokens": (attributes.CACHE_WRITE_1H_TOKENS,),
}


@dataclass(frozen=True, slots=True)
class Spend:
    """Of one model call, or of many added up. `dollars` covers the `priced` calls alone."""

    read: int = 0
    written: int = 0
    dollars: float = 0.0
    priced: int = 0
    unpriced: int = 0

    def __add__(self, other: Self) -> "Spend":
        return Spend(
            self.read + other.read,
            self.written + other.written,
            self.dollars + other.dollars,
            self.priced + other.priced,
            self.unpriced + other.unpriced,
        )

    @property
    def tokens(self) -> int:
        return self.read + self.written


def spend_of(span: SpanRecord) -> Spend:
    read, written = dialects.tokens(span)
    if not read and not written:
        free = span.status == "error" or span.flag(attributes.CACHE_HIT) or dialects.stated_role(span) != "model"
        return Spend(unpriced=0 if free else 1)
    dollars = _price(span, read, written)
    return Spend(read, written, unpriced=1) if dollars is None else Spend(read, written, dollars, priced=1)


def _price(span: SpanRecord, read: int, written: int) -> float | None:
    from genai_prices import Usage, calc_price  # half a second, which a report without token counts is spared

    model, provider = dialects.model_name(span), span.text(attributes.PROVIDER, "gen_ai.system", "llm.provider")
    if not model or provider.lower().startswith(_SELF_HOSTED):
        return None
    counts = {name: int(count) for name, spellings in _CACHE_COUNTS.items() if (count := span.number(*spellings))}
    tier = span.text(attributes.SERVICE_TIER)
    # A gateway speaks one provider's protocol for another's model, so the model's name alone is tried next.
    for name, seller in ((model, provider or None), (model.rpartition("/")[2], None)):
        try:
            price = calc_price(
                Usage(input_tokens=read, output_tokens=written, **counts),
                name,
                provider_id=seller,
                genai_request_timestamp=datetime.fromtimestamp(span.start_ns / 1e9, UTC) if span.start_ns else None,
                price_context={"service_tier": tier} if tier else None,
            )
            return float(price.total_price)
        except (LookupError, ValueError, ArithmeticError):  # an unknown model, or counts that do not add up
            continue
    return None
