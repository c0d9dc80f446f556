"""What a back end must say of itself. Each has one file, and is listed in `directory.py`."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar, NamedTuple, TypeVar

from .connection import Connection
from .feedback import Feedback
from .outline import Outline
from .search import Search

PROTOBUF = "application/x-protobuf"
CACHE_CREATION_TOKENS = "gen_ai.usage.cache_creation.input_tokens"  # the older name for cache writes

T = TypeVar("T")
Send = Callable[[], object]
"""Makes one request, or raises ServerError. Calling it twice leaves one score."""


class Backend(ABC):
    """`endpoint` is the server's base URL. What is not given comes from the back end's usual variables."""

    title: ClassVar[str]
    endpoint_variables: ClassVar[tuple[str, ...]]
    default_endpoint: ClassVar[str]
    project_variables: ClassVar[tuple[str, ...]] = ()
    key_variables: ClassVar[str] = ""  # of a hosted service, to which nothing is sent without them
    traces_path: ClassVar[str] = "/v1/traces"

    def __init__(self, endpoint: str | None = None, project: str | None = None) -> None:
        self.project = project or variable(*self.project_variables)
        endpoint = endpoint or variable(*self.endpoint_variables)
        credentials = self._credentials()
        if self.key_variables and not (endpoint or credentials):
            raise ValueError(f"{self.title} needs {self.key_variables}.")
        url = (endpoint or self.default_endpoint).rstrip("/").removesuffix(self.traces_path)
        self.server = Connection(self.title, self._api_url(url), credentials)

    def send_spans(self, request: bytes) -> bytes:
        """Takes and returns serialized OTLP."""
        headers = {"content-type": PROTOBUF, **self._span_headers()}
        return self.server.request("POST", self.traces_path, headers, data=request).content

    def resource_attributes(self) -> dict[str, Any]:
        return {}

    @abstractmethod
    def attributes(self, span: Outline) -> dict[str, Any]:
        """What to add so that the span shows well. Empty values, and names that the span has, are left out."""

    @abstractmethod
    def score_requests(self, scores: Sequence[Feedback], spans_are_stored: bool) -> Iterator[Send]:
        """Unless `spans_are_stored`, a score may arrive before its span."""

    def _api_url(self, url: str) -> str:
        return f"http://{url}" if re.fullmatch(r"[\w.-]+:\d+", url) else url

    @abstractmethod
    def _credentials(self) -> dict[str, str]:
        """The headers of every request."""

    @abstractmethod
    def _span_headers(self) -> dict[str, str]:
        """The further headers that go with spans. Finding them may take a request."""


class Stored(NamedTuple):
    """Some of a back end's spans, as its API spells them, and the feedback on them."""

    spans: list[dict[str, Any]]
    feedback: list[Feedback]


class Store(Backend):
    """A back end from which traces can be read."""

    version_path: ClassVar[str]  # gives its version, and on no other server

    @classmethod
    @abstractmethod
    def locate(cls, path: str, fragment: str, query: str) -> tuple[str, dict[str, str]] | None:
        """For an address of its UI or API: the path to the server itself, and the search options that it implies."""

    @abstractmethod
    def read(self, search: Search, with_feedback: bool) -> Iterator[Stored]:
        """Page by page."""


def variable(*names: str) -> str | None:
    """The first of these environment variables that has a value."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
