"""Reads a user's labelled examples, for `groundlens-otel calibrate`."""

import gzip
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .scorers import answer_from
from .types import Answer

_LABELS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    answer: Answer
    wrong: bool
    group: str  # rows of one source are held back together


def read_labelled(path: Path) -> list[Row]:
    """Raises ValueError, naming the line, unless every line that is not blank is a labelled example."""
    rows = []
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    rows.append(_row(number, json.loads(line)))
    except UnicodeError as error:
        raise ValueError(f"{path}: it is not UTF-8 text") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: it is not a whole gzip file") from error
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {number}: expected one JSON object on each line ({error.msg})") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path}, line {number}: {error}") from error
    if not rows:
        raise ValueError(f"{path}: it holds no examples")
    return rows


def _row(line: int, document: Any) -> Row:
    if not isinstance(document, dict):
        raise ValueError("expected one JSON object on each line")
    fields = {key.strip().lower(): value for key, value in document.items() if value is not None}
    if (wrong := _LABELS.get(str(fields.get("hallucinated")).strip().lower())) is None:
        raise ValueError('"hallucinated" must be true or false')
    answer = answer_from(fields.get("question", ""), fields.get("response", ""), fields.get("context"))
    if not answer.response.strip():
        raise ValueError('"response" is missing or blank')
    return Row(line, answer, wrong, str(fields.get("group", answer.context or answer.question or answer.response)))
