"""A citation must point at a source, and at the one that bears out the words before it."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..locating.citable import Cited, sources_in
from ..parsing.claim import Claim
from ..parsing.references import Citation
from ..values.scanning import plain_url
from ..words import stems
from .case import Case
from .observation import Observation, Status, excerpt

_FEWEST_WORDS = 2  # that only another source has, before the cited one is suspected; a number counts twice
_HEADING = 60  # characters, within which a source gives its section's number
_FEW_SOURCES = 12  # among more, another one often says much the same as the right one
_TO_SUSPECT, _TO_BE_SURE = 1.5, 3  # how many times more of the claim the other source bears out


def check_citations(case: Case) -> Iterator[Observation]:
    if not any(claim.citations for claim in case.claims):
        return
    sources = sources_in(case.evidence)
    # An answer may number its sources itself, in a list at its end.
    own_list = {c.label for claim in case.claims for c in claim.citations if claim.start + c.start == claim.item.start}
    for claim in case.assertions:
        reached = 0
        for citations in _runs(claim):
            cited: list[Cited] = []
            for citation in (citation for citation in citations if citation.label not in own_list | {""}):
                found = _resolved(citation, sources)
                cited += found
                if not found and citation.is_certain:
                    yield from _dangling(case, claim, citation, sources)
            if cited:
                yield from _misplaced(claim, claim.text[reached : citations[0].start], citations, cited, sources)
            reached = citations[-1].end


def _runs(claim: Claim) -> Iterator[list[Citation]]:
    """Citations that stand together support the same words."""
    before = {citation: len(stems(claim.text[: citation.start])) for citation in claim.citations}
    return (list(run) for _, run in groupby(claim.citations, before.__getitem__))


def _resolved(citation: Citation, sources: Sequence[Cited]) -> list[Cited]:
    label = citation.label
    if "://" in label:
        return [source for source in sources if plain_url(label) in source.urls]
    if not label.replace(".", "").isdigit():
        return [source for source in sources if (words := set(stems(label))) and words <= source.label]
    if "." in label and (headed := [source for source in sources if f" {label} " in source.text[:_HEADING]]):
        return headed
    if any(source.number for source in sources):
        return [source for source in sources if f"{label}.".startswith(f"{source.number}.")]
    return [source for source in sources if str(source.place) == label]


def _dangling(case: Case, claim: Claim, citation: Citation, sources: Sequence[Cited]) -> Iterator[Observation]:
    label = citation.label
    is_number = label.replace(".", "").isdigit()
    if "://" in label:
        return  # a URL that is nowhere is an invented one, for the check on identifiers
    if is_number and not any(source.number for source in sources):
        status: Status = "unverified" if label.isdigit() and int(label) > len(sources) else "hint"
    elif is_number:
        is_section = claim.written(citation.start, citation.end)[0] == "(" and case.evidence.has(label.split(".")[0])
        status = "hint" if is_section else "invented"
    else:
        status = "hint" if all(map(case.evidence.has, stems(label))) else "invented"
    message = f'"{claim.written(citation.start, citation.end)}" cites no source of the evidence'
    yield Observation(claim, (citation.start, citation.end), "citation", status, message, cause="dangling")


def _misplaced(
    claim: Claim, text: str, citations: list[Citation], cited: list[Cited], sources: Sequence[Cited]
) -> Iterator[Observation]:
    words = set(stems(text.replace(",", "")))
    ours = words & set().union(*(source.words for source in cited))
    worth = {word: math.log(1 + len(sources) / n) for word in words if (n := sum(word in s.words for s in sources))}

    def weight(some: set[str]) -> float:
        return math.fsum(worth[word] for word in some)

    others = (source for source in sources if source not in cited and _is_citable(source, cited))
    other = max(others, key=lambda source: weight(words & source.words - ours), default=None)
    if other is None:
        return
    theirs = words & other.words
    gained, lost = weight(theirs - ours), weight(ours - theirs)
    span = citations[0].start, citations[-1].end
    if gained > _TO_SUSPECT * lost:
        is_many = sum(1 + word.isdigit() for word in theirs - ours) >= _FEWEST_WORDS
        is_few = len(sources) <= _FEW_SOURCES
        is_sure = (
            is_many
            and (is_few or not ours)
            and gained > _TO_BE_SURE * lost
            and len(theirs) >= 2 * len(ours)
            and citations[0].is_certain
        )
        is_sure = is_sure and not (claim.written(*span)[0] == "(" and citations[0].label.isdigit() and ours)
        status: Status = "contradicted" if is_sure else "unverified" if is_many and is_few else "hint"
        message = f'"{claim.written(*span)}" is not the source of that; it is in {excerpt(other.text, 120)}'
        yield Observation(claim, span, "citation", status, message, other.text, "misplaced", 1 - lost / gained)


def _is_citable(source: Cited, cited: list[Cited]) -> bool:
    """Whether a source is labelled as the cited ones are. The question and the instructions are not."""
    return bool(source.number) == bool(cited[0].number) and (source.is_listed or not cited[0].is_listed)
