"""Waits for scores and for an application's functions, without stalling an event loop or waiting for ever.

Code that may wait is a generator that yields what it waits for, so that sync and async calls share it.
"""

import asyncio
import inspect
import math
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from ..common.threads import start_call
from .errors import PolicyError

T = TypeVar("T")
Waits = Generator[Future[Any] | Callable[[], Any], Any, T]  # each yield gives the result of a future or a blocking call

APPROVAL_SECONDS = 300.0


def seconds(option: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise PolicyError(f"{option} is a number of seconds above 0, not {value!r}")
    return value


def awaited(result: Any, timeout: float, loop: asyncio.AbstractEventLoop | None) -> Any:
    """The result or, if it is awaitable, its value. That is awaited on the application's loop where there is one."""
    if not inspect.isawaitable(result):
        return result
    coroutine = asyncio.wait_for(result, timeout)
    if loop is not None and loop.is_running():
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(timeout)
    return start_call(lambda: asyncio.run(coroutine)).result(timeout)


def call_within(function: Callable[[], Any], timeout: float, loop: asyncio.AbstractEventLoop | None) -> Any:
    """Raises TimeoutError. A sync function then runs on, and its answer is ignored."""
    return start_call(lambda: awaited(function(), timeout, loop)).result(timeout)


def finish(waits: Waits[T]) -> T:
    advance: Callable[[Any], Any] = waits.send
    value = None
    while True:
        try:
            wait = advance(value)
        except StopIteration as done:
            return cast(T, done.value)
        try:
            advance, value = waits.send, wait.result() if isinstance(wait, Future) else wait()
        except BaseException as error:
            advance, value = waits.throw, error


async def afinish(waits: Waits[T]) -> T:
    """A future takes no thread. Not `asyncio.to_thread`: waits for people would fill the pool where sync tools run."""
    advance: Callable[[Any], Any] = waits.send
    value = None
    while True:
        try:
            wait = advance(value)
        except StopIteration as done:
            return cast(T, done.value)
        try:
            advance, value = (
                waits.send,
                await asyncio.wrap_future(wait if isinstance(wait, Future) else start_call(wait)),
            )
        except BaseException as error:
            advance, value = waits.throw, error
