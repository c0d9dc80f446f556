"""Wraps other libraries' functions. Tracing and policy share one patch for each, so their order is fixed."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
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
        if len(wrappers) == 1:
            return wrappers[0][1](wrapped, instance, args, kwargs)
        for _, wrapper in reversed(wrappers):
            wrapped = partial(_through, wrapper, wrapped, instance)
        return wrapped(*args, **kwargs)

    def remove(self, entry: tuple[Layer, Wrapper]) -> None:
        with _lock:
            self.wrappers = [other for other in self.wrappers if other is not entry]
            # Under another library's wrapper ours stays, passing calls on: restoring would remove theirs too.
            if not self.wrappers and vars(self.owner).get(self.name) is self.installed:
                setattr(self.owner, self.name, self.installed.__wrapped__)


def _through(wrapper: Wrapper, wrapped: Callable[..., Any], instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    return wrapper(wrapped, instance, args, kwargs)


_lock = threading.RLock()


def _patch_on(function: object, owner: object) -> _Patch | None:
    """Our patch among the wrappers of a function, if it has one."""
    while function is not None:
        patch = getattr(getattr(function, "_self_wrapper", None), "__self__", None)
        if isinstance(patch, _Patch) and patch.owner is owner:
            return patch
        function = getattr(function, "__wrapped__", None)
    return None


def wrap_member(owner: object, name: str, wrapper: Wrapper, layer: Layer) -> Undo:
    """Wrap a function that a class or module defines itself. The wrapper is called as wrapt calls one."""
    with _lock:
        patch = _patch_on(vars(owner)[name], owner) or _Patch(owner, name)
        entry = (layer, wrapper)
        patch.wrappers = sorted([*patch.wrappers, entry], key=lambda pair: pair[0])
    return partial(patch.remove, entry)


def wrap(target: str, wrapper: Wrapper, layer: Layer) -> Undo:
    """Wrap `module:Class.method` or `module:function`."""
    module, _, path = target.partition(":")
    owner_path, _, name = path.rpartition(".")
    try:
        return wrap_member(resolve_name(f"{module}:{owner_path}"), name, wrapper, layer)
    except (ImportError, AttributeError, KeyError) as error:
        raise MovedError(f"{target} does not exist in the installed version") from error


def wrap_all(wrappers: Mapping[str, Wrapper], layer: Layer) -> Undo:
    """Wrap every target or, if one has moved, none."""
    with ExitStack() as undo:
        for target, wrapper in wrappers.items():
            undo.callback(wrap(target, wrapper, layer))
        return undo.pop_all().close
