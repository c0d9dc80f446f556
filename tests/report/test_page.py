"""The report in a real browser."""

import json
import re
from dataclasses import replace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from groundlens_otel import AgentTrace, attributes, load_traces
from groundlens_otel.rebuild.spans import Event
from groundlens_otel.report import render_html, render_text
from tests.rebuild.exports import FIXTURES, span

SUPPORT, CLERK = load_traces(FIXTURES / "exports" / "spans-v1.jsonl")
HOSTILE = (
    "</noscript></script></title></pre></svg>\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}\x1b[2J"
)


def copy(trace, number, change=lambda text: text):
    def changed(record):
        values = {name: change(value) if isinstance(value, str) else value for name, value in record.attributes.items()}
        return replace(record, trace_id=f"{number:032x}", attributes=values)

    return AgentTrace(map(changed, trace.spans))


@pytest.mark.parametrize("scripts", [True, False])
def test_the_page_tells_the_story_with_or_without_scripts(show, scripts):
    page = show(SUPPORT.to_html(), java_script_enabled=scripts)
    expect(page.locator("h1")).to_have_text("Flagged: trouble began at step 2, draft")
    expect(page.locator(".figures")).to_contain_text(
        re.compile(r"1 flagged\s*1 review\s*1 trusted.*\d+ in, \d+ out", re.S)
    )
    expect(page.locator("mark")).to_have_text("15")
    expect(page.locator(".findings blockquote")).to_have_text(SUPPORT.steps[1].score.findings[0].evidence)
    expect(page.locator(".call.review")).to_contain_text("Was given flagged text from step 2, draft")
    expect(page.locator(".span")).to_have_count(len(SUPPORT.spans))
    expect(page.locator(".filters")).to_be_visible(visible=scripts)
    prompt = page.locator(".call.flagged .prompt pre", has_text="Can I return order A-77? ☕")
    expect(prompt).to_be_hidden()
    page.locator(".call.flagged summary", has_text="Full input").click()
    expect(prompt).to_be_visible()


def test_triage_is_in_words_wherever_it_is_in_colour(show):
    page = show(SUPPORT.to_html())
    for triage in ("trusted", "review", "flagged"):
        for part in (".box", ".call", ".span"):
            expect(page.locator(f"{part}.{triage}")).to_contain_text(triage)


def test_policy_decisions_are_in_place(show):
    page = show(CLERK.to_html())
    expect(page.locator(".call .title")).to_have_text(["agent", "find_order", "agent", "refund", "agent"])
    expect(page.locator(".call.plain .badge")).to_have_text("allowed")
    expect(page.locator(".call.blocked")).to_contain_text(CLERK.policy_decisions[1].reason)
    expect(page.locator(".box.blocked")).to_contain_text("refund")
    expect(page.locator(".request mark")).to_have_text("B-12")


def test_filter_search_and_links_by_keyboard(show):
    page = show(SUPPORT.to_html())
    titles = page.locator(".call:visible .title")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(titles).to_have_text(["draft"])
    expect(page.get_by_role("status")).to_have_text("1 of 5 calls")
    page.locator(".box.trusted").press("Enter")  # a link to a hidden step lifts the filter
    expect(page.locator(".call.trusted")).to_be_focused()
    page.keyboard.type("/PROBABLY")
    expect(titles).to_have_text(["reply"])


CONTRAST = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const light = (colour) => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    const ratios = [...document.body.querySelectorAll("*")]
        .filter((e) => e.checkVisibility() && [...e.childNodes].some((node) => node.data?.trim()))
        .map((e) => light(getComputedStyle(e).color) / light(behind(e)));
    return [Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))), light(behind(document.body)) < 0.3];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_have_the_contrast_of_wcag_aa(show, scheme):
    page = show(render_html([SUPPORT, CLERK]), color_scheme=scheme)
    page.locator(".marks button").first.click()
    lowest, dark = page.evaluate(CONTRAST)
    assert lowest >= 4.5 and dark == (scheme == "dark")
    page.locator(".theme").click()
    assert page.evaluate(CONTRAST)[1] != dark


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(
        render_html([copy(SUPPORT, 1, lambda text: text.replace("draft", "w" * 300)), CLERK]),
        viewport={"width": 340, "height": 700},
    )
    expect(page.locator(".reader .calls")).to_be_visible()
    page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_without_scripts_a_trace_far_down_opens_from_the_index_and_from_its_address(show):
    many, far = render_html([copy(SUPPORT, n) for n in range(1, 31)]), f"#t{20:032x}"
    page = show(many, java_script_enabled=False)
    expect(page.locator(far)).to_be_hidden()
    page.locator(f'#index a[href="{far}"]').press("Enter")
    expect(page.locator(f"{far} h2")).to_be_in_viewport()
    step = page.locator(f"{far} h2 a").get_attribute("href")
    expect(show(many, step, java_script_enabled=False).locator(step)).to_be_in_viewport()


