"""A comparison as text, Markdown, HTML or JSON."""

import json
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace

from rich.cells import cell_len

from ..common.terminal import printable, printable_json
from ..telemetry.content import encodable
from .comparison import Comparison, Section
from .releases import percentile
from .templating import whole_page
from .wording import clipped, cost, counted, duration

Naming = Callable[[str], str]
"""Writes a name that came from a user so that it stays text."""

_COLUMNS = ("Flagged", "Rate", "95% interval", "Change", "Median", "p95", "Tokens", "Cost")
_LEGEND = "Time, tokens and cost are per run for all steps, and per model call elsewhere. Cost is at list prices."
_LONGEST_NAME = 60


def _plain_name(name: str) -> str:
    return printable(name if len(name) <= _LONGEST_NAME else f"{clipped(name, 30)}{name[-30:]}")


def as_json(comparison: Comparison) -> str:
    return printable_json(json.dumps(comparison.to_dict(), indent=2, ensure_ascii=False)) + "\n"


def as_text(comparison: Comparison) -> str:
    rows = [["", "", *_COLUMNS], *_rows(comparison, _plain_name)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        return "  ".join(row[at] + gap if at < 2 else gap + row[at] for at, gap in enumerate(gaps)).rstrip()

    lines = [*_facts(comparison, _plain_name), "", *map(line, rows), "", _LEGEND, *verdicts(comparison)]
    return "".join(f"{each}\n" for each in lines)


def as_markdown(comparison: Comparison) -> str:
    rows = [["", "Release", *_COLUMNS], ["---", "---", *["--:"] * len(_COLUMNS)], *_rows(comparison, _code_cell)]
    blocks = [
        f"### {_headline(comparison)}",
        "\n".join(f"- {line}" for line in (*verdicts(comparison, _code), *_facts(comparison, _code))),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        _LEGEND,
    ]
    return "\n\n".join(blocks) + "\n"


def as_html(comparison: Comparison) -> str:
    intervals = (each.flags.interval for section in comparison.sections for each in section.measures)
    page = whole_page(
        "comparison.html",
        comparison=comparison,
        headline=_headline(comparison),
        verdicts=list(verdicts(comparison)),
        facts=list(_facts(comparison, _plain_name)),
        columns=_COLUMNS,
        cells=_cells,
        legend=_LEGEND,
        top=max((interval[1] for interval in intervals if interval), default=1),
    )
    return encodable(page)


def _headline(comparison: Comparison) -> str:
    if comparison.unscored:
        return "Flag rates cannot be compared"
    if comparison.found("worse"):
        return "Worse: the flag rate rose"
    return "Better: the flag rate fell" if comparison.found("better") else "No clear change in the flag rate"


def verdicts(comparison: Comparison, name: Naming = _plain_name) -> Iterator[str]:
    for release in comparison.unscored:
        yield f"{name(release.name)} has no scored step. If its model calls carry content, add --score."
    for verdict in ("worse", "better"):
        for section, at in comparison.found(verdict):
            before, after = section.measures[0].flags, section.measures[at].flags
            where = f"node {name(section.title)}" if section.scope == "node" else section.title.lower()
            yield (
                f"{verdict.capitalize()} in {name(comparison.releases[at].name)}: {where}, from {before.rate:.1%} to "
                f"{after.rate:.1%} flagged, which chance does not explain."
            )
    if not (comparison.unscored or comparison.found("worse")):
        yield "No flag rate rose by more than chance explains."


def _facts(comparison: Comparison, name: Naming) -> Iterator[str]:
    for at, release in enumerate(comparison.releases):
        key = f"{name(comparison.key)} = " if comparison.key else ""
        failed = f", {release.failed:,} failed" if release.failed else ""
        runs = counted(len(release.starts), "run")
        side = "After" if at else "Before"
        yield f"{side}: {key}{name(release.name)}, {runs}{failed}, cost {cost(release.runs.spend)}"
    if comparison.without_key:
        yield f"Left out: {counted(comparison.without_key, 'run')} without the key"


def _rows(comparison: Comparison, name: Naming) -> Iterator[list[str]]:
    for section in comparison.sections:
        title = name(section.title) if section.scope == "node" else section.title
        for at, release in enumerate(comparison.releases):
            side = name(release.name) if comparison.key else "after" if at else "before"
            yield ["" if at else title, side, *_cells(section, at)]


def _cells(section: Section, at: int) -> list[str]:
    measures, change = section.measures[at], section.changes[at]
    flags, times, spend = measures.flags, measures.milliseconds, measures.spend
    rates = ["–"] * 3
    if interval := flags.interval:
        rates = [f"{flags.flagged:,} of {flags.steps:,}", f"{flags.rate:.1%}", "{:.1%} to {:.1%}".format(*interval)]
    moved = f"{100 * change.points:+.1f} points, {change.verdict}" if change else ""
    if not times:
        return [*rates, moved, *["–"] * 4]
    return [
        *rates,
        moved,
        duration(statistics.median(times)),
        duration(percentile(times, 0.95)),
        f"{spend.tokens / len(times):,.0f}" if spend.tokens else "–",
        cost(replace(spend, dollars=spend.dollars / len(times))),
    ]


def _code(name: str) -> str:
    """In a code span a name can be no link, image, tag or mention."""
    text = _plain_name(name)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text.strip() else f"`{text}`"


def _code_cell(name: str) -> str:
    """A bar ends a table's cell even inside a code span. Readers differ on its escape, so a look-alike stands in."""
    return _code(name.replace("|", "∣"))
