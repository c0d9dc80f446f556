"""Which text counts as evidence for a model call. Live runs and exported spans both choose it here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .types import Answer, EvidenceKind, Passage, ToolCall

# A shorter output ("yes", "Paris") turns up in a prompt by chance as often as by being pasted there.
_SHORTEST_QUOTE = 12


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

    `past` is the call's causal past, oldest first: a Passage for each tool result or retrieval, and a string for
    each earlier model output that is not an echo. Such output is never evidence, so it is cut from whatever later
    text quotes it.
    """
    question = next((message.text for message in reversed(prompt) if message.role == "user"), "")
    if explicit:
        return Answer(question, response, (Passage("\n\n".join(explicit), "explicit"),), tuple(tool_calls))

    outputs: list[str] = []
    gathered: dict[str, Passage] = {}  # by original text: a tool result is usually in the prompt too
    for item in past:
        if isinstance(item, str):
            outputs.append(item)
        elif item.text not in gathered:
            gathered[item.text] = replace(item, text=_without(outputs, item.text))

    evidence = []
    for message in prompt:
        if message.role == "tool":
            passage = gathered.pop(message.text, None) or Passage(message.text, "tool", message.name)
            evidence.append(replace(passage, failed=True) if message.failed else passage)
        elif message.role != "assistant" and (text := _without(outputs, message.text)).strip():
            evidence.append(Passage(text, "system" if message.role == "system" else "user"))
    return Answer(question, response, (*evidence, *gathered.values()), tuple(tool_calls))


def is_echo(prompt: Sequence[Message], output: str) -> bool:
    """Whether a model only repeated what it was shown, word for word. That does not stop it being evidence."""
    quote = output.strip()
    return any(quote in message.text for message in prompt if message.role != "assistant")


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
    return quote in text if len(quote) >= _SHORTEST_QUOTE else quote == text.strip()


def _sentence_around(text: str, start: int, end: int) -> str:
    before = re.split(r"(?<=[.!?])\s|\n", text[:start])[-1]
    after = re.split(r"(?<=[.!?])\s|\n", text[max(end - 1, start) :], maxsplit=1)[0]
    return (before + text[start : max(end - 1, start)] + after).strip()


def _without(outputs: Iterable[str], text: str) -> str:
    for output in outputs:
        quote = output.strip()
        if quote and _quoted_in(text, quote):
            text = text.replace(quote, " ")
    return text
