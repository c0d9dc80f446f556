"""Finding one's way among many runs, in Chromium and in Firefox."""

import json

import pytest

from groundlens_otel.report import render_html
from tests.report import shop

ROWS, OPEN = ".index tbody a", ".reader .where code"


def test_a_reload_keeps_the_run_the_filter_and_the_theme(tab, morning):
    tab.show(morning.page).click(".filters button", "Trusted")
    tab.search("hello")
    tab.shows(".status span", "9 runs")
    tab.click(".index tbody tr:nth-child(4) a")
    tab.says(".pager b", "Run 4 of 9")
    tab.click(".theme")
    state = f"[texts({OPEN!r}), getComputedStyle(document.body).color, find('.search input').value]"
    before = tab.js(state)
    tab.reload()
    tab.expect(state, before)
    tab.shows(".filters [aria-pressed=true]", "Trusted 9")
    tab.sees(".reader h2")


def test_a_link_finds_its_run_in_a_later_report_and_says_so_if_that_lacks_it(tab, morning):
    tab.show(render_html(morning.traces[1:])).click(ROWS, "Is it in stock?")
    tab.says(".reader h2", "Needs review")
    address, run = tab.js(f"[location.hash, texts({OPEN!r})[0]]")
    tab.show(morning.page, address).shows(OPEN, run)
    tab.show(render_html(morning.traces[:3]), address).says(".alert", f"This report has no run {run}")
    tab.shows(OPEN)


def test_links_keep_the_filter_and_work_twice(tab, morning):
    tab.show(morning.page).click(".filters button", "Flagged")
    tab.click(ROWS, "Where is A-77?")
    for _ in range(2):
        tab.click(".reader h2 a")
        tab.sees(".call.flagged header")
        tab.expect("document.activeElement.matches('.call.flagged')")
        tab.js("(document.activeElement.blur(), scrollTo(0, 0))")
    tab.back()
    tab.sees(".reader h2")
    tab.shows(".filters [aria-pressed=true]", "Flagged 3")


def test_back_brings_back_the_filter_that_a_link_lifted(tab, morning):
    tab.show(morning.fee.to_html()).click(".filters button", "Flagged")
    tab.shows(".status", "1 of 3 calls")
    tab.click(".box.trusted text")
    tab.sees(".call.trusted header")
    tab.back()
    tab.shows(".status", "1 of 3 calls")
    tab.shows(".call .dot", "2")


def test_each_button_counts_the_rows_that_it_shows(tab, morning):
    tab.show(morning.page).shows(
        ".filters button", "All 24", "Flagged 3", "Review 1", "Trusted 20", "Failed 1", "Blocked 1"
    )
    tab.click(".filters button", "Trusted")
    tab.shows(".status span", "20 runs")
    tab.shows("td.c-verdict", *["trusted"] * 15)
    tab.click(".pages button", "Next")
    tab.shows("td.c-verdict", *["trusted"] * 5)


def test_the_open_run_follows_the_order_to_its_end(tab, morning):
    tab.show(morning.page).click("th button", "Started")
    tab.click("th button", "Started")
    newest_first = [trace.trace_id for trace in reversed(morning.traces)]
    tab.shows(OPEN, newest_first[0])
    tab.click(".pager button", "Next")
    tab.shows(OPEN, newest_first[1])
    tab.type("n" * 30)
    tab.shows(OPEN, newest_first[-1])
    tab.says(".pager b", "Run 24 of 24")
    tab.says(".index [aria-current]", "Where is A-77?")
    tab.type("p")
    tab.shows(OPEN, newest_first[-2])


def test_search_finds_what_was_meant(tab, morning):
    tab.show(morning.page)
    refund, first_customer = "I’d like a refund for A-77.", ["Where is A-77?", "Thanks. Anything else?", "Goodbye."]
    for words, rows in [
        ("customer-1", first_customer),
        ("blocked", [refund]),
        (morning.crashed.trace_id.upper(), ["What does it cost?"]),
        ("i'd  LIKE", [refund]),
        (morning.fee.trace_id[:8], first_customer[:1]),
        (morning.blocked.spans[2].span_id, [refund]),
        ("(.*", []),
    ]:
        tab.search(words)
        tab.shows(ROWS, *rows)


