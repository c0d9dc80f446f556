"""Steps through a generator with an operation current inside it, and never in the caller between chunks."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from opentelemetry import context as otel_context
from opentelemetry.context import Context

from .models import ModelCall
from .operation import Operation, shield

T = TypeVar("T")

_stepping: ContextVar["Stream | None"] = ContextVar("groundlens_stream", default=None)


class Stream:
    """Entered for each step. The operation is made at the first, by `begin`, or else is adopted during it."""

    operation: Operation | None = None
    _left: tuple[Context, Context] | None = None  # the caller's context at the last step, and the generator's after it

    def __init__(self, begin: Callable[[], Operation | None] | None = None, model: object = None) -> None:
        self.model = model
        self._begin = begin
        self._adopts = begin is None

    def __enter__(self) -> None:
        if self._begin is not None:
            with shield:
                begin, self._begin = self._begin, None
                self.operation = begin()
        self._callers = otel_context.get_current()
        self._tokens = None if self.operation is None else self.operation.enter()
        if self._left is not None:
            otel_context.attach(_resumed(self._callers, *self._left))  # leaving the operation undoes this too
        self._adopting = _stepping.set(self) if self._adopts and self.operation is None else None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with shield:
            if self._adopting is not None:
                _stepping.reset(self._adopting)
            if self.operation is not None and self._tokens is not None:
                self._left = self._callers, otel_context.get_current()
                self.operation.leave(self._tokens)

    def finish(self, error: BaseException | None) -> None:
        if self.operation is not None:
            self.operation.finish(error=error)


def _resumed(callers: Context, before: Context, inside: Context) -> Context:
    """What the generator had set, its span included, over whatever the caller has set since, such as baggage."""
    if callers is before:
        return inside
    return Context(callers | {key: value for key, value in inside.items() if value is not before.get(key)})


def adopt(operation: ModelCall) -> None:
    """Make a model call that began inside a stream's first step current for the rest of that stream.

    Call this in the context of the step itself, not from a task or thread that it started.
    """
    if (stream := _stepping.get()) is not None and stream.operation is None:
        stream.operation = operation
        stream._tokens = operation.enter()
        operation.note_client(stream.model)


def follow(stream: Stream, chunks: Generator[T, Any, Any]) -> Iterator[T]:
    """What the caller throws in, as closing does, is thrown into `chunks`, which may handle it and go on."""
    thrown: BaseException | None = None
    try:
        while True:
            with stream:
                chunk = next(chunks) if thrown is None else chunks.throw(thrown)
            try:
                thrown = None
                yield chunk
            except BaseException as error:
                thrown = error
    except StopIteration:
        stream.finish(thrown)
    except BaseException as error:
        stream.finish(error)
        raise
    finally:
        thrown = None  # its traceback holds this frame


async def afollow(stream: Stream, chunks: AsyncGenerator[T, Any]) -> AsyncIterator[T]:
    step: Awaitable[T] | None = _first_step(chunks)
    thrown: BaseException | None = None
    try:
        while True:
            with stream:
                chunk = await (step or anext(chunks) if thrown is None else chunks.athrow(thrown))
            try:
                step = thrown = None
                yield chunk
            except BaseException as error:
                thrown = error
    except StopAsyncIteration:
        stream.finish(thrown)
    except BaseException as error:
        stream.finish(error)
        raise
    finally:
        thrown = None


def _first_step(chunks: AsyncGenerator[T, Any]) -> Awaitable[T]:
    """Hide the generator from the event loop, which would close it and its wrapper at once, and log the clash."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return anext(chunks)
    finally:
        sys.set_asyncgen_hooks(*hooks)
