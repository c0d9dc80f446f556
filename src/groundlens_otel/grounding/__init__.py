"""Text to score. Importing this package, and making a scorer, loads no model and no numerical library."""

from .scorers import evaluate, make_scorer
from .types import Answer, Finding, GroundlensScore, Scorer, UnscorableError

__all__ = ["Answer", "Finding", "GroundlensScore", "Scorer", "UnscorableError", "evaluate", "make_scorer"]
