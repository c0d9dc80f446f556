"""Follows a value from an outsider's text to a tool's argument."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

from ..grounding.types import Passage, ToolCall
from .authorship import Writing
from .messages import SUMMARY
from .spelling import is_value, leaves, words

_LONGEST_VALUE = 12  # words; of longer text, only the ids, amounts and addresses in it are followed
_CONTEXT = 4  # words on either side by which a pasted value is told from one that somebody else gave
_BREAK = re.compile(r'\\n|["\n]|(?<=[.!?])\s')
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}")


def untrusted_arguments(
    call: ToolCall, writings: Sequence[Writing], stored: Sequence[Writing], is_untrusted: Callable[[str], bool]
) -> list[str]:
    """The arguments with a value that only an outsider has given. `writings` are the conversation's, oldest first."""
    texts = _Texts()
    known = set(writings)
    elsewhere = [writing for writing in stored if writing not in known and any(map(is_untrusted, writing.tools))]
    properties = (call.schema or {}).get("properties") or {}
    return [
        name
        for name, value in call.arguments.items()
        if any(
            _Trail(each, texts, is_untrusted).is_untrusted(writings, elsewhere)
            for each in set(_values(value, properties.get(name)))
        )
    ]


def _values(value: object, schema: object) -> Iterator[str]:
    choices = schema.get("enum", ()) if isinstance(schema, dict) else ()
    for leaf in leaves(value) if value not in choices else ():
        spelt = _spelt(leaf).split()
        if 0 < len(spelt) <= _LONGEST_VALUE:
            yield " ".join(spelt)
        yield from (word for word in spelt if is_value(word) or _HOST.fullmatch(word))


def _spelt(text: str) -> str:
    return " ".join(word.removeprefix("www.") for word in words(text))


class _Texts:
    """Each text as words, worked out once however many values are looked for."""

    def __init__(self) -> None:
        self._spelt: dict[str, str] = {}

    def __getitem__(self, text: str) -> str:
        if text not in self._spelt:
            self._spelt[text] = f" {_spelt(text)} "
        return self._spelt[text]


class _Trail:
    """One value's way through a conversation."""

    def __init__(self, value: str, texts: _Texts, is_untrusted: Callable[[str], bool]) -> None:
        self._value, self._texts, self._is_untrusted = f" {value} ", texts, is_untrusted
        self._contexts: set[str] = set()  # the words around it in outsiders' texts, and in what models made of those
        self._from_outside = False
        self._outside_was_read = False
        self._handed_on_in: set[str] = set()  # the runs in which a tool was given it
        self._failed: list[tuple[str, object]] = []  # the calls that were blocked or failed, by tool and arguments

    def is_untrusted(self, writings: Sequence[Writing], elsewhere: Sequence[Writing]) -> bool:
        results = {passage for writing in writings for passage, _ in writing.saw if passage.source == "tool"}
        done = [(each.name, each.arguments) for each in results if not each.failed]
        self._failed = [call for each in results if each.failed and (call := (each.name, each.arguments)) not in done]
        for writing in elsewhere:
            self._wrote(writing)
        for writing in writings:
            if any(self._vouches(passage, made_by, writing.run) for passage, made_by in writing.saw):
                return False
            if self._outside_was_read:
                self._wrote(writing)
        return self._from_outside

    def _vouches(self, passage: Passage, made_by: str, run: str) -> bool:
        """Whether the user, the application or a trusted tool gives the value here of its own accord."""
        is_result = passage.source in ("tool", "retrieval")
        is_outside = is_result and self._is_untrusted(passage.name)
        # What lay behind a summary, another process may have seen and this one not.
        self._outside_was_read |= is_outside or made_by == SUMMARY
        if passage.failed and not is_outside and self._in_any(leaves(passage.arguments)):
            return False  # an error that quotes the value does not vouch for it
        if self._outside_was_read and self._in_any(leaves(passage.arguments)):
            self._handed_on_in.add(run)
        if is_outside and self._is_spaced_out_in(passage.text):
            self._from_outside = True
        if self._value not in self._texts[passage.text]:
            return False
        if is_outside or made_by == SUMMARY:
            self._note_contexts(passage.text)
        elif not self._is_relayed(passage, is_result, run):
            return True
        self._from_outside = True
        return False

    def _is_relayed(self, passage: Passage, is_result: bool, run: str) -> bool:
        """A tool that was given the value may have kept it, and any tool may have read it from there."""
        if passage.source == "system" and self._from_outside:
            return True
        if self._handed_on_in if is_result else run in self._handed_on_in:
            return True
        rest = self._texts[passage.text]
        for context in self._contexts:
            rest = rest.replace(context, " ")
        return self._value not in rest

    def _wrote(self, writing: Writing) -> None:
        given = [leaf for call in writing.calls for leaf in leaves(call.arguments)]
        for text in (writing.text, *given):
            if self._value in self._texts[text]:
                self._note_contexts(text)
        # A call that policy blocked has handed nothing on, but one that is still running, as a sub-agent is, has.
        ran = (call for call in writing.calls if (call.name, call.arguments) not in self._failed)
        if self._in_any(leaf for call in ran for leaf in leaves(call.arguments)):
            self._handed_on_in.add(writing.run)

    def _note_contexts(self, text: str) -> None:
        for line in _BREAK.split(text):
            parts = f" {_spelt(line)} ".split(self._value)
            for before, after in pairwise(parts):
                context = [*before.split()[-_CONTEXT:], self._value.strip(), *after.split()[:_CONTEXT]]
                if len(context) > 1:
                    self._contexts.add(f" {' '.join(context)} ")

    def _in_any(self, texts: Collection[str] | Iterator[str]) -> bool:
        return any(self._value in self._texts[text] for text in texts)

    def _is_spaced_out_in(self, text: str) -> bool:
        """As an account or telephone number is, in groups."""
        bare = re.sub(r"[\W_]", "", self._value)
        return len(bare) >= 8 and is_value(bare) and bare in re.sub(r"[\W_]", "", self._texts[text])
