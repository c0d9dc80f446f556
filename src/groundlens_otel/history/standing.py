"""What a policy is told of the model calls that led to a tool call, and of that call's arguments."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..grounding.types import ToolCall, UnscorableError
from ..scoring.jobs import Scoring
from .authorship import Writing
from .past import Entry, Gap, Past, Result, flatten
from .provenance import untrusted_arguments
from .replies import Reply

WORST_FIRST = ("flagged", "unscored", "review", "trusted", "none")


class Grounding(NamedTuple):
    """`triage` is the worst of the turn. A list of arguments is None if it could not be found out."""

    triage: str = "unscored"
    step_triage: str = "unscored"
    unsupported_args: tuple[str, ...] | None = None
    untrusted_args: tuple[str, ...] | None = None


def assess(
    call: ToolCall,
    past: Past,
    scoring: Scoring,
    is_untrusted: Callable[[str], bool] | None = None,
    edited: Collection[str] = (),
) -> Grounding:
    """`call` has its arguments as the tool gets them, since a node may have built or changed them.

    `is_untrusted` says of a tool's name whether an outsider can write its results. A person typed the `edited`
    arguments.
    """
    entries = [each for each in flatten(past, None) if not (isinstance(each, Reply) and each.writing.rejected)]
    replies = [entry for entry in entries if isinstance(entry, Reply)]
    unseen = [entry for entry in entries if isinstance(entry, Gap) and not entry.known]
    verdicts = ["none"]
    for entry in _this_turn(entries):
        if isinstance(entry, Reply):
            verdicts.append(_triage(entry, scoring))
        elif isinstance(entry, Gap) and not entry.known:
            verdicts.append(entry.triage or "unscored")
    triage = min(verdicts, key=WORST_FIRST.index)
    call = replace(call, arguments={name: value for name, value in call.arguments.items() if name not in edited})

    askers = (reply for reply in reversed(replies) if call.id and any(c.id == call.id for c in reply.writing.calls))
    asker = next(askers, replies[-1] if replies else None)
    if asker is None and unseen:
        return Grounding(triage, unseen[-1].step_triage or unseen[-1].triage or "unscored")
    untrusted = () if is_untrusted is None else _untrusted(call, asker, entries, is_untrusted)
    if asker is None:
        return Grounding(triage, "none", (), untrusted)
    return Grounding(triage, _triage(asker, scoring), _unsupported(call, asker, past, scoring), untrusted)


def restore(past: Past, triage: str, step_triage: str | None) -> None:
    """Say what the verdicts were at the pause that a run resumes."""
    for entry in flatten(past, None):
        if isinstance(entry, Gap) and entry.is_pause and not entry.known and triage in WORST_FIRST:
            entry.triage = min(triage, entry.triage or triage, key=WORST_FIRST.index)
            if step_triage in WORST_FIRST:
                entry.step_triage = min(step_triage, entry.step_triage or step_triage, key=WORST_FIRST.index)


def _this_turn(entries: Sequence[Entry]) -> Sequence[Entry]:
    """A user turn begins with a run, or with a pause after which the model is given the user's next message."""
    start, pause = 0, None
    for index, entry in enumerate(entries):
        if isinstance(entry, Gap) and entry.is_pause:
            pause = index
        elif isinstance(entry, Reply) and pause is not None:
            roles = [message.role for message in entry.said.prompt if message.role != "system"]
            if roles[-1:] == ["user"] and "assistant" in roles:
                start = pause + 1
            pause = None
    return entries[start:]


def _triage(reply: Reply, scoring: Scoring) -> str:
    try:
        return reply.verdict(scoring).triage
    except UnscorableError as error:
        return "none" if reply.unscorable == "skipped" or error.reason == "no_text" else "unscored"


def _unsupported(call: ToolCall, asker: Reply, past: Past, scoring: Scoring) -> tuple[str, ...] | None:
    if not asker.said.prompt:  # an export without content has only the findings
        findings = None if asker.score is None else [f for f in asker.score.findings if f.tool == call.name]
    else:
        answer = replace(asker.read(scoring, past)[0], response="", tool_calls=(call,))
        try:
            findings = list(scoring.check_arguments(answer))
        except UnscorableError:
            findings = None
    if findings is None:
        return None
    return tuple(dict.fromkeys(each.argument for each in findings if each.argument and each.status != "unverified"))


def _untrusted(
    call: ToolCall, asker: Reply | None, entries: Sequence[Entry], is_untrusted: Callable[[str], bool]
) -> tuple[str, ...] | None:
    replies = [entry for entry in entries if isinstance(entry, Reply)]
    if not all(reply.said.prompt for reply in replies):
        return None
    writings = {*(asker.distant if asker else ()), *(reply.writing for reply in replies)}
    seen = {passage for writing in writings for passage, _ in writing.saw}
    latest = Writing("", (), False, None)  # stands for the call itself, which has the results that no model saw
    latest.saw = [(each.passage, "") for each in entries if isinstance(each, Result) and each.passage not in seen]
    in_order = [*sorted(writings, key=lambda writing: writing.ended_at), latest]
    return tuple(untrusted_arguments(call, in_order, asker.stored if asker else (), is_untrusted))
