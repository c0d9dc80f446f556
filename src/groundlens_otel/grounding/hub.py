"""Where models come from: a folder, the Hugging Face cache or, once, the hub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .forks import unforked
from .loading import import_gently
from .types import UnscorableError

logger = logging.getLogger("groundlens_otel")

DEFAULT_MODEL = "all-MiniLM-L6-v2"
DIMENSIONS = 384
NLI_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The fitted parameters hold for these very files, so a new export upstream must not reach us.
ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model.onnx"
ONNX_FILES = (TOKENIZER, WEIGHTS)

_DEFAULT_NAMES = (DEFAULT_MODEL, f"sentence-transformers/{DEFAULT_MODEL}", ONNX_REPOSITORY)


def needs_sentence_transformers(model: str) -> bool:
    """False for the default model and for a folder that holds its ONNX files."""
    if model in _DEFAULT_NAMES:
        return False
    folder = Path(model).expanduser()
    if not folder.is_dir() and (folder.is_absolute() or model.startswith(".")):
        raise ValueError(f"groundlens_model must be a hub name or a folder, and there is no folder {model}")
    # A sentence-transformers folder may hold an ONNX export too, of a model that pools in another way.
    return not (folder / WEIGHTS).is_file() or (folder / "modules.json").is_file()


def require_sentence_transformers(option: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise ImportError(
            f"{option} needs the sentence-transformers extra: in the project's folder, "
            'run pip install ".[sentence-transformers]"'
        )


@contextmanager
def loading_model(model: str) -> Iterator[None]:
    """Turns any failure to fetch or open a model into an UnscorableError that says what to do."""
    try:
        yield
    except UnscorableError:
        raise
    except Exception as error:  # the hub, ONNX Runtime and tokenizers share no narrower base class
        raise UnscorableError(
            "model_unavailable",
            f"The model {model} could not be loaded ({type(error).__name__}). Run `groundlens-otel download --force` "
            "with network access and a writable HF_HOME, or set GROUNDLENS_MODEL to a folder made by "
            "`groundlens-otel download --to FOLDER`.",
        ) from error


def onnx_folder(model: str, *, force: bool = False) -> Path:
    """The folder that holds ONNX_FILES. No request is made if they are in the cache already."""
    if model not in _DEFAULT_NAMES:
        return Path(model).expanduser()
    if not force and (cached := _cached_folder()):
        return cached
    import_gently("huggingface_hub.file_download")
    from huggingface_hub.file_download import hf_hub_download

    tokenizer = hf_hub_download(ONNX_REPOSITORY, TOKENIZER, revision=ONNX_REVISION, force_download=force)
    _announce(ONNX_REPOSITORY)  # only now, so that an offline process is not told of a download at every retry
    hf_hub_download(ONNX_REPOSITORY, WEIGHTS, revision=ONNX_REVISION, force_download=force)
    return Path(tokenizer).parent


def _cached_folder() -> Path | None:
    # By the cache's documented layout. The hub's own look-up imports filelock, and a fork during that import stalls.
    import_gently("huggingface_hub.constants")
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "models--" + ONNX_REPOSITORY.replace("/", "--"))
    folder = repository / "snapshots" / ONNX_REVISION
    return folder if all((folder / name).is_file() for name in ONNX_FILES) else None


def open_sentence_transformers(kind: str, model: str, **options: Any) -> Any:
    """A `SentenceTransformer` or a `CrossEncoder`, from the cache if it is there."""
    import_gently("sentence_transformers")
    import sentence_transformers

    constructor = partial(getattr(sentence_transformers, kind), device="cpu", **options)
    folder = Path(model).expanduser()
    try:
        with unforked:
            return constructor(str(folder) if folder.is_dir() else model, local_files_only=True)
    except (OSError, ValueError):
        if folder.is_dir():
            raise
    _announce(model)
    return constructor(model)


def _announce(model: str) -> None:
    # A warning, because it is the level that an application with no logging set up still shows.
    logger.warning("Downloading the model %s from huggingface.co; later runs load it from the cache", model)
