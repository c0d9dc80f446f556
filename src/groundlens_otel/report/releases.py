"""Adds traces up by release: flag rates, latency, tokens and cost, in all and by node."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from ..rebuild import AgentTrace, dialects
from .cards import Card
from .chance import FlagRate
from .cost import Spend
from .view import TraceView

MOST_RELEASES = 20


@dataclass
class Measures:
    """`milliseconds` has an entry for each run, or for each model call, that `spend` covers."""

    flags: FlagRate = field(default_factory=FlagRate)
    review: int = 0
    milliseconds: list[float] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)

    def add(self, view: TraceView, calls: Iterable[Card], milliseconds: float, spend: Spend) -> None:
        """An attempt that the guard rejected took time and money, but nobody read it: it is in no rate."""
        self.milliseconds.append(milliseconds)
        self.spend += spend
        for call in calls:
            if call.step and call.state != "rejected":
                self.flags.add(call.state == "flagged", view.anchor, view.trace.conversation_id)
                self.review += call.state == "review"


@dataclass
class Release:
    name: str
    runs: Measures = field(default_factory=Measures)
    finals: Measures = field(default_factory=Measures)
    nodes: dict[str, Measures] = field(default_factory=lambda: defaultdict(Measures))
    failed: int = 0
    starts: list[int] = field(default_factory=list)

    def add(self, view: TraceView) -> None:
        self.starts.append(view.start_ns)
        self.failed += view.failure is not None
        self.runs.add(view, view.model_calls, view.elapsed_ms, view.spend)
        for call in view.model_calls:
            for measures in (self.nodes[call.node], *([self.finals] if call is view.final else [])):
                measures.add(view, [call], call.span.duration_ms, call.spend)


def release_of(name: str, traces: Iterable[AgentTrace]) -> Release:
    release = Release(name)
    for trace in traces:
        release.add(TraceView(trace))
    return release


def releases_by(key: str, traces: Iterable[AgentTrace], baseline: str | None) -> tuple[list[Release], int]:
    """A release for each value of a metadata key, the baseline first, and how many traces lack the key."""
    releases: dict[str, Release] = {}
    keys, without = {"model", "service"}, 0
    for view in map(TraceView, traces):
        keys.update(view.metadata)
        if not (name := _value(view, key)):
            without += 1
            continue
        if name not in releases:
            releases[name] = Release(name)
        if len(releases) > MOST_RELEASES:
            raise ValueError(f"--by {key}: it has more than {MOST_RELEASES} values, which is too many to compare")
        releases[name].add(view)
    if not releases:
        raise ValueError(
            f"--by {key}: no trace has this key. There are: {', '.join(sorted(keys))}. "
            f"To export another, use instrument(metadata_keys=[{key!r}])"
        )
    if len(releases) == 1:
        raise ValueError(f"--by {key}: its only value is {min(releases)!r}, so there is nothing to compare")
    if baseline is not None and baseline not in releases:
        raise ValueError(f"--baseline {baseline}: the values of {key} are {', '.join(releases)}")
    return sorted(_oldest_first(list(releases.values())), key=lambda release: release.name != baseline), without


def _value(view: TraceView, key: str) -> str:
    if key in view.metadata:
        return ", ".join(view.metadata[key])
    if key == "model":
        return ", ".join(sorted({dialects.model_name(call.span) for call in view.model_calls} - {""}))
    if key == "service":
        return ", ".join(view.services)
    peers = (dialects.metadata(span, key) for span in view.trace.spans)  # other instrumentors export all metadata
    return next((str(value) for value in peers if value is not None), "")


def _oldest_first(releases: list[Release]) -> list[Release]:
    """By time if one followed another. Which of two that ran side by side was seen first is chance: there, by name."""
    in_time = sorted(releases, key=lambda release: statistics.median(release.starts))
    if all(percentile(a.starts, 0.9) < percentile(b.starts, 0.1) for a, b in pairwise(in_time)):
        return in_time
    return sorted(releases, key=lambda release: re.sub(r"\d+", lambda digits: digits[0].zfill(20), release.name))


def percentile(values: Iterable[float], share: float) -> float:
    """By nearest rank."""
    ordered = sorted(values)
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)]
