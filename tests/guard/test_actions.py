"""What the guard does about an answer, and what it records."""

import asyncio
import pickle
import threading

import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from groundlens_otel import AnswerGuard, PolicySpanProcessor, UngroundedAnswerError, load_traces, verdict_of
from groundlens_otel.rebuild.recorded import score_spans
from tests import support
from tests.guard.kit import (
    ASK,
    FALLBACK,
    LOOK_UP,
    RIGHT,
    STILL_WRONG,
    WRONG,
    FareScorer,
    actions,
    deep,
    fare,
    invoking,
    leaks,
    trace_of,
    turns,
)


def test_a_right_answer_passes_with_one_span_and_one_score(recording, build, run):
    last = run(build(AnswerGuard(), turns(LOOK_UP, RIGHT)), ASK)["messages"][-1]
    trace = trace_of(recording)
    assert (last.content, verdict_of(last).triage, trace.final.triage) == (RIGHT, "trusted", "trusted")
    assert len(recording.spans("chat")) == len(recording.scorer.asked) == 2
    assert (trace.guard_decisions, trace.guard_outcomes) == ([], {"passed": 1})


def test_a_retry_is_told_the_fault_and_repairs_it(recording, build, run):
    model = turns(LOOK_UP, WRONG, RIGHT)
    messages = run(build(AnswerGuard(), model), ASK)["messages"]
    assert [message.content for message in messages[2:]] == ["The fare of NX214 is $100.", RIGHT]
    feedback = model.prompts[-1][-1].content
    assert '"$239" contradicts the evidence. The evidence says: "The fare of NX214 is $100."' in feedback

    trace = trace_of(recording)
    assert [(step.triage, step.rejected, step.tainted_by) for step in trace.steps[1:]] == [
        ("flagged", True, ()),
        ("trusted", False, ()),
    ]
    assert (trace.flagged_steps, trace.rejected_steps, trace.origin, trace.final) == (0, 1, None, trace.steps[2])
    assert (actions(recording), trace.guard_outcomes, len(recording.scorer.asked)) == (["retry"], {"repaired": 1}, 3)
    root = recording.spans()[0].attributes
    assert (root["groundlens.triage"], root["groundlens.final.triage"]) == ("trusted", "trusted")
    assert len({span.parent.span_id for span in recording.spans("chat")[1:]}) == 1
    assert "Caught by the guard: model" in trace.summary()
    assert "Guard: 1 repaired" in trace.summary()


@pytest.mark.parametrize("second", ["", "Plan: charge $239."])
def test_a_retry_that_looks_like_no_answer_is_still_checked(recording, second):
    assert AnswerGuard().wrap(turns(WRONG, second)).invoke("?").content == FALLBACK


def test_a_deep_agent_is_guarded(recording, run):
    messages = run(deep(AnswerGuard(), turns(LOOK_UP, WRONG, RIGHT)), ASK)["messages"]
    assert messages[-1].content == RIGHT
    assert not leaks(messages)


def test_the_feedback_is_no_evidence(recording, run):
    model = turns(LOOK_UP, WRONG)
    assert run(invoking(AnswerGuard(retries=2), model), ASK)["messages"][-1].content == FALLBACK
    assert actions(recording) == ["retry", "retry", "replace"]
    assert not any(leaks((answer.evidence, answer.question)) for answer in recording.scorer.asked)


@pytest.mark.parametrize("options", [{"on_flagged": "replace"}, {"retries": 0}])
def test_a_fallback_leaves_the_run_without_a_final_verdict(recording, run, options):
    chat = AnswerGuard(fallback="Ask a colleague.", **options).wrap(turns("Hello to you.", WRONG))
    node = lambda state: {"log": [chat.invoke("Hi").content]}  # noqa: E731
    assert run(support.chain(greet=node, quote=node), {})["log"] == ["Hello to you.", "Ask a colleague."]
    trace = trace_of(recording)
    assert (actions(recording), trace.final) == (["replace"], None)
    assert "groundlens.final.triage" not in recording.spans()[0].attributes
    assert not any("groundlens.final.triage" in each for each in score_spans(trace.spans, FareScorer()).values())


def test_a_fallback_may_be_a_function_of_the_score(recording):
    reply = AIMessage("Sorry.", id="shared")
    scores = []
    chat = AnswerGuard("replace", fallback=lambda score: scores.append(score) or reply).wrap(turns(WRONG))
    first, second = chat.batch(["a", "b"])
    assert (first.content, scores[0].findings[0].text, verdict_of(first)) == ("Sorry.", "$239", None)
    assert first.id != second.id
    assert first.response_metadata["groundlens_guard"] == "replaced"


def test_raise_has_the_score_and_quotes_nothing(recording, build, run):
    with pytest.raises(UngroundedAnswerError) as caught:
        run(build(AnswerGuard("raise"), turns(LOOK_UP, WRONG)), ASK)
    assert pickle.loads(pickle.dumps(caught.value)).score.findings[0].text == "$239"
    assert not leaks(caught.value)
    assert actions(recording) == ["raise"]
    assert all(span.status.is_ok for span in recording.spans("chat"))


