"""AgentTrace to HTML."""

from collections.abc import Sequence
from html import escape

from ..rebuild import AgentTrace


def render_html(traces: Sequence[AgentTrace], *, framed: bool = False) -> str:
    body = "".join(f"<pre>{escape(trace.summary())}\n{escape(trace.to_json())}</pre>" for trace in traces)
    return f'<!doctype html><meta charset="utf-8"><title>Agent trace</title>{body}'
