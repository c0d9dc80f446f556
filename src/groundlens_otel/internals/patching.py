"""Wraps other libraries' functions. Tracing and policy share one patch for each, so their order is fixed."""

import copy
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from enum import IntEnum
from functools import partial
from pkgutil import resolve_name
from types import MethodType
from typing import Any

import wrapt

Wrapper = Callable[[Callable[..., Any], Any, tuple[Any, ...], dict[str, Any]], Any]
Undo = Callable[[], None]

_lock = threading.RLock()


class Layer(IntEnum):
    """Outermost first: a span is open before policy decides, and sees the denial."""

    TRACING = 0
    POLICY = 1


class MovedError(RuntimeError):
    """A private name that we rely on is not where we expect it in the installed version."""


class _Patch(wrapt.CallableObjectProxy):  # type: ignore[type-arg]
    """Passes for the function that it wraps. It binds as an ordinary method, which can be copied and pickled.

    wrapt keeps on the proxy only the attributes whose names start with `_self_`.
    """

    def __init__(self, owner: object, name: str) -> None:
        original = vars(owner)[name]
        super().__init__(original)
        self._self_place = owner, name
        self._self_wrappers: list[tuple[Layer, Wrapper]] = []  # replaced, never changed: calls in flight keep theirs
        binds = isinstance(owner, type) and not isinstance(original, staticmethod)
        self._self_binding = getattr(original, "__get__", None) if binds else None, isinstance(original, classmethod)
        setattr(owner, name, self)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        bind, of_class = self._self_binding
        target = owner if of_class else instance
        return self if target is None or bind is None else MethodType(self, target)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        (bind, of_class), wrappers = self._self_binding, self._self_wrappers
        if bind is None:
            instance, wrapped = None, self.__wrapped__
        else:
            instance, args = args[0] if args else kwargs.pop("self"), args[1:]
            wrapped = bind(None, instance) if of_class else bind(instance, type(instance))
        if len(wrappers) == 1:
            return wrappers[0][1](wrapped, instance, args, kwargs)
        for _, wrapper in reversed(wrappers):
            wrapped = partial(_through, wrapper, wrapped, instance)
        return wrapped(*args, **kwargs)

    def __reduce_ex__(self, protocol: object) -> Any:
        """By name, as any function. cloudpickle sends a class that cannot be imported whole, and so without us."""
        name = self.__qualname__
        return (copy.copy, (self.__wrapped__,)) if self.__module__ == "__main__" or "<locals>" in name else name

    def __deepcopy__(self, memo: object = None) -> "_Patch":
        return self

    __copy__ = __deepcopy__


def _through(wrapper: Wrapper, wrapped: Callable[..., Any], instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    return wrapper(wrapped, instance, args, kwargs)


def _patch_on(owner: object, name: str) -> _Patch | None:
    """Our patch among the wrappers of a function, if it has one."""
    function = vars(owner).get(name)
    while function is not None and not (type(function) is _Patch and function._self_place == (owner, name)):
        function = getattr(function, "__wrapped__", None)
    return function


def _remove(patch: _Patch, entry: tuple[Layer, Wrapper]) -> None:
    owner, name = patch._self_place
    with _lock:
        patch._self_wrappers = [other for other in patch._self_wrappers if other is not entry]
        # Under another library's wrapper ours stays, passing calls on: restoring would remove theirs too.
        if not patch._self_wrappers and vars(owner).get(name) is patch:
            setattr(owner, name, patch.__wrapped__)


def _add(owner: object, name: str, entry: tuple[Layer, Wrapper]) -> _Patch:
    with _lock:
        patch = _patch_on(owner, name) or _Patch(owner, name)
        if not any(other is entry for other in patch._self_wrappers):
            patch._self_wrappers = sorted([*patch._self_wrappers, entry], key=lambda pair: pair[0])
    return patch


def wrap_member(owner: object, name: str, wrapper: Wrapper, layer: Layer) -> Undo:
    """Wrap a function that a class or module defines itself. The wrapper is called as wrapt calls one."""
    entry = (layer, wrapper)
    return partial(_remove, _add(owner, name, entry), entry)


def wrap(target: str, wrapper: Wrapper, layer: Layer) -> Undo:
    """Wrap `module:Class.method` or `module:function`."""
    module, _, path = target.partition(":")
    owner_path, _, name = path.rpartition(".")
    try:
        return wrap_member(require(f"{module}:{owner_path}"), name, wrapper, layer)
    except KeyError as error:
        raise MovedError(f"{target} does not exist in the installed version") from error


def wrap_all(wrappers: Mapping[str, Wrapper], layer: Layer) -> Undo:
    """Wrap every target or, if one has moved, none."""
    with ExitStack() as undo:
        for target, wrapper in wrappers.items():
            undo.callback(wrap(target, wrapper, layer))
        return undo.pop_all().close


def wrap_in_subclasses(base: Any, wrappers: Mapping[str, Wrapper], layer: Layer) -> Undo:
    """Wrap the methods of these names that subclasses of `base` define, in those that exist or come to exist."""
    entries = {name: (layer, wrapper) for name, wrapper in wrappers.items()}

    def members(subclass: type) -> Iterator[tuple[type, str]]:
        owners = [owner for owner in subclass.__mro__ if owner not in base.__mro__]  # a mixin may supply the method
        return ((owner, name) for owner in owners for name in entries if callable(vars(owner).get(name)))

    def defined(wrapped: Callable[..., Any], subclass: type, args: Any, kwargs: Any) -> None:
        wrapped(*args, **kwargs)
        for owner, name in members(subclass):
            _add(owner, name, entries[name])

    def undo() -> None:
        unhook()
        for subclass in _descendants(base):
            for owner, name in members(subclass):
                if (patch := _patch_on(owner, name)) is not None:
                    _remove(patch, entries[name])
        if vars(base)["__init_subclass__"] is hook:
            del base.__init_subclass__

    hook: Any = classmethod(lambda subclass, **options: super(base, subclass).__init_subclass__(**options))
    if "__init_subclass__" not in vars(base):
        base.__init_subclass__ = hook
    unhook = wrap_member(base, "__init_subclass__", defined, layer)
    for subclass in _descendants(base):
        defined(lambda: None, subclass, (), {})
    return undo


def _descendants(owner: type) -> Iterator[type]:
    subclass: type
    for subclass in type.__subclasses__(owner):
        yield subclass
        yield from _descendants(subclass)


def require(target: str, *members: str) -> Any:
    """What `module:` or `module:name` names. Raises MovedError unless it exists and has these members.

    The attributes of a class's instances count, if the class annotates them or its `__init__` sets them.
    """
    try:
        found = resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise MovedError(f"{target} does not exist in the installed version") from error
    known = set(dir(found))
    for owner in getattr(found, "__mro__", ()) if members else ():
        known.update(inspect.get_annotations(owner))
        known.update(getattr(getattr(vars(owner).get("__init__"), "__code__", None), "co_names", ()))
    if missing := [member for member in members if member not in known]:
        raise MovedError(f"{target} has no {missing[0]} in the installed version")
    return found
