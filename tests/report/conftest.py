import itertools
import os
import shutil
from functools import partial

import pytest

from tests.rebuild.exports import run_command
from tests.report import shop
from tests.report.tabs import ChromiumTab, FirefoxTab, running_firefox


def program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not on PATH")


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return partial(run_command, monkeypatch, capsys)


@pytest.fixture(scope="session")
def morning():
    return shop.morning()


# Playwright's synchronous API holds an event loop, so it must be gone before tests that start their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-quic"]
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. The test fails if the page makes a request, logs an error or breaks its own security policy."""
    pages, problems, numbers = [], [], itertools.count()

    def show(html, fragment="", **options):
        file = tmp_path / f"report-{next(numbers)}.html"
        file.write_text(html, "utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri() + fragment)
        return page

    yield show
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, downloads):
    with running_firefox(program("firefox-esr", "firefox"), tmp_path_factory.mktemp("profile"), downloads) as running:
        yield running


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.slow) for name in ("chromium", "firefox")])
def tab(request, downloads, tmp_path):
    """A tab of each browser, whose `show` opens a page. The test fails on an error, or a request for anything else."""
    if request.param == "chromium":
        tab = ChromiumTab(request.getfixturevalue("browser"), downloads)
    else:
        tab = FirefoxTab(request.getfixturevalue("firefox"))

    def show(html, address=""):
        (tmp_path / "report.html").write_text(html, "utf-8")
        return tab.open((tmp_path / "report.html").as_uri() + address)

    tab.show, tab.allowed = show, (tmp_path.as_uri(), "blob:", "data:")
    tab.resize(1280, 800)
    yield tab
    tab.close()
    assert tab.problems == [] and [url for url in tab.requests if not url.startswith(tab.allowed)] == []
