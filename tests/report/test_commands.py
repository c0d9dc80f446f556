import json
import os
import subprocess
import sys

import pytest

from groundlens_otel import AgentTrace, load_traces
from groundlens_otel.rebuild.files import replace_file
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, json_lines

SPANS = FIXTURES / "exports" / "spans-v1.jsonl"  # two flagged steps and one blocked tool


def test_report_writes_a_page_by_default(command, tmp_path):
    ran = command("report", SPANS)
    assert (ran.status, ran.out) == (0, "") and "report.html" in ran.err
    assert "2 of 2 traces flagged" in (tmp_path / "report.html").read_text("utf-8")


def test_json_is_a_list_of_dicts_that_loads_back(command, tmp_path):
    printed = command("report", "-", "--format", "JSON", stdin=SPANS.read_bytes()).out
    assert json.loads(printed) == [trace.to_dict() for trace in load_traces(SPANS)]
    command("report", SPANS, "-o", "new/traces.json")
    assert load_traces(tmp_path / "new" / "traces.json") == load_traces(SPANS)


def test_json_escapes_what_would_drive_a_terminal_and_keeps_other_alphabets(command):
    said = "\x9b2J \u202e \x7f \U000e0041 żółw"
    printed = command("report", "-", "--format", "json", stdin=json_lines(runs.record(lambda: runs.say(said)))).out
    assert printed.replace("\n", "").isprintable() and "żółw" in printed
    assert json.loads(printed)[0]["steps"][0]["output_text"] == said


def test_text_is_a_tree(command):
    lines = command("report", SPANS, "--format", "text").out.splitlines()
    at = next(n for n, line in enumerate(lines) if line.startswith("├─ node draft"))
    assert lines[at + 1].startswith("│  └─ chat scripted") and lines[at + 1].endswith("✗ flagged 0.18")
    assert lines[at + 3].startswith('│        number: "15"; nearest evidence: "')
    assert "Trouble began at draft, and was passed on to reply" in lines
    assert any("execute_tool refund" in line and "⊘ blocked" in line for line in lines)
    assert "  draft: 1 of 1 flagged (100%)" in lines


def test_score_finds_the_fault_in_a_peers_trace_and_says_what_an_export_lacks(command, caplog):
    sources = [FIXTURES / "peers" / f"{name}-rag.jsonl" for name in ("openinference", "otel-genai")]
    assert "add --score" in command("report", *sources, "--format", "text").out
    assert "Flagged: compose" in command("report", *sources, "--format", "text", "--score").out
    assert "1 model call scored on part of the evidence" in caplog.text
    assert command("check", sources[0], "--score").status == 1
    assert command("check", FIXTURES / "peers" / "openinference-react.jsonl", "--score").status == 0


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 1),
        (["--max-flagged", 1], 1),
        (["--max-flagged", 2], 0),
        (["--max-flagged", 2, "--max-denied", 0], 1),
        (["--max-flagged", 2, "--max-denied", 1], 0),
    ],
)
def test_check_limits(command, options, status):
    ran = command("check", SPANS, *options)
    assert ran.status == status and ("Passed." in ran.out) == (status == 0)
    assert "flagged: draft (CLAIMS=0.180) in trace" in ran.out and "denied: refund" in ran.out


@pytest.mark.parametrize(
    "source", [*sorted((FIXTURES / "exports").iterdir()), FIXTURES / "exports"], ids=os.path.basename
)
def test_check_counts_the_same_in_every_format_and_each_span_once(command, source):
    assert command("check", source).out.splitlines()[:2] == [
        "Traces: 2  Scored steps: 6  Unscored model calls: 0",
        "Trusted: 3  Review: 1  Flagged: 2  Denied: 1",
    ]


def test_check_counts_a_call_that_came_both_unscored_and_scored_as_scored(command):
    unscored = SPANS.read_bytes().replace(b'"groundlens.', b'"other.')
    assert command("check", "-", SPANS, stdin=unscored).out == command("check", SPANS).out


def test_check_does_not_count_a_denial_that_blocked_nothing(command):
    ran = command("check", "-", "--max-flagged", 9, "--max-denied", 0, stdin=json_lines(runs.governed(mode="observe")))
    assert ran.status == 0 and "Observed, not blocked: 1" in ran.out


@pytest.mark.parametrize(
    "data", [b"", (FIXTURES / "peers" / "langsmith-react.jsonl").read_bytes()], ids=["empty", "peer"]
)
def test_check_fails_on_nothing(command, data):
    ran = command("check", "-", stdin=data)
    assert ran.status == 1 and "no scored step" in ran.out and ("--score" in ran.out) == bool(data)


