"""The one reading of a run: what each step was shown, where each text came from, and what was found.

A live run (`tracing`) and exported spans (`rebuild`) both fill a `History` with entries. Evidence, taint, roll-ups and
policy's view of grounding are worked out here, and nowhere else.
"""

from .conversations import History, answer_from_messages

__all__ = ["History", "answer_from_messages"]
