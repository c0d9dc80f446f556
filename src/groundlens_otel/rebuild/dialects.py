"""What a span stands for, whichever instrumentor wrote it."""

from typing import Any, Literal

from ..telemetry import attributes
from .spans import SpanRecord, as_mapping, as_text

Role = Literal["graph", "node", "model", "tool", "retrieval", "other"]

COPY = "groundlens.copy"  # set by a reader, on the second record of one model call

# The peers' own kinds come first, being the more exact.
ROLE_ATTRIBUTES = (
    "openinference.span.kind",
    "langsmith.span.kind",
    "traceloop.span.kind",
    attributes.OPERATION,
    "llm.request.type",
    "langfuse.observation.type",
    "mlflow.spanType",
)
_ROLES: dict[str, Role] = {
    attributes.CHAT: "model",
    attributes.TEXT_COMPLETION: "model",
    "generate_content": "model",
    "completion": "model",
    attributes.EXECUTE_TOOL: "tool",
    attributes.RETRIEVAL: "retrieval",
    "vector_db_retrieve": "retrieval",
    attributes.INVOKE_WORKFLOW: "graph",
    attributes.INVOKE_AGENT: "graph",
    "llm": "model",
    "generation": "model",
    "chat_model": "model",
    "tool": "tool",
    "retriever": "retrieval",
}
_METADATA_PREFIXES = ("langsmith.metadata.", "traceloop.association.properties.")


def role(span: SpanRecord) -> Role:
    if _openlit_node(span):
        return "node"
    if found := stated_role(span):
        return found
    if attributes.NODE in span.attributes:
        return "node"
    # Peers copy a node's metadata to every runnable inside it. The node itself is the one that has its name.
    node = node_name(span)
    return "node" if node and node == (span.text("gen_ai.task.name", "traceloop.entity.name") or span.name) else "other"


def stated_role(span: SpanRecord) -> Role | None:
    """The role that one of ROLE_ATTRIBUTES gives."""
    values = span.attributes
    if COPY in values:
        return "other"
    for name in ROLE_ATTRIBUTES:
        if name in values and (found := _ROLES.get(str(values[name]).lower())):
            return found
    return None


def writer(span: SpanRecord) -> tuple[bool, ...]:
    """Differs between instrumentors, since not every format keeps the scope that would name them."""
    return tuple(name in span.attributes for name in (*ROLE_ATTRIBUTES, attributes.NODE, "gen_ai.application_name"))


def node_name(span: SpanRecord) -> str:
    """The node that the span says it is, or ran in."""
    return span.text(attributes.NODE) or as_text(metadata(span, "langgraph_node")) or _openlit_node(span)


def _openlit_node(span: SpanRecord) -> str:
    """OpenLIT writes a node as an agent whose id is its name."""
    name = span.text("gen_ai.agent.id")
    from_langgraph = name and span.text(attributes.PROVIDER) == "langgraph"
    return name if from_langgraph and span.name == f"{attributes.INVOKE_AGENT} {name}" else ""


def superstep(span: SpanRecord) -> int | None:
    step = span.attributes.get(attributes.STEP, metadata(span, "langgraph_step"))
    try:
        return int(step)
    except (TypeError, ValueError, OverflowError):
        return None


def metadata(span: SpanRecord, key: str) -> Any:
    """A value of LangChain's run metadata, as the peers export it."""
    for prefix in _METADATA_PREFIXES:
        if (value := span.attributes.get(prefix + key)) is not None:
            return value
    return as_mapping(span.attributes.get("metadata")).get(key)


def conversation(span: SpanRecord) -> str:
    """The thread that a span is part of."""
    return span.text(attributes.CONVERSATION_ID) or as_text(metadata(span, "thread_id"))


def run_metadata(span: SpanRecord) -> dict[str, Any]:
    """The metadata that the application chose to export, with `user_id`, `session_id` and `tags`."""
    prefix = attributes.METADATA_PREFIX
    values = {name.removeprefix(prefix): value for name, value in span.attributes.items() if name.startswith(prefix)}
    named = {"user_id": attributes.USER_ID, "session_id": attributes.SESSION_ID, "tags": attributes.TAGS}
    return values | {key: span.attributes[name] for key, name in named.items() if name in span.attributes}


def model_name(span: SpanRecord) -> str:
    name = span.text(attributes.RESPONSE_MODEL, attributes.REQUEST_MODEL, "llm.model_name")
    return name if name not in ("", "unknown") else as_text(metadata(span, "ls_model_name"))


def call_name(span: SpanRecord) -> str:
    """The name of a tool or retriever."""
    name = span.text(attributes.TOOL_NAME, "tool.name", attributes.DATA_SOURCE_ID, "traceloop.entity.name")
    return name or span.name.removeprefix(f"{span.text(attributes.OPERATION)} ")


def tokens(span: SpanRecord) -> tuple[int, int]:
    """Tokens read and written by a model call."""
    read = span.number(attributes.INPUT_TOKENS, "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
    written = span.number(attributes.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
    return int(read or 0), int(written or 0)
