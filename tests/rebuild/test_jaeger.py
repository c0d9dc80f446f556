"""Against a stand-in that serves what a real Jaeger returned. tests/stack runs the real one."""

import socket
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from groundlens_otel import load_traces
from tests.rebuild.exports import FIXTURES, run_command

EXPORTS = FIXTURES / "exports"
EXPECTED = load_traces(EXPORTS / "agent-trace-v1.json")
ID = EXPECTED[0].trace_id


class Jaeger(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append((url.path, dict(parse_qsl(url.query)), self.headers["Authorization"]))
        self.server.tenant = self.headers["X-Scope-OrgID"]
        api = "v3" if "/api/v3/" in url.path else "ui"
        self.send_response(status := self.server.statuses.get(api, 200))
        self.end_headers()
        self.wfile.write((EXPORTS / f"jaeger-{api}.json").read_bytes() if status == 200 else b"refused")

    def log_message(self, *args):
        pass


@pytest.fixture
def jaeger():
    with HTTPServer(("127.0.0.1", 0), Jaeger) as server:
        server.asked, server.statuses, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        (f"/trace/{ID}?uiFind=draft", f"/api/v3/traces/{ID}"),
        (f"/jaeger/trace/{ID}", f"/jaeger/api/v3/traces/{ID}"),
        (f"/api/traces/{ID}", f"/api/traces/{ID}"),
        ("/search?service=shop&start=1700000000000000&lookback=custom", "/api/v3/traces"),
    ],
)
def test_addresses_from_the_ui_and_the_api(jaeger, given, asked):
    assert load_traces(jaeger.url + given) == EXPECTED
    assert [path for path, *_ in jaeger.asked] == [asked]


def test_search_by_service_and_time_range(jaeger, monkeypatch, capsys, caplog):
    options = ["--service", "a&b", "--since", "3h", "--until", "1h", "--limit", 2, "--max-flagged", 2]
    assert run_command(monkeypatch, capsys, "check", jaeger.url, *options).status == 0
    ((_, query, _),) = jaeger.asked
    start, end = (datetime.fromisoformat(query[f"query.startTime{edge}"]) for edge in ("Min", "Max"))
    assert (query["query.serviceName"], query["query.searchDepth"], end - start) == ("a&b", "2", timedelta(hours=2))
    assert "reached its limit of 2 traces" in caplog.text


@pytest.mark.parametrize("status", [400, 404])
def test_an_older_jaeger_is_asked_through_its_other_api(jaeger, status):
    jaeger.statuses["v3"] = status
    assert load_traces(f"{jaeger.url}/search?service=shop") == EXPECTED
    assert jaeger.asked[1][1]["service"] == "shop"


@pytest.mark.parametrize(("status", "cause"), [(404, "no such trace"), (401, "HTTP 401 Unauthorized: refused")])
def test_a_refusal_names_the_address_but_not_its_password(jaeger, status, cause):
    jaeger.statuses.update(v3=status, ui=status)
    with pytest.raises(OSError, match=f"^{jaeger.url}/trace/{ID}: .*{cause}"):
        load_traces(f"{jaeger.url.replace('//', '//me:secret@')}/trace/{ID}")
    assert jaeger.asked[0][2] == "Basic bWU6c2VjcmV0"


def test_nothing_listening():
    with socket.socket() as held, pytest.raises(OSError, match="cannot be reached: Connection refused"):
        held.bind(("127.0.0.1", 0))
        load_traces(f"http://127.0.0.1:{held.getsockname()[1]}/trace/{ID}")


@pytest.mark.parametrize(("given", "cause"), [("/", "give a trace"), ("/?service=a&start=yesterday", "not a time")])
def test_an_address_that_asks_for_nothing_fetches_nothing(jaeger, given, cause):
    with pytest.raises(ValueError, match=cause):
        load_traces(jaeger.url + given)
    assert not any("/api/" in path for path, *_ in jaeger.asked)


def test_headers_for_a_proxy_or_a_tenant(jaeger, monkeypatch):
    monkeypatch.setenv("GROUNDLENS_SOURCE_HEADERS", "Authorization=Bearer abc,X-Scope-OrgID=team-a")
    assert load_traces(f"{jaeger.url}/api/v2/traces/{ID}") == EXPECTED
    assert (jaeger.asked[0][2], jaeger.tenant) == ("Bearer abc", "team-a")
