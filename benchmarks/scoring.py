"""What scoring costs the application: `python -m benchmarks.scoring [throughput|stall|burst|memory]`.

Each measure runs in a process of its own. Every answer comes with 50 kB of JSON that the scorer has not seen before.
"""

import argparse
import asyncio
import gc
import json
import logging
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from groundlens_otel.scripted import ScriptedChatModel

MODEL = ScriptedChatModel(script=["Order ORD-100003 is open."])
POLICY = """version: 1
rules:
  - {name: grounded, tools: [refund], when: 'grounding.triage in ["flagged", "unscored"]', outcome: deny}
"""
_random = random.Random(1)


class Scores(SpanProcessor):
    answers = scored = 0

    def on_end(self, span):
        if span.name.startswith("chat"):
            self.answers += 1
            self.scored += "groundlens.score" in span.attributes


def instrument(**options):
    from groundlens_otel import GroundlensInstrumentor

    provider = TracerProvider()
    provider.add_span_processor(scores := Scores())
    GroundlensInstrumentor().instrument(tracer_provider=provider, **options)
    return GroundlensInstrumentor(), scores


def evidence():
    def order(number):
        customer, total = _random.choice(["Ana Berg", "Leo Fox"]), round(_random.uniform(5, 900), 2)
        return {
            "id": f"ORD-{100000 + number}",
            "customer": customer,
            "total": total,
            "status": "open",
            "date": "2026-03-04",
        }

    return json.dumps([order(number) for number in range(500)])


def answer(text):
    MODEL.invoke("Refund ORD-100003.", {"metadata": {"context": text}})


async def answers(texts, rate=20):
    start = time.monotonic()
    for number, text in enumerate(texts):
        await asyncio.sleep(start + number / rate - time.monotonic())
        answer(text)


async def throughput(seconds=2, rounds=10):
    """Round trips through a saturated echo server, with 20 answers a second and with none."""
    instrumentor, scores = instrument()
    answer(evidence())

    async def echo(reader, writer):
        while line := await reader.readline():
            writer.write(line)

    server = await asyncio.start_server(echo, "127.0.0.1", 0)
    links = [await asyncio.open_connection(*server.sockets[0].getsockname()) for _ in range(8)]

    async def trips(texts):
        instrumentor.flush(120)
        end, cpu = time.monotonic() + seconds, time.process_time()

        async def client(reader, writer):
            count = 0
            while time.monotonic() < end:
                writer.write(b"x\n")
                count += bool(await reader.readline())
            return count

        _, *counts = await asyncio.gather(answers(texts), *(client(*link) for link in links))
        return sum(counts), sum(counts) / (time.process_time() - cpu)

    pairs = [(await trips([evidence() for _ in range(20 * seconds)]), await trips([])) for _ in range(rounds)]
    shares, by_cpu = ([busy[index] / quiet[index] for busy, quiet in pairs] for index in (0, 1))
    print(
        f"Throughput kept: {statistics.median(shares):.0%} (from {min(shares):.0%} to {max(shares):.0%}), "
        f"or {statistics.median(by_cpu):.0%} for each second of this process's CPU; "
        f"{scores.scored} of {scores.answers} answers scored"
    )


async def stall(count=100):
    """The longest that a 1 ms timer is late. Only the CPU that this process used meanwhile can be ours."""

    async def longest(texts, finish=lambda: None):
        late, used = [], []

        async def work():
            await answers(texts)
            await asyncio.to_thread(finish)

        working = asyncio.create_task(work())
        while not working.done():
            began, cpu = time.perf_counter(), time.process_time()
            await asyncio.sleep(0.001)
            late.append(time.perf_counter() - began - 0.001)
            used.append(time.process_time() - cpu)
        return f"{max(late) * 1000:.1f} ms ({max(used) * 1000:.1f} ms of CPU)"

    texts = [evidence() for _ in range(count)]
    answer("")
    untraced = await longest(texts)
    instrumentor, _ = instrument()
    gc.collect()
    gc.freeze()  # a full collection of LangChain's objects stalls the loop with or without us
    print(f"Longest stall, loading included: {await longest(['', *texts], instrumentor.flush)}; untraced {untraced}")


async def burst(count=260):
    """Right calls, all at once, under a rule that denies what is flagged or unscored."""
    with tempfile.TemporaryDirectory() as folder:
        (policy := Path(folder, "policy.yaml")).write_text(POLICY)
        instrument(policy=policy)
    texts, threads = [evidence() for _ in range(count)], []

    @tool
    async def refund(order_id: str) -> str:
        """Refund an order."""
        return "ok"

    async def node(state):
        answer(texts[state["number"]])
        await refund.ainvoke({"order_id": "ORD-100003"})

    graph, began = StateGraph(dict).add_node(node).add_edge(START, "node").compile(), time.monotonic()
    runs = asyncio.gather(*(graph.ainvoke({"number": number}) for number in range(count)), return_exceptions=True)
    while not runs.done():
        threads.append(threading.active_count())
        await asyncio.sleep(0.05)
    denied = sum(isinstance(result, Exception) for result in runs.result())
    print(f"{count} calls at once: {denied} denied, {max(threads)} threads, {time.monotonic() - began:.1f} s")


async def memory(count=200):
    """What importing, instrumenting and scoring add to a process that has LangGraph and the SDK."""
    me = psutil.Process()
    answer(evidence())
    before = me.memory_info().rss
    instrumentor, _ = instrument()
    answer("")  # with no evidence, the embedding model runs too
    await answers(evidence() for _ in range(count))
    instrumentor.flush(120)
    added, children = me.memory_info().rss - before, sum(child.memory_info().rss for child in me.children())
    print(f"Memory: {added / 1e6:.0f} MB added to the application, {children / 1e6:.0f} MB in the scoring process")


def main():
    measures = {measure.__name__: measure for measure in (throughput, stall, burst, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", nargs="?", choices=list(measures))
    if name := parser.parse_args().measure:
        logging.disable(logging.CRITICAL)
        asyncio.run(measures[name]())
    else:
        for name in measures:
            subprocess.run([sys.executable, "-m", __spec__.name, name], check=True)


if __name__ == "__main__":
    main()
