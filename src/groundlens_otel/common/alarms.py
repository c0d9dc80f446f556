"""Timers that share one thread, so that a thousand waits cost no more threads than one."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from .shield import Shield

_shield = Shield("A timer")


class _Alarms:
    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._pending: dict[object, tuple[float, Callable[[], object]]] = {}
        self._wake_at = math.inf  # while there is no thread

    def call_later(self, seconds: float, function: Callable[[], object]) -> Callable[..., None]:
        """Call `function`, which must be quick, in so many seconds. Returns the function that cancels this."""
        key, due = object(), time.monotonic() + min(seconds, threading.TIMEOUT_MAX / 2)
        with self._changed:
            self._pending[key] = due, function
            needs_thread = self._wake_at == math.inf
            if due < self._wake_at:
                self._wake_at = due
                self._changed.notify()
        if needs_thread:
            try:
                threading.Thread(target=self._ring, name="groundlens-alarms", daemon=True).start()
            except RuntimeError:  # no thread can be started now; the next call tries again
                self._wake_at = math.inf

        def cancel(*_: object) -> None:
            with self._changed, suppress(KeyError):
                del self._pending[key]

        return cancel

    def _ring(self) -> None:
        while True:
            with self._changed:
                self._wake_at = min((due for due, _ in self._pending.values()), default=math.inf)
                if not self._pending:
                    return
                self._changed.wait(self._wake_at - time.monotonic())
                now = time.monotonic()
                ringing = [self._pending.pop(key)[1] for key, (due, _) in list(self._pending.items()) if due <= now]
            while ringing:
                with _shield:
                    ringing.pop(0)()


call_later = _Alarms().call_later
