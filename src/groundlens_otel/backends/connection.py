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

    The proxy and CA variables that `requests` knows apply. `verify` and `cert` are its options too.
    """

    def __init__(
        self,
        name: str,
        url: str,
        headers: Mapping[str, str],
        timeout: float = 60,
        verify: str | None = None,
        cert: Any = None,
    ) -> None:
        parts = urlsplit(url)
        self.url = without_password(url).rstrip("/")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"The endpoint of {name} must be an http or https URL, not {self.url!r}.")
        self.name = f"{name} at {self.url}"
        self._timeout = timeout
        self._headers = {key.lower(): value.strip() for key, value in headers.items()}
        if parts.username:
            self._headers["authorization"] = basic(unquote(parts.username), unquote(parts.password or ""))
        for key, value in self._headers.items():
            if not _is_header(f"{key}: {value}"):
                raise ValueError(f"The {key!r} header for {name} has a character that a header cannot hold.")
        self._verify, self._cert = verify, cert
        self._threads = threading.local()  # so that no two threads, and no forked child, share a socket

    def request(self, method: str, path: str, headers: Mapping[str, str] = {}, **options: Any) -> requests.Response:
        """A successful response, or ServerError. Redirects are not followed unless asked for: one may turn a POST
        into a GET that succeeds, and would take a key to another host."""
        options = {"timeout": self._timeout, "allow_redirects": False, **options}
        try:
            response = self._session().request(method, self.url + path, headers={**self._headers, **headers}, **options)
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

    def _session(self) -> requests.Session:
        session: requests.Session | None = getattr(self._threads, "session", None)
        if session is None:
            session = self._threads.session = requests.Session()
            # Read once: going through the environment for each request would cost more than the request does.
            found = session.merge_environment_settings(self.url, {}, None, self._verify, self._cert)
            session.proxies, session.verify, session.cert = found["proxies"], found["verify"], found["cert"]
            session.trust_env = False
        return session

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