@pytest.mark.parametrize(("on_review", "delivered"), [("pass", "It is perhaps late."), ("flag", FALLBACK)])
def test_an_answer_in_doubt(recording, on_review, delivered):
    chat = AnswerGuard("replace", on_review=on_review).wrap(turns("It is perhaps late."))
    assert chat.invoke("When?").content == delivered


def test_a_working_step_passes_untouched_and_is_not_waited_for(recording, run):
    recording.scorer.gate.clear()
    step = AIMessage("I guess it is $239.", tool_calls=[{"name": "fare", "args": {"flight": "$7"}, "id": "c"}])
    reply = run(AnswerGuard("raise", on_unscored="flag").wrap(turns(step)), "Go")
    recording.scorer.gate.set()
    assert (reply.content, reply.tool_calls) == (step.content, step.tool_calls)
    assert [(step.triage, step.rejected) for step in trace_of(recording).steps] == [("flagged", False)]


def test_prose_in_a_tool_call_is_stopped_before_the_tool_runs(recording, run):
    sent = []

    @tool
    def send_email(body: str) -> str:
        """Send it."""
        return sent.append(body) or "Sent."

    wrong, right = ([("send_email", {"body": body})] for body in (WRONG, RIGHT))
    run(invoking(AnswerGuard(), turns(LOOK_UP, wrong, right, "It is done."), [fare, send_email]), ASK)
    with pytest.raises(UngroundedAnswerError, match="function of the score"):
        run(invoking(AnswerGuard(), turns(LOOK_UP, wrong), [fare, send_email]), ASK)
    assert sent == [RIGHT]


def test_a_rejected_attempt_counts_in_no_rule(traced, tmp_path):
    rule = "{name: r, tools: [echo], when: 'grounding.triage == \"flagged\"', outcome: deny}"
    (tmp_path / "p.yaml").write_text(f"version: 1\nrules: [{rule}]")
    traced(scorer=FareScorer(), policy=PolicySpanProcessor.from_file(tmp_path / "p.yaml"))
    chat = AnswerGuard("replace").wrap(turns(WRONG))
    graph = support.chain(quote=lambda state: {"log": [chat.invoke("?").content]}, act=support.looks_up("done"))
    assert graph.invoke({})["log"] == [FALLBACK, "done"]


@pytest.mark.parametrize("made", ["before", "inside"])
def test_an_unsampled_run_is_guarded(traced, run, made):
    recording = traced(TracerProvider(ALWAYS_OFF, shutdown_on_exit=False), scorer=FareScorer())
    model, guard = turns(WRONG, RIGHT), AnswerGuard() if made == "before" else None
    prompt = "What does it cost?" if guard else "It is $100. What does it cost?"  # only `look_up` may hold the fare

    def quote(state):
        reply = (guard or AnswerGuard()).wrap(model).invoke(prompt)
        return {"log": [reply.content, verdict_of(reply).triage]}

    graph = support.chain(look_up=support.looks_up("It is $100."), quote=quote)
    assert run(graph, {})["log"][1:] == [RIGHT, "trusted"]
    assert recording.spans() == []


@pytest.mark.parametrize("scoring", ["background", "inline"])
@pytest.mark.parametrize(
    ("on_unscored", "delivered", "action"), [("pass", WRONG, "pass"), ("flag", FALLBACK, "replace")]
)
def test_an_answer_that_is_not_scored_in_time(traced, run, scoring, on_unscored, delivered, action):
    recording = traced(scorer=FareScorer(), scoring=scoring)
    recording.scorer.gate.clear()
    reply = run(AnswerGuard("replace", timeout=0.05, on_unscored=on_unscored).wrap(turns(WRONG)), "?")
    recording.scorer.gate.set()
    (decision,) = trace_of(recording).guard_decisions
    assert (reply.content, decision.action, decision.triage) == (delivered, action, "unscored")
    assert len(recording.scorer.asked) <= 1


def test_a_scorer_that_fails_leaves_the_answer_unscored(traced):
    class Broken:
        def score(self, answer):
            raise KeyError("no")

    recording = traced(scorer=Broken())
    assert AnswerGuard().wrap(turns(WRONG)).invoke("?").content == WRONG
    values = recording.one("chat").attributes
    assert (values["groundlens.guard.outcome"], values["groundlens.unscored_reason"]) == ("unscored", "error")


@pytest.mark.parametrize("scoring", ["background", "inline"])
def test_the_wait_leaves_the_event_loop_free(traced, scoring):
    scorer = traced(scorer=FareScorer(), scoring=scoring).scorer
    scorer.gate.clear()

    async def main():
        reply = asyncio.create_task(AnswerGuard("replace").wrap(turns(WRONG)).ainvoke("?"))
        while not scorer.asked:
            await asyncio.sleep(0.005)
        assert not reply.done()
        scorer.gate.set()
        return await reply

    assert asyncio.run(main()).content == FALLBACK


