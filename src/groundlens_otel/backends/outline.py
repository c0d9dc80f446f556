"""What every back end wants to know of a span, before each one's own names are put on it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..telemetry import attributes

Kind = Literal["chain", "agent", "llm", "embedding", "tool", "retriever"]

_KINDS: dict[object, Kind] = {
    attributes.INVOKE_WORKFLOW: "chain",
    attributes.INVOKE_AGENT: "agent",
    attributes.CHAT: "llm",
    attributes.TEXT_COMPLETION: "llm",
    "generate_content": "llm",
    attributes.EMBEDDINGS: "embedding",
    attributes.EXECUTE_TOOL: "tool",
    attributes.RETRIEVAL: "retriever",
}


@dataclass(frozen=True, slots=True)
class Outline:
    """`input` and `output` are a graph's question and answer, a model's too, a tool's arguments and result, or a
    retriever's query and documents. With content capture off, both are empty."""

    kind: Kind
    values: Mapping[str, Any]
    input: str
    output: str

    @property
    def session(self) -> Any:
        return self.values.get(attributes.SESSION_ID) or self.values.get(attributes.CONVERSATION_ID)

    @property
    def documents(self) -> list[dict[str, Any]]:
        return _objects(self.values.get(attributes.RETRIEVAL_DOCUMENTS))

    @property
    def metadata(self) -> dict[str, Any]:
        """The application's own, and what a person would filter by."""
        prefix, get = attributes.METADATA_PREFIX, self.values.get
        own = {name.removeprefix(prefix): value for name, value in self.values.items() if name.startswith(prefix)}
        ours = {
            "langgraph_node": get(attributes.NODE),
            "langgraph_step": get(attributes.STEP),
            "groundlens_triage": get(attributes.TRIAGE),
            "groundlens_final_triage": get(attributes.FINAL_TRIAGE),
        }
        return own | {key: value for key, value in ours.items() if value is not None}


def outline_of(values: Mapping[str, Any]) -> Outline | None:
    """None for a span that is no part of an agent's run, such as an HTTP request's."""
    get = values.get
    kind = _KINDS.get(str(get(attributes.OPERATION))) or ("chain" if attributes.NODE in values else None)
    if kind in ("tool", "retriever"):
        asked = get(attributes.TOOL_ARGUMENTS) or get(attributes.RETRIEVAL_QUERY, "")
        result = get(attributes.TOOL_RESULT, get(attributes.RETRIEVAL_DOCUMENTS, ""))
        return Outline(kind, values, str(asked), str(result))
    question, answer = get(attributes.INPUT_MESSAGES), get(attributes.OUTPUT_MESSAGES)
    return kind and Outline(kind, values, _last_text(question, "user"), _last_text(answer, "assistant"))


def _last_text(messages: object, role: str) -> str:
    parts = next((each.get("parts") for each in reversed(_objects(messages)) if each.get("role") == role), None)
    return "".join(str(part.get("content", "")) for part in _objects(parts) if part.get("type") == "text")


def _objects(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON array, which a limit on the length of attributes may have cut."""
    try:
        items = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return []
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
