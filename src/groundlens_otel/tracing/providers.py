"""What a model call's span says of the request and the response, from each provider's way of reporting them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage

from ..telemetry import attributes
from ..telemetry.content import encodable, encodable_name

# Where LangChain's name for a provider is not the conventions'.
_PROVIDERS = {
    **dict.fromkeys(("amazon_bedrock", "anthropic-bedrock", "anthropic-mantle", "openai-mantle", "aws"), "aws.bedrock"),
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "ibm": "ibm.watsonx.ai",
    "mistral": "mistral_ai",
    "mistralai": "mistral_ai",
    "openai-codex": "openai",
    "xai": "x_ai",
}
# By their names in a call's metadata, in its parameters or among the model's fields.
_NUMBERS = {
    "ls_temperature": attributes.REQUEST_TEMPERATURE,
    "ls_max_tokens": attributes.REQUEST_MAX_TOKENS,
    "num_predict": attributes.REQUEST_MAX_TOKENS,
    "top_p": attributes.REQUEST_TOP_P,
    "top_k": attributes.REQUEST_TOP_K,
    "seed": attributes.REQUEST_SEED,
    "n": attributes.REQUEST_CHOICES,
    "frequency_penalty": attributes.REQUEST_FREQUENCY_PENALTY,
    "presence_penalty": attributes.REQUEST_PRESENCE_PENALTY,
}
_STOPS = ("stop", "stop_sequences")
_FORMATS = ("ls_structured_output_format", "response_format", "response_mime_type", "format")
_SETTINGS = frozenset((*_NUMBERS, *_STOPS, *_FORMATS))
_ADDRESSES = ("azure_endpoint", "openai_api_base", "anthropic_api_url", "endpoint_url", "base_url")
_OF_CLIENTS = _SETTINGS.union(_ADDRESSES)

# By their names in LangChain's details of usage, less the service tier that OpenAI's client puts in front.
_DETAILS = {
    "cache_read": attributes.CACHE_READ_TOKENS,
    "cache_creation": attributes.CACHE_WRITE_TOKENS,
    "ephemeral_5m_input_tokens": attributes.CACHE_WRITE_5M_TOKENS,
    "ephemeral_1h_input_tokens": attributes.CACHE_WRITE_1H_TOKENS,
    "reasoning": attributes.REASONING_TOKENS,
}
_RAW = {
    **dict.fromkeys(("input_tokens", "prompt_tokens", "prompt_eval_count"), attributes.INPUT_TOKENS),
    **dict.fromkeys(("output_tokens", "completion_tokens", "eval_count"), attributes.OUTPUT_TOKENS),
}
_FINISHES = {
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "content_filter": "content_filter content_filtered guardrail_intervened refusal safety recitation blocklist spii "
    "prohibited_content image_safety",
    "error": "error failed malformed_function_call malformed_tool_use malformed_model_output",
}
_FINISH_OF = {reason: finish for finish, reasons in _FINISHES.items() for reason in reasons.split()}


def request_attributes(metadata: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    provider = str(metadata.get("ls_provider") or parameters.get("_type") or "unknown")
    announced = {"ls_temperature": metadata.get("ls_temperature"), "ls_max_tokens": metadata.get("ls_max_tokens")}
    values = _settings({**parameters, **announced})
    values[attributes.PROVIDER] = _PROVIDERS.get(provider, provider)
    if model := metadata.get("ls_model_name") or parameters.get("model") or parameters.get("model_name"):
        values[attributes.REQUEST_MODEL] = encodable_name(str(model))
    return values


def embedder_attributes(embedder: object) -> dict[str, Any]:
    """LangChain announces nothing of an embedding model, so its provider is told by its package."""
    kind, fields = type(embedder), getattr(embedder, "__dict__", {})
    package, _, name = kind.__module__.partition(".")[0].partition("_")
    if package != "langchain" or name in ("", "core", "community", "classic"):
        name = kind.__name__.lower().removesuffix("embeddings") or "unknown"
    name = "azure" if kind.__name__.startswith("AzureOpenAI") else name
    model = next(filter(None, map(fields.get, ("model", "model_name", "model_id"))), None)
    announced = {"ls_provider": name, "ls_model_name": model if isinstance(model, str) else None}
    return request_attributes(announced, {}) | _server_of(fields)


def client_attributes(model: object) -> dict[str, Any]:
    """What only a model's own fields tell: its server, and the settings that its calls do not announce."""
    fields = getattr(model, "__dict__", {})
    return {} if _OF_CLIENTS.isdisjoint(fields) else _settings(fields) | _server_of(fields)


def _server_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    if "root_client" in fields:  # OpenAI's client knows the default address
        address = getattr(fields["root_client"], "base_url", None)
    else:
        address = next(filter(None, map(fields.get, _ADDRESSES)), None)
    if not address and "client" in fields:  # and so does boto3's
        address = getattr(getattr(fields["client"], "meta", None), "endpoint_url", None)
    return _server(str(address)) if address else {}


