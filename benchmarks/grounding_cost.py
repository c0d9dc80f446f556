"""What the `claims` scorer costs in time and memory. benchmarks/grounding.py runs each measure in a new process."""

import gzip
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from groundlens_otel.grounding import evaluate, make_scorer


def ragtruth(data: Path) -> list[tuple[str, str, str]]:
    with gzip.open(data / "ragtruth.jsonl.gz") as file:
        return [(row["question"] or "", row["response"], row["context"]) for row in map(json.loads, file)]


def forget() -> None:
    """Empty every cache of evidence and of words."""
    from groundlens_otel.grounding import alignment, lexicon
    from groundlens_otel.grounding.checks import evidence, words
    from groundlens_otel.grounding.hub import DEFAULT_MODEL

    evidence.cache.clear()
    for cached in (lexicon.load_lexicon(DEFAULT_MODEL).entry, alignment._unit_words, words._stem):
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
    cold = again = sgi = 0.0
    for row in rows:
        forget()
        cold += seconds(evaluate, *row)
        again += seconds(evaluate, *row)
        sgi += sum(seconds(peer.embed, text) for text in row)
    each = 1000 / len(rows)
    print(f"CPU an answer ({len(rows)}): claims {cold * each:.0f} ms cold and {again * each:.0f} ms warm;")
    print(f"  SGI through sentence-transformers {sgi * each:.0f} ms; ratio {cold / sgi:.2f}")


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
    before = peak()
    for row in rows[::3]:
        evaluate(*row)
    print(f"Peak resident memory added: {peak() - before:.0f} MB after {len(rows[::3])} answers,")
    evaluate("What is the capital of Peru?", "It is Lima.")
    print(f"  {peak() - before:.0f} MB once DGI has loaded the encoder,")
    evaluate(*rows[0][:2], records(2_000_000))
    print(f"  {peak() - before:.0f} MB after 2 MB of JSON as well")


def stall(_: Path) -> None:
    def load() -> None:
        make_scorer("claims").load()
        evaluate("What is the capital of Peru?", "It is Lima.")

    loader, longest = threading.Thread(target=load), 0.0
    loader.start()
    while loader.is_alive():
        start = time.perf_counter()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - start)
    print(f"Longest stall of another thread while the models load: {longest * 1000:.0f} ms")


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    {"speed": speed, "growth": growth, "memory": memory, "stall": stall}[sys.argv[1]](Path(sys.argv[2]))
