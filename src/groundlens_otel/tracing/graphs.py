"""Spans for graph runs and for each attempt of a node."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.types import PregelExecutableTask
from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.instrumentation.utils import is_instrumentation_enabled
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ..history.past import Gap, Past, join, size
from ..internals.loop import Loop, task_id
from ..telemetry import attributes
from ..telemetry.content import Content, encodable, encodable_name
from .declared import runnable_tools
from .flow import Flow, PausedRun
from .labels import label
from .operation import Operation, shield
from .parts import state_for_export
from .recorder import Recorder

START = "__start__"
_MOST_PREDECESSORS = 32
_W3C = TraceContextTextMapPropagator()


class GraphRun(Operation):
    rolls_up = True
    stream_to_come: object = None  # the graph whose `invoke` began this run, until that calls `stream`
    _tools: dict[str, BaseTool] | None = None

    def __init__(
        self,
        recorder: Recorder,
        parent: Operation | None,
        name: str,
        metadata: Mapping[str, Any],
        state: object,
        context: Context | None = None,
        tags: Sequence[str] = (),
    ) -> None:
        super().__init__(recorder, parent)
        self.flow = Flow(self.past)
        self.loop: Loop | None = None
        self.paused = False
        self.gap: Past = ()  # the pause that this run resumes
        self._step: int | None = None
        if (thread := metadata.get("thread_id")) is not None:
            self.conversation = encodable(str(thread))
        is_agent = metadata.get("ls_integration") == "langchain_create_agent"
        operation = attributes.INVOKE_AGENT if is_agent else attributes.INVOKE_WORKFLOW
        name_key = attributes.AGENT_NAME if is_agent else attributes.WORKFLOW_NAME
        self.named = {name_key: encodable_name(name)}
        self.attributes = {attributes.OPERATION: operation, **self.named}
        self._start(f"{operation} {name}", context=context)
        recorder.open_runs.add(self)
        with shield:
            label(self, metadata, tags)
            if self.captures and (messages := state_for_export(state, "user")):
                self.set_content(attributes.INPUT_MESSAGES, Content.messages, messages)

    def tools(self) -> dict[str, BaseTool]:
        """Those that the graph's tool nodes can run, by name."""
        if self._tools is None:
            self._tools = {} if self.loop is None else runnable_tools(self.loop.nodes)
        return self._tools

    def loop_starting(self, loop: Any) -> None:
        if self.span is None and not self.tracked:
            return
        with shield:
            self.loop = Loop(loop)
            if self.span is not None and not self.recorder.private and self.loop.thread is not None:
                carrier: dict[str, str] = {}
                _W3C.inject(carrier, self.context)
                self.loop.stamp(carrier["traceparent"])

    def loop_started(self) -> None:
        with shield:
            if self.loop is not None and (thread := self.loop.thread) is not None:
                paused = self.recorder.paused_runs.pop(thread)
                if self.loop.is_resuming:
                    self._resume(self.loop, paused)

    def _resume(self, loop: Loop, paused: PausedRun | None) -> None:
        if paused is not None and paused.checkpoint != loop.checkpoint_loaded and not loop.was_edited:
            paused = None  # another process has taken the thread further
        stamped = trace.get_current_span(_W3C.extract({"traceparent": loop.stamp_loaded or ""})).get_span_context()
        earlier = paused.span if paused is not None and paused.span is not None else stamped
        if self.span is not None and earlier.is_valid:
            self.span.add_link(earlier, {attributes.LINK_KIND: "resumes"})
        flow = None if paused is None else paused.flow
        if self.tracked:
            self.gap = (Gap(self.past, known=flow is not None, is_pause=True),)
        self.flow = flow or Flow(self.gap)

    def step_finished(self) -> None:
        if self.loop is None:
            return
        try:
            for task in self.loop.tasks.values():
                if task.cache_key is not None and task.id not in self.flow.finished:
                    NodeAttempt(self, self, task.config["metadata"], 1, task, cached=True).finish()
            self.flow.finish_step(self.loop)
        except Exception as error:
            shield.report(error)

    def reach_step(self, step: int) -> None:
        """Without a view of the loop, the steps' order is all that is known of cause and effect."""
        with self.recorder.lock:
            if step != self._step:
                self._step = step
                self.flow.finish_step(None)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        self.recorder.open_runs.discard(self)
        loop, self.loop = self.loop, None  # the loop refers to this run in turn
        past = join((self.flow.everything, self.gap, *self.flow.finished.values()))
        self.hand_back(past)
        if loop is not None:
            result = loop.output
            if error is None and (self.paused or loop.at_breakpoint):
                self.note_pause(())
            if not loop.is_done and (thread := loop.thread) is not None:
                span = None if self.span is None else self.span.get_span_context()
                held = max(map(size, (past, *self.flow.paused.values())))
                flow = self.flow if self.tracked else None
                self.recorder.paused_runs.put(thread, PausedRun(loop.checkpoint, span, flow, held))
        if self.captures and error is None and (messages := state_for_export(result, "assistant")):
            self.set_content(attributes.OUTPUT_MESSAGES, Content.messages, messages)


