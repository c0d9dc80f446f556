"""Calls a function that may hang, without letting it hang the caller."""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
_Inbox = queue.SimpleQueue[Callable[[], None]]

_MOST_IDLE = 8
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def start_call(function: Callable[[], T]) -> Future[T]:
    """Run `function` on a daemon thread, in a copy of the caller's context. Wait with `result(timeout)`.

    A ThreadPoolExecutor will not do: it refuses work during `atexit`, and a hung worker blocks the exit.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def job() -> None:
        try:
            future.set_result(context.run(function))
        except BaseException as error:
            future.set_exception(error)

    try:
        _take_thread().put(job)
    except RuntimeError:  # Python 3.12 starts no thread once the interpreter is exiting
        job()
    return future


def keep_ready(count: int) -> None:
    """Start threads now, for calls that will be made while the interpreter is exiting."""
    _idle.extend([_take_thread() for _ in range(count)])


def _take_thread() -> _Inbox:
    try:
        return _idle.pop()
    except IndexError:
        inbox: _Inbox = queue.SimpleQueue()  # looked up now: gevent may have replaced it
        threading.Thread(target=_serve, args=(inbox,), name="groundlens-call", daemon=True).start()
        return inbox


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)
