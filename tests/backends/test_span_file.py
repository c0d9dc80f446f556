"""`setup_tracing(file=...)` on a disk that fills up, and shared by several processes."""

import json

from groundlens_otel import load_traces
from tests.support import run_python

WRITER = """
    import os, resource
    from groundlens_otel import setup_tracing

    provider = setup_tracing(file="spans.jsonl")

    def write(name, room=None):
        limit = resource.RLIM_INFINITY if room is None else os.path.getsize("spans.jsonl") + room
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        provider.get_tracer("test").start_span(name, attributes={"text": "x" * 100_000}).end()
        provider.force_flush()
"""


def names(folder):
    return sorted(span.name for trace in load_traces(folder / "spans.jsonl") for span in trace.spans)


def test_a_full_disk_costs_only_the_batches_that_met_it(tmp_path, caplog):
    first = run_python(WRITER + "\n    write('a'); write('lost', 500); write('b'); write('lost', 500)", tmp_path)
    run_python(WRITER + "\n    write('c')", tmp_path)
    assert first.stderr.count("cannot be written: File too large") == 1
    assert names(tmp_path) == ["a", "b", "c"] and "2 torn records" in caplog.text
    whole = [json.loads(line) for line in (tmp_path / "spans.jsonl").read_text().splitlines() if len(line) > 500]
    assert len(whole) == 3


def test_a_process_that_tears_its_lines_spoils_none_of_the_others(tmp_path):
    forks = """
    for child in range(4):
        if not os.fork():
            for _ in range(25):
                write(f"child {child}", room=300 if child == 0 else None)
            os._exit(0)
    for _ in range(4):
        os.wait()
    """
    run_python(WRITER + forks, tmp_path)
    assert names(tmp_path) == [f"child {child}" for child in (1, 2, 3) for _ in range(25)]
    lines = (tmp_path / "spans.jsonl").read_text().splitlines()
    assert all(lines) and max(line.count("resourceSpans") for line in lines) == 1


def test_a_pipe(tmp_path):
    done = run_python(WRITER.replace('file="spans.jsonl"', 'file="/dev/stdout"') + "\n    write('a')", tmp_path)
    assert "resourceSpans" in json.loads(done.stdout)
