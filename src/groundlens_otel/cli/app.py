"""Puts the commands together, and turns bad input into one line and exit status 2."""

import logging
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from ..terminal import printable

app = typer.Typer(
    help="Trace, score and govern LangGraph agents with OpenTelemetry.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _root() -> None:
    pass


for _name in ("demo", "report", "check", "calibrate", "policy", "serve", "download"):
    if find_spec(f"{__package__}.{_name}"):
        _command = getattr(import_module(f"{__package__}.{_name}"), _name)
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        print(f"groundlens-otel: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
