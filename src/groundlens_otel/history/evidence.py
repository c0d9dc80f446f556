"""Which text counts as evidence for a model call, and which earlier replies have reached it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..grounding.types import Passage, Source, ToolCall
from .authorship import Writing
from .messages import GUARD_FEEDBACK, SUMMARY, Message
from .past import Result
from .quoting import Quotable, Quote
from .spelling import blanked, located, words_of_passage

# How many letters make a quote. The application pastes text of the same run into its prompts. A person, though, may
# repeat a phrase of an earlier turn, and a tool may return the phrase that it was asked about.
_PASTED = 10
_REPEATED = 30
_COMPOSED = ("system", "user", "explicit")  # by the application
_SOURCES: dict[str, Source] = {"system": "system", "document": "retrieval"}


class Shown(NamedTuple):
    """A passage as it stands, before the models' words are taken out of it."""

    passage: Passage
    made_by: str = ""  # as `Message.source`
    ended_at: int | None = None  # of the call that gave it, if that is in the causal past


def gather(prompt: Sequence[Message], results: Sequence[Result], edits: dict[str, Mapping[str, Any]]) -> list[Shown]:
    """The prompt's messages and the results of the causal past, each once and oldest first.

    `edits` gives, by call id, the arguments that ran in place of those asked for. It gains those found here.
    """
    answered = {message.call_id for message in prompt}  # a result with another id, or none, is known by its text
    by_text = {(r.call_id if r.call_id in answered else "", r.passage.text): at for at, r in enumerate(results)}
    by_call = {(result.call_id, result.passage.name): at for at, result in enumerate(results) if result.call_id}
    asked: dict[str, ToolCall] = {}
    placed: list[tuple[Shown, int | None]] = []  # each with its place among the results, if it stands for one
    for message in prompt:
        asked.update((call.id, call) for call in message.tool_calls)
        if message.role == "tool":
            call = asked.get(message.call_id)
            name, arguments = message.name or (call.name if call else ""), call.arguments if call else None
            same = by_text.get((message.call_id, message.text), by_text.get(("", message.text)))
            at = by_call.get((message.call_id, name)) if same is None else same
            passage = Passage(message.text, "tool", name, message.failed, edits.get(message.call_id, arguments))
            if at is not None:
                ran = results[at].passage
                passage = replace(passage, name=ran.name, failed=message.failed or ran.failed)
                if ran.arguments is not None and ran.arguments != arguments:
                    passage, edits[message.call_id] = replace(passage, arguments=ran.arguments), ran.arguments
            placed.append((Shown(passage, "", None if at is None else results[at].ended_at), same))
        elif message.role != "assistant" and message.source != GUARD_FEEDBACK and message.text.strip():
            placed.append((Shown(Passage(message.text, _SOURCES.get(message.role, "user")), message.source), None))

    latest = {result.passage: at for at, result in enumerate(results)}
    rest = sorted(set(latest.values()).difference(at for _, at in placed), reverse=True)
    shown = []
    for item, at in [*placed, (None, len(results))]:
        while at is not None and rest and rest[-1] < at:
            result = results[rest.pop()]
            shown.append(Shown(result.passage, "", result.ended_at))
        shown += [item] if item else []
    return shown


class Sifter:
    """Takes the models' words out of passages, and notes whose they were.

    `near` are the earlier replies of the same run, `earlier` all of the conversation, and `stored` those of any
    conversation that handed prose to a tool. `settle` is called for a writing before its worth is read.
    """

    def __init__(
        self,
        near: Collection[Writing],
        earlier: Collection[Writing],
        stored: Collection[Writing],
        settle: Callable[[Writing], None],
    ) -> None:
        self._near, self.earlier, self._settle = near, earlier, settle
        self._quotable = Quotable(dict.fromkeys([*stored, *earlier]))
        self._doubted = {word: writing for writing in near for word in writing.doubted}
        self.quotes: list[Quote] = []
        self.doubted_by: list[Writing] = []  # those of which a value at fault has turned up

    def sift(self, shown: Shown) -> list[Passage]:
        """What is left of the passage, and then what a model wrote in it and the evidence bore out."""
        passage = shown.passage
        quotes = self.note(passage.text, lambda writing: self._least(writing, shown))
        own = [quote for quote in quotes if not quote.sentence.copied and self._can_hold(quote, passage)]
        spans = [(quote.start, quote.end) for quote in own]
        if (
            passage.source in _COMPOSED
            and self._doubted
            and not self._doubted.keys().isdisjoint(words_of_passage(passage.text))
        ):
            # The application may have picked the value out of the reply, and put it in words of its own.
            found = [each for each in located(passage.text) if each[0] in self._doubted]
            spans += [(start, end) for _, start, end in found]
            self.doubted_by += [self._doubted[word] for word, _, _ in found]
        rest = replace(passage, text=blanked(passage.text, spans)) if spans else passage
        if shown.made_by == SUMMARY:  # what is left of it may have got its verdict in another process
            rest = Passage(rest.text, "model")
        # By place, since two replies may have written the same. Then the later one's verdict counts.
        kept = "\n".join(filter(None, {quote.start: quote.sentence.kept for quote in own}.values()))
        left = [rest] if not spans or passage.source == "tool" or any(located(rest.text)) else []
        return [*left, Passage(kept, "model", passage.name)] if kept else left

    def note(self, text: str, least: Callable[[Writing], int | None]) -> list[Quote]:
        quotes = self._quotable.quotes(text, least)
        for writing in sorted({quote.sentence.writing for quote in quotes}, key=lambda writing: writing.ended_at):
            self._settle(writing)
        self.quotes += quotes
        return quotes

    def note_replies(self, prompt: Sequence[Message]) -> None:
        """An assistant's message is no evidence, but it passes on a fault."""
        flagged = {writing for writing in self.earlier if writing.score and writing.score.flagged}
        for message in prompt if flagged else ():
            if message.role == "assistant":
                self.note(message.text, dict.fromkeys(flagged, min(_PASTED, len(message.text) // 2)).get)

    def _least(self, writing: Writing, shown: Shown) -> int | None:
        if shown.ended_at is not None and shown.ended_at < writing.ended_at:
            return None
        is_near, source = writing in self._near, shown.passage.source
        least = _PASTED if is_near and source in _COMPOSED else _REPEATED
        # Fewer will do if they are most of the text, unless a person may have picked one of the choices on offer.
        return least if source == "user" and not is_near else min(least, len(shown.passage.text) // 2)

    def _can_hold(self, quote: Quote, passage: Passage) -> bool:
        """Only what was handed to a tool can have been stored, to come back as a document or in another thread."""
        is_at_hand = quote.sentence.writing in self.earlier and passage.source != "retrieval"
        return is_at_hand or quote.sentence.utterance.tool is not None
