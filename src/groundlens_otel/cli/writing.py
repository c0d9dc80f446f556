"""Where a command's result goes: to standard output, or to a file that is replaced only once the new one is whole."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path

STANDARD_OUTPUT = Path("-")


def refuse_to_overwrite(sources: list[str], output: Path) -> None:
    if output.is_file() and any(Path(source).resolve() == output.resolve() for source in sources):
        raise ValueError(f"{output}: this is a source too, and writing the report there would destroy its spans")


def write(output: Path, pieces: Iterable[str]) -> None:
    from ..rebuild.files import replace_file

    if output != STANDARD_OUTPUT:
        replace_file(output, pieces)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    sys.stdout.writelines(pieces)
