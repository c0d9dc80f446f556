"""Keeps a denial or a pause in force, whatever catches the exception.

No exception class gets past every handler, so each attempt of a node raises it again on the way out.
"""

import asyncio
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, PregelExecutableTask

from ..internals import supersteps
from ..internals.checkpoints import running_loop
from .approvals import Ledger
from .errors import ToolExecutionBlockedError
from .logbook import Admission, Logbook, logbook_of
from .registry import needs_history

_current: ContextVar["Attempt | None"] = ContextVar("groundlens_attempt", default=None)
_NOTHING = nullcontext()

keeping_history: set["Attempt"] = set()  # those in progress, anywhere in the process, that have a logbook


class StepState:
    """What the tasks of one superstep share. LangGraph's config carries it, so it ends with the step."""

    def __init__(self, step: supersteps.Superstep) -> None:
        self.step = step
        self.halt: ToolExecutionBlockedError | None = None
        self.attempts: dict[str | None, Attempt] = {}  # in progress, by task id
        self.ledgers: dict[str, Ledger] = {}
        self.suspect_args: dict[str, Sequence[str]] = {}  # by call; saved for the process that resumes
        self.shared: dict[str, Any] = {}  # by node: the rulings on the calls that its parallel tasks were sent
        self.lock = threading.Lock()
        self.logbook = self._find_logbook() if needs_history() else None

    def _find_logbook(self) -> Logbook:
        """A subgraph or a sub-agent writes in that of the run around it, unless it is on a thread of its own."""
        step, attempt = self.step, current_attempt()
        outer: StepState | None = step.outer_state or (None if attempt is None else attempt.state)
        if outer and outer.logbook and (step.checkpoints.is_nested or not step.has_checkpoint):
            return outer.logbook
        return logbook_of(step.checkpoints)


