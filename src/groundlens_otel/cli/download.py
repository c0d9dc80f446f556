"""`groundlens-otel download`: fetches the models ahead of time."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from ..common.terminal import printable
from ..grounding import UnscorableError, evaluate, hub, make_scorer


def download(
    scorer: Annotated[str, typer.Option(metavar="NAME", help="claims, nli or geometric.")] = "claims",
    model: Annotated[
        str,
        typer.Option(metavar="NAME", envvar="GROUNDLENS_MODEL", help="The embedding model: a hub name or a folder."),
    ] = hub.DEFAULT_MODEL,
    to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also copy the default model here, for an offline machine.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Fetch the default model again, to repair it.")] = False,
) -> None:
    """Fetch the models that a scorer needs into the Hugging Face cache, and check that they work.

    \b
    groundlens-otel download
    groundlens-otel download --scorer nli
    groundlens-otel download --to models/minilm
    """
    scorers = [make_scorer(name, model=model) for name in (scorer, "geometric")]
    try:
        if force or to:
            with hub.loading_model(hub.DEFAULT_MODEL):
                source = hub.onnx_folder(hub.DEFAULT_MODEL, force=force)
        for chosen in scorers:
            evaluate("Is the model ready?", "The model is ready.", "The model has loaded and is ready.", chosen)
    except UnscorableError as error:
        cause = str(error.__cause__).partition("\n")[0][:200]
        raise OSError(f"{error} The cause: {cause}" if error.__cause__ else str(error)) from error
    typer.echo(printable(f"The models for {scorer} are ready, and load with no network request."))
    if to:
        for name in hub.ONNX_FILES:
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, to / name)
        typer.echo(printable(f"Use the copy with GROUNDLENS_MODEL={shlex.quote(str(to.resolve()))}"))
