"""Call a user's function without letting it hang the caller."""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 60
_idle: dict[int, "queue.SimpleQueue[Callable[[], None]]"] = {}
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
        _, inbox = _idle.popitem()
    except KeyError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="groundlens-call", daemon=True).start()
    inbox.put(job)
    return future


def _serve(inbox: "queue.SimpleQueue[Callable[[], None]]") -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle[id(inbox)] = inbox
        except queue.Empty:
            if _idle.pop(id(inbox), None) is not None:  # else a caller has just claimed this thread
                return