@pytest.fixture(scope="module")
def hostile():
    """Every place that a trace's text can come from."""
    call = {"type": "tool_call", "name": HOSTILE, "arguments": {HOSTILE: HOSTILE}}
    said = json.dumps([{"role": HOSTILE, "name": HOSTILE, "parts": [{"type": "text", "content": HOSTILE}, call]}])
    names = [value for name, value in vars(attributes).items() if name.isupper() and "." in str(value)]
    everything = dict.fromkeys([*names, HOSTILE, attributes.METADATA_PREFIX + HOSTILE], HOSTILE)
    finding = {"start": 3, "end": 30, "kind": HOSTILE, "text": HOSTILE[3:30], "evidence": HOSTILE}
    model = {attributes.SCORE: 0.1, attributes.FLAGGED: True, attributes.FINDINGS: json.dumps([finding])}
    model |= {attributes.INPUT_MESSAGES: said, attributes.OUTPUT_MESSAGES: said}
    denied = Event(attributes.POLICY_EVENT, 0, {**everything, attributes.POLICY_OUTCOME: "deny"})
    shared = {"name": HOSTILE, "service": HOSTILE, "status": "error", "status_message": HOSTILE + "\ud800"}
    return AgentTrace(
        [
            span(1, attributes={**everything, attributes.OPERATION: "invoke_agent"}, **shared),
            span(2, 1, attributes={attributes.NODE: HOSTILE}, events=(Event(HOSTILE, 0, everything),), **shared),
            span(3, 2, attributes={**everything, **model}, **shared),
            span(4, 2, attributes={**everything, attributes.OPERATION: "execute_tool"}, events=(denied,), **shared),
        ]
    )


@pytest.mark.parametrize("view", ["alone", "", "chat", "label"])
def test_hostile_text_stays_text(tab, hostile, view):
    others = [] if view == "alone" else [AgentTrace(replace(each, trace_id=HOSTILE) for each in hostile.spans)]
    tab.show(render_html([hostile, *others]), f"#?view={view}&q={quote(HOSTILE[:40])}")
    tab.expect("find('.answer, .chat > h2 span')?.textContent", HOSTILE)
    tab.expect("['img, [onerror]', 'script:not([type])'].map((css) => document.querySelectorAll(css).length)", [0, 1])


def test_hostile_text_stays_text_without_scripts(show, hostile):
    page = show(render_html([hostile, CLERK]), java_script_enabled=False)
    assert page.locator(".answer").first.text_content() == HOSTILE and page.locator("img").count() == 0


def test_hostile_text_cannot_drive_a_terminal(hostile):
    text = "".join(render_text([hostile, hostile])) + hostile.summary()
    assert r"\x1b[2J" in text and text.replace("\n", "").isprintable()


def test_the_security_policy_stops_a_script_that_got_in(browser):
    page = browser.new_page(offline=True)
    page.set_content(SUPPORT.to_html().replace("<footer>", "<script>document.title = 'ran'</script><footer>"))
    assert page.title() == "support · groundlens report"
    page.close()


def test_in_a_notebook_the_report_works_inside_its_frame(show):
    page = show(f"<!doctype html><meta charset=utf-8><h1>Notebook</h1>{SUPPORT._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.locator("h1 a").click()
    expect(frame.locator(".call.flagged:target")).to_be_in_viewport()
    frame.get_by_role("button", name="Review").click()
    expect(frame.locator(".call:visible .title")).to_have_text(["reply"])
