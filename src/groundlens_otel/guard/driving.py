"""Lets sync and async code share one body: a generator that yields a `Wait` wherever it would block."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack, closing
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """One thing to do, in both forms. Its result or its error comes back to the `yield`."""

    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


class AtTheEnd(NamedTuple):
    """Clean-up that has to wait, which a generator cannot do once it is being closed."""

    wait: Wait


Steps = Generator[Any, Any, T]
"""Whatever it yields besides these two goes to the caller."""


def result_of(future: Future[Any]) -> Wait:
    return Wait(future.result, lambda: asyncio.wrap_future(future))


def drive(steps: Steps[None]) -> Iterator[Any]:
    resume: Callable[[Any], Any] = steps.send
    value: Any = None
    with ExitStack() as stack, closing(steps):
        while (step := _next(resume, value)) is not None:
            resume, value = steps.send, None
            if isinstance(step, AtTheEnd):
                stack.callback(step.wait.blocking)
            elif not isinstance(step, Wait):
                yield step
            else:
                try:
                    value = step.blocking()
                except BaseException as error:
                    resume, value = steps.throw, error


async def adrive(steps: Steps[None]) -> AsyncIterator[Any]:
    resume: Callable[[Any], Any] = steps.send
    value: Any = None
    async with AsyncExitStack() as stack:
        with closing(steps):
            while (step := _next(resume, value)) is not None:
                resume, value = steps.send, None
                if isinstance(step, AtTheEnd):
                    stack.push_async_callback(step.wait.awaiting)
                elif not isinstance(step, Wait):
                    yield step
                else:
                    try:
                        value = await step.awaiting()
                    except BaseException as error:
                        resume, value = steps.throw, error


def _next(resume: Callable[[Any], Any], value: Any) -> Any:
    try:
        return resume(value)
    except StopIteration:
        return None
