"""The callback's way in: LangChain's events, turned into the same operations that the patches make.

It is also the instrumentor's fallback on a LangGraph whose private names have moved.
"""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from opentelemetry.context import Context
from opentelemetry.trace import Span

from ..internals.loop import is_called_task, is_plumbing, task_id, watch_loops
from ..internals.patching import MovedError
from .calls import Retrieval, ToolRun
from .graphs import START, GraphRun, NodeAttempt
from .models import ModelCall
from .operation import Operation, shield
from .recorder import Recorder


@dataclass
class Run:
    """A LangChain run. Most are wrappers with no operation of their own, and pass their parent's on."""

    parent: "Run | None"
    name: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    inputs: object = None
    own: Operation | None = None
    attempts: Counter[str] = field(default_factory=Counter)

    @property
    def operation(self) -> Operation | None:
        return self.own or (self.parent.operation if self.parent else None)

    @property
    def label(self) -> str | None:
        """Stands in for a node's name outside a graph."""
        if node := self.metadata.get("langgraph_node"):
            return str(node)
        if self.name and not is_plumbing(self.name):
            return self.name
        return self.parent.label if self.parent else None


class _LoopWatch:
    """Events do not say which edge led to a node, so LangGraph's loop is watched while any of our runs is open."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._undo = ExitStack()

    def acquire(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                with suppress(MovedError):
                    self._undo.callback(watch_loops(self._find))

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    @staticmethod
    def _find(manager: Any) -> list[GraphRun]:
        with shield:
            handlers = [handler for handler in manager.handlers if isinstance(handler, SpanHandler)]
            return [handler._graph(run) for handler in handlers if (run := handler._runs.get(manager.run_id))]
        return []


_loop_watch = _LoopWatch()


class SpanHandler(BaseCallbackHandler):
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._runs: dict[UUID, Run] = {}

    def span_around(self, run_id: UUID) -> Span | None:
        """The span of the operation that a LangChain run is part of."""
        run = self._runs.get(run_id)
        return run.operation.span if run and run.operation else None

    def _begin(self, kind: str, serialized: Mapping[str, Any] | None, event: Mapping[str, Any]) -> Run:
        serialized = serialized or {}
        name = event.get("name") or serialized.get("name") or (serialized.get("id") or [""])[-1]
        run = Run(self._runs.get(event.get("parent_run_id")), str(name), event.get("metadata") or {})  # type: ignore[arg-type]
        run.tags = event.get("tags") or ()
        self._runs[event["run_id"]] = run
        return run

    def _finish(self, kind: str, run_id: UUID, result: object = None, error: BaseException | None = None) -> None:
        if (run := self._runs.pop(run_id, None)) is not None and run.own is not None:
            run.own.finish(result, error)
            if run.parent is None and isinstance(run.own, GraphRun):
                _loop_watch.release()

    def _context(self, parent: Operation | None) -> Context | None:
        if parent is not None:
            return parent.context
        return Context() if self._recorder.private else None

    def _graph(self, run: Run) -> GraphRun:
        """A nested chain gets a span only when it turns out to be a graph."""
        with self._recorder.lock:
            if not isinstance(run.own, GraphRun):
                parent = run.operation
                name = run.name or "LangGraph"
                run.own = GraphRun(
                    self._recorder, parent, name, run.metadata, run.inputs, self._context(parent), run.tags
                )
            return run.own

    def _node(self, run: Run, caller: Run, namespace: str) -> NodeAttempt:
        parent = caller.operation
        is_task = is_called_task(run.metadata) and "langgraph_checkpoint_ns" in caller.metadata
        while is_task and parent is not None and not isinstance(parent, NodeAttempt):
            parent = parent.parent
        if is_task and isinstance(parent, NodeAttempt):
            graph = parent.graph
        else:
            parent = graph = self._graph(caller)
        caller.attempts[namespace] += 1
        task = graph.loop.tasks.get(task_id(namespace)) if graph.loop else None
        return NodeAttempt(graph, parent, run.metadata, caller.attempts[namespace], task, parent.context)

    def on_chain_start(self, serialized: dict[str, Any] | None, inputs: Any, **event: Any) -> None:
        with shield:
            run = self._begin("Chain", serialized, event)
            run.inputs = inputs
            namespace = run.metadata.get("langgraph_checkpoint_ns")
            if run.parent is None:
                self._graph(run)
                _loop_watch.acquire()
            elif namespace and namespace != run.parent.metadata.get("langgraph_checkpoint_ns") and run.name != START:
                run.own = self._node(run, run.parent, namespace)

    def _model_start(self, serialized: Any, prompt: Sequence[BaseMessage] | str, event: Mapping[str, Any]) -> None:
        with shield:
            run = self._begin("Model", serialized, event)
            parent, metadata = run.operation, run.metadata
            if "langgraph_node" not in metadata and run.parent is not None and run.parent.label:
                metadata = {**metadata, "langgraph_node": run.parent.label}
            parameters = {**(event.get("options") or {}), **(event.get("invocation_params") or {})}
            run.own = ModelCall(self._recorder, parent, metadata, prompt, parameters, self._context(parent), run.tags)

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **event: Any) -> None:
        self._model_start(serialized, messages[0] if messages else [], event)

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], **event: Any) -> None:
        self._model_start(serialized, prompts[0] if prompts else "", event)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **event: Any) -> None:
        with shield:
            run = self._begin("Tool", serialized, event)
            parent, name = run.operation, (serialized or {}).get("name") or run.name
            call = ToolRun(self._recorder, parent, run.metadata, name, event.get("tool_call_id"), self._context(parent))
            run.own = call
            if call.captures or call.tracked:
                call.describe((serialized or {}).get("description") or "", event.get("inputs") or input_str)

    def on_retriever_start(self, serialized: dict[str, Any] | None, query: str, **event: Any) -> None:
        with shield:
            run = self._begin("Retriever", serialized, event)
            parent = run.operation
            run.own = Retrieval(self._recorder, parent, run.metadata, run.name, query, context=self._context(parent))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **event: Any) -> None:
        if (run := self._runs.get(run_id)) is not None and isinstance(run.own, ModelCall):
            run.own.note_chunk()

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **event: Any) -> None:
        self._finish("Chain", run_id, outputs)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **event: Any) -> None:
        self._finish("Model", run_id, response)

    def on_tool_end(self, output: Any, *, run_id: UUID, **event: Any) -> None:
        self._finish("Tool", run_id, output)

    def on_retriever_end(self, documents: Sequence[Document], *, run_id: UUID, **event: Any) -> None:
        self._finish("Retriever", run_id, documents)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **event: Any) -> None:
        self._finish("Chain", run_id, error=error)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **event: Any) -> None:
        self._finish("Model", run_id, error=error)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **event: Any) -> None:
        self._finish("Tool", run_id, error=error)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **event: Any) -> None:
        self._finish("Retriever", run_id, error=error)
