"""Stops or repairs a flagged answer before anyone sees it."""

from .answer_guard import AnswerGuard
from .options import UngroundedAnswerError

__all__ = ["AnswerGuard", "UngroundedAnswerError"]
