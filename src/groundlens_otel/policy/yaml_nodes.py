"""Reads YAML as nodes, which keep their lines and their duplicate keys. Nothing in a file is ever constructed."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml

from .errors import PolicyError
from .rules import choice

T = TypeVar("T")

LARGEST = 2**20  # bytes

_DEEPEST = 24


class LineError(Exception):
    def __init__(self, mark: Any, cause: str) -> None:
        super().__init__(f"{mark.line + 1}: {cause}")


class _Composer(yaml.SafeLoader):
    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if getattr(event, "tag", None):  # `when: ! args.safe` would silently lose its negation
            raise LineError(event.start_mark, "YAML reads a leading '!' as a tag; put the value in quotes")
        if self._depth > _DEEPEST:
            raise LineError(event.start_mark, "this is nested too deeply")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def read_yaml(path: str | os.PathLike[str], build: Callable[[yaml.Node], T]) -> T:
    """Raises PolicyError with the line and the cause, or OSError if the file cannot be read."""
    with Path(path).open("rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise PolicyError(f"{path}: the file is larger than {LARGEST // 2**20} MiB")
    try:
        root = yaml.compose(data, _Composer)
        if root is None:
            raise PolicyError(f"{path}:1: the file is empty")
        return build(root)
    except LineError as error:
        raise PolicyError(f"{path}:{error}") from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        hint = " (a glob that starts with '*' needs quotes)" if "alias" in cause else ""
        raise PolicyError(f"{path}:{LineError(error.problem_mark, f'not valid YAML: {cause}{hint}')}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise PolicyError(f"{path}:{line}: not UTF-8 text ({error.reason})") from None


def fields_in(node: yaml.Node, what: str, keys: Sequence[str], required: Sequence[str] = ()) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise LineError(node.start_mark, f"a {what} is a mapping with the keys {', '.join(keys)}")
    fields = {}
    for key_node, value in node.value:
        key = choice_in(key_node, "key", keys)
        if key in fields:
            raise LineError(key_node.start_mark, f"duplicate key {key!r}")
        fields[key] = value
    if missing := [key for key in required if key not in fields]:
        raise LineError(node.start_mark, f"the {what} has no {missing[0]!r}")
    return fields


def items_in(node: yaml.Node | None, key: str, first_key: str) -> list[yaml.Node]:
    if node is not None and not isinstance(node, yaml.SequenceNode):
        raise LineError(node.start_mark, f"{key!r} must be a list, with '- {first_key}: ...' starting each item")
    return [] if node is None else list(node.value)


def text_in(node: yaml.Node, key: str) -> str:
    """The scalar as it was written, so that a tool called `on` is not read as true."""
    if not isinstance(node, yaml.ScalarNode):
        raise LineError(node.start_mark, f"expected text for {key!r}, not a {node.id}")  # type: ignore[attr-defined]
    if node.tag.endswith(":null") or not node.value.strip():
        raise LineError(node.start_mark, f"{key!r} has no value")
    return str(node.value).strip()


def choice_in(node: yaml.Node, what: str, choices: Sequence[str]) -> str:
    with errors_at(node):
        return choice(what, text_in(node, what), choices)


def check_version(fields: Mapping[str, yaml.Node], known: str) -> None:
    if "version" in fields and (version := text_in(fields["version"], "version")) not in (known, f"{known}.0"):
        raise LineError(fields["version"].start_mark, f"unknown version {version!r:.20}; this release reads {known}")


def json_in(node: yaml.Node, built: dict[yaml.Node, Any]) -> Any:
    """Only what JSON would read as a number or a truth value is one, so `007`, `NO` and a date stay text.

    `built` keeps an alias from being expanded more than once.
    """
    if isinstance(node, yaml.ScalarNode):
        with suppress(ValueError):
            return node.value if node.style else None if node.tag.endswith(":null") else json.loads(node.value.lower())
        return node.value
    if node not in built:
        built[node] = None
        if isinstance(node, yaml.SequenceNode):
            built[node] = [json_in(item, built) for item in node.value]
        else:
            built[node] = {text_in(key, "key"): json_in(value, built) for key, value in node.value}
            if len(built[node]) < len(node.value) or "<<" in built[node]:
                raise LineError(node.start_mark, "a key here is a duplicate, or a merge with '<<'")
    return built[node]


@contextmanager
def errors_at(node: yaml.Node) -> Iterator[None]:
    try:
        yield
    except PolicyError as error:
        raise LineError(node.start_mark, str(error)) from None
