"""The causal past of a call: the tool results and model replies that could have reached it."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from opentelemetry.trace import SpanContext

from ..grounding.selection import Message, own_words, select_answer, was_given
from ..grounding.types import Answer, GroundlensScore, Passage, Scorer, ToolCall


@dataclass(slots=True, eq=False)
class Reply:
    """What a model said, and all that is needed to score it on another thread."""

    text: str
    tool_calls: tuple[ToolCall, ...]
    prompt: Sequence[Message]  # emptied once nothing needs it
    explicit: Sequence[str]
    past: "Past | None"
    span: SpanContext | None
    score: GroundlensScore | None = None
    _own_words: list[str] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def own_words(self) -> list[str]:
        """Ask once before the prompt is emptied."""
        if self._own_words is None:
            self._own_words = own_words(self.prompt, self.text)
        return self._own_words

    def answer(self, items: "Sequence[Item]") -> Answer:
        """`items` is the flattened past."""
        past: list[Passage | str] = []
        for item in items:
            if isinstance(item, Passage):
                past.append(item)
            elif isinstance(item, Reply):
                past += item.own_words()
        return select_answer(self.prompt, self.text, self.tool_calls, explicit=self.explicit, past=past)

    def scored(self, scorer: Scorer, answer: Answer) -> GroundlensScore:
        """The verdict. The queue and a policy may both ask; the work is done once."""
        with self._lock:
            if self.score is None:
                self.score = scorer.score(answer)
            return self.score

    def taints(self, prompt: Sequence[Message]) -> bool:
        if self.score is None or not self.score.flagged:
            return False
        faults = [(finding.start, finding.end) for finding in self.score.findings if finding.tool is None]
        tools = {finding.tool for finding in self.score.findings}
        return was_given(prompt, self.text, faults, [call.id for call in self.tool_calls if call.name in tools])


@dataclass(slots=True, eq=False)
class Gap:
    """A pause, or a cached node. Unless it is `known`, there were calls before it that this process did not see."""

    known: bool
    is_pause: bool
    triage: str | None = None  # of the unseen calls, if a policy kept it


Item = Passage | Reply | Gap


class Past:
    """An immutable graph of items. Branches share what they have in common, so forking and joining cost nothing."""

    __slots__ = ("characters", "item", "parents")

    def __init__(self, item: Item | None, *parents: "Past | None") -> None:
        self.item = item
        self.parents: list[Past] = [parent for parent in parents if parent is not None]
        own = len(item.text) if isinstance(item, Passage | Reply) else 0
        self.characters: int = own + max([parent.characters for parent in self.parents], default=0)  # a rough size


def join(pasts: Iterable[Past | None]) -> Past | None:
    distinct = [past for past in dict.fromkeys(pasts) if past is not None]
    return Past(None, *distinct) if len(distinct) > 1 else next(iter(distinct), None)


def flatten(past: Past | None) -> list[Item]:
    """Every item once, causes before effects."""
    items: list[Item] = []
    seen: set[Past] = set()
    stack = [] if past is None else [(past, False)]
    while stack:
        current, expanded = stack.pop()
        if expanded:
            if current.item is not None:
                items.append(current.item)
        elif current not in seen:
            seen.add(current)
            stack.append((current, True))
            stack.extend((parent, False) for parent in reversed(current.parents))
    return items
