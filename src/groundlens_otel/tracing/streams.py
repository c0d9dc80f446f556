"""Steps through a generator with an operation current inside it, and never in the caller between chunks."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from .operation import Operation, shield

T = TypeVar("T")

_stepping: ContextVar["Stream | None"] = ContextVar("groundlens_stream", default=None)


class Stream:
    """The operation is made at the first step, by `begin`, or else is adopted during it."""

    def __init__(self, begin: Callable[[], Operation | None] | None = None) -> None:
        self._begin = begin
        self._adopts = begin is None
        self.operation: Operation | None = None

    def __enter__(self) -> None:
        if self._begin is not None:
            with shield:
                begin, self._begin = self._begin, None
                self.operation = begin()
        self._tokens = None if self.operation is None else self.operation.enter()
        self._adopting = _stepping.set(self) if self._adopts and self.operation is None else None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with shield:
            if self._adopting is not None:
                _stepping.reset(self._adopting)
            if self.operation is not None and self._tokens is not None:
                self.operation.leave(self._tokens)

    def finish(self, error: BaseException | None) -> None:
        if self.operation is not None:
            self.operation.finish(error=error)


def adopt(operation: Operation) -> None:
    """Make an operation that began inside a stream's first step current for the rest of that stream.

    Call this in the context of the step itself, not from a task or thread that it started.
    """
    if (stream := _stepping.get()) is not None and stream.operation is None:
        stream.operation = operation
        stream._tokens = operation.enter()


def follow(stream: Stream, chunks: Generator[T, Any, Any]) -> Iterator[T]:
    try:
        while True:
            with stream:
                try:
                    chunk = next(chunks)
                except StopIteration:
                    break
            yield chunk
    except BaseException as error:
        try:
            with stream:
                chunks.close()
        finally:
            stream.finish(error)
        raise
    stream.finish(None)


async def afollow(stream: Stream, chunks: AsyncGenerator[T, Any]) -> AsyncIterator[T]:
    try:
        step = _first_step(chunks)
        while True:
            with stream:
                try:
                    chunk = await step
                except StopAsyncIteration:
                    break
            yield chunk
            step = anext(chunks)
    except BaseException as error:
        try:
            with stream:
                await chunks.aclose()
        finally:
            stream.finish(error)
        raise
    stream.finish(None)


def _first_step(chunks: AsyncGenerator[T, Any]) -> Awaitable[T]:
    """Hide the generator from the event loop, which would close it and its wrapper at once, and log the clash."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return anext(chunks)
    finally:
        sys.set_asyncgen_hooks(*hooks)
