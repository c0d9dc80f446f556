"""Fetches traces from Jaeger, given an address as its UI or its API spells it, or from Tempo's API."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from opentelemetry.util.re import parse_env_headers
from urllib3.exceptions import HTTPError

from .connection import Connection, ServerError, root_cause
from .search import moment, options_of

DEFAULT_LOOKBACK = "1h"
DEFAULT_LIMIT = 1000
HEADERS_VARIABLE = "GROUNDLENS_SOURCE_HEADERS"  # for a proxy's bearer token, or Tempo's X-Scope-OrgID

_trace_page = re.compile(r"(.*)/trace/([^/]+)/?").fullmatch
_FILTERS = {
    "operation": "query.operationName",
    "tags": "query.attributes",
    "minDuration": "query.durationMin",
    "maxDuration": "query.durationMax",
}


def asks_for_traces(url: str) -> bool:
    """Whether the URL is plainly one of Jaeger's or Tempo's."""
    path = urlsplit(url).path
    return "/api/" in path or bool(_trace_page(path)) or "service" in options_of(url)


@contextmanager
def fetch(url: str) -> Iterator[Any]:
    """The body of the answer, as a stream."""
    parts = urlsplit(url)
    headers = parse_env_headers(os.environ.get(HEADERS_VARIABLE, ""), liberal=True)
    server = Connection("The server", f"{parts.scheme}://{parts.netloc}", {"accept": "application/json", **headers})
    refusal = ServerError("no such trace was found (HTTP 404)")
    for path in _endpoints(parts.path, parts.query):
        try:
            response = server.request("GET", path, stream=True, allow_redirects=True)
            break
        except ServerError as error:
            if error.status not in (400, 404):  # how one Jaeger or another refuses an API that it lacks
                raise
            refusal = error if error.status == 400 else refusal
    else:
        raise refusal
    response.raw.decode_content = True
    try:
        with response:
            yield response.raw
    except HTTPError as error:
        raise ServerError(f"the answer broke off: {root_cause(error)}") from None


def search_limit(url: str) -> str | None:
    options = options_of(url)
    return options.get("limit", str(DEFAULT_LIMIT)) if "service" in options else None


def _endpoints(path: str, query: str) -> list[str]:
    """Where to ask: the supported v3 API first, then the UI's own, which only an older Jaeger has."""
    if "/api/" in path:
        return [f"{path}?{query}" if query else path]
    options = dict(parse_qsl(query))
    page = _trace_page(path)
    base = page[1] if page else path.rstrip("/").removesuffix("/search")
    if trace_id := page[2] if page else options.get("traceID"):
        return [f"{base}/api/v3/traces/{quote(trace_id.zfill(32))}", f"{base}/api/traces/{quote(trace_id)}"]
    if "service" not in options:
        raise ValueError(
            "for Jaeger, give a trace (…/trace/ID) or a service (…/search?service=NAME, or --service); "
            "for a Phoenix or MLflow that asks for a key, add --backend"
        )
    now = datetime.now(UTC)
    end = moment(options["end"], now) if "end" in options else now
    start = (
        moment(options["start"], now) if "start" in options else moment(options.get("lookback", DEFAULT_LOOKBACK), end)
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


def _rfc3339(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")
