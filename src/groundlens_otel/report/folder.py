"""A report as a folder: `index.html`, and beside it the packs, which the page loads as it needs them."""

import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..rebuild import AgentTrace
from ..rebuild.files import replace_file
from .page import Report

_DATA = re.compile("groundlens-data-[0-9a-f]{8}")
_SIGNATURE = b'<meta name="generator" content="groundlens-otel">'


def write_folder(traces: Iterable[AgentTrace], folder: Path) -> None:
    """The report that was there stays whole until the new one is: each has a data folder of its own."""
    page = folder / "index.html"
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder}: this is a file, not a folder")
    if page.exists() and not _is_report(page):
        raise FileExistsError(f"{page}: this is not a report, and would be overwritten; name another folder")
    data = folder / f"groundlens-data-{secrets.token_hex(4)}"

    def keep(name: str, pack: str) -> None:
        # A script, since a page that is opened from a file may load nothing else.
        replace_file(data / f"{name}.js", [f'document.currentScript.pack = "{pack}";\n'])

    try:
        replace_file(page, [Report(traces, keep).page({}, folder=data.name)])
    except BaseException:
        shutil.rmtree(data, ignore_errors=True)
        raise
    for old in folder.iterdir():
        if old != data and _DATA.fullmatch(old.name):
            shutil.rmtree(old, ignore_errors=True)


def _is_report(page: Path) -> bool:
    with page.open("rb") as file:
        return _SIGNATURE in file.read(2000)
