"""Carries approvals across pauses, in the checkpoint, so that any process can resume.

LangGraph runs a node again from its start after each pause, and matches answers to questions by position. Here an
answer is bound to the call that was shown, is spent when that call starts, and then keeps the call's result.
"""

import base64
import hashlib
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from langgraph.types import Interrupt

from ..common.reviews import review_request
from ..internals import supersteps
from ..tracing import live
from .decisions import Decision, LiveQuestion
from .json_values import as_json
from .waiting import Waits

_VERSION = 2


@dataclass
class ApprovalTicket:
    """A question, and what became of it."""

    interrupt_id: str
    call_id: str | None
    fingerprint: str
    generated: dict[str, Any]
    rule: str = ""
    answer: Any = None
    spent: bool = False
    pauses: int = 0  # how often the run has paused between spending the approval and the tool's end
    result: Sequence[str] = ()  # the serializer's name for the format, and the data in base64
    positions: Sequence[int] = ()  # how many interrupts, tasks and subgraphs the call started

    def unspend(self) -> None:
        self.spent, self.pauses = False, self.pauses + 1


class Ledger:
    """The tickets of one task. `suspect_args` is the step's: what grounding found of each call before a pause."""

    def __init__(self, step: supersteps.Superstep, task_id: str, suspect_args: dict[str, Sequence[str]]) -> None:
        self._checkpoints, self._task_id, self._suspect_args = step.checkpoints, task_id, suspect_args
        self._lock = threading.RLock()
        self._edition, text = step.notes.get(task_id, (0, "{}"))
        saved = _read(text)
        self._tickets = [ApprovalTicket(**ticket) for ticket in saved.get("tickets", ())]
        self._open = ApprovalTicket(**saved["open"]) if saved.get("open") else None
        self._verdicts: Sequence[str] = saved.get("verdicts", ())  # `triage` and `step_triage` at the pause
        self._claimed: set[int] = set()  # the tickets that calls of the current attempt have matched
        self._asking: Interrupt | None = None
        suspect_args.update(saved.get("suspect_args", {}))

    def reopen(self, answer_to: Callable[[str], Any]) -> bool:
        """Begin an attempt, taking the answer to the open question if there is one. Returns whether there was."""
        self._claimed.clear()
        self._asking = None
        if self._verdicts:
            live.restore_grounding(*self._verdicts)
        if self._open is None or (answer := answer_to(self._open.interrupt_id)) is None:
            return False
        self._open.answer = as_json(answer)
        self._tickets.append(self._open)
        self._open = None
        return True

    def claim(self, call: LiveQuestion) -> ApprovalTicket | None:
        """The answer that covers this call: a refusal, an unspent approval, or a spent one with its result."""
        with self._lock:
            for index, ticket in enumerate(self._tickets):
                usable = index not in self._claimed and (ticket.result or not ticket.spent)
                if usable and ticket.call_id == call.call_id and call.matches(ticket.fingerprint, ticket.generated):
                    self._claimed.add(index)
                    return ticket
        return None

    def ask(self, call: LiveQuestion, pending: Decision, grounding: Mapping[str, Any]) -> tuple[Interrupt, bool]:
        """The interrupt to pause with, and whether it is about this call: an attempt asks one question at a time."""
        fingerprint, request = call.fingerprint(), pending.request(call)
        with self._lock:
            if self._asking is not None:
                return self._asking, False
            # LangGraph takes 32 hex digits for an id. A new one for each question keeps a late answer off the next.
            seed = f"{self._task_id}/{len(self._tickets)}/{call.call_id}/{fingerprint}"
            interrupt_id = hashlib.sha256(seed.encode()).hexdigest()[:32]
            self._open = ApprovalTicket(interrupt_id, call.call_id, fingerprint, call.generated(), pending.rule)
            self._verdicts = [grounding[key] for key in ("triage", "step_triage") if key in grounding]
            value = {**request, **review_request(call.tool, request["arguments"], request["reason"])}
            self._asking = Interrupt(value=value, id=interrupt_id)
            return self._asking, True

    def spend(self, ticket: ApprovalTicket, may_block: bool) -> Waits[bool]:
        """False if another delivery of the same answer has spent it."""
        ticket.spent = True
        is_first: bool = yield self._checkpoints.claim(f"{ticket.interrupt_id}/{ticket.pauses}", may_block)
        if is_first:
            self.save()
        return is_first

    def keep_result(self, ticket: ApprovalTicket, result: Any, positions: Sequence[int]) -> None:
        with suppress(Exception):  # with no result to give again, a repeat of the call asks again
            kind, data = self._checkpoints.serializer.dumps_typed(result)
            ticket.result, ticket.positions = (kind, base64.b64encode(data).decode()), list(positions)

    def replay(self, ticket: ApprovalTicket) -> Any:
        """Stand in for a call that ran before the node paused again."""
        kind, data = ticket.result
        supersteps.skip_positions(ticket.positions)
        return self._checkpoints.serializer.loads_typed((kind, base64.b64decode(data)))

    def save(self) -> None:
        with self._lock:
            note = {
                "version": _VERSION,
                "tickets": [asdict(ticket) for ticket in self._tickets],
                "open": self._open and asdict(self._open),
                "verdicts": self._verdicts,
                "suspect_args": dict(self._suspect_args),
            }
            self._edition += 1
            self._checkpoints.save_note(self._task_id, self._edition, json.dumps(note))


def _read(text: str) -> dict[str, Any]:
    """With a version that we do not know, every call is asked about again."""
    saved: dict[str, Any] = json.loads(text)
    if saved.get("version") == 1:
        for ticket in filter(None, (*saved["tickets"], saved["open"])):
            ticket["answer"] = ticket.pop("approved")
        verdicts = [saved["triage"]] if saved["triage"] else []
        return saved | {"verdicts": verdicts, "suspect_args": saved["unsupported_args"]}
    return saved if saved.get("version") == _VERSION else {}
