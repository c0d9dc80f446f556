"""The order in which jobs and waiting calls are served, and the bounds on their time and threads."""

import threading
from concurrent.futures import wait

import pytest

from groundlens_otel.grounding import Answer, Finding, GroundlensScore
from groundlens_otel.grounding.types import Passage, ToolCall
from groundlens_otel.scoring.turns import LARGE_CHARACTERS, Terms, Turns
from tests.scoring.support import Job, ask
from tests.support import WordScorer, until


def test_urgent_callers_go_first_but_the_others_still_move():
    turns, order = Turns(1), []

    def take(name):
        with turns.take(Terms(name == "urgent", float("inf"), 1)):
            order.append(name)

    threads = [threading.Thread(target=take, args=(name,)) for name in ["other"] * 2 + ["urgent"] * 6]
    with turns.take(Terms(False, float("inf"), 1)):
        for thread in threads:
            thread.start()
        until(lambda: len(turns._urgent) + len(turns._others) == 8)
    for thread in threads:
        thread.join()
    assert order == ["urgent"] * 4 + ["other"] + ["urgent"] * 2 + ["other"]


def test_a_waiting_call_overtakes_the_backlog(queue_of):
    class Gated(WordScorer):
        def score(self, answer):
            return WordScorer().score(answer) if answer.response == "urgent" else super().score(answer)

    scorer = Gated()
    scorer.gate.clear()
    queue, jobs = queue_of(scorer), [Job("later") for _ in range(50)]
    for job in jobs:
        queue.submit(job)
    assert ask(queue, "urgent").result().triage == "trusted"
    assert not any(job.claimed for job in jobs)
    scorer.gate.set()


def test_waiting_calls_end_on_time_and_take_no_thread_each(queue_of):
    queue, release, before = queue_of(WordScorer()), threading.Event(), threading.active_count()
    futures = [queue.ask(lambda scoring: release.wait(), 10, 0.2) for _ in range(300)]
    assert not wait(futures, 60).not_done
    assert threading.active_count() - before < 45
    assert {future.exception().reason for future in futures} == {"overloaded"}
    release.set()


def test_a_cancelled_call_is_not_worked_on(queue_of):
    queue, release, ran = queue_of(WordScorer()), threading.Event(), []
    blockers = [queue.ask(lambda scoring: release.wait(), 10, 60) for _ in range(50)]
    assert queue.ask(ran.append, 10, 60).cancel()
    release.set()
    assert not wait([*blockers, ask(queue, "last")], 60).not_done
    assert ran == []


@pytest.mark.parametrize("declared", [10, LARGE_CHARACTERS + 1], ids=["understated", "declared"])
def test_large_answers_hold_up_no_small_one(queue_of, declared):
    release = threading.Event()

    class SlowOnLarge(WordScorer):
        def score(self, answer):
            if answer.response == "large":
                release.wait()
            return super().score(answer)

    queue = queue_of(SlowOnLarge(), queue_max_age=120)
    large = [Job("large", "x" * (LARGE_CHARACTERS + 1), declared) for _ in range(20)]
    small = [Job("small") for _ in range(20)]
    for job in large + small:
        queue.submit(job)
    assert [job.result().triage for job in small] == ["trusted"] * 20
    release.set()
    assert [job.result().triage for job in large] == ["trusted"] * 20


def test_jobs_that_wait_for_another_job_hold_up_nobody(queue_of):
    queue, release, follower, small = queue_of(WordScorer()), threading.Event(), [Job() for _ in range(10)], Job()
    for job in follower:
        job.evaluate = lambda scoring: release.wait()
        queue.submit(job)
    queue.submit(small)
    assert small.result().triage == "trusted"
    release.set()


def test_without_threads_the_caller_scores(queue_of, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    queue, job = queue_of(WordScorer()), Job("fine")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    queue.submit(job)
    assert (job.result().triage, ask(queue, "wrong").result(0).triage) == ("trusted", "flagged")


@pytest.mark.parametrize("processes", [0, 1])
def test_arguments_are_checked_by_the_built_in_checks_and_by_a_users_scorer(queue_of, processes):
    class Fussy:
        def score(self, answer):
            return GroundlensScore(0, 0, True, "fussy", "", (Finding(0, 1, "fuss", tool="refund", argument="note"),))

    call = ToolCall("refund", {"order_id": "ORD-99871", "note": "ok"})
    answer = Answer("Refund it.", "", (Passage('{"order_id": "ORD-12345"}', "tool"),), (call,))
    queue = queue_of(Fussy(), scoring_processes=processes)
    findings = queue.ask(lambda scoring: scoring.check_arguments(answer), 10, 120).result()
    assert [finding.argument for finding in findings] == ["order_id", "note"]
