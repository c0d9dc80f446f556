"""Keeps a question in the checkpoint beside its answer, so that a node which runs again knows what was asked.

LangGraph saves the answers to a task's `interrupt()` calls in a list, and hands them out by position. A note goes in
that list as if it were the answer to one more call. It reaches no stream and no state.
"""

import threading
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn

from langchain_core.runnables import ensure_config
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from .loop import Loop

_SCRATCHPAD = "__pregel_scratchpad"
_CHECKPOINTER = "__pregel_checkpointer"
_RESUME_MAP = "__pregel_resume_map"
_NOTE = "groundlens_guard_note"

_lock = threading.RLock()
_by_task: "weakref.WeakKeyDictionary[Any, Questions]" = weakref.WeakKeyDictionary()


class Questions:
    """Those of one run of a task. A note is saved with its call's number and key, by which the call finds it again."""

    def __init__(self, pad: Any, has_bare_answer: bool) -> None:
        self._answers: list[Any] = pad.resume
        self._keys: list[str] = []
        self._taken: set[int] = set()
        self._asking: GraphInterrupt | None = None
        is_open = self._answers and _is_note(self._answers[-1])
        if is_open and has_bare_answer and (answer := pad.get_null_resume(True)) is not None:
            self._answers.append(answer)

    @classmethod
    def here(cls, loops: Sequence[Loop]) -> "Questions | None":
        """None outside a graph that has a checkpointer. `loops` are those of the graphs around the call."""
        configurable = ensure_config()["configurable"]
        if (pad := configurable.get(_SCRATCHPAD)) is None or configurable.get(_CHECKPOINTER) is None:
            return None
        # The checkpoint may still hold the answer to an earlier question, so ask what this run was given.
        was_resumed = not loops or any(getattr(loop._loop.input, "resume", None) is not None for loop in loops)
        has_bare_answer = was_resumed and not configurable.get(_RESUME_MAP)
        with _lock:  # the scratchpad itself takes no weak reference
            if (questions := _by_task.get(pad.get_null_resume)) is None:
                questions = _by_task[pad.get_null_resume] = cls(pad, has_bare_answer)
            return questions

    def enter(self, key: str) -> tuple[int, Any, Any]:
        """Number a call, and give the note that it saved and the answer to that. Either may be None.

        A call whose key has changed, as with the time in a prompt, is known by its number.
        """
        with _lock:
            self._stop_if_asking()
            number = len(self._keys)
            self._keys.append(key)
            notes = {at: each for at, each in enumerate(self._answers) if _is_note(each) and at not in self._taken}
            by_key = [at for at, each in notes.items() if each["keys"][each["number"]] == key]
            by_number = [at for at, each in notes.items() if each["number"] == number and key not in each["keys"]]
            if (at := next(iter(by_key + by_number), None)) is None:
                return number, None, None
            self._taken.add(at)
            if at + 1 == len(self._answers):
                return number, notes[at][_NOTE], None
            for _ in range(2):  # so that the application's own interrupts keep their positions
                interrupt(None)
            return number, notes[at][_NOTE], self._answers[at + 1]

    def ask(self, number: int, note: Any, question: Any) -> NoReturn:
        """Pause. Calls that run side by side ask one at a time: the others start afresh when the task resumes."""
        with _lock:
            self._stop_if_asking()
            ensure_config()["configurable"][_SCRATCHPAD].get_null_resume(True)  # it was not given to this question
            if self._answers and _is_note(self._answers[-1]):
                self._answers.pop()
            self._answers.append({_NOTE: note, "number": number, "keys": list(self._keys)})
            try:
                while True:  # each position that has a value returns it, and has the list saved
                    interrupt(question)
            except GraphInterrupt as pause:
                self._asking = GraphInterrupt(*pause.args)  # a traceback would keep the task alive
                raise

    def _stop_if_asking(self) -> None:
        if self._asking is not None:
            raise GraphInterrupt(*self._asking.args)


def _is_note(value: object) -> bool:
    return isinstance(value, dict) and _NOTE in value
