"""The manual's examples run, its links hold, and its reference matches the code."""

import re
from dataclasses import fields
from importlib.util import find_spec

import pytest

from groundlens_otel import attributes
from groundlens_otel.settings import Settings
from tests.support import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    source = "\n".join(BLOCK.findall(page.read_text()))
    if "create_agent" in source and not (find_spec("langchain") and find_spec("langchain.agents.factory")):
        pytest.skip("needs LangChain 1")
    assert "Traceback" not in run_python(source, tmp_path).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_hold(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_configuration_page_matches_the_settings():
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| (.*?) \|", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    assert [row[:2] for row in rows] == [(option.name, option.metadata["variable"]) for option in fields(Settings)]
    for (_, _, shown), option in zip(rows, fields(Settings), strict=True):
        default = next(iter(option.default), None) if isinstance(option.default, tuple) else option.default
        assert shown.strip("`").lower() == str(default).lower().removesuffix(".0")


def test_the_reference_matches_the_attributes():
    defined = {
        value
        for name, value in vars(attributes).items()
        if name.isupper() and re.fullmatch(r"[a-z_]+\.[\w.]+", str(value))
    }
    page = (ROOT / "docs/reference.md").read_text()
    assert (
        set(re.findall(r"`((?:gen_ai|groundlens|langgraph|langchain|openai|server|user|session|error)\.[\w.]+)`", page))
        == defined
    )
