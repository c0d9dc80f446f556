"""Finds a back end by its name, or by a URL."""

import re
from urllib.parse import urlsplit

from .backend import Backend, Store
from .connection import Connection, ServerError
from .jaeger_api import asks_for_traces
from .langfuse import Langfuse
from .langsmith import LangSmith
from .mlflow import MLflow
from .phoenix import Phoenix
from .search import Search, options_of, search_of

STORES: dict[str, type[Store]] = {"phoenix": Phoenix, "mlflow": MLflow}
BACKENDS: dict[str, type[Backend]] = {**STORES, "langfuse": Langfuse, "langsmith": LangSmith}

_is_version = re.compile(rb"\d+\.\d+[\w.+-]*\s*").fullmatch


def backend_named(name: str, endpoint: str | None = None, project: str | None = None) -> Backend:
    if (kind := BACKENDS.get(name.strip().lower())) is None:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, not {name!r}.")
    return kind(endpoint, project)


def store_at(url: str) -> tuple[Store, Search] | None:
    """The Phoenix or MLflow that a URL points into, and what it asks for. None means Jaeger or Tempo."""
    parts, options = urlsplit(url), options_of(url)
    name = options.get("backend", "").strip().lower()
    if name not in ("", "jaeger", *STORES):
        raise ValueError(f"traces can be read from jaeger, phoenix or mlflow, not {name!r}")
    kinds = [kind for its_name, kind in STORES.items() if name in ("", its_name)]
    origin = f"{parts.scheme}://{parts.netloc}"
    for kind in kinds:
        if located := kind.locate(parts.path, parts.fragment, parts.query):
            options = located[1] | options
            return kind(origin + located[0], options.get("project")), search_of(options)
    if not name and asks_for_traces(url):
        return None
    base = origin + parts.path.rstrip("/").removesuffix("/projects")
    found = next((kind for kind in kinds if name or _answers_as(kind, base)), None)
    if found is None:
        return None
    if "service" in options:
        raise ValueError(f"--service is for Jaeger; name a project of {found.title} with --project")
    return found(base, options.get("project")), search_of(options)


def _answers_as(kind: type[Store], url: str) -> bool:
    """Asked without the back end's key, which must not go to a server that is someone else's."""
    try:
        with Connection("The server", url, {}).request("GET", kind.version_path, stream=True) as response:
            return bool(_is_version(next(response.iter_content(64), b"")))
    except ServerError as error:
        if error.status is None:
            raise
        return False
