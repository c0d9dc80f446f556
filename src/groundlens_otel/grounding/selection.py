"""Which text counts as evidence for a model call. Live runs and exported spans both choose it here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .types import Answer, EvidenceKind, Passage, ToolCall

# Shorter words ("yes", "Paris") turn up in a prompt by chance as often as by being pasted, unless they hold a number.
_SHORTEST_QUOTE = 12
# A tool may well return the phrase that it was asked to look for, so only more than a phrase is taken for a quote.
_SHORTEST_QUOTE_IN_A_RESULT = 40
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n")


@dataclass(frozen=True, slots=True)
class Message:
    """A prompt message. `role` is `system`, `user`, `assistant` or `tool`."""

    role: str
    text: str
    name: str = ""
    failed: bool = False
    call_ids: tuple[str, ...] = ()  # of an assistant's tool calls


def select_answer(
    prompt: Sequence[Message],
    response: str,
    tool_calls: Sequence[ToolCall] = (),
    *,
    explicit: Sequence[str] = (),
    past: Sequence[Passage | str] = (),
) -> Answer:
    """Pair a response with its evidence.

    `past` is the call's causal past, oldest first: a Passage for each tool result or retrieval, and the `own_words`
    of each earlier model output. Those are never evidence, so they are cut from a later prompt or tool result.
    """
    question = next((message.text for message in reversed(prompt) if message.role == "user"), "")
    if explicit:
        return Answer(question, response, (Passage("\n\n".join(explicit), "explicit"),), tuple(tool_calls))

    shown = [message.text for message in prompt if message.role in ("system", "user")]
    everything = "\n".join([*shown, *(item.text for item in past if isinstance(item, Passage))])
    quotes: dict[str, None] = {}  # only those that stand somewhere: few do, and each is looked for in every text
    gathered: dict[str, Passage] = {}  # by original text: a tool result is usually in the prompt too
    for item in past:
        if isinstance(item, str):
            if item not in quotes and item in everything:
                quotes[item] = None
        elif item.text not in gathered:
            gathered[item.text] = _without_quotes(item, quotes)

    evidence = []
    for message in prompt:
        if message.role == "tool":
            passage = gathered.pop(message.text, None) or Passage(message.text, "tool", message.name)
            evidence.append(replace(passage, failed=True) if message.failed else passage)
        elif message.role != "assistant":
            passage = _without_quotes(Passage(message.text, "system" if message.role == "system" else "user"), quotes)
            if passage.text.strip():
                evidence.append(passage)
    return Answer(question, response, (*evidence, *gathered.values()), tuple(tool_calls))


def own_words(prompt: Sequence[Message], output: str) -> list[str]:
    """The sentences of an output, less those copied from its prompt: repeating evidence does not use it up."""
    shown = "\n".join(message.text for message in prompt if message.role != "assistant")
    sentences = (sentence.strip() for sentence in _SENTENCE_END.split(output))
    return [sentence for sentence in dict.fromkeys(sentences) if sentence and not _quoted_in(shown, sentence)]


def evidence_kind(answer: Answer, method: str) -> EvidenceKind:
    """What the verdict rests on: the newest evidence, else the prompt, else nothing."""
    for passage in reversed(answer.evidence):
        if passage.source in ("explicit", "tool", "retrieval"):
            return passage.source
    return "prompt" if answer.evidence and method != "dgi" else "none"


def was_given(
    prompt: Sequence[Message], output: str, faults: Iterable[tuple[int, int]] = (), call_ids: Sequence[str] = ()
) -> bool:
    """Whether a prompt holds an earlier output, a sentence of it with a fault at these offsets, or one of its calls."""
    if call_ids and any(call_id in message.call_ids for message in prompt for call_id in call_ids):
        return True
    output = output.rstrip()
    quotes = {output.lstrip(), *(_sentence_around(output, start, end) for start, end in faults)} - {""}
    return any(_quoted_in(message.text, quote) for message in prompt for quote in quotes)


def _quoted_in(text: str, quote: str) -> bool:
    return quote in text and (len(quote) >= _SHORTEST_QUOTE or _cut(text, quote) != text)


def _cut(text: str, quote: str) -> str:
    if len(quote) >= _SHORTEST_QUOTE:
        return text.replace(quote, " ")
    if quote == text.strip():
        return ""
    if len(quote) > 2 and any(map(str.isdigit, quote)):  # not a list's "1."
        return re.sub(rf"(?<![\w.,]){re.escape(quote)}(?!\w|[.,]\d)", " ", text)
    return text


def _without_quotes(passage: Passage, quotes: Iterable[str]) -> Passage:
    text = passage.text
    if passage.source != "retrieval":  # documents were written before the model spoke
        for quote in quotes:
            is_most_of_it = len(quote) >= min(_SHORTEST_QUOTE_IN_A_RESULT, len(passage.text) // 2)
            if quote in text and (passage.from_prompt or is_most_of_it):
                text = _cut(text, quote)
    return passage if text is passage.text else replace(passage, text=text)


def _sentence_around(text: str, start: int, end: int) -> str:
    last = max(end - 1, start)
    before, after = _SENTENCE_END.split(text[:start])[-1], _SENTENCE_END.split(text[last:], maxsplit=1)[0]
    return (before + text[start:last] + after).strip()
