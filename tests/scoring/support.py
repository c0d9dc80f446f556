from concurrent.futures import Future

import psutil

from groundlens_otel.grounding.scorers import answer_from

FEE = "The fee is 5 euros."


class Job:
    claimed = False

    def __init__(self, response=FEE, context=FEE, characters=None):
        self.answer = answer_from("Well?", response, context)
        self.characters = characters or len(context)
        self._outcome = Future()

    def evaluate(self, scoring):
        return scoring.score(self.answer)

    def settle(self, outcome):
        self._outcome.set_result(outcome)

    def result(self):
        return self._outcome.result(120)


def ask(queue, response=FEE, context=FEE, timeout=120):
    return queue.ask(Job(response, context).evaluate, len(context), timeout)


def is_running(process):
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False
