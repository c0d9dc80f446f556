"""Reads the summary that a test runner prints: pytest, unittest, Jest, Mocha, Go, Cargo, RSpec, Maven and the like."""

import re
from typing import NamedTuple

_FAILED = re.compile(
    r"\b[1-9]\d* (?:tests? |specs? )?(?:failed|failing|failures?)\b|\b[1-9]\d* errors? in \d"
    r"|\b(?:Failures|Failed|failures|errors)[:=] ?[1-9]|^(?:--- )?FAIL(?:ED|URES!)?\b(?!.*coverage of)"
    r"|^not ok \d|BUILD FAIL",
    re.M,
)
_PASSED = re.compile(
    r"\b\d+ (?:tests? |specs? )?(?:passed|passing)\b|\b0 failures\b|^Ran \d+ tests?|^(?:ok\s+\S+\s|PASS\b)"
    r"|test result:|Tests run: \d|Passed: +\d|BUILD SUCCESS",
    re.M,
)
_IS_ABOUT_TESTS = re.compile(r"test|spec|pass|^FAIL", re.I | re.M)
_TAIL = 6000  # characters; the summary comes last


class SuiteRun(NamedTuple):
    failed: bool
    summary: str


def suite_run(text: str) -> SuiteRun | None:
    """How the last run in a text ended, or None if it shows none."""
    text = text[-_TAIL:].replace("\\n", "\n")
    failures, passes = list(_FAILED.finditer(text)), list(_PASSED.finditer(text))
    if not (failures or passes) or not _IS_ABOUT_TESTS.search(text):
        return None
    last = (failures or passes)[-1]
    line = text[text.rfind("\n", 0, last.start()) + 1 :].partition("\n")[0]
    return SuiteRun(bool(failures), line.strip("= "))
