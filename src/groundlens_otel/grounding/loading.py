"""Loads heavy things once per process, without stalling other threads or leaving a forked child stuck."""

import os
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, TypeVar

from .forks import unforked
from .types import UnscorableError

T = TypeVar("T")

RETRY_SECONDS = 60.0

# Opening these takes tens of milliseconds, during which `import` would hold the GIL.
_EXTENSIONS = {
    "numpy": "_core/_multiarray_umath",
    "onnxruntime": "capi/onnxruntime_pybind11_state",
}

_importing = threading.RLock()  # two threads could each see the other's circular imports half done


class Lazy(Generic[T]):
    """A value made on first use. After an UnscorableError, calls fail at once until it is time to try again."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._value: T | None = None
        self._failure: tuple[float, UnscorableError] | None = None
        self._locks: dict[int, threading.Lock] = {}  # by process: a parent's may have been held when it forked

    def get(self) -> T:
        if self._value is not None:
            return self._value
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._value is None:
                if self._failure and time.monotonic() - self._failure[0] < RETRY_SECONDS:
                    raise UnscorableError(*self._failure[1].args)
                try:
                    self._value = self._make()
                except UnscorableError as error:
                    self._failure = time.monotonic(), UnscorableError(*error.args)
                    raise
            return self._value


def import_gently(*modules: str) -> None:
    for module in modules:
        with unforked, _importing:
            if module in _EXTENSIONS and module not in sys.modules and sys.platform == "linux":
                _open_extension(module)
            import_module(module)


def _open_extension(package: str) -> None:
    """Map a package's native library ahead of its import. A call through ctypes releases the GIL."""
    import ctypes

    if (spec := find_spec(package)) and spec.origin:
        library = Path(spec.origin).parent / (_EXTENSIONS[package] + EXTENSION_SUFFIXES[0])
        ctypes.CDLL(None).dlopen(os.fsencode(library), sys.getdlopenflags())
