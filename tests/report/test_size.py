"""Each text is stored once, and a folder holds what one page cannot."""

import base64
import re
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from groundlens_otel.report import packs, write_folder
from tests.rebuild.exports import json_lines
from tests.report import shop


def test_a_text_that_every_prompt_repeats_is_stored_once(morning):
    unpacked = [
        zlib.decompress(base64.b64decode(pack)).decode() for pack in re.findall(r'id="pack-.*?>(.*?)<', morning.page)
    ]
    assert "".join(unpacked).count(shop.INSTRUCTIONS.strip()) == 1
    assert morning.page.count(shop.INSTRUCTIONS.strip()) == 1  # for a browser without scripts


@pytest.fixture
def folder(morning, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "_SHARD", 20_000)
    write_folder(morning.traces, tmp_path / "report")
    return tmp_path / "report"


@pytest.fixture(params=["file", "server"])
def url(request, folder, tab):
    if request.param == "file":
        yield (folder / "index.html").as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        tab.allowed += (url := f"http://127.0.0.1:{server.server_port}/",)
        yield url
        server.shutdown()


def test_a_folder_loads_only_what_is_read_and_is_searched_whole(tab, folder, url, morning):
    tab.open(url).says(".reader h2", "Flagged")
    assert sum(request.endswith(".js") for request in tab.requests) <= 2 < len(list(folder.rglob("*.js")))
    tab.search("until noon")
    tab.shows(".reader .where code", morning.crashed.trace_id)
    tab.open(f"{url}#t{morning.traces[-2].trace_id}").click(".call summary", "Full input")
    tab.click(".call summary", "of instructions")
    tab.says(".call", shop.INSTRUCTIONS.strip())


def test_an_index_without_its_data_says_so(tab, folder):
    page = folder.parent / "index.html"
    (folder / "index.html").rename(page)
    tab.open(page.as_uri()).says(".alert", "could not be loaded. Keep that folder beside this page")
    tab.problems.clear()


def test_a_folder_is_replaced_only_by_a_whole_report_and_keeps_other_files(folder, morning):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def interrupted():
        yield from morning.traces
        raise KeyboardInterrupt

    (folder / "notes.txt").write_text("mine")
    before = files()
    with pytest.raises(KeyboardInterrupt):
        write_folder(interrupted(), folder)
    assert files() == before
    write_folder(morning.traces[:2], folder)
    assert {path.name for path in files().keys() & before.keys()} == {"notes.txt", "index.html"}


def test_the_command_writes_a_folder_but_not_over_another_site(command, morning, tmp_path, caplog):
    (tmp_path / "spans.jsonl").write_bytes(json_lines(morning.spans))
    for name in ("night/", "night"):
        assert "Wrote night/index.html: traces 24" in command("report", ".", "-o", name).err
    assert "Skipped" not in caplog.text
    assert "only HTML" in command("report", "spans.jsonl", "-o", "night/", "--format", "json").err
    (tmp_path / "index.html").write_text("<h1>My site")
    assert "this is not a report" in command("report", "spans.jsonl", "-o", ".").err
    assert (tmp_path / "index.html").read_text() == "<h1>My site"
