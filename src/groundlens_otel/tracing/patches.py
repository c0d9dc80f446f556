"""The instrumentor's way in: wrappers around LangGraph and LangChain.

Wrappers cost far less than a callback handler, which every runnable in a graph would call, and they can make a span
current, so that the application's own spans nest under ours.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import PregelExecutableTask
from opentelemetry.context import Context

from ..internals import langchain, loop
from ..internals.attempts import around_attempts
from ..internals.clients import watch_requests
from ..internals.patching import Layer, Undo, Wrapper, wrap_all, wrap_in_subclasses
from .calls import Retrieval, ToolRun
from .direct import note_request
from .embeddings import Embedding, note_response
from .generation import ModelListener, follow_events, note_chunk, take_over
from .graphs import START, Branch, GraphRun, NodeAttempt, enclosing_node
from .models import ModelCall
from .operation import Operation, current, is_idle, shield
from .recorder import Recorder
from .streams import Stream, adopt, afollow, follow

Function = Callable[..., Any]
Begin = Callable[[Any, tuple[Any, ...], dict[str, Any]], Operation | None]

_IDENTITIES = ("thread_id", "user_id", "session_id")  # often given under `configurable`
_CALLBACKS = "langchain_core.callbacks.manager"
_MODELS = "langchain_core.language_models"


def install(recorder: Recorder) -> Undo:
    """Raises MovedError, with nothing left patched, if a private name has moved."""
    patches = _Patches(recorder)
    run_tool, arun_tool = _traced(patches.tool_call)
    retrieve, aretrieve = _traced(patches.retrieval)
    invoke, ainvoke = _traced(patches.graph_call)
    public: dict[str, Wrapper] = {
        "langgraph.pregel:Pregel.invoke": invoke,
        "langgraph.pregel:Pregel.ainvoke": ainvoke,
        "langgraph.pregel:Pregel.stream": patches.graph_stream(follow),
        "langgraph.pregel:Pregel.astream": patches.graph_stream(afollow),
        "langchain_core.tools:BaseTool.run": run_tool,
        "langchain_core.tools:BaseTool.arun": arun_tool,
        "langchain_core.retrievers:BaseRetriever.invoke": retrieve,
        "langchain_core.retrievers:BaseRetriever.ainvoke": aretrieve,
    }
    for event in ("on_chat_model_start", "on_llm_start"):
        public[f"{_CALLBACKS}:CallbackManager.{event}"] = patches.model_start
        public[f"{_CALLBACKS}:AsyncCallbackManager.{event}"] = patches.amodel_start
    for model in ("chat_models:BaseChatModel", "llms:BaseLLM"):
        public[f"{_MODELS}.{model}.stream"] = _model_stream(follow)
        public[f"{_MODELS}.{model}.astream"] = _model_stream(afollow)
    embed, aembed = _traced(patches.embedding)
    embedding = {"embed_query": embed, "embed_documents": embed, "aembed_query": aembed, "aembed_documents": aembed}
    with ExitStack() as undo:
        undo.callback(wrap_all(public, Layer.TRACING))
        undo.callback(around_attempts(_node_attempt, Layer.TRACING))
        undo.callback(loop.watch_loops(lambda _: [run] if isinstance(run := current(), GraphRun) else []))
        undo.callback(loop.around_task_calls(_submit_task))
        undo.callback(langchain.around_generation(*_traced(take_over)))
        undo.callback(langchain.around_events(follow_events(follow), follow_events(afollow)))
        undo.callback(langchain.around_chunks(note_chunk))
        undo.callback(langchain.on_handled_tool_error(_note_handled_error))
        undo.callback(wrap_in_subclasses(Embeddings, embedding, Layer.TRACING))
        undo.callback(watch_requests(note_request, note_response))
        return undo.pop_all().close


class _Patches:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def _place(self, metadata: Mapping[str, Any]) -> tuple[Operation | None, Context | None]:
        """The parent, and the context to start in if it is not the current one."""
        if (parent := current()) is not None:
            return parent, None
        # A plain thread carries no context, but a config that was handed to it names the node.
        node = self._recorder.open_nodes.get(metadata.get("langgraph_checkpoint_ns", ""))
        return node, None if node is None else node.context

    def _graph_run(self, graph: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> GraphRun:
        own, config = graph.config or {}, _argument(args, kwargs, 1, "config") or {}
        metadata = {"ls_integration": None, **(own.get("metadata") or {})}
        # Whether it is an agent is for the graph's own metadata to say, and not its caller's.
        metadata = {**metadata, **_metadata(config), "ls_integration": metadata["ls_integration"]}
        for source in filter(None, (own.get("configurable"), config, config.get("configurable"))):
            for key in _IDENTITIES:
                if (value := source.get(key)) is not None and (key == "thread_id" or key not in metadata):
                    metadata[key] = value
        tags = [*(own.get("tags") or ()), *(config.get("tags") or _enclosing_config().get("tags") or ())]
        name = config.get("run_name") or own.get("run_name") or graph.get_name()
        parent, context = self._place(metadata)
        return GraphRun(self._recorder, parent, name, metadata, _argument(args, kwargs, 0, "input"), context, tags)

    def graph_call(self, graph: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> GraphRun:
        """`invoke` drains the graph's stream itself, so the run can stay current throughout, which costs less."""
        run = self._graph_run(graph, args, kwargs)
        run.stream_to_come = graph
        return run

    def graph_stream(self, step_through: Function) -> Wrapper:
        def wrapper(wrapped: Function, graph: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if isinstance(run := current(), GraphRun) and run.stream_to_come is graph:
                run.stream_to_come = None
                return wrapped(*args, **kwargs)
            return step_through(Stream(lambda: self._graph_run(graph, args, kwargs)), wrapped(*args, **kwargs))

        return wrapper

    def tool_call(self, tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolRun:
        metadata = kwargs.get("metadata") or {}
        parent, context = self._place(metadata)
        call = ToolRun(self._recorder, parent, metadata, tool.name, kwargs.get("tool_call_id"), context)
        if call.captures or call.tracked:
            with shield:
                given = _argument(args, kwargs, 0, "tool_input")
                call.describe(
                    tool.description, langchain.without_injected(tool, given) if isinstance(given, dict) else given
                )
        return call

    def retrieval(self, retriever: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Retrieval:
        config = _argument(args, kwargs, 1, "config") or {}
        metadata = _metadata(config)
        parent, context = self._place(metadata)
        name = config.get("run_name") or retriever.get_name()
        search = getattr(retriever, "search_kwargs", None)
        top_k = kwargs.get("k") or (search.get("k") if isinstance(search, dict) else getattr(retriever, "k", None))
        return Retrieval(self._recorder, parent, metadata, name, _argument(args, kwargs, 0, "input"), top_k, context)

    def embedding(self, embedder: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Embedding | None:
        if isinstance(outer := current(), Embedding) and outer.embedder is embedder:
            return None  # one of its methods calls another
        metadata = _metadata({})
        parent, context = self._place(metadata)
        return Embedding(self._recorder, parent, metadata, embedder, context)

    def model_start(self, wrapped: Function, manager: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._watch(wrapped(*args, **kwargs), args, kwargs)

    async def amodel_start(self, wrapped: Function, manager: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._watch(await wrapped(*args, **kwargs), args, kwargs)

    def _watch(self, run_managers: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Every way of calling a model announces it here, with a run manager for each prompt."""
        if is_idle():
            return run_managers
        with shield:
            prompts = _argument(args, kwargs, 1, "messages") or kwargs["prompts"]
            for manager, prompt in zip(run_managers, prompts, strict=True):
                parent, context = self._place(manager.metadata)
                parameters = {**(kwargs.get("options") or {}), **(kwargs.get("invocation_params") or {})}
                call = ModelCall(self._recorder, parent, manager.metadata, prompt, parameters, context, manager.tags)
                manager.handlers = [*manager.handlers, ModelListener(call)]
                adopt(call)
        return run_managers


def _traced(begin: Begin) -> tuple[Wrapper, Wrapper]:
    """A sync and an async wrapper that run a function as the operation that `begin` makes."""

    def started(*arguments: Any) -> Any:
        try:
            return (None if is_idle() else begin(*arguments)) or _Untraced()
        except Exception as error:
            shield.report(error)
            return _Untraced()

    def wrapper(wrapped: Function, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with (operation := started(instance, args, kwargs)):
            result = operation.result = wrapped(*args, **kwargs)
        return result

    async def async_wrapper(wrapped: Function, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with (operation := started(instance, args, kwargs)):
            result = operation.result = await wrapped(*args, **kwargs)
        return result

    return wrapper, async_wrapper


def _model_stream(step_through: Function) -> Wrapper:
    return lambda wrapped, model, args, kwargs: step_through(Stream(model=model), wrapped(*args, **kwargs))


class _Untraced(nullcontext[None]):
    result: Any


def _node_attempt(task: PregelExecutableTask, attempt: int) -> AbstractContextManager[Any]:
    parent = current()
    if parent is not None and not parent.idle and task.name != START:
        try:
            if isinstance(parent, GraphRun):
                return NodeAttempt(parent, parent, task.config["metadata"], attempt, task)
            if (caller := enclosing_node(parent)) is not None:
                return NodeAttempt(caller.graph, parent, task.config["metadata"], attempt, task)
        except Exception as error:
            shield.report(error)
    return nullcontext()


def _submit_task(wrapped: Function, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    caller = current()
    if caller is None or not caller.tracked:
        return wrapped(*args, **kwargs)
    branch = Branch(caller)
    tokens = branch.enter()
    try:
        future = wrapped(*args, **kwargs)
    finally:
        branch.leave(tokens)
    if isinstance(future, asyncio.Future):
        future.add_done_callback(lambda _: branch.collect())
    else:  # a thread may finish before the caller has submitted its next task
        read = future.result

        def result(timeout: float | None = None) -> Any:
            try:
                return read(timeout)
            finally:
                branch.collect()

        future.result = result
    return future


def _note_handled_error(error: BaseException) -> None:
    with shield:
        if isinstance(call := current(), ToolRun):
            call.note_error(error)


def _argument(args: tuple[Any, ...], kwargs: dict[str, Any], position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)


def _metadata(config: Mapping[str, Any]) -> Mapping[str, Any]:
    return config.get("metadata") or _enclosing_config().get("metadata") or {}


def _enclosing_config() -> Mapping[str, Any]:
    return var_child_runnable_config.get() or {}
