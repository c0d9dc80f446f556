"""Scores arrive late without delaying the agent, and no span is lost on the way."""

import time

import pytest
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import ConcurrentMultiSpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from groundlens_otel import GroundlensInstrumentor
from tests.support import WordScorer, chain, exported, idle, looks_up, model, run_python, says, until


@pytest.fixture
def stuck():
    scorer = WordScorer()
    scorer.gate.clear()
    yield scorer
    scorer.gate.set()


def reasons(spans):
    return [span.attributes.get("groundlens.unscored_reason") for span in spans if span.name.startswith("chat")]


def test_the_worst_verdict_rolls_up(traced, run):
    t = traced()
    two = lambda state: says("maybe")(state) | says("fine")(state)  # noqa: E731
    run(chain(good=says("fine"), mixed=two, nested=chain(bad=says("wrong")), plain=idle), {"log": []})
    triage = {span.name: span.attributes.get("groundlens.triage") for span in t.spans("node")}
    assert list(triage.values()) == ["trusted", "review", "flagged", "flagged", None]
    root = t.spans()[0]
    assert [root.attributes[f"groundlens.{key}"] for key in ("triage", "score", "method")] == ["flagged", 0.1, "words"]
    assert all(span.status.is_ok for span in t.spans())


def test_geometric_methods(traced):
    t = traced(scorer="geometric")
    fact = "Refunds are accepted within 30 days."
    chain(first=says("Paris."), look=looks_up(fact), second=says(fact)).invoke({"log": []})
    first, second = (span.attributes for span in t.spans("chat"))
    assert (first["groundlens.method"], first["groundlens.evidence"]) == ("dgi", "none")
    assert (second["groundlens.method"], second["groundlens.evidence"]) == ("sgi", "tool")
    assert (second["groundlens.raw_score"], second["groundlens.triage"]) == (10, "trusted")


def test_evaluation_event(traced):
    events, loggers = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    loggers.add_log_record_processor(SimpleLogRecordProcessor(events))
    t = traced(logger_provider=loggers)
    model("wrong").invoke("q")
    span = t.one("chat")
    (record,) = (item.log_record for item in events.get_finished_logs())
    assert (record.event_name, record.span_id) == ("gen_ai.evaluation.result", span.context.span_id)
    assert record.attributes["gen_ai.evaluation.score.label"] == "flagged"
    assert record.attributes["gen_ai.evaluation.score.value"] == 0.1


def test_the_agent_does_not_wait_and_durations_stay_true(traced, stuck):
    t = traced(scorer=stuck)
    chain(only=says("a")).invoke({"log": []})
    returned_at = time.time_ns()
    assert not GroundlensInstrumentor().flush(0.05)
    assert t.exporter.get_finished_spans() == ()
    stuck.gate.set()
    assert [span.end_time <= returned_at and "groundlens.score" in span.attributes for span in t.spans()] == [True] * 3


def test_inline_scoring_is_the_default_on_lambda(traced, monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "agent")
    t = traced(scorer=WordScorer(0.05))
    model("a").invoke("q")
    assert t.exporter.get_finished_spans()[0].attributes["groundlens.triage"] == "trusted"


def test_a_provider_with_no_order_scores_inline(traced, caplog):
    t = traced(
        TracerProvider(shutdown_on_exit=False, active_span_processor=ConcurrentMultiSpanProcessor()),
        scorer=WordScorer(0.05),
    )
    model("a").invoke("q")
    assert len(t.exporter.get_finished_spans()) == 1
    assert "inline" in caplog.text


def test_a_full_queue_drops_the_score_and_not_the_span(traced, stuck):
    t = traced(scorer=stuck, queue_size=2)
    model("a").batch(["q"] * 5, {"max_concurrency": 1})
    stuck.gate.set()
    assert reasons(t.spans()) == [None, None, "overloaded", "overloaded", "overloaded"]


def test_old_answers_are_dropped(traced):
    t = traced(scorer=WordScorer(0.3), queue_max_age=1)
    model("a").batch(["q"] * 20)
    assert set(reasons(t.spans())) == {None, "overloaded"}


