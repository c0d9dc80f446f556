"""The judge's accuracy, measured without calling a model: `python -m benchmarks.judge --help`.

`write` puts every turn through an instrumented model, and saves what the judge would be sent. Have a model answer each
request with a line `{"id": ..., "reply": ...}`, where the reply is its text or its JSON object. `replay` runs the turns
again with those replies. An id stands for a turn, so the replies stay usable when the local scorer changes.

Turns are JSON lines with `messages` and `hallucinated`, or scenarios as under `training/`.
"""

import argparse
import hashlib
import json
import logging
from collections import Counter, defaultdict
from pathlib import Path

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import convert_to_messages
from langchain_core.runnables import RunnableLambda
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import GroundlensInstrumentor, GroundlensScore
from training.examples import rows
from training.turns import recorded


def rows_of(path):
    return [turn for row in rows(path) for turn in (recorded(row) if "steps" in row else [row])]


def id_of(turn):
    return hashlib.sha256(json.dumps(turn["messages"], sort_keys=True).encode()).hexdigest()[:12]


def verdicts(turns, answer=None, **options):
    """The attributes of each turn's span. `answer(id, messages)` stands in for the judge's model."""
    exporter, provider, current = InMemorySpanExporter(), TracerProvider(), []
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    judge = answer and RunnableLambda(lambda messages: answer(current[-1], messages))
    options |= {"judge": judge, "judge_budget": 10**9, "scoring": "inline", "queue_max_age": 120}
    GroundlensInstrumentor().instrument(tracer_provider=provider, **options)
    for turn in turns:
        current.append(id_of(turn))
        *prompt, reply = convert_to_messages([{**row, "content": row.get("content") or ""} for row in turn["messages"]])
        FakeMessagesListChatModel(responses=[reply]).invoke(prompt)
    GroundlensInstrumentor().uninstrument()
    return [span.attributes for span in exporter.get_finished_spans() if span.name.startswith("chat")]


class DoubtsEverything:
    def score(self, answer):
        return GroundlensScore(0.5, 0.5, False, "doubt", "")


def write(turns, folder):
    """The variants of one turn go to different files, so that whoever answers a file cannot compare them."""
    requests = {}

    def keep(key, messages):
        requests[key] = {"id": key, "system": messages[0][1], "user": messages[1][1]}
        return '{"findings": []}'

    verdicts(turns, keep, scorer=DoubtsEverything())
    groups = defaultdict(list)
    for turn in sorted(turns, key=id_of):  # by a hash, which is as good as shuffled
        if id_of(turn) in requests:
            groups[turn.get("group") or id_of(turn)].append(id_of(turn))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(max(map(len, groups.values()))):
        keys = sorted(group[number] for group in groups.values() if number < len(group))
        path = folder / f"requests-{number + 1}.jsonl"
        path.write_text("".join(json.dumps(requests[key], ensure_ascii=False) + "\n" for key in keys), "utf-8")
        print(f"{path}: {len(keys)} requests")


def replay(turns, paths):
    rows = [row for path in paths for row in rows_of(path)]
    replies = {row["id"]: row["reply"] if isinstance(row["reply"], str) else json.dumps(row["reply"]) for row in rows}
    answered = [turn for turn in turns if id_of(turn) in replies]
    print(f"{len(answered)} of {len(turns)} turns have a reply")
    for mode in (None, "doubt", "always"):
        spans = verdicts(answered, mode and (lambda key, _: replies[key]), judge_on=mode)
        failures = Counter(span["groundlens.judge.failure"] for span in spans if "groundlens.judge.failure" in span)
        asked = failures.total() + sum(span.get("groundlens.method") == "judge" for span in spans)
        print(f"\njudge_on={mode}: asked about {asked}; failures: {dict(failures)}" if mode else "\nNo judge")
        for name, wrong in (("right", False), ("wrong", True)):
            pairs = zip(answered, spans, strict=True)
            found = Counter(span.get("groundlens.triage") for turn, span in pairs if turn["hallucinated"] == wrong)
            shares = (f"{word} {found[word] / max(found.total(), 1):.1%}" for word in ("flagged", "review", "trusted"))
            print(f"  {found.total():5} {name}: {', '.join(shares)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["write", "replay"])
    parser.add_argument("folder", type=Path, help="for requests-N.jsonl and, beside them, replies*.jsonl")
    parser.add_argument("turns", type=Path, nargs="+")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    turns = [turn for path in arguments.turns for turn in rows_of(path)]
    if arguments.action == "write":
        write(turns, arguments.folder)
    else:
        replay(turns, sorted(arguments.folder.glob("replies*.jsonl")))


if __name__ == "__main__":
    main()
