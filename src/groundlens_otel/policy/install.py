"""Puts the parts of the gate in place."""

from collections.abc import Callable
from contextlib import ExitStack

from ..internals import steps, tool_node, tools
from ..internals.attempts import around_attempts
from ..internals.patching import Layer, MovedError, Undo, Wrapper
from ..internals.tools import Entry
from . import batches, gate, latch
from .registry import in_force


def install() -> tuple[Undo, MovedError | None]:
    """Install every part that fits the installed versions. With one missing, the rest serve to deny all tools."""
    overrides: dict[Entry, tuple[Wrapper, Wrapper]] = {
        entry: gate.wrappers(entry) for entry in Entry if entry is not Entry.RUN
    }
    parts: tuple[Callable[[], Undo], ...] = (
        lambda: tools.wrap_run(*gate.wrappers(Entry.RUN)),
        lambda: tools.wrap_subclasses(overrides, gate.hand_over_parsed),
        lambda: tool_node.around_turns(in_force, batches.around_turn, batches.around_async_turn),
        lambda: steps.watch_steps(in_force, latch.StepState, lambda state: state.halt is not None),
        lambda: around_attempts(latch.around_attempt, Layer.POLICY),
    )
    undo, fault = ExitStack(), None
    for part in parts:
        try:
            undo.callback(part())
        except MovedError as error:
            fault = fault or error
    return undo.close, fault
