"""Which earlier replies passed a fault on to this one."""

from collections.abc import Iterable, Sequence

from ..grounding.types import GroundlensScore
from .authorship import Writing
from .evidence import Sifter
from .messages import Message
from .spelling import words

MOST_TAINTS = 32


def given_faults(prompt: Sequence[Message], sifter: Sifter) -> set[Writing]:
    """The flagged replies of which the prompt holds a faulty sentence, value or tool call."""
    sifter.note_replies(prompt)
    sources = {quote.sentence.writing for quote in sifter.quotes if quote.sentence.faulty}
    sources.update(writing for writing in sifter.doubted_by if writing.score and writing.score.flagged)
    for writing in sifter.earlier:
        if writing.score is not None and writing.score.flagged:
            tools = {finding.tool for finding in writing.score.findings if finding.status != "unverified"}
            calls = [(call.id, call.arguments) for call in writing.calls if call.name in tools]
            if calls and any((call.id, call.arguments) in calls for message in prompt for call in message.tool_calls):
                sources.add(writing)
    return sources


def repeated_guesses(own: Writing, score: GroundlensScore, sifter: Sifter) -> set[Writing]:
    """The replies, flagged or not, whose unsupported words this one has been faulted for taking up."""
    faulted = [set(words(text)) for finding in score.findings for text in own.words_at(finding)]
    sources = {writing for writing in sifter.doubted_by if any(each & writing.doubted for each in faulted)}
    for sentence in {quote.sentence for quote in sifter.quotes if not quote.sentence.copied} if faulted else ():
        spelt = set(sentence.spelt.split())
        lost = spelt.difference(words(sentence.kept))
        if any(each & lost and 2 * len(each & spelt) > len(each) for each in faulted):
            sources.add(sentence.writing)
    return sources


def in_order(sources: Iterable[Writing]) -> list[Writing]:
    """Those that can be linked to. A rejected attempt reached nobody."""
    linked = (writing for writing in sources if writing.span is not None and not writing.rejected)
    return sorted(linked, key=lambda writing: writing.ended_at)[:MOST_TAINTS]
