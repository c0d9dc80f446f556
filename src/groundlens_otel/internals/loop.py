"""A view of LangGraph's step loop: which task wrote to which channel, and where a run stands in its thread."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from langgraph.types import PregelExecutableTask, Send

from .patching import Layer, MovedError, Undo, Wrapper, require, wrap_all

_LOOP = "langgraph.pregel._loop:PregelLoop"
_TASK_CALLS = ("langgraph.pregel._runner:_call", "langgraph.pregel._runner:_acall")
_SENDS = "__pregel_tasks"
_PUSH = "__pregel_push"
_RESUMING = "__pregel_resuming"
_CONSTANTS = {"TASKS": _SENDS, "PUSH": _PUSH, "CONFIG_KEY_RESUMING": _RESUMING}
_FIELDS = "channels checkpoint checkpoint_config checkpoint_metadata checkpointer config manager output status tasks"
_PLUMBING = ("Runnable", "LangGraph", "ChannelWrite", "_write", "__")
_PLUMBING_TAGS = ("seq:step:", "graph:step:", "map:key:", "branch:", "condition:", "retry:attempt:", "langsmith:")
_STAMP = "groundlens_traceparent"


def task_id(namespace: str) -> str:
    """The id of the task that runs in this checkpoint namespace."""
    return namespace.rpartition(":")[2]


def is_called_task(metadata: Mapping[str, Any]) -> bool:
    """Whether this is the run metadata of a `@task`, and not of a node."""
    return bool(metadata.get("langgraph_path", ())[-1:] == (True,))


def is_plumbing(run_name: str) -> bool:
    """Whether LangChain or LangGraph named this run, and not the application."""
    return run_name.startswith(_PLUMBING)


def is_own_tag(tag: object) -> bool:
    """Whether the application gave this tag, and not LangChain or LangGraph."""
    return not str(tag).startswith(_PLUMBING_TAGS)


class Loop:
    __slots__ = ("_loaded", "_loop", "checkpoint_loaded")

    def __init__(self, loop: Any) -> None:
        self._loop = loop
        self._loaded = loop.checkpoint_metadata
        self.checkpoint_loaded: str = loop.checkpoint["id"]

    @property
    def run_manager(self) -> Any:
        return self._loop.manager

    @property
    def tasks(self) -> dict[str, PregelExecutableTask]:
        """The current step's tasks, by id."""
        return getattr(self._loop, "tasks", {})

    @property
    def nodes(self) -> Mapping[str, Any]:
        """The graph's nodes, by name."""
        return self._loop.nodes  # type: ignore[no-any-return]

    @property
    def output(self) -> Any:
        return self._loop.output

    @property
    def thread(self) -> tuple[str, str] | None:
        """The thread and namespace under which the run is checkpointed, if it is."""
        if self._loop.checkpointer is None:
            return None
        configurable = self._loop.config["configurable"]
        return str(configurable.get("thread_id")), configurable.get("checkpoint_ns", "")

    @property
    def checkpoint(self) -> str:
        return str(self._loop.checkpoint["id"])

    @property
    def is_resuming(self) -> bool:
        return "source" in self._loaded and bool(self._loop.config["configurable"].get(_RESUMING))

    @property
    def was_edited(self) -> bool:
        """Whether the loaded checkpoint came from `update_state`."""
        return self._loaded.get("source") in ("update", "fork")

    @property
    def is_done(self) -> bool:
        return bool(self._loop.status == "done")

    @property
    def at_breakpoint(self) -> bool:
        return self._loop.status in ("interrupt_before", "interrupt_after")

    @property
    def stamp_loaded(self) -> str | None:
        """The stamp of the run that saved the loaded checkpoint."""
        return self._loaded.get(_STAMP)  # type: ignore[no-any-return]

    def stamp(self, text: str) -> None:
        """Save `text` in the metadata of this run's checkpoints, and nowhere else."""
        config = self._loop.checkpoint_config
        self._loop.checkpoint_config = {**config, "metadata": {**config.get("metadata", {}), _STAMP: text}}

    def causes(self, task: PregelExecutableTask) -> Sequence[str | Send]:
        """The channels that fired this task, or the Send that made it."""
        channels = self._loop.channels
        if task.path[0] == _PUSH:
            is_send = len(task.path) == 3 and isinstance(task.path[1], int) and not task.path[2]
            return (channels[_SENDS].get()[task.path[1]],) if is_send else ()
        if len(task.triggers) == 1:
            return task.triggers
        return [name for name in task.triggers if channels[name].is_available()]

    def effects(self, task: PregelExecutableTask) -> Iterator[str | Send]:
        """The channels that this task wrote and that fire nodes, and its Sends."""
        triggers = self._loop.trigger_to_nodes
        for channel, value in task.writes:
            if channel == _SENDS:
                yield value
            elif channel in triggers:
                yield channel


class LoopObserver(Protocol):
    def loop_starting(self, loop: Any) -> None: ...
    def loop_started(self) -> None: ...
    def step_finished(self) -> None: ...


def watch_loops(find: Callable[[Any], Iterable[LoopObserver]]) -> Undo:
    """Tell the observers that `find` gives for a run manager about that run's loop. Neither may raise."""
    require(_LOOP, *_FIELDS.split(), "nodes", "trigger_to_nodes")
    require("langgraph.types:PregelExecutableTask", "id", "path", "triggers", "writes", "cache_key")
    for name, value in _CONSTANTS.items():
        if require(f"langgraph._internal._constants:{name}") != value:
            raise MovedError(f"LangGraph's {name} has another value in the installed version")
    key = f"_groundlens_{id(find)}"

    def first(wrapped: Callable[..., Any], loop: Any, args: Any, kwargs: Any) -> Any:
        observers = vars(loop)[key] = list(find(getattr(loop, "manager", None)))
        for observer in observers:
            observer.loop_starting(loop)
        result = wrapped(*args, **kwargs)
        for observer in observers:
            observer.loop_started()
        return result

    def after_tick(wrapped: Callable[..., Any], loop: Any, args: Any, kwargs: Any) -> Any:
        for observer in vars(loop).get(key, ()):
            observer.step_finished()
        return wrapped(*args, **kwargs)

    return wrap_all({f"{_LOOP}._first": first, f"{_LOOP}.after_tick": after_tick}, Layer.TRACING)


def around_task_calls(wrapper: Wrapper) -> Undo:
    """Wrap what a `@task` function does when called: it submits the task and returns a future."""
    return wrap_all(dict.fromkeys(_TASK_CALLS, wrapper), Layer.TRACING)