def test_a_cancelled_wait_ends_every_span(recording):
    recording.scorer.gate.clear()

    async def main():
        task = asyncio.create_task(invoking(AnswerGuard(), turns(WRONG)).ainvoke(ASK))
        while not recording.scorer.asked:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    recording.scorer.gate.set()
    assert len(recording.tree()) == 3
    assert trace_of(recording).final is None


def test_a_failing_model_is_an_error_on_its_span(recording, run):
    with pytest.raises(IndexError):
        run(AnswerGuard().wrap(turns()), "?")
    assert recording.tree() == ["chat scripted !"]


def test_tokens_are_counted_once(traced, build, run):
    reader = InMemoryMetricReader()
    recording = traced(scorer=FareScorer(), meter_provider=MeterProvider([reader], shutdown_on_exit=False))
    with get_usage_metadata_callback() as usage:
        run(build(AnswerGuard(), turns(LOOK_UP, WRONG, STILL_WRONG)), ASK)
    spans = recording.spans("chat")
    written = sum(span.attributes["gen_ai.usage.output_tokens"] for span in spans)
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    metered = sum(p.sum for p in points["gen_ai.client.token.usage"] if p.attributes["gen_ai.token.type"] == "output")
    assert len(spans) == 3
    assert written == metered == usage.usage_metadata["scripted"]["output_tokens"]

    def counted(name, label):
        return sorted((point.attributes[label], point.value) for point in points[name])

    assert counted("groundlens.guard.decisions", "groundlens.guard.action") == [("replace", 1), ("retry", 1)]
    assert counted("groundlens.guard.answers", "groundlens.guard.outcome") == [("replaced", 1)]
    assert ("flagged", 2) in counted("groundlens.answers", "groundlens.triage")


def test_with_content_capture_off_no_span_quotes_the_answer(recording):
    invoking(AnswerGuard(), turns(LOOK_UP, WRONG)).invoke(ASK)
    assert not leaks([span.to_json() for span in recording.spans()])


def test_decisions_survive_saving(recording, tmp_path):
    invoking(AnswerGuard(), turns(LOOK_UP, WRONG)).invoke(ASK)
    (tmp_path / "trace.json").write_text(trace_of(recording).to_json())
    (loaded,) = load_traces(tmp_path / "trace.json")
    assert [(each.action, each.node_name) for each in loaded.guard_decisions] == [
        ("retry", "model"),
        ("replace", "model"),
    ]


def test_runs_at_once_keep_their_answers_and_feedback_apart(traced):
    traced(scorer=FareScorer())
    prompts, lock = [], threading.Lock()

    class Echoing(type(turns())):
        def _reply(self, messages):
            with lock:
                prompts.append(messages)
            own = int(messages[0].content.removeprefix("The fare is $"))
            return AIMessage(f"You pay ${own if len(messages) > 1 else own + 5000} today.")

    graph = invoking(AnswerGuard(timeout=200), Echoing(script=[]))
    fares = range(1000, 1200)
    results = asyncio.run(graph.abatch([{"messages": f"The fare is ${own}"} for own in fares]))
    assert [each["messages"][-1].content for each in results] == [f"You pay ${own} today." for own in fares]
    for first, attempt, feedback in (prompt for prompt in prompts if len(prompt) > 1):
        wrong = f"${int(first.content[-4:]) + 5000}"
        assert wrong in attempt.content
        assert feedback.content.count("$") == feedback.content.count(wrong) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"on_flagged": "block"},
        {"on_flagged": None},
        {"retries": -1},
        {"retries": 1.5},
        {"retries": True},
        {"fallback": None},
        {"fallback": " "},
        {"fallback": lambda: "Sorry."},
        {"fallback": asyncio.sleep},
        {"on_review": "retry"},
        {"on_unscored": True},
        {"timeout": 0},
        {"timeout": "30"},
        {"timeout": float("nan")},
        {"release": "token"},
    ],
)
def test_a_wrong_option_raises_at_once(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        AnswerGuard(**options)


def test_a_guard_that_cannot_score_says_what_to_do(traced, build, run):
    model = turns(WRONG)
    with pytest.raises(RuntimeError, match=r"instrument\(\)"):
        run(build(AnswerGuard(), model), ASK)
    traced(scorer="off")
    with pytest.raises(RuntimeError, match="needs a scorer"):
        run(build(AnswerGuard(), model), ASK)
    assert model.prompts == []


def test_the_real_scorer_has_a_wrong_fare_repaired(traced):
    recording = traced(scorer="claims", scoring_processes=0)
    wrong, right = (f"The fare of NX214 is ${amount}." for amount in (239, 100))
    model = turns(LOOK_UP, wrong, right)
    assert invoking(AnswerGuard(timeout=200), model).invoke(ASK)["messages"][-1].content == right
    assert "239" in model.prompts[-1][-1].content
    assert "100" in model.prompts[-1][-1].content
    assert trace_of(recording).final.triage == "trusted"
