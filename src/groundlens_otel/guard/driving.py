"""Lets sync and async code share one body: a generator that yields a `Wait` wherever it would block."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """One thing to do, in both forms. Its result or its error comes back to the `yield`."""

    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


Steps = Generator[Any, Any, T]
"""Whatever it yields that is not a `Wait` goes to the caller."""


def result_of(future: Future[Any]) -> Wait:
    return Wait(future.result, lambda: asyncio.wrap_future(future))


def drive(steps: Steps[None]) -> Iterator[Any]:
    """An error is thrown into the steps, even that of closing, so that they can still wait for their clean-up."""
    resume: Callable[[Any], Any] = steps.send
    value: Any = None
    while True:
        try:
            step = resume(value)
        except StopIteration:
            return
        try:
            resume, value = steps.send, step.blocking() if isinstance(step, Wait) else (yield step)
        except BaseException as error:
            resume, value = steps.throw, error


async def adrive(steps: Steps[None]) -> AsyncIterator[Any]:
    resume: Callable[[Any], Any] = steps.send
    value: Any = None
    while True:
        try:
            step = resume(value)
        except StopIteration:
            return
        try:
            resume, value = steps.send, await step.awaiting() if isinstance(step, Wait) else (yield step)
        except BaseException as error:
            resume, value = steps.throw, error
