"""Exports a run's metadata, user, session and tags, as far as the application allows."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..internals.loop import is_own_tag
from ..telemetry import attributes
from ..telemetry.content import Content, plain
from .operation import Operation

_NAMED = {"user_id": attributes.USER_ID, "session_id": attributes.SESSION_ID}


def label(operation: Operation, metadata: Mapping[str, Any], tags: Sequence[str]) -> None:
    """Put on a graph's or a model's span the values that it inherits, and its own."""
    listed = operation.recorder.settings.metadata_keys
    if operation.span is None or not (listed or operation.captures):
        return
    chosen = [*map(str, filter(is_own_tag, tags))]
    if not (listed or chosen or operation.labels or "user_id" in metadata or "session_id" in metadata):
        return
    keys = (*listed, *_NAMED, "tags") if operation.captures else listed
    own = {key: plain(value) for key in keys if key != "tags" and (value := metadata.get(key)) is not None}
    if "tags" in keys and chosen:
        own["tags"] = list(dict.fromkeys([*operation.labels.get("tags", ()), *chosen]))
    if labels := {**operation.labels, **own}:
        operation.labels = labels
        operation.write(lambda content: operation.outcome.update([_encoded(content, *pair) for pair in labels.items()]))


def _encoded(content: Content, key: str, value: Any) -> tuple[str, Any]:
    if key == "tags":
        return attributes.TAGS, [content.text(tag).text for tag in value]
    name = _NAMED.get(key) or attributes.METADATA_PREFIX + key
    text = (content.json(value) if isinstance(value, dict | list) else content.text(str(value))).text
    # A number or a flag keeps its type, if OTLP can carry it and redaction left it alone.
    is_number = isinstance(value, int | float) and abs(value) < 2**63 and key not in _NAMED
    return name, value if is_number and text == str(value) else text
