"""The judge as a plain scorer, for the commands that score exported spans."""

from collections.abc import Callable

from ...grounding.types import Answer, GroundlensScore, Scorer
from ...settings import Settings
from .asking import ModelJudge


class JudgedScorer:
    """A scorer whose doubts go to the judge. It mostly waits, so call it from `concurrency` threads at once."""

    concurrency = 16

    def __init__(self, scorer: Scorer, judge: ModelJudge) -> None:
        self._scorer, self._judge = scorer, judge

    def load(self) -> None:
        getattr(self._scorer, "load", lambda: None)()

    def score(self, answer: Answer) -> GroundlensScore:
        local = self._scorer.score(answer)
        return self._judge.review(answer, local) if self._judge.wants(answer, local) else local


def with_judge(scorer: Scorer, judge: object, count: Callable[[str], None] | None = None, **options: object) -> Scorer:
    """The scorer, with a chat model or a 'provider:model' as its judge unless that is None. Raises ValueError.

    `judge_on`, `judge_budget`, `judge_timeout` and `redact` come from `options`, or else from the environment.
    """
    if judge is None:
        return scorer
    return JudgedScorer(scorer, ModelJudge(Settings.resolve({"judge": judge, **options}), count))
