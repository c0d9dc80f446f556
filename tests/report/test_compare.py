import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from groundlens_otel import AgentTrace, attributes
from groundlens_otel.report.chance import FlagRate, chance_of_rise
from groundlens_otel.report.comparison import Comparison
from groundlens_otel.report.releases import release_of
from tests import support
from tests.rebuild import runs
from tests.rebuild.exports import json_lines, span
from tests.report.test_page import HOSTILE


def release(count, wrong, version="v1", model="gpt-4o", node="draft"):
    """The spans of `count` runs, of which the first `wrong` invent a number in `node`."""

    def run():
        for number in range(count):
            chat = support.model("It is 7." if number < wrong else "Fine.", model_name=model)
            graph = support.chain(**{node: lambda _, chat=chat: {"log": [chat.invoke("Well?").content]}})
            graph.invoke({"log": []}, {"metadata": {"prompt_version": version}})

    return json_lines(runs.record(run, metadata_keys=["prompt_version"]))


@pytest.fixture(scope="module")
def exports():
    return {"good": release(40, 2), "same": release(40, 4, "v2"), "bad": release(40, 16, "v10", "homegrown-1")}


@pytest.fixture
def compare(command, exports, tmp_path):
    for name, data in exports.items():
        (tmp_path / name).write_bytes(data)
    return lambda *arguments, **options: command("compare", *arguments, **options)


@pytest.mark.parametrize(
    ("before", "after", "status", "says"),
    [
        ("good", "bad", 1, "Worse in bad: all steps, from 5.0% to 40.0% flagged"),
        ("good", "same", 0, "+5.0 points, within chance"),
        ("good", "good", 0, "No flag rate rose"),
        ("bad", "good", 0, "Better in good: node draft"),
    ],
)
def test_only_a_rise_beyond_chance_fails(compare, before, after, status, says):
    ran = compare(before, after, "--fail-if-worse")
    assert ran.status == status and says in ran.out
    assert compare(before, after).status == 0


def test_json_has_rates_intervals_latency_tokens_and_cost(compare):
    good, bad = json.loads(compare("good", "bad", "--format", "json").out)["releases"]
    draft = good["nodes"]["draft"]
    assert (draft["flagged"], draft["steps"], draft["input_tokens"], draft["output_tokens"]) == (2, 40, 80, 82)
    assert draft["flag_rate_interval"] == pytest.approx([0.0138, 0.1650], abs=1e-4)
    assert draft["cost_usd"] == pytest.approx((80 * 2.5 + 82 * 10) / 1e6)
    assert 0 < draft["latency_ms"]["median"] <= draft["latency_ms"]["p95"] <= good["all"]["latency_ms"]["p95"]
    assert (bad["all"]["cost_usd"], bad["all"]["unpriced_calls"]) == (None, 40)
    assert bad["final"]["change"]["verdict"] == "worse"


def test_by_a_key_the_oldest_is_the_baseline(compare):
    def names(*options):
        return [each["name"] for each in json.loads(compare(*options, "--format=json").out)["releases"]]

    assert names("bad", "same", "good", "--by", "prompt_version") == ["v1", "v2", "v10"]
    assert names("bad", "good", "--by", "model") == ["gpt-4o", "homegrown-1"]
    assert names("bad", "good", "--by", "prompt_version", "--baseline", "v10") == ["v10", "v1"]


def test_releases_that_ran_side_by_side_are_in_the_order_of_their_names(compare):
    mixed = b"".join(release(1, 0, version) for version in ["v10", "v9"] * 3)
    assert "Before: prompt_version = v9" in compare("-", "--by", "prompt_version", stdin=mixed).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["good"], "BEFORE and AFTER"),
        (["good", "-"], "standard input: no spans"),
        (["good", "--by", "version"], "There are: model, prompt_version, service"),
        (["good", "--by", "prompt_version"], "its only value is 'v1'"),
        (["good", "bad", "--by", "prompt_version", "--baseline", "v3"], "are v1, v10"),
        (["good", "bad", "-o", "bad"], "a source too"),
    ],
)
def test_bad_input(compare, arguments, cause):
    ran = compare(*arguments)
    assert (ran.status, ran.out) == (2, "") and cause in ran.err