@pytest.mark.parametrize("name", ["report", "check"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes.txt"], "notes.txt: not a span export"),
        (["gone\x1b[2J"], r"gone\x1b[2J: No such file"),
        ([""], "source is empty"),
        (["http://[oops"], "http://[oops: Invalid"),
        ([SPANS, "--service", "shop"], "need a Jaeger URL"),
        ([SPANS, "--score", "--scorer", "best"], "scorer must be"),
    ],
)
def test_bad_input_is_one_line_and_status_2_and_keeps_the_last_report(command, tmp_path, name, arguments, cause):
    (tmp_path / "notes.txt").write_text("not spans")
    (tmp_path / "report.html").write_text("yesterday's")
    ran = command(name, *arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1) and cause in ran.err
    assert (tmp_path / "report.html").read_text() == "yesterday's"


def test_no_spans_make_no_report(command, tmp_path):
    ran = command("report", "-", stdin=b'{"resourceMetrics": []}\n')
    assert ran.status == 2 and "standard input: no spans" in ran.err and not list(tmp_path.iterdir())


def test_a_report_never_replaces_its_own_source(command, tmp_path):
    (tmp_path / "spans.json").write_bytes(SPANS.read_bytes())
    assert command("report", "spans.json", "-o", "./spans.json").status == 2
    assert (tmp_path / "spans.json").read_bytes() == SPANS.read_bytes()


def test_a_failure_while_writing_keeps_the_last_report(tmp_path):
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    page = AgentTrace.from_spans([]).to_html(tmp_path / "report.html")
    with pytest.raises(KeyboardInterrupt):
        replace_file(tmp_path / "report.html", pieces())
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [page]


def test_a_terminal_gets_a_progress_bar(tmp_path):
    terminal, line = pytest.importorskip("pty").openpty()
    program = [sys.executable, "-c", "from groundlens_otel.cli import main; main()", "report", SPANS]
    with subprocess.Popen(program, cwd=tmp_path, stderr=line, env={**os.environ, "TERM": "xterm"}):
        os.close(line)
        shown = b""
        while b"Wrote" not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert b"Reading" in shown and b"Writing" in shown


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        (["--max-flag-rate", "0.12"], 0, "Flagged: 3"),  # of 26 steps
        (["--max-flag-rate", "11%"], 1, "3 of 26 steps flagged (11.54%), and --max-flag-rate is 11%"),
        (["--max-flag-rate", "1", "--max-flagged", 2], 1, "3 flagged, and --max-flagged is 2"),
        (["--final", "--max-flagged", 2], 0, "Scored final answers: 24"),
        (["--final"], 1, "2 flagged, and --max-flagged is 0"),
        (["--node", "quo*", "--max-flagged", 1, "--max-denied", 0], 0, "Scored steps: 1 "),
        (["--node", "quote", "--node", "agent", "--max-flagged", 2], 1, "Scored steps: 26"),
        (["--node", "agent", "--final", "--max-flag-rate", 0.05], 0, "Flagged: 1"),
        (["--node", "agnet"], 1, "The nodes that --node left out: agent, quote."),
    ],
)
def test_check_by_rate_final_answer_and_node(command, morning, options, status, says):
    ran = command("check", "-", *options, stdin=json_lines(morning.spans))
    assert ran.status == status and says in ran.out


def test_a_rate_at_its_limit_passes(command):
    spans = json_lines(runs.record(lambda: [runs.say("It is 7." if n < 29 else "Fine.") for n in range(100)]))
    assert [command("check", "-", "--max-flag-rate", rate, stdin=spans).status for rate in (0.29, 0.289)] == [0, 1]


@pytest.mark.parametrize("rate", ["5", "-0.1", "nan", "0,05", "101%"])
def test_a_rate_that_is_no_share_is_refused(command, rate):
    ran = command("check", SPANS, "--max-flag-rate", rate)
    assert ran.status == 2 and "such as 0.05 or 5%" in ran.err


def test_a_failure_line_gives_the_reason(command, morning):
    lines = command("check", "-", stdin=json_lines(morning.spans)).out.splitlines()
    assert any(line.endswith(f"in trace {morning.fee.trace_id}: 1 unsupported.") for line in lines)
    assert any(f"{morning.blocked.trace_id}: Tool 'refund' is blocked" in line for line in lines)


def test_check_finds_a_peers_nodes(command):
    source = FIXTURES / "peers" / "openlit-rag.jsonl"
    assert "flagged: compose" in command("check", source, "--score", "--node", "comp*", "--final").out