def test_a_hit_is_brought_out_of_its_fold_and_into_view(tab, morning):
    tab.show(morning.page).search("espresso")
    tab.says(".index .hit", "one espresso machine")
    tab.type("\n\n")
    tab.expect("seen([...CSS.highlights.get('found')][0])")
    tab.search("warehouse")
    tab.shows(ROWS)
    tab.click(".status button", "Add 23 runs with it only in a prompt")
    tab.click(ROWS)
    tab.expect("seen([...CSS.highlights.get('found')][0])")


def test_a_slash_does_not_scroll(tab, morning):
    tab.show(morning.page).click(ROWS)
    tab.sees(".reader h2")
    before = tab.js("scrollY")
    tab.type("/")
    assert before and tab.js("[scrollY, document.activeElement.type, document.activeElement.value]") == [
        before,
        "search",
        "",
    ]


@pytest.mark.parametrize(
    ("name", "value", "runs"),
    [
        ("thread", "customer-1", 3),
        ("node", "quote", 1),
        ("model", "homegrown-1", 1),
        ("kind", "argument", 1),
        ("final", "flagged", 2),
        ("meta.prompt_version", "v2", 4),
    ],
)
def test_exact_filters(tab, morning, name, value, runs):
    tab.show(morning.page).choose(name, value)
    tab.says(".filters", f"All {runs} ")
    tab.reload()
    tab.expect(f"[all({ROWS!r}).length, find('.chosen select').value]", [runs, value])
    tab.click(".clear")
    tab.shows(".status span", "24 runs")


def test_a_row_says_what_was_wrong_and_tells_the_final_answer_from_the_worst_step(tab, morning):
    tab.show(morning.page, "#?thread=customer-2")
    for words in (
        "flagged blocked",
        "agent 1 unsupported.",
        "Tool 'refund' is blocked",
        "final answer trusted",
        "$0.00",
    ):
        tab.says(".index tbody tr", words)
    tab.says(".reader .final", "Final answer: trusted step 2")
    tab.choose("thread", "customer-3")
    tab.shows("td.c-cost", "unknown")


def test_the_chart_and_the_groups_agree_with_the_list(tab, morning):
    tab.show(morning.page).says(".trend h2", "13% of runs")
    tab.says(".groups", "number in agent 1 run")
    tab.click(".groups button", "number in quote")
    tab.shows(ROWS, "What does it cost?")
    tab.back()
    tab.shows(".status span", "24 runs")
    titles = tab.js("all('.plot button').map((column) => column.title.match(/(\\d+) of (\\d+)/).slice(1).map(Number))")
    assert [sum(numbers) for numbers in zip(*titles, strict=True)] == [3, 24]
    tab.click(".plot button")
    tab.says(".filters", f"All {titles[0][1]} Flagged {titles[0][0]} ")


def test_a_crash_shows_on_the_row_the_banner_and_a_card_in_full(tab, morning):
    tab.show(morning.page).click(".filters button", "Failed")
    tab.says(".index tbody tr", "RuntimeError: the ledger is locked")
    tab.says(".reader .headline", "Flagged: trouble began at step 1")
    tab.says(".reader .crash", "RuntimeError: the ledger is locked")
    tab.click(".crash a")
    tab.sees(".call.failed .words", "the ledger is locked")
    tab.click(".call.failed summary")
    tab.says(".call.failed", shop.CRASH)


def test_the_waterfall_and_the_steps_link_to_each_other(tab, morning):
    tab.show(morning.crashed.to_html()).click(".span summary", "node book_")
    tab.says(".span[open] dd", "book_" + "very_" * 30 + "late")
    tab.click(".span summary", "node quote")
    tab.click(".span[open] a", "step 1, quote")
    tab.sees(".call.flagged header")
    tab.click(".call.flagged .facts a")
    tab.sees(".span.r-model[open] summary")


