"""`verdict_of`: finds a reply's verdict from the message that the application holds."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage

from ..common.recent import Recent
from ..grounding.types import GroundlensScore

MOST_VERDICTS = 10_000
Ask = Callable[[float], Future[GroundlensScore]]


class Slot:
    """A verdict or, until there is one, a way to have it worked out ahead of the queue."""

    def __init__(self, ask: Ask) -> None:
        self.ask: Ask | None = ask
        self.score: GroundlensScore | None = None

    def fill(self, score: GroundlensScore | None) -> None:
        self.score, self.ask = score, None


_slots: Recent[Slot] = Recent(most_entries=MOST_VERDICTS)


def file_under(message_id: str | None, text: str, ask: Ask) -> Slot:
    """The text is part of the key, since a message that is edited keeps its id."""
    slot = Slot(ask)
    if message_id:
        _slots.put((message_id, hash(text)), slot)
    return slot


def verdict_of(message: BaseMessage, timeout: float = 30) -> GroundlensScore | None:
    """The score of a reply that this process traced, waiting for it if need be. None for any other message."""
    if (slot := _slot_of(message)) is not None and (ask := slot.ask) is not None:
        with suppress(Exception):  # it could not be scored, which its span records
            return ask(timeout).result()
    return None if slot is None else slot.score


async def averdict_of(message: BaseMessage, timeout: float = 30) -> GroundlensScore | None:
    """As `verdict_of`, without blocking the event loop."""
    if (slot := _slot_of(message)) is not None and (ask := slot.ask) is not None:
        with suppress(Exception):
            return await asyncio.wrap_future(ask(timeout))
    return None if slot is None else slot.score


def _slot_of(message: BaseMessage) -> Slot | None:
    if not isinstance(message, BaseMessage):
        raise TypeError(f"Give the message that the model returned, not a {type(message).__name__}")
    return _slots.get((message.id, hash(text_of(message))))


def text_of(message: BaseMessage) -> str:
    return message.content if isinstance(message.content, str) else "".join(map(block_text, message.content))


def block_text(block: Any) -> str:
    return block if isinstance(block, str) else block.get("text") or "" if block.get("type") == "text" else ""
