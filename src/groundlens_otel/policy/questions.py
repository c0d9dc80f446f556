"""A live tool call. Its arguments and its grounding are worked out only if a decider asks, and only once."""

import asyncio
import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from langchain_core.tools import BaseTool

from ..grounding.types import ToolCall
from ..internals import tools
from ..telemetry import attributes
from ..telemetry.content import encodable
from ..tracing import live
from .errors import InvalidInputError, NotScoredYetError
from .json_values import as_json
from .latch import Attempt, free_loop
from .registry import state
from .tool_input import Arguments, read_arguments, without_plumbing

GROUNDING_SECONDS = 30.0
UNDECLARED = "(undeclared)"


class LiveCall:
    """A call known by its name and arguments alone."""

    def __init__(self, tool: str, call_id: str | None, attempt: Attempt | None, values: dict[str, Any] | None) -> None:
        self.tool, self.call_id, self.attempt = tool, call_id, attempt
        self.node = "" if attempt is None else attempt.task.name
        self.agent_id = state.agent_id
        self.event_loop: asyncio.AbstractEventLoop | None = None
        self.grounded: dict[str, Any] | None = None
        self._arguments = None if values is None else Arguments(values)
        self._scores: Future[live.Grounding] | None = None
        self._snapshot: dict[str, Any] | None = None

    @property
    def was_read(self) -> bool:
        return self._arguments is not None

    def free_loop(self) -> asyncio.AbstractEventLoop | None:
        return free_loop(self.attempt)

    def take_over(self, earlier: "LiveCall") -> None:
        """Keep what was found out when the same call met an earlier gate."""
        self.agent_id, self.grounded, self.call_id = earlier.agent_id, earlier.grounded, self.call_id or earlier.call_id

    def as_given(self) -> Any:
        """The input to pass on to the tool."""
        raise NotImplementedError

    def arguments(self) -> Mapping[str, Any] | None:
        return self._as_decided() if self._read().fit else None

    def shown(self) -> dict[str, Any]:
        self._as_decided()
        shown: dict[str, Any] = as_json(self._read().values, mask_secrets=True)
        return shown

    def recorded(self) -> object:
        """The arguments for telemetry, which takes what it can get."""
        try:
            return self.shown()
        except Exception:
            return None

    def fingerprint(self) -> str:
        return _digest(self.tool, self._as_decided())

    def generated(self) -> dict[str, Any]:
        """Input that would give the same values again for the defaults that a factory made."""
        read = self._read()
        return {key: as_json(read.values[name]) for name, key in read.generated.items()}

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool:
        """Whether this is the call that had that fingerprint."""
        return self.fingerprint() == fingerprint

    def grounding(self) -> Mapping[str, Any]:
        """Raises NotScoredYetError in place of waiting."""
        if self.grounded is None:
            read = self._read()
            chosen = {name: value for name, value in self.shown().items() if name not in read.defaulted}
            unsupported: Sequence[str] | None
            self._scores = self._scores or live.grounding(ToolCall(self.tool, chosen), GROUNDING_SECONDS)
            if not self._scores.done():
                raise NotScoredYetError(self._scores)
            triage, _, unsupported, _ = self._scores.result()
            if self.attempt is not None:
                unsupported = self.attempt.remember_unsupported(
                    f"{self.call_id}:{_digest(self.tool, chosen)}", unsupported
                )
            self.grounded = {"triage": triage}
            if unsupported is not None:  # left out, a condition that reads it fails, and so denies
                self.grounded["unsupported_args"] = list(unsupported)
        return self.grounded

    def declared(self) -> Collection[str]:
        """The names of the arguments that the tool declares. A model may have made up any others."""
        return self._read().declared

    def attributes(self, with_content: bool) -> dict[str, Any]:
        values: dict[str, Any] = {attributes.TOOL_NAME: encodable(self.tool)}
        for key, text in (
            (attributes.TOOL_CALL_ID, self.call_id),
            (attributes.NODE, self.node),
            (attributes.POLICY_AGENT_ID, self.agent_id),
        ):
            if text:
                values[key] = encodable(str(text))
        if self.grounded is not None:
            values[attributes.POLICY_TRIAGE] = self.grounded["triage"]
            if "unsupported_args" in self.grounded:
                values[attributes.POLICY_UNSUPPORTED_ARGS] = [
                    encodable(name) if with_content or name in self.declared() else UNDECLARED
                    for name in self.grounded["unsupported_args"]
                ]
        return values

    def _as_decided(self) -> dict[str, Any]:
        """A copy, since the application may change the objects between a decision and the run."""
        if self._snapshot is None:
            self._snapshot = as_json(self._read().values)
        return self._snapshot

    def _read(self) -> Arguments:
        if self._arguments is None:
            self._arguments = self._read_first()
        return self._arguments

    def _read_first(self) -> Arguments:
        raise NotImplementedError


class InputCall(LiveCall):
    """A call whose input the tool has yet to parse. It is parsed here, and the tool gets the very same objects.

    `is_checked` says that the tool will refuse input that does not parse. An overriding method might not.
    """

    def __init__(
        self, tool: BaseTool, given: Any, call_id: str | None, attempt: Attempt | None, is_checked: bool
    ) -> None:
        self._envelope = (
            given if not is_checked and isinstance(given, dict) and given.get("type") == "tool_call" else None
        )
        if self._envelope is not None:
            given, call_id = given.get("args"), given.get("id")
        super().__init__(tool.name, call_id, attempt, None)
        self._tool, self._given, self._is_checked = tool, given, is_checked
        self.parsed: tools.Parsed | Exception | None = None

    def as_given(self) -> Any:
        return self._envelope or self._given

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool:
        """A default such as a new id differs at each parse, so take over the earlier call's if all else is equal."""
        if super().matches(fingerprint, generated):
            return True
        if not generated or self.generated().keys() != generated.keys():
            return False
        pinned = InputCall(self._tool, {**self._given, **generated}, self.call_id, self.attempt, is_checked=False)
        if pinned.fingerprint() != fingerprint or isinstance(pinned.parsed, Exception):
            return False
        self.parsed, self._arguments = pinned.parsed, self._read()._replace(values=pinned._read().values)
        self._snapshot = pinned._snapshot
        return True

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


def _digest(tool: str, values: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([tool, values], sort_keys=True).encode()).hexdigest()
