"""Spans for tool calls and retrievals, whose results are the evidence for later answers."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from numbers import Real
from typing import Any

from langchain_core.documents import Document
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from ..grounding.types import Passage
from ..history.past import Result
from ..telemetry import attributes
from ..telemetry.content import Content, encodable, encodable_name, plain
from .operation import Operation
from .parts import is_error, result_text
from .recorder import Recorder


class Call(Operation):
    """An operation that LangChain runs, inside a node or outside any graph."""

    def __init__(self, recorder: Recorder, parent: Operation | None, metadata: Mapping[str, Any]) -> None:
        super().__init__(recorder, parent)
        if (node := metadata.get("langgraph_node")) is not None and node != self.node:
            self.node = encodable_name(str(node))
        if self.node is not None:
            self.attributes[attributes.NODE] = self.node
        if self.conversation is None and (thread := metadata.get("thread_id")) is not None:
            self.conversation = encodable(str(thread))


class ToolRun(Call):
    ran = True  # False for a call that is decided, but never reaches the tool
    arguments: Mapping[str, Any] | None = None

    def __init__(
        self,
        recorder: Recorder,
        parent: Operation | None,
        metadata: Mapping[str, Any],
        name: str,
        call_id: str | None,
        context: Context | None = None,
        ran_at: int = 0,
    ) -> None:
        """`ran_at` is for a tool that the model's provider ran, whose result is part of the model's reply."""
        super().__init__(recorder, parent, metadata)
        self._ran_at = ran_at
        self.name, self.call_id = name, call_id
        self.attributes[attributes.OPERATION] = attributes.EXECUTE_TOOL
        self.attributes[attributes.TOOL_NAME] = encodable_name(name)
        self.outcome[attributes.TOOL_TYPE] = "extension" if ran_at else "function"
        if call_id:
            self.attributes[attributes.TOOL_CALL_ID] = encodable(str(call_id))
            if parent is not None:  # calls that a model asked for together do not follow from each other
                self.past = self.past_for_tools = parent.past_for_tools
        self.started_at = ran_at or self.started_at
        self._start(f"{attributes.EXECUTE_TOOL} {name}", context=context)
        if ran_at:
            self.tracked = self.measured = False

    def describe(self, description: str, arguments: object) -> None:
        """Call only if `captures` or `tracked`."""
        if self.captures:
            self.set_content(attributes.TOOL_DESCRIPTION, Content.text, description)
        self.note_arguments(arguments)

    def note_arguments(self, arguments: object) -> None:
        self.arguments = plain(arguments) if isinstance(arguments, (dict, Mapping)) else None
        if self.captures:
            self.set_content(attributes.TOOL_ARGUMENTS, Content.json, arguments)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        past, self.ended_at = self.past, self._ran_at or self.ended_at
        if error is None and is_error(result) and attributes.ERROR_TYPE not in self.outcome:
            self.note_failure("ToolError")
        if error is None and self.ran and (self.tracked or self.captures):
            text = result_text(result)
            passage = Passage(text, "tool", self.name, attributes.ERROR_TYPE in self.outcome, self.arguments)
            past = (Result(self.past, self.span_id, self.ended_at, passage, str(self.call_id or "")),)
            if self.captures:
                self.set_content(attributes.TOOL_RESULT, Content.text, text)
        if self.tracked:
            self.note_past(self.past)
            self.hand_back(past, to_tools=not self.call_id)


class Retrieval(Call):
    def __init__(
        self,
        recorder: Recorder,
        parent: Operation | None,
        metadata: Mapping[str, Any],
        name: str,
        query: object,
        top_k: object = None,
        context: Context | None = None,
    ) -> None:
        super().__init__(recorder, parent, metadata)
        self.name, self._query, self._past_before = name, query, self.past
        self.attributes[attributes.OPERATION] = attributes.RETRIEVAL
        self.attributes[attributes.DATA_SOURCE_ID] = encodable_name(name)
        if isinstance(top_k, int):
            self.attributes[attributes.RETRIEVAL_TOP_K] = top_k
        self._start(f"{attributes.RETRIEVAL} {name}", SpanKind.CLIENT, context)

    def _finishing(self, result: Sequence[Document] | None, error: BaseException | None) -> None:
        if self.captures:
            self.set_content(attributes.RETRIEVAL_QUERY, Content.text, result_text(self._query))
        # Reading a lazy result, such as a generator, would leave the application nothing.
        if not isinstance(result, Sequence) or not (self.tracked or self.captures):
            return
        documents = [item if isinstance(item, Document) else Document(result_text(item)) for item in result]
        # What an inner retriever found and this one dropped, the model never sees: so not `self.past`.
        if self.tracked:
            text = "\n\n".join(document.page_content for document in documents)
            passage = Passage(text or "[]", "retrieval", self.name)
            self.note_past(self._past_before)
            self.hand_back((Result(self._past_before, self.span_id, self.ended_at, passage),))
        if self.captures:
            self.set_content(attributes.RETRIEVAL_DOCUMENTS, Content.json, [*starmap(_exported, enumerate(documents))])


def _exported(position: int, document: Document) -> dict[str, Any]:
    """The conventions require an id and a score, and back ends drop a document that lacks either."""
    about = document.metadata
    score = about.get("score", about.get("relevance_score"))
    return {
        "id": str(document.id or about.get("id", position)),
        "score": float(score) if isinstance(score, Real) else 0.0,
        "content": document.page_content,
    }
