"""Writes a result so that a failure never destroys the one before it."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write beside the file, then rename over it."""
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(f"{given}: this is a folder; name a file in it")
    if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced
        _write(given, pieces)
        return
    target = given.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _write(draft, pieces)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise type(error)(f"{given}: cannot be written: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


def _write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(pieces)
