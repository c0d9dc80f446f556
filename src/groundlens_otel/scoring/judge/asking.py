"""When the judge is asked, and within what limits. Whatever goes wrong, the local verdict stands and says why."""

import contextvars
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

from opentelemetry.instrumentation.utils import suppress_instrumentation

from ...common.shield import warn_once
from ...common.threads import start_call
from ...grounding.types import Answer, GroundlensScore
from ...settings import Settings
from .brief import Brief, JudgeError, parts_of
from .opinion import verdict_from

_MOST_OPEN_CALLS = 96  # with those that timed out and have still not returned
_BUDGET_SECONDS = 60.0


class ModelJudge:
    """`count` is told the outcome of each answer that was to be judged: its triage, or why there is none."""

    def __init__(self, settings: Settings, count: Callable[[str], None] | None = None) -> None:
        self._model = _chat_model(settings.judge)
        self._settings, self._count = settings, count or (lambda outcome: None)
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._asked_at: deque[float] = deque()
        self._open: set[Future[GroundlensScore]] = set()
        self._hurry: Future[None] = Future()
        self._hurried_by = 0

    def wants(self, answer: Answer, local: GroundlensScore) -> bool:
        always = self._settings.judge_on == "always" and answer.role == "answer"
        return (always or local.triage != "trusted") and bool(parts_of(answer))

    def review(self, answer: Answer, local: GroundlensScore, seconds: float = math.inf) -> GroundlensScore:
        """The judge's verdict within `seconds` and `judge_timeout`. With no time at all, it is not asked."""
        try:
            score = self._ask(answer, local, min(seconds, self._settings.judge_timeout))
        except JudgeError as failure:
            warn_once(f"The judge gave no verdict ({failure}); such answers keep their local one")
            score = replace(local, judge_failure=str(failure))
        self._count(score.judge_failure or score.triage)
        return score

    def stand_down(self, until: Future[Any]) -> None:
        """Nobody waits for the judge meanwhile, so that a caller who is short of time still gets local verdicts."""

        def resume(_: object) -> None:
            with self._lock:
                self._hurried_by -= 1
                if not self._hurried_by:
                    self._hurry = Future()

        with self._lock:
            self._hurried_by += 1
            if not self._hurry.done():
                self._hurry.set_result(None)
        until.add_done_callback(resume)

    def _ask(self, answer: Answer, local: GroundlensScore, seconds: float) -> GroundlensScore:
        with self._lock:
            hurry, now = self._hurry, time.monotonic()
            if seconds <= 0 or hurry.done() or len(self._open) >= _MOST_OPEN_CALLS:
                raise JudgeError("overloaded")
            while self._asked_at and self._asked_at[0] <= now - _BUDGET_SECONDS:
                self._asked_at.popleft()
            if len(self._asked_at) >= self._settings.judge_budget:
                raise JudgeError("over_budget")
            self._asked_at.append(now)
        # In an empty context, the call inherits no callbacks, config, stream writer or span from the application.
        call = start_call(lambda: contextvars.Context().run(self._consult, answer, local))
        self._open.add(call)
        call.add_done_callback(self._open.discard)
        either: list[Future[Any]] = [call, hurry]
        if call not in wait(either, seconds, FIRST_COMPLETED).done:
            raise JudgeError("timeout")
        if (error := call.exception()) is None or isinstance(error, JudgeError):
            return call.result()
        warn_once(f"The judge raised {type(error).__name__}")
        raise JudgeError("error")

    def _consult(self, answer: Answer, local: GroundlensScore) -> GroundlensScore:
        brief = Brief(answer, self._settings.redact)
        with suppress_instrumentation():
            reply = self._model.invoke(brief.messages)
        return verdict_from(_text_of(reply), brief, answer, local)


def _text_of(reply: object) -> str:
    content = getattr(reply, "content", reply)
    blocks = content if isinstance(content, list) else [content]
    texts = (
        block.get("text") if isinstance(block, dict) and block.get("type") == "text" else block for block in blocks
    )
    return "".join(text for text in texts if isinstance(text, str))


def _chat_model(judge: Any) -> Any:
    if not isinstance(judge, str):
        return judge
    try:
        from langchain.chat_models import init_chat_model
    except ImportError:
        raise ValueError(f"judge (GROUNDLENS_JUDGE) {judge!r} needs LangChain: run pip install langchain") from None
    try:
        if not judge.strip():
            raise ValueError("it is empty")
        return init_chat_model(judge.strip())
    except Exception as error:  # each provider has its own errors, for a missing key above all
        cause = str(error).strip().partition("\n")[0][:300]
        raise ValueError(f"judge (GROUNDLENS_JUDGE) {judge!r} is no usable 'provider:model': {cause}") from error
