"""Lets a call that meets several gates on its way in, as when an overridden `invoke` calls `run`, be decided once."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.tools import BaseTool

from .decisions import Decider
from .questions import LiveCall
from .rulings import Ruling


class Clearance:
    """The rulings on calls that are on their way into one tool.

    A gate further in may take each over once, if the arguments are still the same. Any other call is decided afresh.
    It ends with its `with` block, unless it `is_reused` for each chunk of a stream.
    """

    def __init__(self, tool: BaseTool, rulings: Iterable[Ruling], is_reused: bool = False) -> None:
        self.tool, self._is_reused = tool, is_reused
        self.is_running = False  # past the last gate: what follows is the tool's own work
        self.is_starting = False  # LangChain is telling the callbacks, and has not reached the body
        self.parsed: Any = None
        self._untaken = list(rulings)

    def take(self, call: LiveCall) -> Ruling | None:
        """`list.remove` is atomic, in case an override calls on from several threads."""
        for ruling in list(self._untaken):
            with suppress(Exception):  # arguments that cannot be compared are decided afresh
                if ruling.covers(call):
                    self._untaken.remove(ruling)
                    ruling.pass_to(call)
                    return ruling
        if len(self._untaken) == 1:  # the call was changed on its way, and must not count twice in the history
            self._untaken[0].withdraw()
        return None

    def __enter__(self) -> None:
        self._token = _held.set(self)

    def __exit__(self, *details: Any) -> None:
        _held.reset(self._token)
        if not self._is_reused:
            self.close()

    def close(self) -> None:
        """A task that outlives the call inherits nothing."""
        self.is_running, self._untaken = False, []


_held: ContextVar[Clearance | None] = ContextVar("groundlens_clearance", default=None)


def inherited(call: LiveCall, tool: BaseTool) -> Ruling | None:
    held = _held.get()
    return held.take(call) if held is not None and held.tool is tool and not held.is_running else None


def is_running(tool: object) -> bool:
    held = _held.get()
    return held is not None and held.tool is tool and held.is_running


def hand_over_parsed(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Give the tool the values that were decided on, where it would parse its input."""
    held = _held.get()
    if held is None or held.tool is not tool or not held.is_starting:
        return wrapped(*args, **kwargs)
    parsed, held.parsed, held.is_starting = held.parsed, None, False
    if isinstance(parsed, Exception):
        raise parsed
    return wrapped(*args, **kwargs) if parsed is None else (parsed[0], dict(parsed[1]))


def deciders_of_starting(tool: str) -> list[Decider]:
    """Those that have just decided on the call of which LangChain is now telling its callbacks."""
    held = _held.get()
    rulings = held._untaken if held is not None and held.is_starting and held.tool.name == tool else []
    return [decider for ruling in rulings for decider in ruling.deciders]
