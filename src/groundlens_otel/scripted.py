"""A chat model that replays a script, so that the demo, the examples and the tests need no key."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field


class ScriptedChatModel(BaseChatModel):
    """Each step is a reply's text, a list of `(tool name, arguments)`, or a whole AIMessage.

    The step is chosen by the number of replies already in the prompt, so one model can serve concurrent runs.
    """

    script: list[Any] = Field(repr=False)  # callbacks are given a model's repr
    model_name: str = "scripted"
    delay: float = 0.0  # seconds a call takes

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        return self

    def _reply(self, messages: list[BaseMessage]) -> AIMessage:
        if self.delay:
            time.sleep(self.delay)
        turn = sum(message.type == "ai" for message in messages)
        step = self.script[min(turn, len(self.script) - 1)]
        if isinstance(step, AIMessage):
            return step.model_copy()
        text, calls = (step, []) if isinstance(step, str) else ("", step)
        read, written = sum(len(message.content) for message in messages) // 4 + 1, len(str(step)) // 4 + 1
        return AIMessage(
            text,
            tool_calls=[{"name": name, "args": args, "id": f"call_{turn}_{n}"} for n, (name, args) in enumerate(calls)],
            usage_metadata={"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
            response_metadata={"model_name": self.model_name, "finish_reason": "tool_calls" if calls else "stop"},
        )

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages)
        pieces: list[Any] = re.split(r"(?= )", reply.content) if isinstance(reply.content, str) else [reply.content]
        for piece in pieces:
            yield ChatGenerationChunk(message=AIMessageChunk(content=piece))
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=n)
            for n, call in enumerate(reply.tool_calls)
        ]
        last = AIMessageChunk(
            content="",
            tool_call_chunks=calls,
            usage_metadata=reply.usage_metadata,
            response_metadata=reply.response_metadata,
        )
        yield ChatGenerationChunk(message=last)
