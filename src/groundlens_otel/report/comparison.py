"""Sets releases side by side, and says which changes in flag rate chance does not explain."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .chance import chance_of_rise
from .releases import Measures, Release, percentile

VERSION = 1

# The chance that a release no worse than the baseline is called worse. Half of it is spent on all steps together, and
# the other half shared among the final answers and the nodes, so that a graph with many nodes fails no more often.
_FALSE_ALARMS = 0.05

Scope = Literal["all", "final", "node"]


class Change(NamedTuple):
    verdict: str  # worse, better or within chance
    points: float  # of flag rate, as a share
    chance: float  # of so large a move this way


@dataclass
class Section:
    """All steps, the final answers, or one node. The lists have an entry for each release."""

    scope: Scope
    node: str | None
    measures: list[Measures]
    changes: list[Change | None]

    @property
    def title(self) -> str:
        return {"all": "All steps", "final": "Final answers"}.get(self.scope) or str(self.node)


@dataclass
class Comparison:
    """The first release is the baseline."""

    releases: list[Release]
    key: str | None = None
    without_key: int = 0

    @cached_property
    def sections(self) -> list[Section]:
        releases = self.releases
        nodes = sorted({node for release in releases for node in release.nodes})
        parts: list[tuple[Scope, str | None, list[Measures]]] = [
            ("all", None, [release.runs for release in releases]),
            ("final", None, [release.finals for release in releases]),
        ]
        parts += [("node", node, [release.nodes.get(node) or Measures() for release in releases]) for node in nodes]
        lesser = max(sum(measures[0].flags.steps > 0 for _, _, measures in parts[1:]), 1)
        level = _FALSE_ALARMS / 2 / (len(releases) - 1)
        return [
            Section(scope, node, measures, [None, *_changes(measures, level if scope == "all" else level / lesser)])
            for scope, node, measures in parts
        ]

    def found(self, verdict: str) -> list[tuple[Section, int]]:
        """The sections, each with the number of a release, where the change has this verdict."""
        changes = ((section, at, change) for section in self.sections for at, change in enumerate(section.changes))
        return [(section, at) for section, at, change in changes if change and change.verdict == verdict]

    @property
    def unscored(self) -> list[Release]:
        return [release for release in self.releases if not release.runs.flags.steps]

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "by": self.key,
            "traces_without_key": self.without_key,
            "worse": bool(self.found("worse")),
            "releases": [
                {
                    "name": release.name,
                    "traces": len(release.starts),
                    "failed": release.failed,
                    "all": _plain(self.sections[0], at),
                    "final": _plain(self.sections[1], at),
                    "nodes": {section.node: _plain(section, at) for section in self.sections[2:]},
                }
                for at, release in enumerate(self.releases)
            ],
        }


def _changes(measures: list[Measures], level: float) -> Iterator[Change | None]:
    before = measures[0].flags
    for after in (each.flags for each in measures[1:]):
        if before.rate is None or after.rate is None:
            yield None
            continue
        rose = after.rate >= before.rate
        chance = chance_of_rise(before, after) if rose else chance_of_rise(after, before)
        verdict = "within chance" if chance >= level else "worse" if rose else "better"
        yield Change(verdict, after.rate - before.rate, chance)


def _plain(section: Section, at: int) -> dict[str, Any]:
    measures, change = section.measures[at], section.changes[at]
    flags, spend, times = measures.flags, measures.spend, measures.milliseconds
    return {
        "steps": flags.steps,
        "flagged": flags.flagged,
        "review": measures.review,
        "flag_rate": flags.rate,
        "flag_rate_interval": flags.interval,
        "change": change and {"verdict": change.verdict, "flag_rate": change.points, "p_value": change.chance},
        "runs" if section.scope == "all" else "calls": len(times),
        "latency_ms": {"median": statistics.median(times), "p95": percentile(times, 0.95)} if times else None,
        "input_tokens": spend.read,
        "output_tokens": spend.written,
        "cost_usd": None if spend.unpriced else round(spend.dollars, 8),
        "known_cost_usd": round(spend.dollars, 8),
        "unpriced_calls": spend.unpriced,
    }
