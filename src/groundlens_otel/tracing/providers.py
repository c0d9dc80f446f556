"""What a model call's span says of the request and the response, from each provider's way of reporting them."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ..telemetry import attributes
from ..telemetry.content import encodable

# Where LangChain's name for a provider is not the conventions'.
_PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "ibm": "ibm.watsonx.ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
_REQUEST_SETTINGS = (
    ("ls_temperature", attributes.REQUEST_TEMPERATURE),
    ("ls_max_tokens", attributes.REQUEST_MAX_TOKENS),
)


def request_attributes(metadata: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    provider = str(metadata.get("ls_provider") or parameters.get("_type") or "unknown")
    values: dict[str, Any] = {attributes.PROVIDER: _PROVIDERS.get(provider, provider)}
    if model := metadata.get("ls_model_name") or parameters.get("model") or parameters.get("model_name"):
        values[attributes.REQUEST_MODEL] = encodable(str(model))
    for setting, key in _REQUEST_SETTINGS:
        if isinstance(value := metadata.get(setting), (int, float)):
            values[key] = value
    return values


def response_attributes(replies: Sequence[BaseMessage], output: Mapping[str, Any]) -> dict[str, Any]:
    first = replies[0]
    about = {**output, **first.response_metadata}
    values: dict[str, Any] = {}
    if isinstance(model := about.get("model_name") or about.get("model"), str):
        values[attributes.RESPONSE_MODEL] = encodable(model)
    # LangChain makes up an id where the provider gave none.
    if isinstance(identifier := about.get("id") or first.id, str) and not identifier.startswith(("lc_", "run-")):
        values[attributes.RESPONSE_ID] = encodable(identifier)
    reasons = [reply.response_metadata.get("finish_reason") or about.get("stop_reason") for reply in replies]
    if all(reasons):
        values[attributes.FINISH_REASONS] = [str(reason) for reason in reasons]
    if usage := getattr(first, "usage_metadata", None):
        read, written = usage.get("input_token_details"), usage.get("output_token_details")
        counts = [
            (attributes.INPUT_TOKENS, usage.get("input_tokens")),
            (attributes.OUTPUT_TOKENS, usage.get("output_tokens")),
            (attributes.CACHE_READ_TOKENS, read and read.get("cache_read")),
            (attributes.CACHE_WRITE_TOKENS, read and read.get("cache_creation")),
            (attributes.REASONING_TOKENS, written and written.get("reasoning")),
        ]
    elif isinstance(usage := about.get("token_usage") or about.get("usage"), Mapping):
        counts = [
            (attributes.INPUT_TOKENS, usage.get("prompt_tokens", usage.get("input_tokens"))),
            (attributes.OUTPUT_TOKENS, usage.get("completion_tokens", usage.get("output_tokens"))),
        ]
    else:
        return values
    for key, count in counts:
        if isinstance(count, int):
            values[key] = count
    return values
