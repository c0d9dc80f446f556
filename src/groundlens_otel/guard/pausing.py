"""Shows a flagged answer to a person, and delivers what they decide, without asking the model again."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, NoReturn

from langchain_core.messages import AIMessage, BaseMessage

from ..common.reviews import Review, read_review, review_request
from ..grounding.types import Finding, GroundlensScore
from ..internals.loop import Loop
from ..internals.resumes import Questions
from ..tracing.lookup import text_of
from .critique import faults
from .substitutes import in_place_of, json_in

_VERSION = 1
_ACTION = "answer"


class Submission(NamedTuple):
    """An answer that was put to a reviewer."""

    message: AIMessage
    score: GroundlensScore

    @property
    def action(self) -> tuple[str, dict[str, Any]]:
        """What the reviewer sees and may edit: the text, the fields of structured output, or a call's arguments."""
        text, calls = text_of(self.message), self.message.tool_calls
        if len(calls) == 1 and not text.strip():
            return calls[0]["name"], calls[0]["args"]
        if calls:
            return _ACTION, {"text": text, "tool_calls": [{"name": c["name"], "args": c["args"]} for c in calls]}
        return _ACTION, fields if isinstance(fields := json_in(self.message), dict) else {"text": text}

    def edited(self, arguments: Mapping[str, Any]) -> AIMessage | None:
        """None if the edit does not have the form that was shown."""
        calls = self.message.tool_calls
        if len(calls) == 1 and not text_of(self.message).strip():
            return AIMessage("", tool_calls=[{**calls[0], "args": dict(arguments)}])
        if not calls and isinstance(json_in(self.message), dict):
            return AIMessage(json.dumps(arguments, ensure_ascii=False))
        text = next(iter(arguments.values())) if len(arguments) == 1 else arguments.get("text")
        typed = arguments.get("tool_calls", [])
        try:
            edits = [{"name": call["name"], "args": call["args"], "id": None} for call in typed]
            return AIMessage(text, tool_calls=edits) if isinstance(text, str) else None
        except (TypeError, KeyError, ValueError):
            return None


class Pause:
    """One guarded call's part in the pauses of its node. `shown` is set if it paused before, in any process."""

    def __init__(self, prompt: Sequence[BaseMessage], loops: Sequence[Loop]) -> None:
        if (questions := Questions.here(loops)) is None:
            raise RuntimeError(
                'AnswerGuard(on_flagged="pause") works only inside a graph that has a checkpointer. Compile the graph '
                "with one, such as checkpointer=InMemorySaver(), and give the run a thread_id."
            )
        self._questions = questions
        key = hashlib.sha256(repr([(each.type, each.content) for each in prompt]).encode()).hexdigest()
        self._number, note, self._answer = questions.enter(key)
        self.shown = None if note is None else _read(note)

    def ask(self, shown: Submission) -> NoReturn:
        note = {"version": _VERSION, "message": shown.message.model_dump(), "score": asdict(shown.score)}
        description = f"This answer was held back.\n{faults(shown.score, shown.message)}"
        self._questions.ask(self._number, note, review_request(*shown.action, description))

    def review(self, shown: Submission) -> tuple[str, AIMessage | None]:
        """`approve`, `edit` or `reject`, and the person's message. Pauses again if there is no decision yet."""
        if self._answer is None:
            self.ask(shown)
        match read_review(self._answer, *shown.action):
            case Review("approve"):
                return "approve", shown.message
            case Review("edit", arguments) if message := shown.edited(arguments or {}):
                return "edit", in_place_of(shown.message, message, "edited")
            case Review("respond", message=text):
                return "edit", in_place_of(shown.message, AIMessage(text), "edited")
        return "reject", None


def _read(note: Mapping[str, Any]) -> Submission:
    if note.get("version") != _VERSION:
        raise RuntimeError("This run was paused by a newer groundlens-otel. Resume it with that version.")
    findings = tuple(Finding(**fields) for fields in note["score"]["findings"])
    return Submission(AIMessage(**note["message"]), GroundlensScore(**{**note["score"], "findings": findings}))