def test_loading_does_not_count_as_age(traced):
    scorer = WordScorer()
    scorer.load = lambda: time.sleep(1.5)
    t = traced(scorer=scorer, queue_max_age=1)
    model("a").invoke("q")
    assert reasons(t.spans()) == [None]


def test_a_scorer_that_hangs_holds_no_span_for_ever(traced, stuck, caplog):
    t = traced(scorer=stuck, queue_max_age=0.05)
    for count in range(1, 7):
        chain(only=says("a")).invoke({"log": []})
        until(lambda count=count: len(t.exporter.get_finished_spans()) == 3 * count)
    assert set(reasons(t.spans())) <= {"error", "overloaded"}
    assert len(caplog.records) == 1


@pytest.mark.parametrize("score", [lambda answer: 1 / 0, lambda answer: "no score"])
def test_a_broken_scorer(traced, caplog, score):
    scorer = WordScorer()
    scorer.score = score
    t = traced(scorer=scorer)
    model("a").batch(["q"] * 3)
    assert reasons(t.spans()) == ["error"] * 3
    assert len(caplog.records) == 1


def test_unsampled_runs_are_not_scored(traced):
    t = traced(TracerProvider(ALWAYS_OFF))
    assert chain(only=says("a")).invoke({"log": []}) == {"log": ["a"]}
    assert (t.spans(), t.scorer.answers) == ([], {})


@pytest.mark.parametrize("finish", ["force_flush", "shutdown"])
def test_flush_and_shutdown_wait_for_scores(traced, finish):
    provider, batched = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(BatchSpanProcessor(batched))
    traced(provider, scorer=WordScorer(0.05))
    chain(a=says("a"), b=says("b")).invoke({"log": []})
    getattr(provider, finish)()
    assert ["groundlens.score" in span.attributes for span in batched.get_finished_spans()] == [True] * 5


def test_a_flush_that_runs_out_of_time_still_exports_every_span(traced, stuck):
    provider, batched = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(BatchSpanProcessor(batched))
    traced(provider, scorer=stuck)
    chain(a=says("a"), b=says("b")).invoke({"log": []})
    assert provider.force_flush(2000)
    assert len(batched.get_finished_spans()) == 5
    assert reasons(batched.get_finished_spans()) == ["overloaded"] * 2


def test_a_script_that_makes_100_calls_and_exits_gets_every_score(tmp_path):
    script = """
        from groundlens_otel import GroundlensInstrumentor, setup_tracing
        from tests.support import model

        GroundlensInstrumentor().instrument()
        setup_tracing(file="spans.jsonl")  # later than instrument(), which must not matter
        for number in range(100):
            model(f"Order {number} ships on Monday.").invoke("When?", {"metadata": {"context": "It ships on Monday."}})
    """
    assert run_python(script, tmp_path).stderr == ""
    assert ["groundlens.score" in values for _, values in exported(tmp_path / "spans.jsonl")] == [True] * 100


@pytest.mark.parametrize("trouble", ["offline", "corrupt", "unwritable"])
def test_without_the_model_spans_still_flow(tmp_path, trouble):
    from huggingface_hub import hf_hub_download

    variables = {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    if trouble == "corrupt":
        (tmp_path / "model/onnx").mkdir(parents=True)
        (tmp_path / "model/onnx/model.onnx").write_bytes(b"not a model")
        with open(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"), "rb") as tokenizer:  # noqa: PTH123
            (tmp_path / "model/tokenizer.json").write_bytes(tokenizer.read())
        variables["GROUNDLENS_MODEL"] = str(tmp_path / "model")
    elif trouble == "unwritable":  # under a file, since permissions do not stop root
        (tmp_path / "empty").touch()
        variables |= {"HOME": str(tmp_path / "empty")}
    script = """
        from groundlens_otel import GroundlensInstrumentor, setup_tracing
        from tests.support import model

        setup_tracing(file="spans.jsonl")
        GroundlensInstrumentor().instrument(scorer="geometric")
        model("Paris.").batch(["q"] * 3)
        GroundlensInstrumentor().flush()
    """
    warnings = run_python(script, tmp_path, **variables).stderr
    spans = exported(tmp_path / "spans.jsonl")
    assert [values["groundlens.unscored_reason"] for _, values in spans] == ["model_unavailable"] * 3
    assert warnings.count("could not be loaded") == 1
