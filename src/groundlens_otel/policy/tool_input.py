"""Works out the values that a tool's body will really get."""

import inspect
from collections.abc import Collection, Hashable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, get_type_hints

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools.base import get_all_basemodel_annotations
from langchain_core.utils.pydantic import get_fields
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from ..internals import tools
from .json_values import MisfitError, as_json, conformed

UNNAMED = "tool_input"  # LangChain's name for the input of a tool that declares none

_EMPTY = inspect.Parameter.empty
_PLUMBING = ("run_manager", "callbacks")


class Arguments(NamedTuple):
    values: dict[str, Any]  # without the injected ones
    fit: bool = True  # False if one cannot be read as its declared type
    declared: Collection[str] = ()
    defaulted: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()  # those that a default factory made
    keys: Mapping[str, str] = {}  # in the input, of those that have an alias
    injected: Collection[str] = ()


class _Field(NamedTuple):
    annotation: Any
    default: Any = _EMPTY
    is_generated: bool = False
    alias: str | None = None


class _Fields(NamedTuple):
    visible: dict[str, _Field]
    injected: frozenset[str]


def read_arguments(tool: BaseTool, parsed: tools.Parsed, validated_input: Mapping[str, Any] | None) -> Arguments:
    """`validated_input` is the mapping that the tool parsed, if `parsed` came from parsing one."""
    positional, keywords = parsed
    schema: Any = tool.args_schema
    is_model = isinstance(schema, type)
    fields = _model_fields(schema) if is_model else _parameters(_function(tool))
    hidden = fields.injected | tools.injected_by_signature(tool)
    names = list(schema.get("properties", ()) if isinstance(schema, dict) else fields.visible)
    values = {names[n] if n < len(names) else f"{UNNAMED}{n or ''}": value for n, value in enumerate(positional)}
    values |= {name: value for name, value in keywords.items() if name not in hidden}
    if isinstance(schema, dict):
        return _by_json_schema(values, schema)._replace(declared=names, injected=hidden)
    fit = (is_model and validated_input is not None) or _coerce(values, fields.visible)
    given = {*(keywords if validated_input is None else validated_input), *(list(values)[: len(positional)])}
    unset = {name: field for name, field in fields.visible.items() if name not in given and field.alias not in given}
    generated = tuple(name for name, field in unset.items() if field.is_generated and name in values)
    keys = {name: field.alias for name, field in fields.visible.items() if field.alias}
    if missing := [name for name in fields.visible if name not in values]:
        own = _parameters(_function(tool)).visible  # where the schema's default is not passed, the function's applies
        defaults = {name: (own.get(name) or fields.visible[name]).default for name in missing}
        values |= {name: default for name, default in defaults.items() if default is not _EMPTY}
    return Arguments(values, fit, names or [UNNAMED], tuple(unset), generated, keys, hidden)


def without_plumbing(tool: BaseTool, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords given to a tool's body, less the run manager and config that LangChain adds."""
    added = _parameters(tools.entry_to_body(tool)).injected
    return {name: value for name, value in keywords.items() if name not in added}


def _by_json_schema(values: dict[str, Any], schema: Mapping[str, Any]) -> Arguments:
    try:
        read = conformed(as_json(values), schema, schema)
    except MisfitError:
        return Arguments(values, fit=False)
    return Arguments(read, defaulted=tuple(read.keys() - values.keys()))


def _coerce(values: dict[str, Any], fields: Mapping[str, _Field]) -> bool:
    """Read values that nothing has validated as their annotations say. False if one cannot be."""
    fit = True
    for name in values.keys() & fields.keys():
        try:
            if values[name] is not None:
                values[name] = TypeAdapter(fields[name].annotation).validate_python(values[name])
        except ValidationError:
            fit = False
        except PydanticUserError:  # not a type that pydantic knows
            continue
    return fit


def _function(tool: BaseTool) -> Any:
    function: Any = tools.body_of(tool)
    return function if isinstance(function, Hashable) else function.__call__


@lru_cache(512)
def _model_fields(schema: type) -> _Fields:
    annotations = get_all_basemodel_annotations(schema)
    injected = frozenset(name for name, annotation in annotations.items() if tools.is_injected(annotation))
    visible = {}
    for name, field in get_fields(schema).items():
        if name not in injected:
            required = field.is_required() if isinstance(field, FieldInfo) else field.required
            is_generated = field.default_factory is not None
            alias = getattr(field, "validation_alias", None) or field.alias
            default = _EMPTY if required or is_generated else field.default
            visible[name] = _Field(
                annotations.get(name, Any), default, is_generated, alias if isinstance(alias, str) else None
            )
    return _Fields(visible, injected)


def _parameters(function: Any) -> _Fields:
    """Keyed on the function, not on a method, which would keep its tool alive."""
    is_method = inspect.ismethod(function)
    return _signature_fields(function.__func__ if is_method else function, is_method)


@lru_cache(512)
def _signature_fields(function: Any, is_method: bool) -> _Fields:
    try:
        hints = get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # a name imported only for type checking, or a callable that is no function
        hints = {}
    visible, injected = {}, set()
    for name, parameter in list(inspect.signature(function).parameters.items())[is_method:]:
        annotation, default = hints.get(name, Any), parameter.default
        if name in _PLUMBING or annotation is RunnableConfig or tools.is_injected(annotation):
            injected.add(name)
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            visible[name] = _Field(annotation, _EMPTY if isinstance(default, FieldInfo) else default)
    return _Fields(visible, frozenset(injected))
