"""Waits for an application's function, sync or async, without stalling an event loop or waiting for ever."""

import asyncio
import inspect
import math
from collections.abc import Callable
from typing import Any, TypeVar

from ..common.threads import start_call
from .errors import PolicyError

T = TypeVar("T")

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


async def off_loop(function: Callable[[], T], may_wait: bool) -> T:
    """Not `asyncio.to_thread`: a few waits for a person would fill the pool in which sync tools run."""
    return await asyncio.wrap_future(start_call(function)) if may_wait else function()
