"""What a reply wrote, sentence by sentence, and what each sentence is worth if it comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..grounding.types import Finding, GroundlensScore, Passage, ToolCall
from .blocks import as_text
from .past import SpanId
from .roles import is_prose, may_come_back
from .spelling import blanked, is_value, leaves, located, sentences, words, words_of_passage

_SHORTEST_ITEM = 3  # words, in a list that counts as prose
_MOST_SENTENCES = 5000  # of one reply
_OVERHEAD, _BYTES_A_CHARACTER = 2000, 8  # the memory that a writing takes, with its sentences


class Utterance(NamedTuple):
    """A reply's text, or the prose in one argument of a call that it asks for."""

    text: str
    is_answer: bool
    tool: str | None = None
    argument: str | None = None
    is_ours: bool = False  # our explanation of its verdict, which nobody writes by chance


class Sentence:
    """One that is `copied` stood in its writer's prompt: repeating evidence does not use it up."""

    __slots__ = ("copied", "end", "faulty", "kept", "spelt", "start", "utterance", "writing")

    def __init__(self, writing: "Writing", utterance: Utterance, start: int, end: int, copied: bool) -> None:
        self.writing, self.utterance, self.start, self.end, self.copied = writing, utterance, start, end, copied
        self.spelt = " ".join(words(utterance.text[start:end]))  # one string takes far less memory than its words
        self.kept = ""  # what the evidence bore out
        self.faulty = False  # it is why its writer was flagged


class Writing:
    """What one reply wrote, and what that is worth. It outlives its run, so it ends up holding no prompt."""

    def __init__(self, text: str, calls: Sequence[ToolCall], is_answer: bool, span: SpanId | None) -> None:
        self.text, self.calls, self.is_answer, self.span = text, calls, is_answer, span
        self.length = len(text) + sum(len(leaf) for call in calls for leaf in leaves(call.arguments))
        self.run, self.ended_at = "", 0
        self._sentences: list[Sentence] | None = None
        self.shown: Sequence[str] = ()  # the texts of its prompt, until its sentences are known
        self.settle: Callable[[Any], object] | None = None  # scores it, as long as that is still to be done
        self.score: GroundlensScore | None = None
        self.rejected = False  # by a guard
        self.doubted: frozenset[str] = frozenset()  # the values in its findings
        self.edits: dict[str, Mapping[str, Any]] = {}  # by call id, the arguments that ran in place of those asked for
        # Kept only for a policy: the passages that this reply was the first to see, and every tool behind it.
        self.saw: Sequence[tuple[Passage, str]] = ()
        self.tools: frozenset[str] = frozenset()

    def _utterances(self) -> list[Utterance]:
        found = [Utterance(self.text, self.is_answer)]
        for call in self.calls:
            for name, value in call.arguments.items():
                is_answer = self.is_answer and name in call.answer_arguments
                if not (is_answer or may_come_back(call, name)):
                    continue
                if isinstance(value, str):
                    found += [Utterance(value, is_answer, call.name, name)] if is_answer or is_prose(value) else []
                elif any(is_prose(leaf, _SHORTEST_ITEM) for leaf in leaves(value)):
                    # With its keys, since a list of to-dos comes back whole, and its statuses are the model's too.
                    found.append(Utterance("\n".join(leaves(value, keys=True)), False, call.name, name))
        return found

    @property
    def characters(self) -> int:
        """Roughly what it keeps alive."""
        seen = sum(map(len, self.shown)) + sum(len(passage.text) for passage, _ in self.saw)
        return _OVERHEAD + _BYTES_A_CHARACTER * self.length + seen

    def split(self) -> list[Sentence]:
        """Its sentences, which are worked out at the first call."""
        shown = self.shown
        if self._sentences is None:
            spans = ((each, start, end) for each in self._utterances() for start, end in sentences(each.text))
            found = [
                sentence
                for each, start, end in islice(spans, _MOST_SENTENCES)
                if (sentence := Sentence(self, each, start, end, _is_in(each.text[start:end], shown))).spelt
            ]
            if self._sentences is None:  # another thread may have been quicker
                self._sentences, self.shown = found, ()
        return self._sentences

    def weigh(self, evidence: Sequence[Passage], score: GroundlensScore | None) -> None:
        """An answer keeps its sentences that have no finding.

        Other text was not judged claim by claim, so it keeps only the words that its writer's evidence holds.
        """
        findings = score.findings if score else ()
        known = _Vocabulary(evidence)
        for sentence in self.split():
            utterance = sentence.utterance
            own = [finding for finding in findings if _lies_in(finding, sentence)]
            if score is not None and not findings and score.triage != "trusted":  # a scorer that does not say where
                sentence.faulty = score.flagged and (utterance.tool is None or utterance.is_answer)
            elif own:
                sentence.faulty = bool(score and score.flagged) and any(each.status != "unverified" for each in own)
            elif score is not None and utterance.is_answer:
                sentence.kept = utterance.text[sentence.start : sentence.end]
            elif not sentence.copied:
                sentence.kept = known.only(utterance.text[sentence.start : sentence.end])
        at_fault = [sentence.spelt for sentence in self.split() if sentence.faulty and not findings]
        at_fault += [text for finding in findings for text in self.words_at(finding)]
        self.doubted = frozenset(
            word for text in at_fault for word in words(text) if is_value(word) and word not in known
        )
        if score is not None and score.triage != "trusted":  # our explanation quotes what is at fault
            utterance = Utterance(score.explanation, is_answer=False, is_ours=True)
            explained = [Sentence(self, utterance, *span, copied=False) for span in sentences(utterance.text)]
            self._sentences = self.split() + [sentence for sentence in explained if sentence.spelt.count(" ") > 1]
        self.score = score

    def words_at(self, finding: Finding) -> Iterator[str]:
        if finding.tool is None:
            yield self.text[finding.start : finding.end]
        for call in self.calls:
            if call.name == finding.tool and finding.argument is not None and finding.argument in call.arguments:
                yield finding.text or as_text(call.arguments[finding.argument])[finding.start : finding.end]


def _is_in(sentence: str, texts: Iterable[str]) -> bool:
    bare = sentence.rstrip(".。")
    return any(_holds(text, bare) for text in texts)


def _holds(text: str, part: str) -> bool:
    """As whole words: 239 is not in 12390."""
    at = text.find(part) if part else -1
    while at >= 0:
        edges = text[at - 1 : at] + text[at + len(part) : at + len(part) + 1]
        if not part.isascii() or not any(map(str.isalnum, edges)) or text[at - 2 : at] == "\\n":
            return True
        at = text.find(part, at + 1)
    return False


def _lies_in(finding: Finding, sentence: Sentence) -> bool:
    utterance = sentence.utterance
    if (finding.tool, finding.argument) != (utterance.tool, utterance.argument):
        return False
    # The offsets are of no use where the argument is a list or an object.
    if finding.text and utterance.text[finding.start : finding.end] != finding.text:
        return f" {' '.join(words(finding.text))} " in f" {sentence.spelt} " or sentence.spelt in finding.text.lower()
    return finding.start < sentence.end and sentence.start < max(finding.end, finding.start + 1)


class _Vocabulary:
    """The words of some evidence. It is read only as far as need be."""

    def __init__(self, evidence: Sequence[Passage]) -> None:
        self._unread = list(evidence)
        self._words: set[str] = set()

    def __contains__(self, word: str) -> bool:
        while word not in self._words and self._unread:
            self._words.update(words_of_passage(self._unread.pop().text))
        return word in self._words

    def only(self, text: str) -> str:
        return blanked(text, [(start, end) for word, start, end in located(text) if word not in self]).strip()
