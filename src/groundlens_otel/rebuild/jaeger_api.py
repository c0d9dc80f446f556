"""Fetches traces from Jaeger, given an address as its UI or its API spells it."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

from .framing import Readable
from .limits import SpanFileError

DEFAULT_LOOKBACK = "1h"
DEFAULT_LIMIT = 1000

_TIMEOUT_SECONDS = 60
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FILTERS = {
    "operation": "query.operationName",
    "tags": "query.attributes",
    "minDuration": "query.durationMin",
    "maxDuration": "query.durationMax",
}


@contextmanager
def fetch(url: str) -> Iterator[tuple[Readable, str]]:
    """The response, and a name for it that holds no password."""
    name = without_password(url)
    try:
        parts = urlsplit(url)
        credentials, _, host = parts.netloc.rpartition("@")
        requests = [Request(f"{parts.scheme}://{host}{path}") for path in _endpoints(parts.path, parts.query)]
    except ValueError as error:
        raise SpanFileError(f"{name}: {error}") from None
    for request in requests:
        request.add_header("Accept", "application/json")
        if credentials:
            token = base64.b64encode(unquote(credentials).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
    try:
        with _first_answer(requests) as response:
            yield response, name
    except (OSError, HTTPException, UnicodeError) as error:
        raise OSError(f"{name}: cannot be fetched: {getattr(error, 'reason', error)}") from None


def _first_answer(requests: list[Request]) -> HTTPResponse:
    cause = "no such trace was found (HTTP 404)"
    for request in requests:
        try:
            response: HTTPResponse = urlopen(request, timeout=_TIMEOUT_SECONDS)
        except HTTPError as error:
            with error:
                if error.code != 404:
                    cause = f"HTTP {error.code} {error.reason} {error.read(200).decode(errors='replace')}".strip()
            if error.code not in (400, 404):  # how one Jaeger or another refuses an API that it lacks
                break
        else:
            return response
    raise OSError(cause)


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def with_query(url: str, **options: object) -> str:
    """The URL with search options added, under the names that Jaeger's UI gives them."""
    parts = urlsplit(url)
    given = {name: str(value) for name, value in options.items() if value is not None}
    return parts._replace(query=urlencode({**dict(parse_qsl(parts.query)), **given})).geturl() if given else url


def search_limit(url: str) -> str | None:
    options = dict(parse_qsl(urlsplit(url).query))
    return options.get("limit", str(DEFAULT_LIMIT)) if "service" in options else None


def _endpoints(path: str, query: str) -> list[str]:
    """Where to ask: the supported v3 API first, then the UI's own, which only an older Jaeger has."""
    if "/api/" in path:
        return [f"{path}?{query}" if query else path]
    options = dict(parse_qsl(query))
    page = re.fullmatch(r"(.*)/trace/([^/]+)/?", path)
    base = page[1] if page else path.rstrip("/").removesuffix("/search")
    if trace_id := page[2] if page else options.get("traceID"):
        return [f"{base}/api/v3/traces/{quote(trace_id.zfill(32))}", f"{base}/api/traces/{quote(trace_id)}"]
    if "service" not in options:
        raise ValueError("give a trace (…/trace/ID) or a service (…/search?service=NAME, or --service)")
    now = datetime.now(UTC)
    end = _moment(options["end"], now) if "end" in options else now
    start = (
        _moment(options["start"], now)
        if "start" in options
        else _moment(options.get("lookback", DEFAULT_LOOKBACK), end)
    )
    limit = options.get("limit", str(DEFAULT_LIMIT))
    search = {
        "query.serviceName": options["service"],
        "query.startTimeMin": _rfc3339(start),
        "query.startTimeMax": _rfc3339(end),
        "query.searchDepth": limit,
        **{theirs: options[ours] for ours, theirs in _FILTERS.items() if options.get(ours) not in (None, "all")},
    }
    times = {"start": int(start.timestamp() * 1e6), "end": int(end.timestamp() * 1e6)}
    both = [
        f"{base}/api/v3/traces?{urlencode(search)}",
        f"{base}/api/traces?{urlencode({**options, **times, 'limit': limit})}",
    ]
    return both[::-1] if "tags" in options else both  # some releases of the v3 API ignore tags


def _moment(text: str, now: datetime) -> datetime:
    """From an age (`2h`), the UI's microseconds since 1970, or ISO 8601, which is local time unless it has a zone."""
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
            return now - timedelta(**{_UNITS[age[2]]: float(age[1])})
        if re.fullmatch(r"0|\d{14,}", text):
            return datetime.fromtimestamp(int(text) / 1e6, UTC)
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time: give an age such as 2h, or a date such as 2026-12-24T22:00"
        ) from None


def _rfc3339(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
