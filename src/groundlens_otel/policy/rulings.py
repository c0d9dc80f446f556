"""What all the deciders together say of one call, once people have answered and the history has room for it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from langgraph.types import Interrupt

from ..common.reviews import Review, read_review
from .approvals import ApprovalTicket, Ledger
from .decisions import STRICTEST_FIRST, Decider, Decision, denial, pending_by
from .errors import InvalidInputError, NotScoredYetError
from .logbook import Admission
from .questions import LiveCall
from .waiting import Waits

T = TypeVar("T")


class Ruling:
    """`weigh` asks the deciders, `settle` gets the approvals, and `spend` uses one up as the tool starts."""

    def __init__(self, call: LiveCall, deciders: Sequence[Decider]) -> None:
        self.call, self.deciders = call, deciders
        self.decision: Decision | None = None  # the strictest that is enforced
        self.replies = False  # whether a denial goes back to the model
        self.review: Review | None = None  # the last that a person gave
        self.pause: Interrupt | None = None
        self.approval: tuple[Ledger, ApprovalTicket] | None = None
        self.admission: Admission | None = None
        self.answered: list[Decision] = []  # the pending decisions that an approver has answered
        self.is_recorded = False
        self._said: dict[Decider, Decision] = {}
        self._answers: dict[Decider, Decision] = {}
        self._edits: list[tuple[str, dict[str, Any], Mapping[str, Any]]] = []  # each with the call that it was made to
        self._strictest: Decider | None = None
        self._rests_on_arguments = self._is_admitted = self._has_claimed = False

    @property
    def is_denied(self) -> bool:
        return self.decision is not None and self.decision.outcome == "deny"

    @property
    def stops(self) -> bool:
        """Whether the graph halts or pauses here."""
        return self.pause is not None or (self.is_denied and not self.replies)

    @property
    def is_settled(self) -> bool:
        """True of most calls: allowed, with no history to enter and no pause behind them."""
        attempt = self.call.attempt
        is_plain = attempt is None or (attempt.state.logbook is None and attempt.ledger(create=False) is None)
        return is_plain and self.decision is not None and self.decision.outcome == "allow"

    def observed(self) -> list[Decision]:
        return [decision for decider, decision in self._said.items() if decider.observes]

    def weigh(self, deciders: Iterable[Decider] | None = None) -> Waits[None]:
        """Raises InvalidInputError if a decider needs arguments that the tool refuses, unless another denies anyway."""
        call, is_invalid = self.call, False
        for decider in self.deciders if deciders is None else deciders:
            try:
                try:
                    said = (yield partial(decider.decide, call)) if decider.blocks else decider.decide(call)
                except NotScoredYetError:
                    said = yield from _once_scored(partial(decider.decide, call))
                self._said[decider] = said
            except InvalidInputError:
                is_invalid = True
            except Exception as error:
                self._said[decider] = _failure(call, error)
        self._conclude()
        if is_invalid and not self.is_denied:
            raise InvalidInputError

    def settle(self, may_ask: bool = True) -> Waits[None]:
        """Go on until the call is let through, denied or paused or, without `may_ask`, needs a person."""
        while self.pause is None:
            is_pending = self.decision is not None and self.decision.outcome == "pending"
            try:
                if not self._has_claimed and self.call.task_id is None:
                    self._has_claimed = True
                    if ledger := self.call.attempt and self.call.attempt.ledger(create=False):
                        yield from self._take_saved_answer(ledger)
                elif self.is_denied:
                    break
                elif is_pending and may_ask:
                    yield from self._ask()
                elif is_pending or self._is_admitted or self._admit():
                    return
                else:
                    yield from self.weigh(each for each in self.deciders if each.needs_history)
            except InvalidInputError:
                if not self.is_denied:
                    raise
            except Exception as error:
                self.decision, self.replies = _failure(self.call, error), False
        self.withdraw()

    def spend(self) -> Waits[None]:
        """Use up the approval, just before the tool starts. If another delivery of it has, ask again."""
        if self.approval is None or self.is_denied or self.pause is not None or self.approval[1].result:
            return
        ledger, ticket = self.approval
        try:
            if (yield from ledger.spend(ticket, may_block=self.call.event_loop is not None)):
                return
            yield from self._pause_for(ledger, pending_by(self.call.tool, ticket.rule))
        except Exception as error:
            self.decision, self.replies = _failure(self.call, error), False
        self.withdraw()

    def withdraw(self) -> None:
        """Give up the call's place in the history, unless the tool has started."""
        if self.admission is not None and not self.admission.has_started:
            self.admission.release()
            self.admission, self._is_admitted = None, False

    def covers(self, call: LiveCall) -> bool:
        """Whether a call at a later gate is the one that was ruled on. It gets a reviewer's edits here."""
        own = self.call
        if call.call_id and own.call_id and call.call_id != own.call_id:
            return False
        for fingerprint, generated, arguments in self._edits:
            if call.matches(fingerprint, generated):
                call.edit(arguments)
        return not self._rests_on_arguments or call.matches(own.fingerprint(), own.generated())

    def pass_to(self, call: LiveCall) -> None:
        call.take_over(self.call)
        self.call = call

    def _conclude(self) -> None:
        self.decision, self._rests_on_arguments = None, self.call.was_read
        for decider, said in self._said.items():
            if not decider.observes:
                decision = said.given(self._answers.get(decider))
                if self.decision is None or _rank(decision, decider.replies) < _rank(self.decision, self.replies):
                    self.decision, self.replies, self._strictest = decision, decider.replies, decider
        if self.review is not None and self.review.kind == "respond":
            self.replies = True

    def _admit(self) -> bool:
        if (admitted := not any(each.needs_history for each in self.deciders) or self.call.admit()) is False:
            return False
        if admitted is not True and self.call.attempt is not None:
            self.admission, self._rests_on_arguments = admitted, True
            self.call.attempt.release_on_failure(admitted, self.call.task_id)
        self._is_admitted = True
        return True

    def _take_saved_answer(self, ledger: Ledger) -> Waits[None]:
        """Whatever the rules now say: a reviewer may resume with their own context, or edit a denied call to fit."""
        pausing = [each for each in self.deciders if not each.observes and not each.has_approver]
        if not pausing or not (ticket := ledger.claim(self.call)):
            return
        self.approval = (ledger, ticket)
        held = [each for each in pausing if self._said[each].outcome == "pending"]  # one answer serves them all
        pending = {each: self._said[each] for each in held} or {pausing[0]: pending_by(self.call.tool, ticket.rule)}
        yield from self._take(ticket.answer, pending, ticket.rule)

    def _ask(self) -> Waits[None]:
        call, decider, pending = self.call, self._strictest, self.decision
        assert decider is not None and pending is not None
        call.shown()  # nobody is asked about input that the tool refuses
        if decider.has_approver:
            self.answered.append(pending)
            try:
                answer = yield partial(decider.seek_approval, call, pending)
            except TimeoutError:
                answer = pending.answered(call.tool, "timeout")
            except Exception as error:
                answer = _failure(call, error, pending.rule)._replace(approval="unavailable")
        elif ledger := call.attempt and call.attempt.ledger():
            return (yield from self._pause_for(ledger, pending))
        else:
            answer = pending.answered(call.tool, "unavailable")
        if not isinstance(answer, Decision):
            return (yield from self._take(answer, {decider: self._said[decider]}, pending.rule))
        self._answers[decider] = answer
        return self._conclude()

    def _take(self, answer: object, pending: Mapping[Decider, Decision], rule: str) -> Waits[None]:
        """Apply a person's answer to these decisions. `rule` is the one that they were shown."""
        call = self.call
        self.review = review = read_review(answer, call.tool, call.shown())
        shown, is_edited = (call.fingerprint(), call.generated()), False
        answers = {each: said.reviewed(call.tool, rule, review) for each, said in pending.items()}
        try:
            is_edited = review.arguments is not None and call.edit(review.arguments)
        except InvalidInputError:
            refusal = denial(call.tool, rule, "the tool cannot take the edited arguments")._replace(approval="rejected")
            answers = dict.fromkeys(pending, refusal)
        if not is_edited:
            self._answers |= answers
            return self._conclude()
        self._edits.append((*shown, review.arguments or {}))
        self._answers = {each: answers[each]._replace(held=said.held or (said,)) for each, said in pending.items()}
        self._has_claimed = False
        self.withdraw()
        return (yield from self.weigh())

    def _pause_for(self, ledger: Ledger, pending: Decision) -> Waits[None]:
        """The process that resumes may hold none of the scores that a rule will ask for, so they are saved too."""
        grounding: Mapping[str, Any] = {}
        for decider in self.deciders:
            if decider.needs_grounding:
                grounding = yield from _once_scored(partial(self.call.grounding, decider.untrusted))
        self.pause, is_ours = ledger.ask(self.call, pending, grounding)
        self.decision, self.is_recorded = pending, not is_ours


def _once_scored(function: Callable[[], T]) -> Waits[T]:
    while True:
        try:
            return function()
        except NotScoredYetError as error:
            yield error.scores


def _rank(decision: Decision, replies: bool) -> tuple[int, bool, bool]:
    return STRICTEST_FIRST.index(decision.outcome), decision.approval is None and decision.outcome == "allow", replies


def _failure(call: LiveCall, error: Exception, rule: str = "policy_error") -> Decision:
    """The exception's message may quote an argument, so only the application gets it."""
    decision = denial(call.tool, rule, f"the decision failed with {type(error).__name__}")
    return decision._replace(outside_reason=f"{decision.reason[:-1]} ({error}).")
