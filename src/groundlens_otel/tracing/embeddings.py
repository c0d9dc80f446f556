"""Spans for requests to an embedding model. The conventions give them no content."""

from collections.abc import Mapping, Sized
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from ..telemetry import attributes
from .calls import Call
from .operation import Operation, current
from .providers import embedder_attributes
from .recorder import Recorder


class Embedding(Call):
    def __init__(
        self,
        recorder: Recorder,
        parent: Operation | None,
        metadata: Mapping[str, Any],
        embedder: object,
        context: Context | None,
    ) -> None:
        super().__init__(recorder, parent, metadata)
        self.embedder = embedder
        self.attributes.update({attributes.OPERATION: attributes.EMBEDDINGS, **embedder_attributes(embedder)})
        name = f"{attributes.EMBEDDINGS} {self.attributes.get(attributes.REQUEST_MODEL, '')}"
        self._start(name.rstrip(), SpanKind.CLIENT, context)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        if isinstance(result, list) and result:  # one vector, or a list of them
            self.outcome[attributes.EMBEDDING_DIMENSIONS] = len(result[0] if isinstance(result[0], Sized) else result)


def note_response(response: object) -> None:
    """LangChain passes on only the vectors, so the tokens are summed from the SDK's responses."""
    if isinstance(call := current(), Embedding):
        count = getattr(getattr(response, "usage", None), "prompt_tokens", None)
        if isinstance(count, int):
            call.outcome[attributes.INPUT_TOKENS] = call.outcome.get(attributes.INPUT_TOKENS, 0) + count