@lru_cache(64)
def _server(address: str) -> dict[str, Any]:
    try:
        url = urlsplit(address if "//" in address else f"//{address}")
        port = url.port or {"https": 443, "http": 80}.get(url.scheme)
    except ValueError:
        return {}
    return {attributes.SERVER_ADDRESS: url.hostname, attributes.SERVER_PORT: port} if url.hostname and port else {}


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in _SETTINGS.intersection(given):
        if (value := given[name]) is None:
            continue
        if name in _NUMBERS:
            if isinstance(value, int | float) and (name, value) != ("n", 1):
                values[_NUMBERS[name]] = value
        elif value and name in _FORMATS:
            kind = value.get("type") if isinstance(value, dict) else value
            values[attributes.OUTPUT_TYPE] = "text" if kind in ("text", "text/plain") else "json"
        elif value and isinstance(value, str | list | tuple):
            stops = [value] if isinstance(value, str) else value
            values[attributes.REQUEST_STOP_SEQUENCES] = tuple(encodable(str(stop)) for stop in stops)
    return values


def tool_definitions(parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The tools on offer. Of one that the provider runs, only the type and name: the rest may hold credentials."""
    definitions = []
    for tool in parameters.get("tools") or ():
        if isinstance(tool, dict):
            about = tool.get("function") or tool.get("toolSpec") or tool
            schema = about.get("parameters") or about.get("input_schema") or about.get("inputSchema", {}).get("json")
            kind = "function" if schema else tool.get("type") or next(iter(tool), "")
            row = {"type": kind, "name": about.get("name", kind), "description": about.get("description")}
            definitions.append({key: value for key, value in (row | {"parameters": schema}).items() if value})
    return definitions


def finish_reason(reply: BaseMessage) -> str:
    """Why a reply ended, in the words that the conventions use in a message."""
    given = _FINISH_OF.get(_given_reason(reply.response_metadata).lower())
    return given or ("tool_call" if getattr(reply, "tool_calls", None) else "stop")


def _given_reason(about: Mapping[str, Any]) -> str:
    reason = (
        about.get("finish_reason") or about.get("stop_reason") or about.get("stopReason") or about.get("done_reason")
    )
    if about.get("object") == "response":  # the Responses API has a status instead
        reason = (about.get("incomplete_details") or {}).get("reason") or about.get("status")
    return _once(str(reason or ""))


@lru_cache(256)
def _once(text: str) -> str:
    """LangChain joins the metadata of chunks, so a value that two of them carried comes twice over."""
    return encodable(text[: (text + text).find(text, 1)] if len(text) > 3 else text)


def response_attributes(replies: Sequence[BaseMessage], output: Mapping[str, Any]) -> dict[str, Any]:
    first = replies[0]
    about = {**output, **first.response_metadata}
    usage = getattr(first, "usage_metadata", None) or {}
    values: dict[str, Any] = {}
    if isinstance(model := about.get("model_name") or about.get("model"), str):
        values[attributes.RESPONSE_MODEL] = _once(model)
    reasons = [_given_reason(reply.response_metadata) or _given_reason(output) for reply in replies]
    if about.get("object") == "response":  # in the words of OpenAI's other API
        done = "tool_calls" if getattr(first, "tool_calls", None) else "stop"
        reasons = [{"completed": done, "max_output_tokens": "length"}.get(reason, reason) for reason in reasons]
    if all(reasons):
        values[attributes.FINISH_REASONS] = tuple(reasons)
    if usage.get("total_cost") == 0:  # LangChain's mark on a reply from its cache, which keeps the first one's counts
        return values | {attributes.CACHE_HIT: True, attributes.INPUT_TOKENS: 0, attributes.OUTPUT_TOKENS: 0}
    # LangChain makes up an id where the provider gave none.
    if isinstance(identifier := about.get("id") or first.id, str) and not identifier.startswith(("lc_", "run-")):
        values[attributes.RESPONSE_ID] = encodable(identifier)
    if isinstance(tier := about.get("service_tier"), str) and about.get("model_provider", "openai") == "openai":
        values[attributes.SERVICE_TIER] = _once(tier)
    if usage:
        return values | _tokens(usage)
    raw = about.get("token_usage") or about.get("usage") or about  # a completion model's, as its provider gave it
    return values | {
        key: raw[name] for name, key in _RAW.items() if isinstance(raw, dict) and type(raw.get(name)) is int
    }


def _tokens(usage: Mapping[str, Any]) -> dict[str, int]:
    values = {attributes.INPUT_TOKENS: usage["input_tokens"], attributes.OUTPUT_TOKENS: usage["output_tokens"]}
    if details := (usage.get("input_token_details") or {}) | (usage.get("output_token_details") or {}):
        for name, count in details.items():
            if (key := _DETAILS.get(name.removeprefix("priority_").removeprefix("flex_"))) and isinstance(count, int):
                values[key] = count
        if total := values.get(attributes.CACHE_WRITE_5M_TOKENS, 0) + values.get(attributes.CACHE_WRITE_1H_TOKENS, 0):
            values[attributes.CACHE_WRITE_TOKENS] = total  # where the clients give lifetimes, they give a total of 0
    return values
