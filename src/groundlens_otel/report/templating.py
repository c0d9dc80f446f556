"""The templates, and the style and script of a page. Escaping is automatic."""

import base64
import hashlib
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..grounding.types import REVIEW_BELOW
from ..rebuild import dialects
from ..rebuild.spans import as_strings, as_text
from ..telemetry import attributes
from . import answers, chat, crashes, path, suppliers, waterfall, wording

_IMPORT = re.compile(r'^import .*"\./(.+)";\n', re.MULTILINE)


def macros(template: str) -> Any:
    return _environment().get_template(template).module


def whole_page(template: str, *, script: str = "", framed: bool = False, in_folder: bool = False, **values: Any) -> str:
    """The security policy lets the page's own style and script run, and nothing that got in by way of a trace.

    `framed` makes links work in an iframe's `srcdoc`. `in_folder` lets the script load the files beside the page.
    """
    style, code = _style(), _bundle(script) if script else ""
    scripts = _digest(code) + (" 'strict-dynamic'" if in_folder else "") if code else "'none'"
    base = "about:" if framed else "'none'"
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {scripts}; img-src data:; "
        f"base-uri {base}; form-action 'none'"
    )
    return _environment().get_template(template).render(values, style=style, script=code, policy=policy, framed=framed)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=wording.counted,
        duration=wording.duration,
        moment=wording.moment,
        clipped=wording.clipped,
        cost=wording.cost,
        text=as_text,
        strings=as_strings,
    )
    environment.globals.update(
        REVIEW_BELOW=REVIEW_BELOW,
        attributes=attributes,
        dialects=dialects,
        wording=wording,
        crashes=crashes,
        suppliers=suppliers,
        excerpt=answers.excerpt,
        stretches=chat.stretches,
        picture=path.picture,
        waterfall_rows=waterfall.rows,
    )
    return environment


@cache
def _style() -> str:
    folder = files(__package__) / "style"
    return "".join((folder / f"{name}.css").read_text("utf-8") for name in ("base", "index", "trace", "chat", "narrow"))


@cache
def _bundle(entry: str) -> str:
    """A module after all that it imports, as one script: modules in a single file cannot import each other."""
    sources: dict[str, str] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = (files(__package__) / "script" / name).read_text("utf-8")
            waiting += _IMPORT.findall(sources[name])
    order = TopologicalSorter({name: _IMPORT.findall(source) for name, source in sources.items()}).static_order()
    return '"use strict";\n' + re.sub(r"(?m)^export ", "", "".join(_IMPORT.sub("", sources[name]) for name in order))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
