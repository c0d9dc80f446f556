"""Runs our code around each attempt of each LangGraph node, inside LangGraph's retry loop."""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from langgraph.types import PregelExecutableTask

from .patching import Layer, Undo, require, wrap_all

# Given the task and the attempt's number, from 1. What the context manager raises, the attempt raises.
Around = Callable[[PregelExecutableTask, int], AbstractContextManager[Any]]

# The runner imports these by name, so patching them where they are defined has no effect.
_RUNNERS = ("langgraph.pregel._runner:run_with_retry", "langgraph.pregel._runner:arun_with_retry")

_lock = threading.Lock()
_arounds: list[tuple[Layer, Around]] = []
_patches = ExitStack()


class _Attempts:
    """Stands in for a task's runnable, which LangGraph calls once for each attempt."""

    def __init__(self, task: PregelExecutableTask) -> None:
        self._task = task
        self._proc = task.proc
        self._count = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._proc, name)

    def _next(self) -> AbstractContextManager[Any]:
        self._count += 1
        arounds = _arounds
        if len(arounds) == 1:
            return arounds[0][1](self._task, self._count)
        with ExitStack() as stack:
            for _, around in arounds:
                stack.enter_context(around(self._task, self._count))
            return stack.pop_all()

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._next():
            return self._proc.invoke(*args, **kwargs)

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._next():
            return await self._proc.ainvoke(*args, **kwargs)

    async def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        # LangGraph drains this in one task, so a context may stay attached across the yields.
        with self._next():
            async for chunk in self._proc.astream(*args, **kwargs):
                yield chunk


def _run_task(wrapped: Callable[..., Any], _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    task = args[0]
    proc = task.proc
    object.__setattr__(task, "proc", _Attempts(task))  # it is frozen, and a copy would cost a third of a span
    try:
        return wrapped(*args, **kwargs)
    finally:
        object.__setattr__(task, "proc", proc)


async def _arun_task(wrapped: Callable[..., Any], _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    task = args[0]
    proc = task.proc
    object.__setattr__(task, "proc", _Attempts(task))
    try:
        return await wrapped(*args, **kwargs)
    finally:
        object.__setattr__(task, "proc", proc)


def around_attempts(around: Around, layer: Layer) -> Undo:
    """Enter `around` for every node attempt until the result is called. Raises MovedError on an unknown LangGraph."""
    global _arounds
    require("langgraph.types:PregelExecutableTask", "proc", "name", "config")
    entry = (layer, around)
    with _lock:
        if not _arounds:
            _patches.callback(wrap_all(dict(zip(_RUNNERS, (_run_task, _arun_task), strict=True)), Layer.TRACING))
        _arounds = sorted([*_arounds, entry], key=lambda pair: pair[0])

    def undo() -> None:
        global _arounds
        with _lock:
            _arounds = [other for other in _arounds if other is not entry]
            if not _arounds:
                _patches.close()

    return undo
