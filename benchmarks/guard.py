"""What an answer guard costs beside the scorer's own time: `python -m benchmarks.guard`.

Each round times the scorer alone, a traced call without a guard, and a guarded one, on answers that differ so that no
cache helps. It exits with 1 if a median is over the budget, or if concurrent runs get each other's text.
"""

import argparse
import asyncio
import itertools
import statistics
import time

from langchain_core.messages import AIMessage
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import Answer, AnswerGuard, GroundlensInstrumentor, Passage
from groundlens_otel.grounding import make_scorer
from groundlens_otel.scripted import ScriptedChatModel

from .workload import Counter

BUDGET_MS = 10
QUESTION = "When does my flight leave, and what does it cost?"
_numbers = itertools.count(1000)


def case():
    """Evidence, and the sentences of a right answer."""
    flight = f"NX{next(_numbers)}"
    evidence = f"Flight {flight} leaves Oslo at 14:30 from gate 12. The economy fare of {flight} is $100."
    return evidence, [f"Flight {flight} leaves Oslo at 14:30.", f"The economy fare of {flight} is $100."]


class Streaming(ScriptedChatModel):
    """Notes when it has written its first sentence."""

    first_ended: float = 0.0

    def _stream(self, *args, **kwargs):
        for chunk in super()._stream(*args, **kwargs):
            if chunk.text.endswith(".") and not self.first_ended:
                self.first_ended = time.perf_counter()
            yield chunk


class Forgetful(ScriptedChatModel):
    """Gets its customer's fare wrong until it is told, and fails if it is told of another's."""

    def _reply(self, messages):
        fare = int(messages[0].content.split("$")[1].split(".")[0])
        if len(messages) == 1:
            return AIMessage(f"Your fare is ${fare + 5000}.")
        assert str(fare + 5000) in messages[1].content and str(fare + 5000) in messages[2].content
        return AIMessage(f"Your fare is ${fare}.")


def milliseconds(function):
    began = time.perf_counter()
    function()
    elapsed = time.perf_counter() - began
    GroundlensInstrumentor().flush()
    return elapsed * 1000


def scorer_alone(scorer, count):
    evidence, sentences = case()
    answer = Answer(QUESTION, " ".join(sentences[:count]), (Passage(evidence, "explicit"),))
    return milliseconds(lambda: scorer.score(answer))


def whole(wrap):
    evidence, sentences = case()
    model, replies = wrap(ScriptedChatModel(script=[" ".join(sentences)])), []
    elapsed = milliseconds(lambda: replies.append(model.invoke(QUESTION, {"metadata": {"context": evidence}})))
    assert replies[0].content == " ".join(sentences)
    return elapsed


def first_text(guard):
    evidence, sentences = case()
    model = Streaming(script=[" ".join(sentences)])
    chunks = guard.wrap(model).stream(QUESTION, {"metadata": {"context": evidence}})
    arrivals = [(chunk.content, time.perf_counter()) for chunk in chunks]
    assert arrivals[0][0] == sentences[0]
    return (arrivals[0][1] - model.first_ended) * 1000


async def at_once(count):
    model = AnswerGuard(on_unscored="flag", timeout=300).wrap(Forgetful(script=[]))
    fares = range(1000, 1000 + count)
    replies = await asyncio.gather(*(model.ainvoke(f"My fare is ${fare}. Please confirm it.") for fare in fares))
    return sum(reply.content == f"Your fare is ${fare}." for reply, fare in zip(replies, fares, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--runs", type=int, default=200, help="how many to start at once")
    options = parser.parse_args()
    provider = TracerProvider()
    provider.add_span_processor(Counter())
    GroundlensInstrumentor().instrument(tracer_provider=provider, capture_content=True)
    scorer = make_scorer("claims")
    guard, by_sentence = (
        AnswerGuard("raise", on_unscored="flag", timeout=300, release=r) for r in ("whole", "sentence")
    )

    def one_round():
        own, own_first = scorer_alone(scorer, 2), scorer_alone(scorer, 1)
        return own, whole(guard.wrap) - whole(lambda model: model), own_first, first_text(by_sentence)

    rounds = [one_round() for _ in range(options.rounds + 5)][5:]  # the first load the models
    own, added, own_first, waited = map(statistics.median, zip(*rounds, strict=True))
    print(f"whole answer: the guard adds {added:.1f} ms, {added - own:+.1f} beyond the scorer's {own:.1f}")
    print(f"first sentence: after {waited:.1f} ms, {waited - own_first:+.1f} beyond the scorer's {own_first:.1f}")
    began = time.perf_counter()
    right = asyncio.run(at_once(options.runs))
    print(
        f"{right} of {options.runs} runs at once got their own repaired answer, in {time.perf_counter() - began:.1f} s"
    )
    raise SystemExit(max(added - own, waited - own_first) > BUDGET_MS or right < options.runs)


if __name__ == "__main__":
    main()
