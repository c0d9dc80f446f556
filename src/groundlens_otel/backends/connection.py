"""HTTP to one server, with each failure as one line that names its cause and holds no key and no user text."""

import base64
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

BUSY = (429, 502, 503, 504)  # the statuses that OTLP tells a sender to retry

_is_header = re.compile(r"[\w!#$%&'*+.^`|~-]+: ([!-~][ -~]*)?", re.ASCII).fullmatch


class ServerError(OSError):
    """`status` is None if there was no answer. `body` may quote what was sent, so it is kept out of the message."""

    def __init__(self, message: str, status: int | None = None, body: bytes = b"", retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.body, self.retry_after = status, body, retry_after

    @property
    def unavailable(self) -> bool:
        """Whether the server is down or busy, so that the same request may succeed later."""
        return self.status is None or self.status in BUSY

    def in_full(self) -> str:
        """With the server's own words, for a person at a terminal."""
        words = " ".join(self.body[:200].decode(errors="replace").split())
        return f"{self}: {words}" if words and not words.startswith("<") else str(self)


class Connection:
    """`name` says whose server it is. A user and password in `url` are sent as Basic authentication.

    The proxy and CA variables that `requests` knows apply. `options` are its own, such as `verify` and `cert`.
    """

    def __init__(self, name: str, url: str, headers: Mapping[str, str], timeout: float = 60, **options: Any) -> None:
        parts = urlsplit(url)
        self.url = without_password(url).rstrip("/")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"The endpoint of {name} must be an http or https URL, not {self.url!r}.")
        self.name = f"{name} at {self.url}"
        self.timeout = timeout
        self._headers = {key.lower(): value.strip() for key, value in headers.items()}
        if parts.username:
            self._headers["authorization"] = basic(unquote(parts.username), unquote(parts.password or ""))
        for key, value in self._headers.items():
            if not _is_header(f"{key}: {value}"):
                raise ValueError(f"The {key!r} header for {name} has a character that a header cannot hold.")
        if "authorization" in self._headers:
            options["auth"] = lambda request: request  # or an entry in ~/.netrc would replace it
        self._options = options
        self._threads = threading.local()  # so that no two threads, and no forked child, share a socket

    def request(self, method: str, path: str, headers: Mapping[str, str] = {}, **options: Any) -> requests.Response:
        """A successful response, or ServerError. Redirects are not followed unless asked for: one may turn a POST
        into a GET that succeeds, and would take a key to another host."""
        session = vars(self._threads).get("session") or vars(self._threads).setdefault("session", requests.Session())
        options = {"timeout": self.timeout, "allow_redirects": False, **self._options, **options}
        try:
            response: requests.Response = session.request(
                method, self.url + path, headers={**self._headers, **headers}, **options
            )
            if response.status_code >= 300:
                raise self._refusal(response)
        except requests.RequestException as error:
            raise ServerError(f"{self.name} cannot be reached: {root_cause(error)}") from None
        if method != "GET" and "html" in response.headers.get("content-type", "") and response.content:
            raise ServerError(f"{self.name} answered with a web page; check the address", 200)
        return response

    def json(self, method: str, path: str, **options: Any) -> Any:
        response = self.request(method, path, **options)
        try:
            return response.json()
        except ValueError:
            raise ServerError(f"{self.name} did not answer with JSON; check the address", 200) from None

    def _refusal(self, response: requests.Response) -> ServerError:
        status = response.status_code
        what = {401: "refused the key", 403: "refused the key"}.get(status, "answered")
        try:
            wait = Retry().parse_retry_after(response.headers.get("retry-after", "0"))
        except InvalidHeader:
            wait = 0
        with response:
            body = next(response.iter_content(4096), b"")
        return ServerError(f"{self.name} {what} with HTTP {status} {response.reason}".strip(), status, body, wait)


def basic(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def root_cause(error: BaseException) -> str:
    """The outer errors name the path and objects' addresses, which would make each warning a new one."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return "no answer in time" if isinstance(error, TimeoutError) else getattr(error, "strerror", None) or str(error)
