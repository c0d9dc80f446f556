"""The tools that a model was offered, or that its graph can run. Any other name in a call is the model's own text."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..common.recent import Recent
from .providers import tool_definitions

Schema = Mapping[str, Any]

# Making a schema costs more than a span. Each is kept with its tool, so that no other tool can take that one's id.
_schemas: Recent[tuple[BaseTool, Schema]] = Recent()


def runnable_tools(nodes: Mapping[str, Any]) -> dict[str, BaseTool]:
    """Those of a graph's tool nodes, by name."""
    by_node = (getattr(getattr(node, "bound", None), "tools_by_name", None) for node in nodes.values())
    return {name: tool for tools in by_node if isinstance(tools, dict) for name, tool in tools.items()}


def schema_of(name: str, parameters: Mapping[str, Any], runnable: Mapping[str, BaseTool]) -> Schema | None:
    """The JSON Schema of a tool's arguments, or None if there is no such tool."""
    if (tool := runnable.get(name)) is not None:
        if (known := _schemas.get(id(tool))) is None:
            _schemas.put(id(tool), known := (tool, _parameters(tool)))
        return known[1]
    offered = (each for each in tool_definitions(parameters) if each.get("name") == name)
    return next((each.get("parameters", {}) for each in offered), None)


def output_schema_name(parameters: Mapping[str, Any]) -> str:
    """Of the schema that `with_structured_output` asks for."""
    schema = (parameters.get("ls_structured_output_format") or {}).get("schema") or {}
    return str(schema.get("title") or schema.get("function", {}).get("name") or "") if isinstance(schema, dict) else ""


def _parameters(tool: BaseTool) -> Schema:
    try:
        return convert_to_openai_tool(tool)["function"]["parameters"]  # type: ignore[no-any-return]
    except Exception:  # an argument's type has no JSON Schema
        return {}
