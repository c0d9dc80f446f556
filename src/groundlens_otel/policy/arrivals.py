"""A call as it arrives at a LangChain tool: with input to parse, or at the tool's body."""

from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from ..common.reviews import read_review
from ..internals import supersteps, tools
from ..tracing import declared
from .errors import InvalidInputError
from .latch import Attempt
from .questions import LiveCall
from .tool_input import Arguments, read_arguments, without_plumbing


class InputCall(LiveCall):
    """A call whose input the tool has yet to parse. It is parsed here, and the tool gets the very same objects.

    `is_checked` says that the tool will refuse input that does not parse. An overriding method might not.
    """

    def __init__(
        self, tool: BaseTool, given: Any, call_id: str | None, attempt: Attempt | None, is_checked: bool
    ) -> None:
        self._envelope: dict[str, Any] | None = None
        if not is_checked and isinstance(given, dict) and given.get("type") == "tool_call":
            self._envelope, given, call_id = given, given.get("args"), given.get("id")
        super().__init__(tool.name, call_id, attempt, None)
        self._tool, self._given, self._is_checked = tool, given, is_checked
        self.parsed: tools.Parsed | Exception | None = None

    def as_given(self) -> Any:
        """The input to pass on to the tool."""
        if self._envelope is None:
            return self._given
        return {**self._envelope, "args": self._given} if self.edited else self._envelope

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool:
        """A default such as a new id differs at each parse, so take over the earlier call's if all else is equal."""
        if super().matches(fingerprint, generated):
            return True
        if not generated or self.generated().keys() != generated.keys():
            return False
        pinned = self._with({**self._given, **generated})
        if pinned.fingerprint() != fingerprint or isinstance(pinned.parsed, Exception):
            return False
        self.parsed, self._arguments = pinned.parsed, self._read()._replace(values=pinned._read().values)
        self._snapshot = pinned._snapshot
        return True

    def edit(self, arguments: Mapping[str, Any]) -> bool:
        """What came back as it was shown stays as it was given, which keeps a masked secret. Nothing is injected."""
        shown, read = self.shown(), self._read()
        typed = {name: value for name, value in arguments.items() if name not in read.injected}
        changed = {name: value for name, value in typed.items() if name not in shown or shown[name] != value}
        dropped = [name for name in self._chosen() if name not in typed]
        if not changed and not dropped:
            return False
        if isinstance(self._given, dict):
            gone = {key for name in (*changed, *dropped) for key in (name, read.keys.get(name))}
            given = {key: value for key, value in (self.generated() | self._given).items() if key not in gone}
        else:
            given = {name: value for name, value in typed.items() if name not in read.defaulted}
        edited = self._with(given | {read.keys.get(name, name): value for name, value in changed.items()})
        if edited.arguments() is None or isinstance(edited.parsed, Exception):
            raise InvalidInputError
        self._asked()
        self._given, self.parsed, self._arguments = edited._given, edited.parsed, edited._arguments
        self._snapshot, self._scores = edited._snapshot, {}
        self.edited = list(dict.fromkeys((*self.edited, *changed, *dropped)))
        return True

    def _with(self, given: dict[str, Any]) -> "InputCall":
        return InputCall(self._tool, given, self.call_id, self.attempt, is_checked=False)

    def _schema(self) -> Mapping[str, Any] | None:
        return declared.schema_of(self.tool, {}, {self.tool: self._tool})

    def _typed(self) -> Collection[str]:
        """Also those edited in a review that is not ours: LangChain's middleware's, or the node's own `interrupt()`."""
        if self.attempt is None or not isinstance(self._given, dict):
            return self.edited
        proposed, edit = self.attempt.proposals.get(self.call_id, ({}, None))
        answers = supersteps.answers_so_far(self.attempt.task)
        edits = [edit, *(read_review(answer, self.tool, proposed or self._given).arguments for answer in answers)]
        names = {key: name for name, key in self._read().keys.items()}
        return self.edited + [
            names.get(key, str(key))
            for key, value in self._given.items()
            if any(each and key in each and each[key] == value for each in edits) and proposed.get(key) != value
        ]

    def _read_first(self) -> Arguments:
        mapping = self._given if isinstance(self._given, dict) else None
        if self.parsed is None:
            try:
                self.parsed = tools.parse(self._tool, self._given, self.call_id)
            except Exception as error:
                self.parsed = error
        if not isinstance(self.parsed, Exception):
            return read_arguments(self._tool, self.parsed, mapping)
        if self._is_checked:
            raise InvalidInputError
        return read_arguments(self._tool, ((self._given,), {}) if mapping is None else ((), mapping), None)


class BodyCall(LiveCall):
    """A call that has come straight to the tool's body, unvalidated."""

    def __init__(self, tool: BaseTool, parsed: tools.Parsed, attempt: Attempt | None) -> None:
        super().__init__(tool.name, None, attempt, None)
        self._tool, self._parsed = tool, parsed

    def _read_first(self) -> Arguments:
        positional, keywords = self._parsed
        return read_arguments(self._tool, (positional, without_plumbing(self._tool, keywords)), None)
