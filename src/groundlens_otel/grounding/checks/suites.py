""" "All tests pass", held against the last run of the tests."""

from collections.abc import Iterator

from .. import lang
from ..documents.passages import RESULTS
from ..documents.runners import suite_run
from ..parsing.clauses import NEGATION
from .case import Case
from .observation import Observation, Status

_PASSING = lang.pattern(r"<TESTS>(?: \S+){0,5}? <TESTS_PASS>|<TESTS_PASS> <ALL>(?: \S+){0,3}? <TESTS>")
_NOT_OF_ALL = lang.pattern(r"<SOME>|<TROUBLE>|<CONDITION>|\b(?:should|will|to|whether)\b|\d ?/ ?\d")
_ALL = lang.pattern("<ALL>")


def check_suites(case: Case) -> Iterator[Observation]:
    claimed = [(claim, found) for claim in case.assertions if (found := _PASSING.search(claim.text))]
    results = (entry.passage.text for entry in reversed(case.evidence.entries) if entry.origin in RESULTS)
    run = next(filter(None, map(suite_run, results)), None) if claimed else None
    for claim, found in claimed:
        if NEGATION.search(claim.text[: found.end()]) or _NOT_OF_ALL.search(claim.text):
            continue
        span = claim.trim(*claim.phrases[claim.phrase_at(found.start() + 1)])
        if run is None:
            message = f'"{claim.written(*span)}" rests on no run of the tests'
            yield Observation(claim, span, "action", "hint", message, cause="tests")
        elif not run.failed:
            yield Observation(claim, span, "failed_tool", "confirmed", cause="tests")
        else:
            message = f'"{claim.written(*span)}" is not what the last run showed: {run.summary}'
            is_admitted = any(lang.pattern(r"\bfail").search(other.text) for other in case.claims[claim.index :])
            is_sure = not is_admitted and (_ALL.search(claim.text) or not claim.values)
            status: Status = "contradicted" if is_sure else "hint"
            yield Observation(claim, span, "failed_tool", status, message, run.summary, "tests")
