"""What policy keeps in a run's checkpoints, in places that LangGraph stores and carries along but never acts on."""

import asyncio
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from langgraph.channels import LastValue
from langgraph.types import Command, Interrupt

from .patching import Layer, MovedError, Undo, require, wrap

RESUME = "__resume__"

_LOOP = "langgraph.pregel._loop:PregelLoop"
_KEYS = "langgraph._internal._constants:"
_INTERRUPT = "__interrupt__"
_ERROR = "__error__"
_NO_WRITES = "__no_writes__"
_CHECKPOINTER = "__pregel_checkpointer"
_NOTE_FOR = "groundlens_note_for"
_VIEW = "_groundlens_checkpoints"

_claiming = threading.Lock()  # InMemorySaver's "write unless written" is not atomic


class Checkpoints:
    """Of one run of one graph. Holds LangGraph's loop weakly, since that holds it."""

    def __init__(self, loop: Any) -> None:
        self._loop = weakref.proxy(loop)
        self.event_loop = running_loop() if hasattr(loop, "__aenter__") else None
        self.is_nested: bool = loop.is_nested
        self.serializer: Any = None if loop.checkpointer is None else loop.checkpointer.serde
        self.kept: Any = None  # for the caller's use

    @classmethod
    def of(cls, loop: Any) -> "Checkpoints":
        view: Checkpoints = vars(loop).get(_VIEW) or vars(loop).setdefault(_VIEW, cls(loop))
        return view

    def notes(self) -> dict[str, tuple[int, str]]:
        """The last edition and text of each note that any process has saved during the current step."""
        found: dict[str, tuple[int, str]] = {}
        for _, note in _notes(self._loop.checkpoint_pending_writes):
            found[note[_NOTE_FOR]] = max(found.get(note[_NOTE_FOR], (0, "")), (note["serial"], note["text"]))
        return found

    def save_note(self, key: str, edition: int, text: str) -> None:
        """Keep text until the step ends, as the resume value of a task that does not exist.

        In a real task's list it would shift the answers to the application's own `interrupt()` calls.
        Each edition has an id of its own, because background writes may land in any order.
        """
        write = (_task_id(f"{key}/{edition}"), [(RESUME, {_NOTE_FOR: key, "serial": edition, "text": text})])
        try:
            put_writes = self._loop.put_writes
        except ReferenceError:  # a thread has outlived the run
            return
        if self.event_loop is None or self.event_loop is running_loop():
            put_writes(*write)
        else:  # an async run's writes are not safe to touch from a tool's thread
            self.event_loop.call_soon_threadsafe(put_writes, *write)

    def claim(self, key: str, may_block: bool) -> Future[bool] | Callable[[], bool]:
        """Whether this is the first run, in any process, to claim the key during the current step.

        A checkpointer keeps the first write of each task, so we write a random token, whatever the run's durability,
        and read it back. Without `may_block`, only the claims that came with the checkpoint count.
        """
        loop, task_id, token = self._loop, _task_id(f"claim/{key}"), uuid.uuid4().hex
        saver, writes = loop.checkpointer, [(_NO_WRITES, token)]
        place = {
            "checkpoint_ns": loop.config["configurable"].get("checkpoint_ns", ""),
            "checkpoint_id": loop.checkpoint["id"],
        }
        config = {"configurable": loop.checkpoint_config["configurable"] | place}

        def is_ours(stored: Iterable[tuple[str, str, Any]] | None) -> bool:
            return all(value == token for writer, _, value in stored or () if writer == task_id)

        def write() -> bool:
            with _claiming:
                saver.put_writes(config, writes, task_id)
            return is_ours(getattr(saver.get_tuple(config), "pending_writes", None))

        async def awrite() -> bool:
            await saver.aput_writes(config, writes, task_id)
            return is_ours(getattr(await saver.aget_tuple(config), "pending_writes", None))

        if not is_ours(loop.checkpoint_pending_writes):
            return lambda: False
        if self.event_loop is None:
            return write
        if may_block:
            return asyncio.run_coroutine_threadsafe(awrite(), self.event_loop)
        loop.submit(awrite)
        return lambda: True

    def carried(self, key: str) -> dict[str, str]:
        """What `carry` was last given on this thread."""
        return dict(self._loop.checkpoint["versions_seen"].get(key, ()))

    def carry(self, key: str, texts: dict[str, str]) -> None:
        """Keep texts in the next checkpoint and all after it, as the versions seen by a node that does not exist.

        Every copy of a checkpoint keeps those, where `update_state` drops an unknown channel, and all metadata.
        """
        self._loop.checkpoint["versions_seen"][key] = texts

    def interrupts(self) -> list[Interrupt]:
        """Those with which the current step last paused."""
        values = (value for _, channel, value in self._loop.checkpoint_pending_writes if channel == _INTERRUPT)
        return [each for value in values for each in (value if isinstance(value, Sequence) else [value])]

    def failures(self) -> list[str]:
        """The errors with which tasks of the current step ended, as the checkpointer has them: by their repr."""
        errors = (value for _, channel, value in self._loop.checkpoint_pending_writes if channel == _ERROR)
        return [error if isinstance(error, str) else repr(error) for error in errors]

    def lists(self) -> dict[str, tuple[list[Any], list[Any]]]:
        """Each channel that holds a list, with what finished tasks of the current step wrote to it."""
        held = {name: channel.get() for name, channel in self._loop.channels.items() if channel.is_available()}
        writes = self._loop.checkpoint_pending_writes
        return {
            name: (value, [written for _, channel, written in writes if channel == name])
            for name, value in held.items()
            if isinstance(value, list)
        }


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def require_keys(*keys: str) -> None:
    """Raise MovedError unless LangGraph still has each of these reserved channels and config keys."""
    known = [value for value in vars(require(_KEYS)).values() if isinstance(value, str)]
    if missing := [key for key in keys if key not in known]:
        raise MovedError(f"{_KEYS} has no {missing[0]} in the installed version")


