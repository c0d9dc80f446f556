"""A model's reply on its way to a verdict."""

import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..grounding.reasoning import without_reasoning
from ..grounding.types import Answer, GroundlensScore, Passage, Role, Scorer, UnscorableError, UnscoredReason
from ..telemetry.content import plain
from . import taint
from .authorship import Writing
from .evidence import Shown, Sifter, gather
from .messages import GUARD_FEEDBACK, Message
from .past import Entry, Past, Result, SpanId, flatten

_LONGEST_WAIT_SECONDS = 60.0  # for another thread that is scoring the same reply
_UNSEEN_PAGES = " The provider did not return the pages that its search found, so this could not be checked."


class Said(NamedTuple):
    """One model call. `output` ends with the reply, after any tool calls that the provider ran for it."""

    prompt: Sequence[Message]
    output: Sequence[Message]
    explicit: str = ""  # the context that the application gave
    node: str = ""
    role: str = "answer"


class Place(NamedTuple):
    """Where and when a model call was made. `run` is its trace's id."""

    past: Past = ()
    span: SpanId | None = None
    run: str = ""
    conversation: Hashable = None
    started_at: int = 0
    ended_at: int = 0


class Reply(Entry):
    """All that is needed to score a model call, on any thread. `History.add` makes it.

    The queue, a policy, a guard and later replies may all ask for the verdict. The work is done once.
    """

    def __init__(self, said: Said, place: Place, distant: Sequence[Writing], stored: Sequence[Writing]) -> None:
        super().__init__(place.past, place.span, place.ended_at, sum(len(message.text) for message in said.output))
        self.said, self.past, self.distant, self.stored = said, place.past, distant, stored
        self.conversation = place.conversation
        reply = said.output[-1]
        self.writing = Writing(without_reasoning(reply.text), reply.tool_calls, said.role == "answer", place.span)
        self.writing.run, self.writing.ended_at, self.writing.settle = place.run, place.ended_at, self.settle
        self.writing.shown = [said.explicit, *(m.text for m in (*said.prompt, *said.output) if m.role != "assistant")]
        # What the provider's own tools returned is evidence for later calls too.
        provided = gather(said.output, (), {}) if len(said.output) > 1 else []
        self.provided = [Result((), None, self.ended_at, each.passage) for each in provided]
        self.recorded: GroundlensScore | None = None  # a verdict that its span has already
        self.unscorable: UnscoredReason | None = None  # why no scorer is to be asked
        if said.role == "skip":
            self.unscorable = "skipped"
        elif not (self.writing.text.strip() or reply.tool_calls):
            self.unscorable = "no_text"
        self.answer: Answer | None = None  # what was scored
        self.tainted_by: Sequence[Writing] = ()
        self._open = True  # it has yet to be judged
        self._lock = threading.Lock()

    @property
    def score(self) -> GroundlensScore | None:
        return self.writing.score or self.recorded

    @property
    def prompt_characters(self) -> int:
        return len(self.said.explicit) + sum(len(message.text) for message in self.said.prompt)

    def verdict(self, scorer: Scorer) -> GroundlensScore:
        """Raises UnscorableError if there is none. Where the scorer failed, a later caller may try again."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while self._open and time.monotonic() < deadline:
            if self._lock.acquire(timeout=0.05):  # not for good, since `close` may give up on a scorer that hangs
                try:
                    if self._open:
                        self._judge(scorer)
                finally:
                    self._lock.release()
        if self.score is None:
            raise UnscorableError(self.unscorable or "error")
        return self.score

    def settle(self, scorer: Scorer) -> None:
        """For a later reply, which can do without this verdict. Where it fails, later replies do not try again."""
        with suppress(Exception):  # its own job reports that
            self.verdict(scorer)
        self.writing.settle = None

    def close(self) -> None:
        """Let go of the prompt. If there is no verdict by now, there will be none."""
        self.writing.split()
        self._open = False
        self.writing.settle = self.answer = None
        self.said, self.past = self.said._replace(prompt=(), explicit=""), ()
        self.distant = self.stored = self.tainted_by = ()

    def read(self, scorer: Scorer, past: Past | None = None) -> tuple[Answer, Sifter]:
        """The reply with its evidence, for which the earlier replies are scored first. `past` may reach further."""
        said, own = self.said, self.writing
        entries = flatten(self.past if past is None else past)
        replies = [entry for entry in entries if isinstance(entry, Reply) and entry is not self]
        earlier = dict.fromkeys([*self.distant, *(reply.writing for reply in replies)])
        near = {reply.writing: None for reply in replies if reply.writing.run == own.run}

        def settle(writing: Writing) -> None:
            if (pending := writing.settle) is not None:
                pending(scorer)

        for writing in earlier:
            if writing.span is not None or writing in near:  # the others were not sampled, and may never be needed
                settle(writing)
        evidence: list[Passage] = []
        unknown = _unknown_writers(said.prompt, earlier, evidence)
        sifter = Sifter(near, {**dict.fromkeys(unknown), **earlier}, self.stored, settle)
        asked = (each.text for each in reversed(said.prompt) if each.role == "user" and each.source != GUARD_FEEDBACK)
        question = next(asked, "")
        if said.explicit:
            shown = [Shown(Passage(said.explicit, "explicit")), *(Shown(each.passage) for each in self.provided)]
            for each in gather(said.prompt, (), {}):  # no evidence, but it may pass on a fault
                sifter.sift(each)
            # Beside explicit context, a scorer takes the question for evidence.
            question = " ".join(passage.text for passage in sifter.sift(Shown(Passage(question, "user"))))
        else:
            shown = self.shown(entries, earlier)
        for each in shown:
            evidence += sifter.sift(each)
        calls = tuple(replace(call, arguments=plain(call.arguments)) for call in own.calls)
        role: Role = "answer" if own.is_answer else "working"
        return Answer(question, own.text, tuple(evidence), calls, said.node, role), sifter

    def shown(self, entries: Sequence[Entry], earlier: Iterable[Writing]) -> list[Shown]:
        """All that the model was shown or that lies in these entries, with the models' words still in it."""
        results: list[Result] = []
        for entry in entries:
            if entry is not self:
                results += entry.provided if isinstance(entry, Reply) else [entry] if isinstance(entry, Result) else []
        known = {call: ran for writing in earlier for call, ran in writing.edits.items()}
        edits = dict(known)
        shown = gather([*self.said.prompt, *self.said.output], results, edits)
        self.writing.edits = {call: ran for call, ran in edits.items() if known.get(call) != ran}
        return shown

    def _judge(self, scorer: Scorer) -> None:
        prompt = self.said.prompt
        answer, sifter = self.read(scorer)
        self.answer = answer
        sources = taint.given_faults(prompt, sifter)
        self.tainted_by = taint.in_order(sources)
        score = self.recorded
        if score is None and self.unscorable is None:
            score = self._allowing_for_unseen_pages(scorer.score(answer))
        if score is not None:
            self.tainted_by = taint.in_order(sources | taint.repeated_guesses(self.writing, score, sifter))
        self.writing.weigh(answer.evidence, score)
        self._open, self.writing.settle = False, None

    def _allowing_for_unseen_pages(self, score: GroundlensScore) -> GroundlensScore:
        """A provider's web search shows the model more than it shows us, so what we lack need not be invented."""
        searched = any("web_search" in result.passage.name for result in self.provided)
        if not (searched and score.flagged and score.findings):
            return score
        if any(finding.status == "contradicted" or finding.tool for finding in score.findings):
            return score
        return replace(
            score,
            normalized=0.5,
            flagged=False,
            findings=tuple(replace(finding, status="unverified") for finding in score.findings),
            explanation=score.explanation + _UNSEEN_PAGES,
            redacted_explanation=(score.redacted_explanation + _UNSEEN_PAGES).strip(),
        )


def _unknown_writers(prompt: Sequence[Message], known: Iterable[Writing], evidence: list[Passage]) -> Iterator[Writing]:
    """For the prompt's tool calls that this history did not see being made, as before a restart.

    They have no verdict, so each is weighed against the `evidence` that has been read when its text first comes back.
    """
    seen = {(call.id, call.name) for writing in known for call in writing.calls}
    shown: list[str] = []
    for message in prompt:
        if message.role != "assistant":
            shown.append(message.text)
        elif calls := [call for call in message.tool_calls if (call.id, call.name) not in seen]:
            writing = Writing("", calls, False, None)
            writing.shown = shown
            writing.split()

            def weigh(scorer: Scorer, writing: Writing = writing) -> None:
                writing.settle = None
                writing.weigh(evidence, None)

            writing.settle = weigh
            yield writing
