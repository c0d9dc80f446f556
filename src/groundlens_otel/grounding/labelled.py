"""Reads a user's labelled examples for `calibrate`: JSON, a report's labels, or a spreadsheet's CSV."""

import csv
import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, get_args

from .scorers import answer_from
from .types import Answer, Passage, Role, Source, ToolCall

logger = logging.getLogger("groundlens_otel")

LABELS_VERSION = 1  # of the file that a report's page saves

_LARGEST_FILE = 2**30
_TITLE_ROWS = 20  # that may stand above a sheet's header
# A spreadsheet writes its truth values in its user's language.
_LABELS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "n", "falsch", "faux", "falso", "onwaar"), False),
}
_NOT_AN_OBJECT = "expected one JSON object on each line, or an array of them"


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # or its place in an array; no two rows have the same
    answer: Answer
    wrong: bool
    group: str  # rows of one source are held back together


class _Record(NamedTuple):
    line: int
    place: str
    fields: Any


def read_labelled(path: Path) -> list[Row]:
    """Raises ValueError, naming the place, unless all that the file holds is labelled examples."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
    except UnicodeError as error:
        raise ValueError(f'{path}: it is not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"') from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: it is not a whole gzip file") from error
    if len(text) > _LARGEST_FILE:
        raise ValueError(f"{path}: it is larger than the limit of 1 GiB")
    is_json = text.lstrip()[:1] in ("{", "[", "") and path.suffix.lower() not in (".csv", ".tsv")
    return _rows(_json_records(text) if is_json else _sheet_records(text), str(path))


def rows_from(examples: Iterable[Mapping[str, Any]], source: str = "the labels") -> list[Row]:
    """From examples that have the fields of a file's."""
    return _rows((_Record(n, f"label {n}", example) for n, example in enumerate(examples, 1)), source)


def _rows(records: Iterable[_Record], source: str) -> list[Row]:
    rows: list[Row] = []
    wordless = 0
    try:
        for line, place, fields in records:
            try:
                if isinstance(fields, Mapping) and fields.get("content") in ("not captured", "cut"):
                    wordless += 1
                else:
                    rows.append(_row(max(line, rows[-1].line + 1) if rows else line, fields))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{place}: {error}") from error
    except ValueError as error:
        raise ValueError(f"{source}, {error}") from error
    cause = "made on traces whose content was not captured, or was cut; run the agent with capture_content=True"
    if not rows:
        raise ValueError(f"{source}: all its labels were {cause}" if wordless else f"{source}: it holds no examples")
    if wordless:
        logger.warning("Left out %d of %d labels, %s", wordless, wordless + len(rows), cause)
    return rows


def _json_records(text: str) -> Iterator[_Record]:
    """Any series of objects, arrays of objects and label files, so that several files can be joined with `cat`."""
    decoder, blank = json.JSONDecoder(), re.compile(r"[^\s\ufeff]")
    line, start, end = 1, 0, 0
    while found := blank.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"{error.msg} at line {error.lineno}" if error.lineno != line else error.msg
            raise ValueError(f"line {line}: {_NOT_AN_OBJECT} ({where})") from error
        except RecursionError as error:
            raise ValueError(f"line {line}: it is nested too deeply") from error
        if isinstance(value, dict) and value.get("format") == "groundlens-labels":
            if (version := value.get("version")) != LABELS_VERSION:
                raise ValueError(f"line {line}: the labels have version {version!r}, and this release reads 1")
            value = value.get("labels")
        if isinstance(value, list):
            yield from (_Record(n, f"item {n} from line {line}", item) for n, item in enumerate(value, 1))
        else:
            yield _Record(line, f"line {line}", value)


def _sheet_records(text: str) -> Iterator[_Record]:
    limit, number = csv.field_size_limit(_LARGEST_FILE), 0
    try:
        delimiter, title_rows, header = _header(text)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, 1):
            if number <= title_rows or _names(cells) == header or not any(map(str.strip, cells)):
                continue
            if any(map(str.strip, cells[len(header) :])):
                raise ValueError(
                    f"row {number}: it has more cells than the header; quote text with {delimiter!r} in it"
                )
            yield _Record(number, f"row {number}", {k: v for k, v in zip(header, cells, strict=False) if v.strip()})
    except csv.Error as error:
        raise ValueError(f"row {number + 1}: a quote is not closed, or not doubled ({error})") from error
    finally:
        csv.field_size_limit(limit)


def _header(text: str) -> tuple[str, int, list[str]]:
    """The separator is the one that makes a header of some row."""
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for above, names in enumerate(map(_names, islice(reader, _TITLE_ROWS + 1))):
                if {"response", "hallucinated"} <= set(names):
                    if twice := [name for name in names if name and names.count(name) > 1]:
                        raise ValueError(f"row {above + 1}: two columns are named {twice[0]!r}")
                    return delimiter, above, names
    raise ValueError(f'line 1: {_NOT_AN_OBJECT}, or CSV with the columns "response" and "hallucinated"')


def _names(cells: Iterable[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _row(line: int, document: Any) -> Row:
    if not isinstance(document, Mapping):
        raise ValueError(_NOT_AN_OBJECT)
    fields = {key.strip().lower(): value for key, value in document.items() if value is not None}
    if (wrong := _LABELS.get(str(fields.get("hallucinated")).strip().lower())) is None:
        given = f", not {str(fields['hallucinated'])[:40]!r}" if "hallucinated" in fields else ""
        raise ValueError(f'"hallucinated" must be true or false{given}')
    role: Any = str(fields.get("role", "answer")).strip().lower()
    answer = answer_from(fields.get("question", ""), fields.get("response", ""), fields.get("context"))
    answer = replace(
        answer,
        evidence=tuple(map(_passage, _objects(fields, "evidence"))) or answer.evidence,
        tool_calls=tuple(map(_tool_call, _objects(fields, "tool_calls"))),
        node=str(fields.get("node", "")).strip(),
        role=role if role in get_args(Role) else "answer",  # a data set's own `role` is often "assistant"
    )
    if not answer.response.strip() and not answer.tool_calls:
        raise ValueError('"response" is missing or blank')
    return Row(line, answer, wrong, str(fields.get("group", answer.context or answer.question or answer.response)))


def _objects(fields: Mapping[str, Any], name: str) -> list[Mapping[str, Any]]:
    """A data set may have a field of its own by this name, which is passed over as any other unknown one is."""
    items, key = fields.get(name), "source" if name == "evidence" else "name"
    ours = isinstance(items, list | tuple) and all(isinstance(item, Mapping) and key in item for item in items)
    return list(fields[name]) if ours else []


def _passage(item: Mapping[str, Any]) -> Passage:
    text, source, arguments = item.get("text"), item["source"], item.get("arguments")
    if not isinstance(text, str) or source not in get_args(Source) or not isinstance(arguments, Mapping | None):
        raise ValueError(f'each piece of "evidence" needs "text", and a "source" among {", ".join(get_args(Source))}')
    return Passage(text, source, str(item.get("name") or ""), bool(item.get("failed")), arguments)


def _tool_call(item: Mapping[str, Any]) -> ToolCall:
    arguments, schema = item.get("arguments") or {}, item.get("schema")
    if not isinstance(arguments, Mapping) or not isinstance(schema, Mapping | None):
        raise ValueError('in "tool_calls", "arguments" and "schema" must be objects')
    answers = tuple(map(str, item.get("answer_arguments") or ()))
    return ToolCall(str(item["name"]), arguments, answer_arguments=answers, schema=schema)
