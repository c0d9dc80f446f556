"""Holds a model's chunks, and lets out the part that has been cleared, as one message whatever the attempts."""

import json
import re
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

from ..tracing.lookup import block_text, text_of

# A full stop at the very end counts, so that a sentence need not wait for the next. Should "$10." go on as "$10.50",
# nothing false has left: the part that was released has been checked as it stands.
_END = re.compile(r"""[.!?…।؟]+["'”’)\]*]{0,3}(?=\s|\Z)|[。！？]+|(?<=\S)(?=[ \t\r]{0,3}\n)""")
_LETTER = re.compile(r"[^\W\d]")
# Structured output is whole or nothing. Thinking is not scored, and may state the very fault that is held back.
_HELD_WHOLE = re.compile(r"\s*(?:[{\[<]|```)")
_THINKING = ("thinking", "reasoning", "reasoning_content", "summary")
_LONGEST_END = 8  # characters that an end of a sentence may reach back into the chunks before


class Outlet:
    def __init__(self, message_id: str | None) -> None:
        self.sent = ""
        self._id = message_id
        self._last_block: Any = ""  # of the content that was sent, for later text to go on from
        self.begin()

    def begin(self) -> None:
        """Start on another attempt. Once some text has left, a retry's rest is held whole."""
        self._held: list[ChatGenerationChunk] = []
        self._unsent = self._before = ""
        self._looked = 0  # how much of the unsent text has no end of a sentence that is still to be tried
        self._end = self._refused = 0
        self._stopped = bool(self.sent)

    def hold(self, chunk: ChatGenerationChunk) -> None:
        self._held.append(chunk)
        if not self._stopped:
            self._unsent += text_of(chunk.message)
            self._stopped = _thinks_or_calls(chunk.message) or bool(not self.sent and _HELD_WHOLE.match(self._unsent))

    def next_sentence(self) -> str | None:
        """The text to check before the next sentence may leave: that sentence, after the one before it."""
        if self._refused and self._unsent[self._refused : self._refused + 1].isspace():
            self._stopped = True
        while not self._stopped and (end := _END.search(self._unsent, max(self._looked, self._refused + 1))):
            self._looked = end.end() + (end.start() == end.end())
            if _LETTER.search(self._unsent, 0, end.end()):  # not the "1." of a list
                self._end = end.end()
                return self._before + self._unsent[: self._end]
        self._looked = max(self._looked, len(self._unsent) - _LONGEST_END)
        return None

    def refuse(self) -> None:
        """Nothing more leaves early, unless the sentence turns out not to have ended there."""
        self._refused = self._end

    def release_all(self) -> ChatGenerationChunk:
        """For a reply that needs no check."""
        chunk, self._held, self._stopped = self.rest(), [], True
        self.sent += text_of(chunk)
        return self.let_out(chunk)

    def release_sentence(self, checked: bool) -> ChatGenerationChunk:
        """If this one got no verdict, the rest waits for the end, and not once more for each sentence."""
        self._stopped = not checked
        rest = merged(self._held)
        head, tail = _split(rest.message.content, self._end)
        self._held = [ChatGenerationChunk(message=rest.message.model_copy(update={"content": tail}))]
        self._before, self._unsent = self._unsent[: self._end], self._unsent[self._end :]
        self._looked = self._refused = 0
        self._last_block = head if isinstance(head, str) else head[-1]
        self.sent += self._before
        provider = {key: value for key, value in rest.message.response_metadata.items() if key == "model_provider"}
        return self.let_out(AIMessageChunk(content=head, id=rest.message.id, response_metadata=provider))

    def rest(self) -> AIMessageChunk:
        """What is still held of the attempt."""
        return merged(self._held).message if self._held else AIMessageChunk(content="")  # type: ignore[return-value]

    def following(self, message: AIMessage) -> AIMessageChunk:
        """Another message as a chunk that goes on from what was sent, without repeating it."""
        content: Any = message.content
        if self.sent:
            text = text_of(message).strip()
            text = text.removeprefix(self.sent.strip()) if text.startswith(self.sent.strip()) else f" {text}".rstrip()
            content = text if isinstance(self._last_block, str) else [{**self._last_block, "text": text}]
        calls: list[Any] = [(call["name"], json.dumps(call["args"]), call["id"]) for call in message.tool_calls]
        calls += [(call["name"], call["args"], call["id"]) for call in message.invalid_tool_calls]
        return AIMessageChunk(
            content=content,
            id=message.id,
            name=message.name,
            additional_kwargs=message.additional_kwargs,
            response_metadata=message.response_metadata,
            usage_metadata=message.usage_metadata,
            tool_call_chunks=[tool_call_chunk(name=n, args=a, id=i, index=at) for at, (n, a, i) in enumerate(calls)],
        )

    def named(self, message: Any) -> Any:
        """A copy under the one id. LangChain would overwrite an id that looks like its own."""
        self._id = self._id or (
            message.id if message.id and not message.id.startswith(("lc_", "run-")) else str(uuid4())
        )
        return message.model_copy(update={"id": self._id})

    def let_out(self, chunk: Any) -> ChatGenerationChunk:
        return ChatGenerationChunk(message=self.named(chunk))


def merged(chunks: list[ChatGenerationChunk]) -> ChatGenerationChunk:
    whole = chunks[0] + chunks[1:] if len(chunks) > 1 else chunks[0]
    metadata = {**(whole.generation_info or {}), **whole.message.response_metadata}
    return ChatGenerationChunk(message=whole.message.model_copy(update={"response_metadata": metadata}))


def _thinks_or_calls(chunk: Any) -> bool:
    blocks = [] if isinstance(chunk.content, str) else [block for block in chunk.content if isinstance(block, dict)]
    thinks = any(fields.get(key) for fields in (chunk.additional_kwargs, *blocks) for key in _THINKING)
    return thinks or bool(chunk.tool_call_chunks)


def _split(content: Any, length: int) -> tuple[Any, Any]:
    """Content after so many characters of text. The halves of a block keep its index, by which they merge again."""
    if isinstance(content, str):
        return content[:length], content[length:]
    for at, block in enumerate(content):
        if length <= len(text := block_text(block)):
            if isinstance(block, str):
                return [*content[:at], text[:length]], [text[length:], *content[at + 1 :]]
            head = {key: block[key] for key in ("type", "index") if key in block} | {"text": text[:length]}
            return [*content[:at], head], [{**block, "text": text[length:]}, *content[at + 1 :]]
        length -= len(text)
    return content, []
