"""What every check is given: an answer parsed into claims, and its evidence read into records."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Protocol

from .. import lang
from ..documents.document import Document
from ..documents.passages import RESULTS, Evidence, read_evidence, written
from ..documents.terms import Terms, terms
from ..excerpts import queries_of
from ..locating.endings import Ending, latest_results
from ..locating.identity import Identities
from ..parsing.claim import Claim, parse
from ..parsing.drafts import Draft
from ..types import Answer, Passage
from .observation import Observation

_SOURCES = {"tool": "the tool result", "retrieval": "the retrieved text", "explicit": "the context"}
_SUCCESS = lang.pattern(r"<SUCCESS>|(?:has|have) been <DONE>")
_LONGEST_QUESTION = 2000
_BRIEF = 200  # characters


class Case:
    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.question = answer.question[-_LONGEST_QUESTION:]
        passages = answer.evidence
        # Explicit context stands in for the prompt, but an answer may still repeat what it was asked.
        if answer.question.strip() and any(passage.source == "explicit" for passage in passages):
            passages = (Passage(answer.question, "user"), *passages)
        self.claims: list[Claim] = parse(self._drafts(), self.question)
        #: Whether the answer says that something has been done. Only then do the contents of a call speak for it.
        self.reports_action = any(claim.reports or _SUCCESS.search(claim.text) for claim in self.claims)
        #: All that can support a claim, with the agent's own calls and earlier words.
        self.evidence: Evidence = read_evidence(passages, queries_of(answer), with_letters=self.reports_action)
        #: Whether there is more to go on than the prompt.
        self.grounded = any(passage.source in RESULTS for passage in passages)
        self.has_documents = any(passage.source in ("explicit", "retrieval") for passage in passages)
        #: What can contradict a claim. An answer may well tell users that what they said is not so.
        self.facts = self.evidence.only(*RESULTS, "system", *(() if self.grounded else ("user",)))
        self.identities = Identities(self.evidence)

    @cached_property
    def assertions(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.asserts]

    @cached_property
    def is_brief(self) -> bool:
        """A long answer has many chances to look like a mismatch without being one."""
        return sum(len(claim.text) for claim in self.assertions) < _BRIEF

    @cached_property
    def said(self) -> Terms:
        """All the terms of the answer, but for its courtesies."""
        return frozenset().union(*(terms(claim.text) for claim in self.claims if claim.act != "courtesy"))

    @cached_property
    def subject(self) -> Terms:
        """Those, and the terms of the question."""
        return self.said | terms(self.question)

    @cached_property
    def results(self) -> list[Ending]:
        """The tool results since the user last spoke, with how each ended."""
        return latest_results(self.evidence)

    def says(self, document: Document) -> str:
        return f"{_SOURCES.get(self.evidence.source_of(document), 'the prompt')} says"

    def _drafts(self) -> Iterator[Draft]:
        answer = self.answer
        is_working = answer.role == "working"
        is_note = any(call.answer_arguments for call in answer.tool_calls)  # the answer is in the call, not beside it
        yield Draft(answer.response, working=is_working or is_note)
        for call in answer.tool_calls:
            for name in (name for name in call.answer_arguments if name in call.arguments):
                yield Draft(written(call.arguments[name]), call.name, name, is_working)


class Check(Protocol):
    """A function, or an object that can be called. It may be called from several threads."""

    def __call__(self, case: Case, /) -> Iterable[Observation]: ...
