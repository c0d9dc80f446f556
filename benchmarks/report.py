"""The size of a report, and how a large one behaves: `python -m benchmarks.report DATA_FOLDER`.

The first 212 turns of the airline conversations (GPT-4o's, from tau-bench; sierra-research, MIT) are replayed through
an instrumented agent. For the folder they are copied, each copy with ids, threads, times, words and dates of its own,
so that copies do not share their texts.
"""

import argparse
import itertools
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.reading import BARE, COMMAND, measure
from benchmarks.replay import conversations, replay
from groundlens_otel import GroundlensInstrumentor, setup_tracing

TURNS = 212


def megabytes(path):
    return path.stat().st_size / 1e6


def record(data, file):
    setup_tracing("airline", file=file)
    instrumentor = GroundlensInstrumentor()
    instrumentor.instrument(capture_content=True, scoring="inline")
    rows = conversations(data / "airline-conversations.jsonl.gz")
    turns = (turn for number, row in enumerate(rows) for turn in replay(row["messages"], f"customer-{number}"))
    assert len(list(itertools.islice(turns, TURNS))) == TURNS and instrumentor.flush(600)


def write_copies(source, file, copies):
    text = source.read_text("utf-8")
    with file.open("w", encoding="utf-8") as output:
        for copy in range(copies):
            changed = re.sub(r'"[0-9a-f]{4}((?:[0-9a-f]{16})?[0-9a-f]{12})"', rf'"{copy + 1:04x}\1"', text)
            changed = re.sub(r'(?<=UnixNano":")\d+', lambda ns, by=copy * 3600 * 10**9: str(int(ns[0]) + by), changed)
            changed = changed.replace("customer-", f"customer-{copy}-").replace("2024-", f"{2024 + copy}-")
            output.write(re.sub(r" (you|to|my|the) ", rf" \1 {copy} ", changed))


def in_browser(browser, url):
    page = browser.new_page()

    def timed(name, act, done):
        start = time.perf_counter()
        act()
        page.wait_for_function(f"() => {done}", timeout=300_000)
        return f"{name} {time.perf_counter() - start:.2f} s"

    status = "document.querySelector('.status').textContent"
    search = partial(page.fill, ".search input")
    times = [
        timed(
            "opens", lambda: page.goto(url), "document.querySelector('.index td') && document.querySelector('.calls')"
        ),
        timed("sort", lambda: page.click("th.c-time button"), "document.querySelector('.c-time[aria-sort]')"),
        timed("first search", lambda: search("gift card"), f"!{status}.includes('searching')"),
        timed("next search", lambda: search("HAT271"), f"!{status}.includes('searching')"),
    ]
    page.close()
    return ", ".join(times)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def open_folder(folder):
    from playwright.sync_api import sync_playwright

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    with server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        arguments = ["--disable-background-networking", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        print(
            f"  from a file: {in_browser(browser, (folder / 'index.html').resolve().as_uri())} (target: opens in 2 s)"
        )
        print(f"  from a server: {in_browser(browser, f'http://127.0.0.1:{server.server_port}/')}")
        server.shutdown()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds airline-conversations.jsonl.gz")
    parser.add_argument("--traces", type=int, default=50_000)
    parser.add_argument("--keep", type=Path, help="write the folder here, and keep it")
    options = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        turns, many, page = (Path(scratch, name) for name in ("turns.jsonl", "many.jsonl", "report.html"))
        record(options.data, turns)
        measure([*COMMAND, "report", turns, "-o", page])
        print(f"{TURNS} traces: {megabytes(turns):.1f} MB of spans, a page of {megabytes(page):.2f} MB (target: 2.5)")
        copies, folder = -(-options.traces // TURNS), options.keep or Path(scratch, "report")
        write_copies(turns, many, copies)
        (seconds, peak), (bare, _) = measure([*COMMAND, "report", many, "-o", f"{folder}/"]), measure([*BARE, many])
        size, index = sum(map(megabytes, folder.rglob("*"))), megabytes(folder / "index.html")
        print(f"{copies * TURNS:,} traces: {megabytes(many):,.0f} MB of spans, a folder of {size:.0f} MB")
        print(f"  {seconds:.0f} s of CPU, {seconds / bare:.0f} times json.loads; peak {peak:.0f} MB (target: 1,000)")
        print(f"  index.html is {index:.1f} MB", flush=True)
        open_folder(folder)


if __name__ == "__main__":
    main()
