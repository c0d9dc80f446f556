"""How much of a flag rate, and of a change in it, chance can explain.

Steps of one conversation tend to be flagged together, so they say less than as many separate steps would. Each count
is first divided by the design effect: how much more the rate varies between conversations than it would then.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

_Z = 1.959964  # for an interval of 95%
_FEWEST_CLUSTERS = 10  # to estimate a variance from


def _clusters() -> dict[str, list[int]]:
    return defaultdict(lambda: [0, 0])


@dataclass
class FlagRate:
    flagged: int = 0
    steps: int = 0
    _by_thread: dict[str, list[int]] = field(default_factory=_clusters)  # flagged steps, and all
    _by_trace: dict[str, list[int]] = field(default_factory=_clusters)

    def add(self, flagged: bool, trace: str, thread: str | None) -> None:
        self.flagged += flagged
        self.steps += 1
        for counts in (self._by_thread[thread or trace], self._by_trace[trace]):
            counts[0] += flagged
            counts[1] += 1

    @property
    def rate(self) -> float | None:
        return self.flagged / self.steps if self.steps else None

    @property
    def design_effect(self) -> float:
        """By conversation or, where there are too few, as in a test suite with one thread id, by trace."""
        clusters = self._by_thread if len(self._by_thread) >= _FEWEST_CLUSTERS else self._by_trace
        if not 0 < self.flagged < self.steps or len(clusters) < 2:
            # Nothing shows how the steps vary. If all are flagged, each cluster is taken as one piece of evidence.
            return self.steps / len(clusters) if self.flagged else 1.0
        rate = self.flagged / self.steps
        spread = sum((flagged - rate * steps) ** 2 for flagged, steps in clusters.values())
        return max(spread / (self.steps * rate * (1 - rate)), 1.0)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's."""
        if (rate := self.rate) is None:
            return None
        pull = _Z**2 * self.design_effect / self.steps
        middle, reach = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return max((middle - reach) / (1 + pull), 0.0), min((middle + reach) / (1 + pull), 1.0)


def chance_of_rise(before: FlagRate, after: FlagRate) -> float:
    """How likely so high a rate after would be if nothing had changed: Fisher's exact test, one-sided."""
    effect = max(before.design_effect, after.design_effect)
    earlier, later, later_flagged, flagged = (
        round(count / effect) for count in (before.steps, after.steps, after.flagged, before.flagged)
    )
    flagged += later_flagged
    ways = _log_choose(earlier + later, flagged)
    tail = range(max(later_flagged, flagged - earlier), min(flagged, later) + 1)
    return min(sum(math.exp(_log_choose(later, k) + _log_choose(earlier, flagged - k) - ways) for k in tail), 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
