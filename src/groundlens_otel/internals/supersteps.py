"""One superstep of a graph run, as policy needs it: its tasks, and the answer that it was resumed with."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from langchain_core.runnables import ensure_config
from langgraph.types import Command, PregelExecutableTask

from .checkpoints import RESUME, Checkpoints, require_keys
from .patching import Layer, MovedError, Undo, require, wrap

_RUNNER = "langgraph.pregel._runner:PregelRunner"
_RESUME_MAP = "__pregel_resume_map"
_RUNTIME = "__pregel_runtime"
_SCRATCHPAD = "__pregel_scratchpad"
_TASK_ID = "__pregel_task_id"
_STATE = "__pregel_groundlens_step"  # LangGraph leaves keys with this prefix out of its streams and metadata
_COUNTERS = ("interrupt_counter", "call_counter", "subgraph_counter")


class Superstep:
    """Holds LangGraph's objects weakly, since they hold it."""

    def __init__(self, runner: Any, tasks: Sequence[PregelExecutableTask]) -> None:
        loop = runner.put_writes().__self__
        self._tasks = [weakref.ref(task) for task in tasks]
        self.checkpoints = checkpoints = Checkpoints.of(loop)
        self.has_checkpoint = checkpoints.serializer is not None
        self.outer_state, _ = state_in(loop.config)  # of the step that runs this graph, if one does
        self.was_resumed = isinstance(loop.input, Command) and loop.input.resume is not None
        self.shown = {each.id for each in checkpoints.interrupts()}
        self.notes = checkpoints.notes()

    def tasks_of(self, node: str) -> list[PregelExecutableTask]:
        return [task for ref in self._tasks if (task := ref()) is not None and task.name == node]


def context_in(config: Mapping[str, Any]) -> Any:
    """What the run was given as `context`."""
    return getattr(config.get("configurable", {}).get(_RUNTIME), "context", None)


def answers_so_far(task: PregelExecutableTask) -> list[Any]:
    """To the task's own `interrupt()` calls."""
    return list(task.config["configurable"][_SCRATCHPAD].resume)


def answers_by_id(task: PregelExecutableTask) -> Mapping[str, Any] | None:
    """The mapping in `Command(resume={id: answer})`, if the run was resumed with one."""
    answers: Mapping[str, Any] | None = task.config["configurable"].get(_RESUME_MAP)
    return answers


def take_bare_answer(task: PregelExecutableTask) -> Any:
    """The value in `Command(resume=value)`, which only one taker gets. It may be left from an earlier resume."""
    return task.config["configurable"][_SCRATCHPAD].get_null_resume(True)


def mark_answered(task: PregelExecutableTask) -> None:
    """LangGraph 0.6 counts a task as waiting, even when it has finished, until it has a resume write."""
    if all(channel != RESUME for channel, _ in task.writes):
        task.writes.append((RESUME, task.config["configurable"][_SCRATCHPAD].resume))


class Positions:
    """Counts the interrupts, `@task` calls and subgraphs that a node starts from now on. LangGraph numbers each."""

    def __init__(self) -> None:
        self.taken = [0] * len(_COUNTERS)
        if (pad := _scratchpad()) is not None:
            for index, name in enumerate(_COUNTERS):
                object.__setattr__(pad, name, partial(self._count, index, getattr(pad, name)))  # it is frozen

    def _count(self, index: int, counter: Callable[[], int]) -> int:
        self.taken[index] += 1
        return counter()


def skip_positions(counts: Sequence[int]) -> None:
    """Move past those of a call that is not run again, so that the rest of the node keeps its numbers."""
    if (pad := _scratchpad()) is not None:
        for name, count in zip(_COUNTERS, counts, strict=False):
            for _ in range(count):
                getattr(pad, name)()


def _scratchpad() -> Any:
    return ensure_config()["configurable"].get(_SCRATCHPAD)


def discard_output(task: PregelExecutableTask) -> None:
    """Drop what a task wrote, so that it has not finished. Answers to its `interrupt()` calls stay."""
    answers = [write for write in task.writes if write[0] == RESUME]
    task.writes.clear()
    task.writes.extend(answers)


def state_in(config: Mapping[str, Any] | None) -> tuple[Any, str | None]:
    """What `watch_steps` made for the step that a config comes from, and the id of the task."""
    configurable = (config or {}).get("configurable") or {}
    return configurable.get(_STATE), configurable.get(_TASK_ID)


def watch_steps(
    wanted: Callable[[], object], make: Callable[[Superstep], Any], is_halted: Callable[[Any], bool]
) -> Undo:
    """While `wanted()` is true, make a state for each step. A halted step's failures go to no error handler."""
    require("langgraph._internal._scratchpad:PregelScratchpad", "get_null_resume", "resume", *_COUNTERS)
    require(_RUNNER, "put_writes")
    require_keys(_RESUME_MAP, _RUNTIME, _SCRATCHPAD, _TASK_ID)

    def tick(wrapped: Callable[..., Any], runner: Any, args: Any, kwargs: Any) -> Any:
        if not wanted():
            return wrapped(*args, **kwargs)
        tasks = tuple(args[0])
        state = make(Superstep(runner, tasks))
        for task in tasks:
            task.config["configurable"][_STATE] = state
        return wrapped(tasks, *args[1:], **kwargs)

    def should_route(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        state, _ = state_in(args[0].config)
        return (state is None or not is_halted(state)) and wrapped(*args, **kwargs)

    with ExitStack() as undo:
        for name in ("tick", "atick"):
            undo.callback(wrap(f"{_RUNNER}.{name}", tick, Layer.POLICY))
        with suppress(MovedError):  # older versions have no error handlers, and the latch would stop one anyway
            undo.callback(wrap(f"{_RUNNER}._should_route_to_error_handler", should_route, Layer.POLICY))
        return undo.pop_all().close
