"""Makes a fork, and the exit of the interpreter, wait for loading and scoring in this process.

A child forked in the middle of an import, a native call or a `cached_property` would inherit a lock that no thread
will release. A daemon thread that comes back from ONNX Runtime while the interpreter exits aborts the process.
"""

import atexit
import os
import threading
from contextlib import ContextDecorator

_LONGEST_WAIT_SECONDS = 60.0


class _Unforked(ContextDecorator):
    """A section that many threads can be in at once. Keep downloads, and any wait for a `Lazy`, outside it."""

    def __init__(self) -> None:
        self._inside: list[int] = []  # a thread appears once for each time that it has entered
        self._forking: set[int] = set()
        self._changed = threading.Condition()
        atexit.register(self._close)  # at import, so that it runs after the hooks that wait for scores
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._close, after_in_parent=self._open, after_in_child=self._reset)

    def __enter__(self) -> None:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: me in self._inside or self._forking <= {me})
            self._inside.append(me)

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._inside.remove(threading.get_ident())
            self._changed.notify_all()

    def _close(self) -> None:
        me = threading.get_ident()
        with self._changed:
            self._forking.add(me)
            self._changed.wait_for(lambda: set(self._inside) <= {me}, _LONGEST_WAIT_SECONDS)

    def _open(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()

    def _reset(self) -> None:
        self._inside = [thread for thread in self._inside if thread == threading.get_ident()]
        self._forking = set()
        self._changed = threading.Condition()


unforked = _Unforked()