class NodeAttempt(Operation):
    """`parent` is the graph run, or for a `@task` the operation that called it."""

    rolls_up = True
    replied = False  # a model spoke beneath it

    def __init__(
        self,
        graph: GraphRun,
        parent: Operation,
        metadata: Mapping[str, Any],
        attempt: int,
        task: PregelExecutableTask | None,
        context: Context | None = None,
        cached: bool = False,
    ) -> None:
        super().__init__(graph.recorder, parent)
        self.graph = graph
        self.node = encodable_name(str(metadata["langgraph_node"]))
        self.namespace: str = metadata["langgraph_checkpoint_ns"]
        self._id = task_id(self.namespace)
        self._task = task
        self.branches: list[Branch] = []
        # Some back ends drop a span that starts with no GenAI attribute.
        self.attributes = {attributes.NODE: self.node, **graph.named}
        self.outcome = {attributes.STEP: metadata["langgraph_step"], attributes.ATTEMPT: attempt}
        if parent is graph and (graph.span is not None or graph.tracked):
            self._inherit(graph, cached)
        self._start(f"node {self.node}", context=context)
        self.recorder.open_nodes[self.namespace] = self

    def _inherit(self, graph: GraphRun, cached: bool) -> None:
        flow, task = graph.flow, self._task
        if graph.loop is None or task is None:
            graph.reach_step(self.outcome[attributes.STEP])
            arrivals = []
        else:
            arrivals = flow.arrivals(graph.loop.causes(task))
        (after := dict(arrivals)).pop(START, None)
        if after:
            self.outcome[attributes.AFTER] = tuple(map(encodable_name, after))[:_MOST_PREDECESSORS]
        if cached:
            self.outcome[attributes.CACHED] = True
        if self.tracked:
            past = flow.inherited(arrivals)
            if graph.gap or flow.paused:
                past = join((past, flow.paused.get(self._id, ()), graph.gap))
            if cached and task is not None and not self.recorder.modelless_nodes.get(task.cache_key):
                past = (Gap(past, known=False, is_pause=False),)
            self.past = self.past_for_tools = past

    def note_error(self, error: BaseException) -> None:
        # LangGraph enforces a node's time-out by cancelling it, and raises only outside the attempt.
        timeout = getattr(self._task, "timeout", None)
        if timeout is not None and not isinstance(error, Exception):
            limit = min(seconds for seconds in (timeout.run_timeout, timeout.idle_timeout) if seconds is not None)
            if (self.ended_at - self.started_at) / 1e9 >= 0.9 * limit:
                return self.note_failure("NodeTimeoutError")
        return super().note_error(error)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        self.recorder.open_nodes.pop(self.namespace, None)
        task, self._task = self._task, None  # it holds the state, which a span that awaits a score must not keep
        if self.parent is not self.graph:
            self.hand_back(self.past)
        if self.outcome.get(attributes.STOPPED) == "interrupt":
            self.graph.paused = True
            # On resuming, the results of finished tasks are read from the checkpoint, collected or not.
            self.graph.flow.paused[self._id] = join([self.past, *(branch.past for branch in self.branches)])
        else:
            self.graph.flow.finished[self._id] = self.past
        self.branches = []
        if task is not None and task.cache_key is not None and attributes.CACHED not in self.outcome:
            self.recorder.modelless_nodes.put(task.cache_key, self.tracked and not self.replied)


class Branch(Operation):
    """A `@task` that was submitted. It has no span, and its past reaches the caller only along with its result."""

    def __init__(self, parent: Operation) -> None:
        super().__init__(parent.recorder, parent)
        self.context = otel_context.get_current()
        self.silent = parent.silent if self.context is parent.context else not is_instrumentation_enabled()
        if (node := enclosing_node(parent)) is not None:
            node.branches.append(self)

    def collect(self) -> None:
        self.hand_back(self.past)


def enclosing_node(operation: Operation | None) -> NodeAttempt | None:
    while operation is not None and not isinstance(operation, NodeAttempt):
        operation = operation.parent
    return operation
