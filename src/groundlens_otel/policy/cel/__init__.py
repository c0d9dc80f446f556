"""The Common Expression Language, over JSON values: https://github.com/google/cel-spec/blob/master/doc/langdef.md

The libraries for Python copy every variable into their own types at each evaluation, which for a long history takes
many times as long as the rule does. This evaluator reads Python's values in place.
"""

from .grammar import CelSyntaxError
from .program import Program
from .standard import FUNCTIONS, pattern

__all__ = ["FUNCTIONS", "CelSyntaxError", "Program", "pattern"]
