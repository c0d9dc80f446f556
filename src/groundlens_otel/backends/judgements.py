"""Reads what people meant by their labels in a back end, where each team names and words them in its own way."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable

from .feedback import Feedback

logger = logging.getLogger("groundlens_otel")

_RIGHT = "trusted grounded factual faithful correct right accurate supported good positive pass passed up"
_WRONG = "flagged ungrounded hallucinated hallucination unfaithful incorrect wrong inaccurate unsupported bad negative"
_WORDS = dict.fromkeys(_RIGHT.split(), False) | dict.fromkeys([*_WRONG.split(), "fail", "failed", "down"], True)
_ANSWERS = {"yes": 1, "true": 1, "1": 1, "no": 0, "false": 0, "0": 0}
_UNDECIDED = ("review", "unsure", "unclear", "unknown")

_is_about_grounding = re.compile(r"ground|halluc|faithful|factual|correct|accura", re.IGNORECASE).search
_names_the_fault = re.compile(r"halluc|ungrounded|unfaithful|incorrect|inaccura|unsupported|wrong|error|flag").search
_is_negated = re.compile(r"(^|[^a-z])(not?|non|free)([^a-z]|$)").search


def judgements(labels: Iterable[Feedback], name: str | None) -> dict[tuple[str, str], bool]:
    """Whether each labelled span or trace is wrong. Without `name`, by the labels that are named after grounding."""
    labels = list(labels)
    names = sorted({label.name for label in labels})
    wanted = [each for each in names if (each.lower() == name.lower() if name else _is_about_grounding(each))]
    if not names:
        raise ValueError("nobody has labelled these traces")
    if not wanted:
        raise ValueError(f"choose with --label which of people's labels to use: {', '.join(names[:20])}")
    votes: dict[tuple[str, str], set[bool]] = defaultdict(set)
    for label in labels:
        if label.name in wanted and (wrong := _says_wrong(label)) is not None:
            votes[label.trace_id, label.span_id].add(wrong)
    if disputed := sum(len(each) > 1 for each in votes.values()):
        logger.warning("Left out the answers on which the labels disagree: %d", disputed)
    return {target: each.pop() for target, each in votes.items() if len(each) == 1}


def _says_wrong(label: Feedback) -> bool | None:
    """A word speaks for itself. What a yes or a high score means depends on the label's name."""
    text, name = label.label.strip().lower(), label.name.lower()
    if text in _UNDECIDED or (not text and label.score in (None, 0.5)):
        return None
    if len(meanings := {_WORDS[word] for word in re.findall("[a-z]+", text) if word in _WORDS}) == 1:
        return meanings.pop() != bool(_is_negated(text))
    score = _ANSWERS.get(text, label.score)
    if score is None or not 0 <= score <= 1:
        raise ValueError(
            f"cannot tell whether {label.label or label.score!r}, under {label.name!r} in trace {label.trace_id}, "
            "means right or wrong. Use words such as grounded and hallucinated, yes and no, or scores from 0 to 1"
        )
    return (score > 0.5) == (bool(_names_the_fault(name)) != bool(_is_negated(name)))
