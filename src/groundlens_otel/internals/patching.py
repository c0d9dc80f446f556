"""Wraps other libraries' functions. Tracing and policy share one patch for each, so their order is fixed."""

import threading
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from pkgutil import resolve_name
from typing import Any

import wrapt

Wrapper = Callable[[Callable[..., Any], Any, tuple[Any, ...], dict[str, Any]], Any]
Undo = Callable[[], None]


class Layer(IntEnum):
    """Outermost first: a span is open before policy decides, and sees the denial."""

    TRACING = 0
    POLICY = 1


class MovedError(RuntimeError):
    """A name that we patch is not where we expect it in the installed version."""


class _Patch:
    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name
        self.wrappers: list[tuple[Layer, Wrapper]] = []  # replaced, never changed: calls in flight keep theirs
        self.installed = wrapt.FunctionWrapper(vars(owner)[name], self._dispatch)
        setattr(owner, name, self.installed)

    def _dispatch(self, wrapped: Callable[..., Any], instance: Any, args: Any, kwargs: Any) -> Any:
        wrappers = self.wrappers
        if not wrappers:
            return wrapped(*args, **kwargs)
        for _, inner in wrappers[:0:-1]:
            wrapped = partial(_through, inner, wrapped, instance)
        return wrappers[0][1](wrapped, instance, args, kwargs)

    def is_in_place(self) -> bool:
        current = vars(self.owner).get(self.name)
        while current is not None and current is not self.installed:
            current = getattr(current, "__wrapped__", None)
        return current is not None

    def remove(self, entry: tuple[Layer, Wrapper]) -> None:
        with _lock:
            self.wrappers = [other for other in self.wrappers if other is not entry]
            # Under another library's wrapper ours stays, passing calls on: restoring would remove theirs too.
            if not self.wrappers and vars(self.owner).get(self.name) is self.installed:
                setattr(self.owner, self.name, self.installed.__wrapped__)


def _through(wrapper: Wrapper, wrapped: Callable[..., Any], instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    return wrapper(wrapped, instance, args, kwargs)


_lock = threading.Lock()
_patches: dict[str, _Patch] = {}


def wrap(target: str, wrapper: Wrapper, layer: Layer) -> Undo:
    """Wrap `module:Class.method` or `module:function`. The wrapper is called as wrapt calls one."""
    module, _, path = target.partition(":")
    owner_path, _, name = path.rpartition(".")
    with _lock:
        patch = _patches.get(target)
        if patch is None or not patch.is_in_place():
            try:
                patch = _patches[target] = _Patch(resolve_name(f"{module}:{owner_path}"), name)
            except (ImportError, AttributeError, KeyError) as error:
                raise MovedError(f"{target} does not exist in the installed version") from error
        entry = (layer, wrapper)
        patch.wrappers = sorted([*patch.wrappers, entry], key=lambda pair: pair[0])
    return partial(patch.remove, entry)
