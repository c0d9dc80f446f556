"""The scorer that `--score` and its options ask for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from . import reading

if TYPE_CHECKING:
    from ..grounding.types import Scorer


def scorer_if(
    score: bool, name: str, model: str | None, calibration: Path | None, judge: str | None
) -> "Scorer | None":
    if score:
        return reading.chosen_scorer(name, model, calibration, judge)
    if judge and judge != os.environ.get("GROUNDLENS_JUDGE"):  # the variable may be set for the application's sake
        raise ValueError("--judge needs --score")
    return None
