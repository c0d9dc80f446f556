"""Fills in the templates. Escaping is automatic, and no text from a trace reaches a script, a style or an id."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..rebuild import AgentTrace, dialects
from ..rebuild.spans import as_text
from ..telemetry import attributes
from ..telemetry.content import encodable
from . import path, waterfall, wording
from .overview import Overview
from .view import TraceView, error_text

# The worst traces follow the index. The others open from it, and cost the browser nothing until they do.
OPEN_TRACES = 10


def render_html(traces: Sequence[AgentTrace], *, framed: bool = False) -> str:
    """One self-contained page. `framed` makes its links work in an iframe's `srcdoc`."""
    return encodable("".join(stream_html(traces, framed=framed)))


def stream_html(
    traces: Sequence[AgentTrace], *, framed: bool = False, on_trace: Callable[[], object] = int
) -> Iterator[str]:
    views = sorted((TraceView(trace, f"t{n}") for n, trace in enumerate(traces)), key=lambda view: view.rank)

    def counted() -> Iterator[TraceView]:
        for view in views:
            yield view
            on_trace()

    style, script = _asset("report.css"), _asset("report.js")
    base = "about:" if framed else "'none'"
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:; "
        f"base-uri {base}; form-action 'none'"
    )
    template = _environment().get_template("page.html")
    return template.generate(
        views=views,
        each_view=counted(),
        overview=Overview(views),
        style=style,
        script=script,
        policy=policy,
        framed=framed,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=wording.counted, duration=wording.duration, moment=wording.moment, clipped=wording.clipped, text=as_text
    )
    environment.globals.update(
        OPEN_TRACES=OPEN_TRACES,
        attributes=attributes,
        dialects=dialects,
        wording=wording,
        error_text=error_text,
        picture=path.picture,
        waterfall_rows=waterfall.rows,
    )
    return environment


@cache
def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
