"""A second opinion from the application's own large model."""

from .asking import ModelJudge
from .offline import JudgedScorer, with_judge

__all__ = ["JudgedScorer", "ModelJudge", "with_judge"]
