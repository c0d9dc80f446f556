import itertools
import os
import shutil

import pytest


# Playwright's synchronous API holds an event loop, so it must be gone before tests that start their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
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
