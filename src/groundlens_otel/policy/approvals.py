"""Carries approvals across pauses, in the checkpoint, so that any process can resume.

LangGraph runs a node again from its start after each pause, and matches answers to questions by position. Here an
answer is bound to the call that was shown, is spent when that call starts, and then keeps the call's result.
"""

import base64
import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt

from ..internals import supersteps
from ..tracing import live
from .decisions import ApprovalRequest, LiveQuestion

_VERSION = 1


@dataclass
class Ticket:
    """A question, and what became of it."""

    interrupt_id: str
    call_id: str | None
    fingerprint: str
    generated: dict[str, Any]
    approved: bool | None = None
    spent: bool = False
    result: Sequence[str] = ()  # the serializer's name for the format, and the data in base64
    positions: Sequence[int] = ()  # how many interrupts, tasks and subgraphs the call started


class Ledger:
    """The tickets of one task."""

    def __init__(self, step: supersteps.Superstep, task_id: str, unsupported_args: dict[str, Sequence[str]]) -> None:
        self._step, self._task_id, self._unsupported_args = step, task_id, unsupported_args
        self._lock = threading.RLock()
        saved = json.loads(step.note(task_id) or "{}")
        if saved.get("version") != _VERSION:  # then every call is asked about again
            saved = {}
        self._tickets = [Ticket(**ticket) for ticket in saved.get("tickets", ())]
        self._open = Ticket(**saved["open"]) if saved.get("open") else None
        self._triage: str | None = saved.get("triage")
        self._claimed: set[int] = set()  # the tickets that calls of the current attempt have matched
        self._asking: Interrupt | None = None
        unsupported_args.update(saved.get("unsupported_args", {}))

    def reopen(self, answer_to: Callable[[str], Any]) -> bool:
        """Begin an attempt, taking the answer to the open question if there is one. Returns whether there was."""
        self._claimed.clear()
        self._asking = None
        if self._triage is not None:
            live.restore_grounding(self._triage)
        if self._open is None or (answer := answer_to(self._open.interrupt_id)) is None:
            return False
        self._open.approved = answer is True
        self._tickets.append(self._open)
        self._open = None
        return True

    def claim(self, call: LiveQuestion) -> Ticket | None:
        """The answer that covers this call: a refusal, an unspent approval, or a spent one with its result."""
        with self._lock:
            for index, ticket in enumerate(self._tickets):
                usable = index not in self._claimed and (ticket.result or not ticket.spent)
                if usable and ticket.call_id == call.call_id and call.matches(ticket.fingerprint, ticket.generated):
                    self._claimed.add(index)
                    return ticket
        return None

    def ask(self, call: LiveQuestion, request: ApprovalRequest, triage: str | None) -> tuple[Interrupt, bool]:
        """The interrupt to pause with, and whether it is about this call: an attempt asks one question at a time."""
        fingerprint = call.fingerprint()
        with self._lock:
            if self._asking is not None:
                return self._asking, False
            # LangGraph takes 32 hex digits for an id. A new one for each question keeps a late answer off the next.
            seed = f"{self._task_id}/{len(self._tickets)}/{call.call_id}/{fingerprint}"
            interrupt_id = hashlib.sha256(seed.encode()).hexdigest()[:32]
            self._open = Ticket(interrupt_id, call.call_id, fingerprint, call.generated())
            self._triage, self._asking = triage, Interrupt(value=request, id=interrupt_id)
            return self._asking, True

    @contextmanager
    def spending(self, ticket: Ticket, result: Callable[[], Any]) -> Iterator[None]:
        """Around the run of an approved call."""
        ticket.spent = True
        self.save()
        counters = supersteps.Positions()
        try:
            yield
        except GraphInterrupt:  # the tool itself paused, and goes on as the same call
            ticket.spent = False
            raise
        with suppress(Exception):  # with no result to give again, a repeat of the call asks again
            kind, data = self._step.serializer.dumps_typed(result())
            ticket.positions = list(counters.taken)
            ticket.result = (kind, base64.b64encode(data).decode())

    def replay(self, ticket: Ticket) -> Any:
        """Stand in for a call that ran before the node paused again."""
        kind, data = ticket.result
        supersteps.skip_positions(ticket.positions)
        return self._step.serializer.loads_typed((kind, base64.b64decode(data)))

    def save(self) -> None:
        with self._lock:
            note = {
                "version": _VERSION,
                "tickets": [asdict(ticket) for ticket in self._tickets],
                "open": self._open and asdict(self._open),
                "triage": self._triage,
                "unsupported_args": dict(self._unsupported_args),
            }
            self._step.save_note(self._task_id, json.dumps(note))
