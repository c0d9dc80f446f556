"""One superstep of a graph run, as policy needs it: its tasks, the answer it was resumed with, and its checkpoint."""

import asyncio
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from langchain_core.runnables import ensure_config
from langgraph.types import Command, PregelExecutableTask

from .patching import Layer, MovedError, Undo, require, wrap

_RUNNER = "langgraph.pregel._runner:PregelRunner"
_KEYS = "langgraph._internal._constants:"
_INTERRUPT = "__interrupt__"
_RESUME = "__resume__"
_RESUME_MAP = "__pregel_resume_map"
_SCRATCHPAD = "__pregel_scratchpad"
_TASK_ID = "__pregel_task_id"
_STATE = "__pregel_groundlens_step"  # LangGraph leaves keys with this prefix out of its streams and metadata
_COUNTERS = ("interrupt_counter", "call_counter", "subgraph_counter")
_NOTE_FOR = "groundlens_note_for"


class Superstep:
    """Holds LangGraph's objects weakly, since they hold it."""

    def __init__(self, runner: Any, tasks: Sequence[PregelExecutableTask]) -> None:
        self._put_writes = runner.put_writes
        loop = self._put_writes().__self__
        self._tasks = [weakref.ref(task) for task in tasks]
        self.event_loop = running_loop()
        self.is_nested: bool = loop.is_nested
        self.serializer: Any = loop.checkpointer.serde if loop.checkpointer is not None else None
        self.was_resumed = isinstance(loop.input, Command) and loop.input.resume is not None
        self.shown: set[str] = set()  # ids of the interrupts with which the step last paused
        self._notes: dict[str, tuple[int, str]] = {}
        for _, channel, value in loop.checkpoint_pending_writes:
            if channel == _INTERRUPT:
                self.shown.update(each.id for each in (value if isinstance(value, Sequence) else [value]))
            elif channel == _RESUME and isinstance(value, dict) and _NOTE_FOR in value:
                task_id = value[_NOTE_FOR]
                self._notes[task_id] = max(self._notes.get(task_id, (0, "")), (value["serial"], value["text"]))

    def inputs_to(self, node: str) -> list[Any]:
        return [task.input for ref in self._tasks if (task := ref()) is not None and task.name == node]

    def note(self, task_id: str) -> str:
        """The last note saved for a task, by any process."""
        return self._notes.get(task_id, (0, ""))[1]

    def save_note(self, task_id: str, text: str) -> None:
        """Keep text in the checkpoint, as the resume value of a task that does not exist.

        In the real task's list it would shift the answers to the application's own `interrupt()` calls.
        Each note has an id of its own, because background writes may land in any order.
        """
        serial = self._notes.get(task_id, (0, ""))[0] + 1
        self._notes[task_id] = (serial, text)
        note_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{task_id}/{serial}"))
        writes = [(_RESUME, {_NOTE_FOR: task_id, "serial": serial, "text": text})]
        if (put_writes := self._put_writes()) is None:
            return
        if self.event_loop is None or self.event_loop is running_loop():
            put_writes(note_id, writes)
        else:  # an async run's writes are not safe to touch from a tool's thread
            self.event_loop.call_soon_threadsafe(put_writes, note_id, writes)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def answers_by_id(task: PregelExecutableTask) -> Mapping[str, Any] | None:
    """The mapping in `Command(resume={id: answer})`, if the run was resumed with one."""
    answers: Mapping[str, Any] | None = task.config["configurable"].get(_RESUME_MAP)
    return answers


def take_bare_answer(task: PregelExecutableTask) -> Any:
    """The value in `Command(resume=value)`, which only one taker gets. It may be left from an earlier resume."""
    return task.config["configurable"][_SCRATCHPAD].get_null_resume(True)


def mark_answered(task: PregelExecutableTask) -> None:
    """LangGraph 0.6 counts a task as waiting, even when it has finished, until it has a resume write."""
    if all(channel != _RESUME for channel, _ in task.writes):
        task.writes.append((_RESUME, task.config["configurable"][_SCRATCHPAD].resume))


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
    answers = [write for write in task.writes if write[0] == _RESUME]
    task.writes.clear()
    task.writes.extend(answers)


def state_in(config: Mapping[str, Any] | None) -> tuple[Any, str | None]:
    """What `watch_steps` made for the step that a config comes from, and the id of the task."""
    configurable = (config or {}).get("configurable") or {}
    return configurable.get(_STATE), configurable.get(_TASK_ID)


def require_keys(*keys: str) -> None:
    """Raise MovedError unless LangGraph still has each of these reserved channels and config keys."""
    known = [value for value in vars(require(_KEYS)).values() if isinstance(value, str)]
    if missing := [key for key in keys if key not in known]:
        raise MovedError(f"{_KEYS} has no {missing[0]} in the installed version")


def watch_steps(
    wanted: Callable[[], object], make: Callable[[Superstep], Any], is_halted: Callable[[Any], bool]
) -> Undo:
    """While `wanted()` is true, make a state for each step. A halted step's failures go to no error handler."""
    require("langgraph.pregel._loop:PregelLoop", "checkpointer", "checkpoint_pending_writes", "input", "is_nested")
    require("langgraph._internal._scratchpad:PregelScratchpad", "get_null_resume", "resume", *_COUNTERS)
    require(_RUNNER, "put_writes")
    require_keys(_INTERRUPT, _RESUME, _RESUME_MAP, _SCRATCHPAD, _TASK_ID)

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