def watch_checkpoints(
    before_input: Callable[[Checkpoints, Any], Mapping[str, list[Any]]],
    before_checkpoint: Callable[[Checkpoints, bool], None],
) -> Undo:
    """`before_input` is given a run's new input, and returns items to add to channels ahead of it.

    `before_checkpoint` is called when a step has ended, and told whether new input ended it.
    """
    require(_LOOP, "channels", "checkpoint", "checkpoint_config", "checkpoint_metadata", "checkpoint_pending_writes")
    require(_LOOP, "checkpointer", "config", "input", "is_nested", "put_writes", "submit")
    require_keys(RESUME, _INTERRUPT, _ERROR, _NO_WRITES, _CHECKPOINTER)

    def first(wrapped: Callable[..., Any], loop: Any, args: Any, kwargs: Any) -> Any:
        given, key = loop.input, kwargs.get("input_keys")
        is_new = loop.checkpoint_pending_writes and given is not None and not isinstance(given, Command)
        if not (is_new and isinstance(key, str) and (added := before_input(Checkpoints.of(loop), given))):
            return wrapped(*args, **kwargs)
        kept = {name: loop.channels[name].get() for name in added if isinstance(loop.channels[name], LastValue)}
        loop.input = {key: given, **{name: [*kept.get(name, ()), *items] for name, items in added.items()}}
        try:
            return wrapped(*args, **{**kwargs, "input_keys": list(loop.input)})
        finally:
            loop.input = given

    def put_checkpoint(wrapped: Callable[..., Any], loop: Any, args: Any, kwargs: Any) -> Any:
        if args[0] is not loop.checkpoint_metadata:  # that would be the same checkpoint, saved as the run exits
            before_checkpoint(Checkpoints.of(loop), args[0].get("source") == "input")
        return wrapped(*args, **kwargs)

    with ExitStack() as undo:
        undo.callback(wrap(f"{_LOOP}._first", first, Layer.POLICY))
        undo.callback(wrap(f"{_LOOP}._put_checkpoint", put_checkpoint, Layer.POLICY))
        return undo.pop_all().close


def keep_notes_across_updates(wanted: Callable[[], object], prefix: str) -> Undo:
    """`update_state` ends the current step without us. Move the notes with this prefix to the checkpoint it makes."""

    def saver_of(graph: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
        config = args[0] if args else kwargs["config"]
        saver = config.get("configurable", {}).get(_CHECKPOINTER, graph.checkpointer)
        is_subgraph = config.get("configurable", {}).get("checkpoint_ns")
        return (saver if hasattr(saver, "get_tuple") and not is_subgraph and wanted() else None), config

    def moved(saved: Any) -> Sequence[tuple[list[tuple[str, Any]], str]]:
        notes = _notes(getattr(saved, "pending_writes", None) or ())
        return [([(RESUME, note)], task_id) for task_id, note in notes if note[_NOTE_FOR].startswith(prefix)]

    def update(wrapped: Callable[..., Any], graph: Any, args: Any, kwargs: Any) -> Any:
        saver, config = saver_of(graph, args, kwargs)
        notes = () if saver is None else moved(saver.get_tuple(config))
        config = wrapped(*args, **kwargs)
        for note in notes:
            saver.put_writes(config, *note)
        return config

    async def aupdate(wrapped: Callable[..., Any], graph: Any, args: Any, kwargs: Any) -> Any:
        saver, config = saver_of(graph, args, kwargs)
        notes = () if saver is None else moved(await saver.aget_tuple(config))
        config = await wrapped(*args, **kwargs)
        for note in notes:
            await saver.aput_writes(config, *note)
        return config

    with ExitStack() as undo:
        undo.callback(wrap("langgraph.pregel:Pregel.bulk_update_state", update, Layer.POLICY))
        undo.callback(wrap("langgraph.pregel:Pregel.abulk_update_state", aupdate, Layer.POLICY))
        return undo.pop_all().close


def _notes(writes: Iterable[tuple[str, str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    values = ((task_id, value) for task_id, channel, value in writes if channel == RESUME)
    return [(task_id, value) for task_id, value in values if isinstance(value, dict) and _NOTE_FOR in value]


def _task_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))
