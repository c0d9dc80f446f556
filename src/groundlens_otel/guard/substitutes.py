"""The messages that are delivered in place of a model's own."""

from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage

from ..grounding.reasoning import without_reasoning
from ..grounding.types import GroundlensScore
from ..history.messages import parsed
from ..tracing.lookup import text_of
from .options import GuardOptions, UngroundedAnswerError


def json_in(message: BaseMessage) -> Any:
    """The object or array that is the message's whole text, or None."""
    text = without_reasoning(text_of(message)).strip().removeprefix("```json").strip("`")
    return None if isinstance(value := parsed(text), str) else value


def is_structured(message: AIMessage) -> bool:
    return bool(message.tool_calls) or json_in(message) is not None


def fallback_for(rejected: AIMessage, score: GroundlensScore, options: GuardOptions) -> AIMessage:
    given = options.fallback if isinstance(options.fallback, str) else options.fallback(score)
    if not isinstance(given, str | BaseMessage):
        raise TypeError(f"fallback must return a message or a text, not {type(given).__name__}")
    if isinstance(options.fallback, str) and is_structured(rejected):
        advice = "A text cannot stand in for a tool call or structured output: make fallback a function of the score."
        raise UngroundedAnswerError(score, advice)
    if not isinstance(given, AIMessage):
        given = AIMessage(given if isinstance(given, str) else given.content)
    return in_place_of(rejected, given, "replaced")


def in_place_of(rejected: AIMessage, given: AIMessage, outcome: str) -> AIMessage:
    """`given`, with the tokens that were spent and nothing else of the rejected reply, since metadata may repeat it."""
    kept = {key: value for key, value in rejected.response_metadata.items() if key in ("model_name", "model")}
    extras = dict(given.additional_kwargs)
    if "parsed" in rejected.additional_kwargs:  # where OpenAI's parser of structured output looks
        extras.setdefault("parsed", json_in(given))
    fields = {
        "id": None,  # a fallback may be one object for every run, and equal ids would overwrite each other
        "tool_calls": [{**call, "id": call["id"] or f"call_{uuid4().hex}"} for call in given.tool_calls],
        "additional_kwargs": extras,
        "response_metadata": {**kept, **given.response_metadata, "groundlens_guard": outcome},
        "usage_metadata": rejected.usage_metadata,
    }
    return given.model_copy(update=fields)
