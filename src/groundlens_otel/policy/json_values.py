"""Turns arguments into the JSON values that conditions compare and approvals are bound to."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from langchain_core.utils.pydantic import is_basemodel_instance
from pydantic import RootModel, TypeAdapter, ValidationError

_MASK = "**********"
_SCALARS: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(int | float),
    "boolean": TypeAdapter(bool),
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class MisfitError(Exception):
    """A value of one type where the schema wants another."""


def as_json(value: Any, mask_secrets: bool = False) -> Any:
    """Unlike a serializer, this drops no field and keeps a Decimal a number. Raises RecursionError for a cycle."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {str(as_json(key)): as_json(item, mask_secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, mask_secrets) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((as_json(item, mask_secrets) for item in value), key=repr)
    if hasattr(value, "get_secret_value"):
        return _MASK if mask_secrets else as_json(value.get_secret_value())
    return as_json(_simpler(value), mask_secrets)


def fields_of(source: Any, names: Collection[str | None]) -> dict[str, Any]:
    """Those of these fields that a mapping or an object has; with None among them, all. The others stay unread."""
    if isinstance(source, Mapping):
        return {str(key): value for key, value in source.items() if None in names or key in names}
    if None not in names:
        found = {name: getattr(source, name) for name in names if name is not None and hasattr(source, name)}
        return {name: value for name, value in found.items() if not callable(value)}
    whole = _simpler(source)
    fields = whole if isinstance(whole, dict) else getattr(source, "__dict__", {})
    return {name: value for name, value in fields.items() if not name.startswith("_")}


def _simpler(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | Fraction | float):
        return float(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if is_basemodel_instance(value):
        return value.root if isinstance(value, RootModel) else dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):  # NumPy
        return value.tolist()
    return str.__str__(str(value))


def conformed(value: Any, schema: Any, root: Mapping[str, Any]) -> Any:
    """A JSON value as a lenient server would read it by this JSON Schema: coerced, and with defaults filled in.

    LangChain passes such input on unchecked, and to a condition `"500" == 500` is simply false.
    """
    if value is None or not isinstance(schema, Mapping):
        return value
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        target: Any = root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, Mapping) else None
        value = conformed(value, target, root)
    for part in schema.get("allOf") or ():
        value = conformed(value, part, root)
    kind = schema.get("type")
    kinds = [{**schema, "type": each} for each in kind] if isinstance(kind, list) else []
    if options := kinds or schema.get("anyOf") or schema.get("oneOf"):
        value = _conformed_to_any(value, options, root)
    if isinstance(kind, str):
        value = _coerced(value, kind)
    if isinstance(value, dict):
        properties, other = schema.get("properties") or {}, schema.get("additionalProperties")
        defaults = {
            key: each["default"] for key, each in properties.items() if isinstance(each, Mapping) and "default" in each
        }
        return defaults | {key: conformed(item, properties.get(key, other), root) for key, item in value.items()}
    if isinstance(value, list):
        first = schema.get("prefixItems") or ()
        return [
            conformed(item, first[n] if n < len(first) else schema.get("items"), root) for n, item in enumerate(value)
        ]
    return value


def _conformed_to_any(value: Any, options: list[Any], root: Mapping[str, Any]) -> Any:
    """Prefer an option that takes the value's type as it is."""
    results = []
    for option in options:
        try:
            results.append(conformed(value, option, root))
        except MisfitError:
            continue
    if not results:
        raise MisfitError
    return next((result for result in results if type(result) is type(value)), results[0])


def _coerced(value: Any, kind: str) -> Any:
    if kind == "null":
        raise MisfitError
    if kind not in _PYTHON_TYPES or type(value) in _PYTHON_TYPES[kind]:
        return value
    try:
        if kind in _SCALARS:
            return _SCALARS[kind].validate_python(value)
        if isinstance(value, str) and type(decoded := json.loads(value)) in _PYTHON_TYPES[kind]:
            return decoded
    except (ValidationError, ValueError):
        pass
    raise MisfitError