class Attempt:
    """One attempt of one node. `parent` is the attempt that runs its subgraph or called its `@task`."""

    def __init__(self, task: PregelExecutableTask, state: StepState) -> None:
        self.task, self.state = task, state
        self.parent = current_attempt()
        self.is_open = True
        self._halt: ToolExecutionBlockedError | None = None
        self._pause: Interrupt | None = None
        self._was_answered = False
        self._admissions: list[Admission] = []
        # By call id: the arguments that the model gave, and those that a reviewer gave LangChain's middleware.
        self.proposals: dict[str | None, tuple[Mapping[str, Any], Mapping[str, Any] | None]] = {}

    def check(self) -> None:
        """Raise if no further tool may start here."""
        for attempt in self._lineage():
            if (halt := attempt.state.halt) is not None:
                self.halt(halt)
                raise halt
        if self._pause is not None:
            raise GraphInterrupt((self._pause,))

    def halt(self, error: ToolExecutionBlockedError) -> None:
        for attempt in self._lineage():
            attempt._halt = attempt._halt or error
            attempt.state.halt = attempt.state.halt or error

    def pause(self, interrupt: Interrupt) -> None:
        for attempt in self._same_run():
            attempt._pause = attempt._pause or interrupt

    def ledger(self, create: bool = True) -> Ledger | None:
        """Where this attempt's approvals are kept. None if a pause could never be resumed."""
        if (keeper := self._keeper()) is None:
            return None
        state = keeper.state
        with state.lock:
            if create and keeper.task.id not in state.ledgers:
                state.ledgers[keeper.task.id] = Ledger(state.step, keeper.task.id, state.suspect_args)
            return state.ledgers.get(keeper.task.id)

    def suspect_args(self) -> dict[str, Sequence[str]]:
        return (self._keeper() or self).state.suspect_args

    def restart_point(self, sibling: str | None) -> str:
        """The id of the task that a retry or a resume starts again: this one, or its sibling, or one around it."""
        lineage = list(self._lineage()) or [self]
        keeper = next((each for each in lineage if each.state.step.has_checkpoint), lineage[-1])
        return sibling if sibling and keeper is self else keeper.task.id

    def release_on_failure(self, admission: Admission, sibling: str | None = None) -> None:
        """If this attempt or one around it fails or pauses, the call will come again, and must not count twice."""
        for attempt in list(self._lineage())[sibling is not None :]:
            attempt._admissions.append(admission)

    def __enter__(self) -> None:
        self.check()  # after a halt, no retry, error handler or fallback graph may start
        if self.task.id in self.state.step.notes and (ledger := self.ledger()) is not None:
            self._was_answered = ledger.reopen(self._answer_to)
        self.state.attempts[self.task.id] = self
        if self.state.logbook is not None:
            keeping_history.add(self)
        self._token = _current.set(self)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _current.reset(self._token)
        self.state.attempts.pop(self.task.id, None)
        keeping_history.discard(self)
        if isinstance(error, ToolExecutionBlockedError):  # from a thread that did not know its node
            self.halt(error)
        self.is_open = False
        latched = self._halt or (self._pause and GraphInterrupt((self._pause,)))
        if error or latched:
            for admission in self._admissions:
                admission.release()
            if (ledger := self.state.ledgers.get(self.task.id)) is not None:
                ledger.save()
        if latched is None:
            if self._was_answered and error is None:
                supersteps.mark_answered(self.task)
            return
        supersteps.discard_output(self.task)
        if not self._stands(error):
            raise latched

    def _stands(self, error: BaseException | None) -> bool:
        """Whether the exception that is leaving the node already does what the latch wants."""
        if not isinstance(error, Exception):
            return error is not None  # cancelled
        if self._halt is not None:
            return isinstance(error, ToolExecutionBlockedError)
        return isinstance(error, GraphInterrupt) and self._pause in error.args[0]

    def _answer_to(self, interrupt_id: str) -> Any:
        """Only an answer that came with this run, and only to a question that the caller was shown."""
        if (answers := supersteps.answers_by_id(self.task)) is not None:
            return answers.get(interrupt_id)
        resumed = next((each.state.step for each in self._same_run() if each.state.step.was_resumed), None)
        return supersteps.take_bare_answer(self.task) if resumed and interrupt_id in resumed.shown else None

    def _keeper(self) -> "Attempt | None":
        """The nearest attempt with a checkpoint: a subgraph may have been compiled without."""
        run = list(self._same_run())
        if not run[-1].state.step.has_checkpoint:
            return None
        return next(attempt for attempt in run if attempt.state.step.has_checkpoint)

    def _lineage(self) -> Iterator["Attempt"]:
        attempt: Attempt | None = self
        while attempt is not None and attempt.is_open:
            yield attempt
            attempt = attempt.parent

    def _same_run(self) -> Iterator["Attempt"]:
        """The attempts through which an interrupt travels. A graph run on a thread of its own keeps its pauses."""
        yield self
        attempt = self
        while (parent := attempt.parent) and (
            attempt.state.step.checkpoints.is_nested or parent.state is attempt.state
        ):
            yield (attempt := parent)


def current_attempt(config: Mapping[str, Any] | None = None) -> Attempt | None:
    """The attempt in progress here. A plain thread carries no context, but may have been handed the node's config."""
    attempt = _current.get()
    if attempt is not None and attempt.is_open:
        return attempt
    state, task_id = supersteps.state_in(config)
    return state.attempts.get(task_id) if isinstance(state, StepState) else None


def free_loop(attempt: Attempt | None) -> asyncio.AbstractEventLoop | None:
    """The loop of the async run that this thread works for, unless waiting here would block it."""
    loop = None if attempt is None else attempt.state.step.checkpoints.event_loop
    return None if loop is None or loop is running_loop() else loop


def around_attempt(task: PregelExecutableTask, number: int) -> AbstractContextManager[None]:
    state, _ = supersteps.state_in(task.config)
    return _NOTHING if state is None else Attempt(task, state)
