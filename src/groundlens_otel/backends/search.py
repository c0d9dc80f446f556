"""Which traces a URL asks for. The options have the names that Jaeger's UI gives them, for every server."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True, slots=True)
class Search:
    """With nothing set, every trace of a project. `limit` keeps the newest."""

    trace_id: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    limit: int | None = None


def options_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))


def with_query(url: str, **options: object) -> str:
    given = {name: str(value) for name, value in options.items() if value is not None}
    return urlsplit(url)._replace(query=urlencode(options_of(url) | given)).geturl() if given else url


def search_of(options: dict[str, str]) -> Search:
    now = datetime.now(UTC)
    start, end = (moment(options[name], now) if name in options else None for name in ("start", "end"))
    if not re.fullmatch(r"[1-9]\d*", options.get("limit", "1")):
        raise ValueError(f"the limit must be a number of traces, not {options['limit']!r}")
    trace_id = options.get("traceID", "").strip().lower()
    return Search(trace_id or None, start, end, int(options["limit"]) if "limit" in options else None)


def moment(text: str, now: datetime) -> datetime:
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