def test_a_release_without_scores_does_not_pass(compare):
    ran = compare("good", "-", "--fail-if-worse", stdin=json_lines(runs.record(runs.support, scorer="off")))
    assert ran.status == 1 and "standard input has no scored step" in ran.out


@pytest.mark.parametrize("name", ["a|b`\\|``\n# [x](y) ![i](j) @all <b>\u202e\x9b", HOSTILE])
def test_names_stay_text_in_every_format(compare, tmp_path, show, name):
    def printed(form):
        return compare("good", "-", "--by", "prompt_version", "--format", form, stdin=spans).out

    spans = release(10, 10, name, node=name.replace("|", "").replace(":", ""))
    for form in ("text", "json", "markdown"):
        assert printed(form).replace("\n", "").isprintable()
    rendered = MarkdownIt().enable("table").render(printed("markdown"))
    assert set(re.findall(r"<(\w+)", rendered)) == {
        "h3",
        "ul",
        "li",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "p",
    }
    assert rendered.count("<tr>") == 9 and re.search(r">10 of 10</td>\s*<td[^>]*>100.0%", rendered)
    page = show(printed("html"), viewport={"width": 390, "height": 800})
    assert (
        page.locator("h1").text_content() == "Worse: the flag rate rose" and not page.locator("img, script, b").count()
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def trace(number, flags, thread=None, nodes=None):
    def call(at, flagged):
        values = {attributes.RAW_SCORE: 0.9, attributes.SCORE: 0.9, attributes.FLAGGED: flagged}
        values |= {attributes.NODE: nodes[at] if nodes else "agent", attributes.CONVERSATION_ID: thread}
        return span(at + 1, trace=number + 1, attributes=values)

    return AgentTrace(call(at, flagged) for at, flagged in enumerate(flags))


def worse(before, after):
    comparison = Comparison([release_of("before", before), release_of("after", after)])
    return [section.title for section, _ in comparison.found("worse")]


def test_a_node_that_got_worse_is_found_though_another_got_better():
    before = [trace(n, [n < 30, n < 2], nodes=["plan", "answer"]) for n in range(60)]
    after = [trace(n, [n < 2, n < 30], nodes=["plan", "answer"]) for n in range(60)]
    assert worse(before, after) == ["Final answers", "answer"]


def test_one_bad_conversation_is_not_a_worse_release():
    before = [trace(n, [False], f"thread-{n // 10}") for n in range(200)]
    assert worse(before, [trace(n, [n < 10], f"thread-{n // 10}") for n in range(200)]) == []
    assert worse(before, [trace(n, [n % 20 == 0], f"thread-{n // 10}") for n in range(200)])


def test_chance_alone_seldom_fails_even_where_faults_come_in_runs():
    dice = random.Random(15)

    def sample():
        rate = FlagRate()
        for thread in range(30):
            proneness = 0.7 if dice.random() < 0.15 else 0.02
            for turn in range(8):
                rate.add(dice.random() < proneness, f"{thread}.{turn}", str(thread))
        return rate

    assert sum(chance_of_rise(sample(), sample()) < 0.025 for _ in range(400)) <= 400 * 0.025


def rate_of(flagged, steps):
    rate = FlagRate()
    for number in range(steps):
        rate.add(number < flagged, str(number), None)
    return rate


def test_the_chance_is_fishers():
    assert chance_of_rise(rate_of(1, 4), rate_of(3, 4)) == pytest.approx(17 / 70)  # the lady tasting tea


@given(*[st.lists(st.tuples(st.booleans(), st.sampled_from("abcdefghijkl")), min_size=1, max_size=40)] * 2)
def test_an_interval_holds_its_rate_and_a_chance_is_a_probability(first, second):
    rates = FlagRate(), FlagRate()
    for rate, steps in zip(rates, (first, second), strict=True):
        for flagged, run in steps:
            rate.add(flagged, run, None)
        assert 0 <= rate.interval[0] <= rate.rate + 1e-9 and rate.rate - 1e-9 <= rate.interval[1] <= 1
    assert 0 < chance_of_rise(*rates) <= 1
