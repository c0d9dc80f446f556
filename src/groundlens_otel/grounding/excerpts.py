"""The evidence, cut to what bears on an answer. It needs no model."""

import re
from dataclasses import replace

from .documents.passages import written
from .documents.skimming import skim
from .types import Answer, Passage

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")
_MOST_QUERIES = 300
_BLOCK_LENGTH = 600
_FEWEST_BLOCKS = 8  # where there is little room, blocks are made short enough for this many


def bearing_on(answer: Answer, most_characters: int) -> list[Passage]:
    """The passages in their order, whole if their texts fit. Otherwise "…" marks a cut, and some are left out."""
    texts = [passage.text for passage in answer.evidence]
    if sum(map(len, texts)) > most_characters:
        length = max(min(_BLOCK_LENGTH, most_characters // _FEWEST_BLOCKS), 1)
        texts = skim(texts, queries_of(answer), most_characters, length)
    pairs = zip(answer.evidence, texts, strict=True)
    return [replace(passage, text=text) for passage, text in pairs if text or not passage.text]


def queries_of(answer: Answer) -> list[str]:
    """What to look for in the evidence: each sentence of the response and of the arguments, and the question."""
    texts = (answer.response, *(written(value) for call in answer.tool_calls for value in call.arguments.values()))
    sentences = [sentence for text in texts for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    return [*sentences[:_MOST_QUERIES], answer.question[-_BLOCK_LENGTH:]]
