"""A live tool call. Each variable of a condition is worked out only if a rule asks for it."""

import asyncio
import hashlib
import json
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables import ensure_config

from ..grounding.types import ToolCall
from ..internals import supersteps
from ..telemetry import attributes
from ..telemetry.content import encodable
from ..telemetry.verdicts import UNDECLARED
from ..tracing import live
from .decisions import ABSENT, RECORDED_AS, Fields, Untrusted
from .errors import ConditionError, InvalidInputError, NotScoredYetError
from .json_values import as_json, fields_of
from .latch import Attempt, keeping_history
from .logbook import Admission, Logbook, kept
from .registry import state
from .tool_input import Arguments

GROUNDING_SECONDS = 30.0


class LiveCall:
    """A call known by its name and arguments alone."""

    def __init__(self, tool: str, call_id: str | None, attempt: Attempt | None, values: dict[str, Any] | None) -> None:
        self.tool, self.call_id, self.attempt = tool, call_id, attempt
        self.node = "" if attempt is None else attempt.task.name
        self.task_id: str | None = None  # if it is another's than the attempt's
        self.config: Any = None  # that the tool was given
        self.agent_id = state.agent_id
        self.event_loop: asyncio.AbstractEventLoop | None = None
        self.edited: list[str] = []  # the arguments that a reviewer changed
        self.seen: dict[str, Any] = {}  # what conditions have read of grounding, context and metadata, for the record
        self._arguments = None if values is None else Arguments(values)
        self._snapshot: dict[str, Any] | None = None
        self._scores: dict[Untrusted, Future[live.Grounding]] = {}
        self._revision: int | None = None  # of the history that conditions have read
        self._asked_as = ""  # its key among the saved findings, which an edit does not change

    @property
    def was_read(self) -> bool:
        return self._arguments is not None

    def take_over(self, earlier: "LiveCall") -> None:
        """Keep what was found out when the same call met an earlier gate."""
        self.agent_id, self.call_id, self.edited = earlier.agent_id, self.call_id or earlier.call_id, earlier.edited
        self.seen, self._scores, self._revision = earlier.seen, earlier._scores, earlier._revision

    def arguments(self) -> Mapping[str, Any] | None:
        return self._as_decided() if self._read().fit else None

    def shown(self) -> dict[str, Any]:
        self._as_decided()
        shown: dict[str, Any] = as_json(self._read().values, mask_secrets=True)
        return shown

    def fingerprint(self) -> str:
        return _digest(self.tool, self._as_decided())

    def generated(self) -> dict[str, Any]:
        read = self._read()
        return {read.keys.get(name, name): as_json(read.values[name]) for name in read.generated}

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool:
        return self.fingerprint() == fingerprint

    def edit(self, arguments: Mapping[str, Any]) -> bool:
        """Take a reviewer's arguments, and say whether they differ. Raises InvalidInputError if they cannot be used."""
        raise InvalidInputError

    def run_variable(self, name: str, fields: Fields) -> Mapping[str, Any]:
        config = {} if self.attempt is None else self.attempt.task.config
        metadata = {**config.get("metadata", {}), **ensure_config(self.config)["metadata"]}
        values = fields_of(supersteps.context_in(config) if name == "context" else metadata, fields)
        seen = self.seen[name] = self.seen.get(name, {}) | as_json(values, mask_secrets=True)
        if absent := {*seen.get(ABSENT, ()), *fields} - values.keys():
            seen[ABSENT] = sorted(absent, key=str)
        return dict(as_json(values))

    def history(self) -> list[dict[str, Any]]:
        if (book := self._logbook()) is not None:
            items, revision = book.before(self._key())
            self._revision = revision if self._revision is None else min(revision, self._revision)
            return items
        if self.attempt is not None or keeping_history:  # it may come from a thread that a node started
            raise ConditionError("the call came without its run's config, so its history is not known")
        return []

    def admit(self) -> Admission | bool:
        """Take a place in the history. False if that has changed since a condition read it; True if none is kept."""
        if self.attempt is None or (book := self._logbook()) is None:
            return True
        admission = book.admit(self._key(), self.tool, kept(self._as_decided(), self.shown()), self._revision)
        if admission is None:
            self._revision = None
        return admission or False

    def grounding(self, untrusted: Untrusted) -> Mapping[str, Any]:
        """Raises NotScoredYetError in place of waiting."""
        if untrusted not in self._scores:
            call = ToolCall(self.tool, self._chosen(), self.call_id or "", schema=self._schema())
            is_untrusted = untrusted and (lambda name: bool(untrusted.match(name)))
            self._scores[untrusted] = live.grounding(call, GROUNDING_SECONDS, is_untrusted, self._typed())
        if not (scores := self._scores[untrusted]).done():
            raise NotScoredYetError(scores)
        found = scores.result()
        fields = {
            "triage": found.triage,
            "step_triage": found.step_triage,
            "unsupported_args": self._remembered("", found.unsupported_args),
            "untrusted_args": self._remembered(untrusted.pattern, found.untrusted_args) if untrusted else [],
        }
        fields = {name: value for name, value in fields.items() if value is not None}  # reading one then denies
        self.seen |= {name: value for name, value in fields.items() if untrusted or name != "untrusted_args"}
        return fields

    def attributes(self) -> dict[str, Any]:
        """For the record of a decision. An argument's name that the tool does not declare is the model's own text."""
        texts = {
            attributes.TOOL_CALL_ID: self.call_id,
            attributes.NODE: self.node,
            attributes.POLICY_AGENT_ID: self.agent_id,
        }
        values: dict[str, Any] = {key: encodable(str(text)) for key, text in texts.items() if text}
        values[attributes.TOOL_NAME] = encodable(self.tool)
        for key, value in self._found().items() if self.seen or self.edited else ():
            if isinstance(value, list):
                values[key] = [encodable(name) if name in self._read().declared else UNDECLARED for name in value]
            elif isinstance(value, str):
                values[key] = value
        return values

    def content(self) -> dict[str, Any]:
        """What the record has besides with content capture on: maps, and lists of names."""
        try:
            shown: dict[str, Any] | None = self.shown()
        except Exception:  # the record takes what it can get
            shown = None
        found = {key: value for key, value in self._found().items() if not isinstance(value, str)}
        return (
            found
            | {attributes.TOOL_ARGUMENTS: shown}
            | ({attributes.POLICY_EDITED_ARGUMENTS: shown} if self.edited else {})
        )

    def _found(self) -> dict[str, Any]:
        found = {RECORDED_AS[name]: value for name, value in self.seen.items()}
        return found | {attributes.POLICY_EDITED: self.edited} if self.edited else found

    def _remembered(self, kind: str, found: Collection[str] | None) -> list[str] | None:
        """A process that resumes a pause may lack the evidence, and then has what was found before the pause."""
        known = {} if self.attempt is None else self.attempt.suspect_args()
        key = self._asked() + kind
        if found is None:
            return [name for name in known[key] if name not in self.edited] if key in known else None
        if not self.edited:
            known[key] = list(found)
        return list(found)

    def _asked(self) -> str:
        self._asked_as = self._asked_as or f"{self.call_id}:{_digest(self.tool, self._chosen())}"
        return self._asked_as

    def _chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.shown().items() if name not in self._read().defaulted}

    def _logbook(self) -> Logbook | None:
        return None if self.attempt is None else self.attempt.state.logbook

    def _key(self) -> str:
        """The same for a retry of the call, and for the call after a pause."""
        values = {name: value for name, value in self._as_decided().items() if name not in self._read().generated}
        place = self.attempt and self.attempt.restart_point(self.task_id)
        return _digest(f"{place}/{self.call_id}/{self.tool}", values)[:32]

    def _schema(self) -> Mapping[str, Any] | None:
        return None

    def _typed(self) -> Collection[str]:
        """The arguments whose values a person gave."""
        return self.edited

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


def _digest(tool: str, values: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([tool, values], sort_keys=True).encode()).hexdigest()
