import pytest
from opentelemetry.metrics import NoOpMeterProvider

from groundlens_otel.grounding import make_scorer
from groundlens_otel.scoring.queue import ScoringQueue
from groundlens_otel.settings import Settings
from groundlens_otel.telemetry.metrics import Metrics


@pytest.fixture
def queue_of():
    queues = []

    def make(scorer="claims", **options):
        settings = Settings.resolve(options)
        queues.append(ScoringQueue(make_scorer(scorer), settings, settings.content(), Metrics(NoOpMeterProvider())))
        return queues[-1]

    yield make
    for queue in queues:
        queue.flush(0, "shutdown", close=True)
