"""Claims that one row of a table is the cheapest, the largest or the like."""

import re
from collections.abc import Iterator

from .columns import Tables
from .evidence import Evidence
from .faults import Fault, fault, says
from .identity import Identities
from .mentions import Statement, terms
from .negation import CONDITION, NEGATION
from .words import Span

# Words such as "fastest" and "oldest" are left out: their direction depends on what the column holds.
_SUPERLATIVE = re.compile(
    r"""(?<!second[ -])(?<!third[ -])(?<!next[ -])\b(?:
    (?P<least>cheapest|lowest|fewest|smallest|shortest|lightest|coldest|least\ expensive|the\ least(?=[.!]|\ *$))
    |priciest|highest|largest|biggest|longest|tallest|heaviest|warmest|hottest
    |most\ expensive|the\ most(?=[.!]|\ *$))""",
    re.I | re.X,
)
_MOST_ROWS = 50


def check_extremes(
    statement: Statement, evidence: Evidence, identities: Identities, confirmed: list[Span]
) -> Iterator[Fault]:
    """Only where the evidence has one column of amounts, so that it is plain what is being compared."""
    for start, end in statement.clauses if _SUPERLATIVE.search(statement.text) else ():
        clause = statement.text[start:end]
        if not (found := _SUPERLATIVE.search(clause)) or NEGATION.search(clause) or CONDITION.search(clause):
            continue
        results = [d for d in evidence.documents if evidence.source_of(d) not in ("user", "system")]
        columns = Tables(results, identities).columns() if len(results) == 1 else []
        if len(columns) != 1 or len(columns[0]) > _MOST_ROWS:
            return
        rows = [(unit, number.amount * (number.sign or 1)) for unit, number in columns[0]]
        names = [identities.own(results[0], unit.record) & terms(clause) for unit, _ in rows]
        # A word that two rows share, as in "the cheapest red one", narrows the field.
        if len(named := [row for row, words in zip(rows, names, strict=True) if words]) != 1:
            continue
        best = (min if found["least"] else max)(rows, key=lambda row: row[1])
        span = start + found.start(), start + found.end()
        if named[0][1] == best[1]:
            confirmed.append((statement.claim.start + span[0], statement.claim.start + span[1]))
        else:
            message = f'"{found[0]}" is not true of that row; of another, {says(evidence, results[0])} {best[0].text}'
            yield fault(statement, span, "record", message, best[0], decisive=statement.in_short_answer)
