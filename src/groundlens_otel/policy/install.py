"""Installs the gate while there can be a decider, and removes it afterwards."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from weakref import WeakSet

from ..internals.patching import Layer, MovedError, Undo
from .decisions import Decider
from .registry import Lockdown, in_force, needs_history, state

lock = threading.RLock()
policies: WeakSet[object] = WeakSet()  # all that exist, since any may be added to the provider at any moment

_registrations: dict[object, Decider] = {}
_installed: list[Undo] = []


def add_hook(decider: Decider) -> Undo:
    """Put a decider in force with no instrumentor, until the result is called."""
    key = object()

    def remove() -> None:
        with lock:
            _registrations.pop(key, None)
            fit_gate()

    with lock:
        _registrations[key] = decider
        fit_gate()
        if (fault := state.fault) is not None:
            remove()
            raise fault
    return remove


def lock_down(reason: str) -> None:
    """Deny every tool, until `lift_lockdown` or a successful `attach`."""
    state.lockdown = Lockdown(reason)
    fit_gate()


def lift_lockdown() -> None:
    state.lockdown = None
    fit_gate()


def fit_gate() -> None:
    with lock:
        state.hooks = tuple(dict.fromkeys(_registrations.values()))
        needed = state.hooks or state.lockdown or (state.attachment and policies)
        if needed and not _installed:
            _installed.append(_install())
        elif _installed and not needed:
            _installed.pop()()
            state.fault = None


def _install() -> Undo:
    """Install every part that fits the installed versions. With one missing, the rest serve to deny all tools."""
    from ..internals import attempts, checkpoints, supersteps, tool_node, tools
    from . import batches, bulk_gate, clearances, gate, latch, logbook, unanswered

    def before_checkpoint(run: checkpoints.Checkpoints, has_new_input: bool) -> None:
        if run.kept or (has_new_input and not run.is_nested and needs_history()):
            logbook.logbook_of(run).close_step(ends_turn=has_new_input)

    methods = {name: each for way in tools.Way for name, each in zip(way.value, gate.wrappers(way), strict=True)}
    parts: tuple[Callable[[], Undo], ...] = (
        lambda: tools.wrap_run(*gate.wrappers(tools.Way.RUN)),
        lambda: tools.wrap_subclasses(methods | bulk_gate.wrappers(), clearances.hand_over_parsed),
        lambda: tool_node.around_calls(in_force, batches.around_call, batches.around_async_call),
        lambda: supersteps.watch_steps(in_force, latch.StepState, lambda step: step.halt is not None),
        lambda: checkpoints.watch_checkpoints(unanswered.missing_results, before_checkpoint),
        lambda: checkpoints.keep_notes_across_updates(needs_history, logbook.NOTE_PREFIX),
        lambda: attempts.around_attempts(latch.around_attempt, Layer.POLICY),
    )
    undo = ExitStack()
    for part in parts:
        try:
            undo.callback(part())
        except MovedError as error:
            state.fault = state.fault or error
    return undo.close