def test_a_blocked_call_says_that_it_did_not_run_and_why(tab, morning):
    tab.show(morning.blocked.to_html()).says(".call.blocked", "This call did not run. Tool 'refund' is blocked")
    tab.shows(".call.blocked .arguments", "order B-12 supplied by step 1, agent flagged")
    said = tab.js("texts('.call.blocked')[0]")
    assert "Result" not in said and " ms" not in said and "µs" not in said and "deny_list" in said
    tab.click(".arguments a")
    tab.sees(".call.flagged mark", "B-12")


CUT_OFF = """all(%s)
    .filter((each) => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.outerHTML.slice(0, 200))"""


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_nothing_is_cut_off_or_covered(tab, morning, width):
    script = [*[shop.LOOK_UP] * 4, [("refund", {"order": "B-12, " + "as agreed " * 9 + "for 239"})], "No."]
    (long_run,) = shop.traces_of(shop.record(lambda: shop.converse("long", ["Refund A-77."], script)))
    tab.resize(width, 800)
    tab.show(render_html([*morning.traces, long_run]), "#?thread=long")
    tab.expect("all('.box, .stop').length", 11)
    parts = "html, .path .scroll, .stop, .box > rect, .preview, .arguments dd, .index td:not(.c-question), .index th"
    assert tab.js(CUT_OFF % json.dumps(parts)) == []
    tab.click(".reader h2 a")
    tab.sees(".call.flagged .title")
    tab.click(".arguments code", "239")
    tab.click("th button", "Time")
    tab.says("th[aria-sort]", "Time")
    for view in ("Conversations", "Label"):
        tab.click(".tabs button", view)
        tab.says(".pager b", "1 of 1")
        assert tab.js(CUT_OFF % '"html, .bubble, .pager"') == []


def test_a_card_has_one_score_and_the_evidence_before_the_instructions(tab, morning):
    tab.show(morning.fee.to_html()).says(".call.flagged .why", "0.18 1 unsupported. Support from 0 to 1. Flagged:")
    assert "CLAIMS=" not in tab.js("texts('.call.flagged')[0]")
    for fold in ("Evidence", "Full input"):
        tab.click(".call.flagged summary", fold)
    tab.says(".call.flagged .prompt", "Where is A-77?")
    shown = tab.js("texts('.call.flagged pre')")
    assert "espresso machine" in shown[0] and not any("warehouse" in text for text in shown)
    tab.click(".call.flagged summary", "of instructions")
    tab.says(".call.flagged", shop.INSTRUCTIONS.strip())


def test_an_index_without_content_says_so_at_the_top(tab):
    tab.show(render_html(shop.traces_of(shop.record(capture_content=False))))
    tab.sees("main > .notice", "Prompts and answers were not captured.")
    tab.says(".index tbody tr", "0.18")
    tab.click(".tabs button", "Conversations")
    tab.says(".chat", "The reply was not captured.")


def test_a_conversation_reads_as_a_chat_with_taint_linked_across_turns(tab, morning):
    tab.show(render_html(morning.traces), f"#t{morning.traces[1].trace_id}").click(".pager a", "Turn 2 of 3")
    tab.shows(
        ".chat :is(.asked, .answer, summary)",
        *("Where is A-77?", "1 tool call find_order", "It came on 3 March, with a fee of 15 euros."),
        *("Thanks. Anything else?", "There is nothing else.", "Goodbye.", "Goodbye to you."),
    )
    tab.says(".filters", "All 12")
    tab.shows(".chat mark", "15")
    tab.says(".bubble.flagged", "Its text was passed on to turn 2, turn 3.")
    tab.click("[data-turn='3'] .tainted a", "turn 1")
    tab.expect("document.activeElement.matches('.bubble.flagged')")
    tab.click(".work summary")
    tab.says(".work", "one espresso machine")
