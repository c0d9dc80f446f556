"""What the `claims` scorer costs in time and memory. benchmarks/grounding.py runs each measure in a new process."""

import gzip
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from groundlens_otel.grounding import evaluate


def ragtruth(data: Path) -> list[tuple[str, str, str]]:
    with gzip.open(data / "ragtruth.jsonl.gz") as file:
        return [(row["question"] or "", row["response"], row["context"]) for row in map(json.loads, file)]


def forget() -> None:
    """Empty every cache of evidence and of words."""
    from groundlens_otel.grounding.hub import DEFAULT_MODEL
    from groundlens_otel.grounding.reader import lexicon, neural

    modules = (module for name, module in sys.modules.items() if name.startswith("groundlens_otel.grounding."))
    caches = [value for module in modules for value in vars(module).values() if hasattr(value, "cache_clear")]
    for cached in (*caches, lexicon.load_lexicon(DEFAULT_MODEL).entry, neural.load_reader().read):
        if cached.__name__ not in ("pattern", "open_tokenizer"):  # these hold nothing of any text
            cached.cache_clear()


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def speed(data: Path) -> None:
    from groundlens_otel.grounding.encoders import TransformersEncoder

    rows = ragtruth(data)[::15]
    peer = TransformersEncoder("all-MiniLM-L6-v2")
    peer.embed("warm up")
    evaluate(*rows[0])
    spent: Counter[str] = Counter()
    for row in rows:
        for name, score in (("claims", evaluate), ("claims without the reader", partial(evaluate, reader=False))):
            forget()
            spent[name] += seconds(score, *row)
        spent["SGI through sentence-transformers"] += sum(seconds(peer.embed, text) for text in row)
    for name, total in spent.items():
        print(f"CPU a RAGTruth answer, with cold caches ({len(rows)}): {name} {1000 * total / len(rows):.0f} ms")


def long_evidence(rows: list[tuple[str, str, str]], length: int) -> str:
    text = "\n\n".join(dict.fromkeys(context for _, _, context in rows if not context.startswith("{")))
    return (text * (length // len(text) + 1))[:length]


def records(length: int) -> str:
    rows = [{"id": f"R{at}", "price": at % 977, "city": f"Town {at % 89}", "open": True} for at in range(length // 68)]
    return json.dumps(rows)


def growth(data: Path) -> None:
    rows = ragtruth(data)
    evaluate(*rows[0])
    for kind, make in (("prose", lambda length: long_evidence(rows, length)), ("JSON", records)):
        times = []
        for length in (20_000, 200_000, 2_000_000):
            context = make(length)
            forget()
            times.append(seconds(evaluate, *rows[0][:2], context))
        print(f"CPU on 20 kB, 200 kB and 2 MB of {kind}: " + ", ".join(f"{taken:.2f} s" for taken in times))


def memory(data: Path) -> None:
    def peak() -> float:
        """On Linux. getrusage() would give the peak of the process that started this one."""
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10

    rows = ragtruth(data)
    for row in rows[::9]:
        evaluate(*row)
    print(f"Peak resident memory: {peak():.0f} MB after {len(rows[::9])} answers,")
    evaluate("What is the capital of Peru?", "It is Lima.")
    print(f"  {peak():.0f} MB once DGI has loaded the encoder,")
    evaluate(*rows[0][:2], records(2_000_000))
    print(f"  {peak():.0f} MB after 2 MB of JSON as well")


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    {"speed": speed, "growth": growth, "memory": memory}[sys.argv[1]](Path(sys.argv[2]))
