"""Feeds `report`, `check` and `compare` one trace at a time: read, then scored and pushed if that was asked for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from . import reading

if TYPE_CHECKING:
    from ..grounding.types import Scorer
    from ..rebuild import AgentTrace


def scorer_if(
    score: bool, name: str, model: str | None, calibration: Path | None, judge: str | None
) -> "Scorer | None":
    if score:
        return reading.chosen_scorer(name, model, calibration, judge)
    if judge and judge != os.environ.get("GROUNDLENS_JUDGE"):  # the variable may be set for the application's sake
        raise ValueError("--judge needs --score")
    return None


@contextmanager
def traces(
    sources: list[str], scorer: "Scorer | None", push: bool, activity: str = "", *, may_be_empty: bool = False
) -> Iterator[Iterator["AgentTrace"]]:
    """Bad input is refused on entry, before anything is written. `activity` names a progress bar, if one is wanted."""
    from ..rebuild import AgentTrace

    with reading.pushing(sources, push) as send, reading.stored_traces(sources, rescoring=bool(scorer)) as stored:
        if not (len(stored) or may_be_empty):
            raise ValueError(f"{reading.named(sources)}: no spans were found")
        has_bar = activity and not scorer  # scoring has a bar of its own
        with reading.progress(activity, len(stored)) if has_bar else nullcontext(int) as advance:

            def each() -> Iterator[AgentTrace]:
                for spans in reading.scoring(stored, scorer) if scorer else stored:
                    send(spans)
                    yield AgentTrace(spans)
                    advance(1)

            yield each()
