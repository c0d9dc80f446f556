"""The gate around a tool's own `batch`, `stream` and their kin, which need not pass through `invoke`."""

import asyncio
import operator
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, aclosing, closing, nullcontext, suppress
from functools import partial, reduce
from typing import Any

from langchain_core.tools import BaseTool

from ..internals.checkpoints import running_loop
from ..internals.patching import Wrapper
from ..internals.tools import Way
from .arrivals import InputCall
from .clearances import Clearance, is_running
from .errors import ToolExecutionBlockedError
from .gate import Crossing
from .latch import current_attempt, free_loop
from .registry import in_force
from .waiting import Waits, afinish, finish

_END = object()


class _Bulk(ExitStack):
    """The calls that one use of such a method stands for. `kind` is the name of its sync form."""

    def __init__(self, kind: str, tool: BaseTool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        super().__init__()
        self._kind, self._tool = kind, tool
        self._arguments: dict[int | str, Any] = dict([*enumerate(args), *kwargs.items()])
        self._input_key = next(key for key in (0, "input", "inputs", *kwargs) if key in self._arguments)
        self._config_key = 1 if len(args) > 1 else "config"
        self.given = self._arguments[self._input_key]
        self._crossings: list[Crossing] = []
        self._calls: list[InputCall] = []
        self._running: list[int] = []

    def decide(self, loop: asyncio.AbstractEventLoop | None) -> Waits[None]:
        """Decide every call before any starts."""
        config = self._arguments.get(self._config_key)
        for index, given in enumerate(self._inputs()):
            own = config[index] if isinstance(config, Sequence) else config
            own = own if isinstance(own, dict) else None
            self._calls.append(call := InputCall(self._tool, given, None, current_attempt(own), is_checked=False))
            call.config = own
            self._crossings.append(crossing := Crossing(Way.INVOKE_OVERRIDE, self._tool, call, in_force()))
            crossing.keeps_result = self._kind.startswith("batch")
            yield from crossing.decide(loop or free_loop(call.attempt), spend=False)
            if crossing.ruling is not None:
                self.callback(crossing.ruling.withdraw)  # in case another call stops this one
        rulings = [crossing.ruling for crossing in self._crossings if crossing.ruling]
        for ruling in rulings:
            if self._arguments.get("return_exceptions") or not any(each.stops for each in rulings):
                yield from ruling.spend()
        for crossing in sorted(self._crossings, key=lambda each: not (each.ruling and each.ruling.stops)):
            try:
                self.enter_context(crossing)
            except ToolExecutionBlockedError as error:
                if not self._arguments.get("return_exceptions"):
                    raise
                crossing.runs, crossing.result = False, error
        self._running = [index for index, crossing in enumerate(self._crossings) if crossing.runs]
        rulings = [crossing.ruling for crossing in self._crossings if crossing.runs and crossing.ruling]
        self.clearance = self.enter_context(closing(Clearance(self._tool, rulings, is_reused=True)))

    @property
    def runs(self) -> bool:
        return bool(self._running) or not self._crossings

    def call_on(self, method: Callable[..., Any], as_input: Callable[[list[Any]], Any] = iter) -> Any:
        """Call the method with the calls that may run. `as_input` makes `transform`'s input from a list."""
        arguments, config = dict(self._arguments), self._arguments.get(self._config_key)
        inputs = [self._calls[index].as_given() for index in self._running]
        if self._kind == "transform":
            arguments[self._input_key] = as_input(self.given if inputs == self._inputs() else inputs)
        else:
            arguments[self._input_key] = inputs[0] if self._kind == "stream" else inputs
        if isinstance(config, Sequence):
            arguments[self._config_key] = [config[index] for index in self._running]
        named = {key: arguments.pop(key) for key in list(arguments) if isinstance(key, str)}
        return method(*arguments.values(), **named)

    def replies(self) -> list[Any]:
        """What an iterator gives in place of the calls that do not run."""
        skipped = [(index, crossing.result) for index, crossing in enumerate(self._crossings) if not crossing.runs]
        return skipped if self._kind == "batch_as_completed" else [result for _, result in skipped]

    def renumbered(self, item: Any) -> Any:
        if self._kind != "batch_as_completed":
            return item
        index = self._running[item[0]]
        self._crossings[index].result = item[1]
        return index, item[1]

    def merged(self, results: Any) -> Any:
        """The results of a batch, with a reply in the place of each call that did not run."""
        for index, result in zip(self._running, results if isinstance(results, Sequence) else (), strict=False):
            self._crossings[index].result = result
        return results if len(self._running) == len(self._crossings) else [each.result for each in self._crossings]

    def _inputs(self) -> list[Any]:
        if self._kind == "stream":
            return [self.given]
        self.given = list(self.given)
        if self._kind == "transform":
            with suppress(TypeError):  # as LangChain has it, chunks that can be added are the parts of one input
                return [reduce(operator.add, self.given)]
        return list(self.given)


def wrappers() -> dict[str, Wrapper]:
    """By the name of the method."""
    return {
        "batch": partial(_gate, _batch, "batch"),
        "abatch": partial(_gate, _abatch, "batch"),
        **{name: partial(_gate, _chunks, name) for name in ("batch_as_completed", "stream", "transform")},
        **{f"a{name}": partial(_gate, _achunks, name) for name in ("batch_as_completed", "stream", "transform")},
        "stream_events": partial(_gate, _chunks, "stream"),
        **dict.fromkeys(("astream_events", "astream_log"), partial(_gate, _achunks, "stream")),
    }


def _gate(through: Callable[..., Any], kind: str, wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    """A running tool may use such a method for its own work, or have a helper of that name."""
    if is_running(tool) or not in_force() or not isinstance(tool, BaseTool) or not (args or kwargs):
        return wrapped(*args, **kwargs)
    return through(_Bulk(kind, tool, args, kwargs), wrapped)


def _batch(bulk: _Bulk, method: Callable[..., Any]) -> Any:
    with bulk:
        finish(bulk.decide(None))
        with bulk.clearance:
            return bulk.merged(bulk.call_on(method) if bulk.runs else [])


async def _abatch(bulk: _Bulk, method: Callable[..., Any]) -> Any:
    with bulk:
        await afinish(bulk.decide(running_loop()))
        with bulk.clearance:
            return bulk.merged(await bulk.call_on(method) if bulk.runs else [])


def _chunks(bulk: _Bulk, method: Callable[..., Any]) -> Iterator[Any]:
    """The clearance holds while the tool works on a chunk, and not while the caller does."""

    def own() -> Any:
        yield from bulk.call_on(method) if bulk.runs else ()

    with bulk, closing(own()) as chunks:
        finish(bulk.decide(None))
        yield from bulk.replies()
        while True:
            with bulk.clearance:
                chunk = next(chunks, _END)
            if chunk is _END:
                return
            yield bulk.renumbered(chunk)


async def _achunks(bulk: _Bulk, method: Callable[..., Any]) -> AsyncIterator[Any]:
    if isinstance(bulk.given, AsyncIterator):
        bulk.given = [chunk async for chunk in bulk.given]
    with bulk:
        await afinish(bulk.decide(running_loop()))
        for reply in bulk.replies():
            yield reply
        with bulk.clearance:
            chunks: Any = aiter(bulk.call_on(method, _each) if bulk.runs else _each([]))
        async with aclosing(chunks) if hasattr(chunks, "aclose") else nullcontext():
            while True:
                with bulk.clearance:
                    chunk = await anext(chunks, _END)
                if chunk is _END:
                    return
                yield bulk.renumbered(chunk)


async def _each(items: list[Any]) -> AsyncIterator[Any]:
    for item in items:
        yield item
