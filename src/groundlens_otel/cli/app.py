"""Puts the commands together, and turns bad input into one line and exit status 2."""

import logging
import sys

import typer

from ..common.terminal import printable
from .calibrate import calibrate
from .check import check
from .compare import compare
from .demo import demo
from .download import download
from .policy import policy
from .report import report
from .serve import serve

app = typer.Typer(
    help="Trace, score and govern LangGraph agents with OpenTelemetry.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, report, check, compare, calibrate, serve, download):
    app.command()(command)
app.add_typer(policy, name="policy")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        status = app(standalone_mode=False)
    except typer.Abort:
        status = 130
    except (ValueError, OSError, ImportError) as error:
        status = _refuse(str(error))
    except Exception as error:
        # A usage error. Its class comes from click or from typer's own copy of click, by version.
        if not hasattr(error, "format_message"):
            raise
        status = _refuse(f"{error.format_message()} See --help.")
    sys.exit(status or 0)


def _refuse(message: str) -> int:
    print(f"groundlens-otel: {printable(message)}", file=sys.stderr)
    return 2
