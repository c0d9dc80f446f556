import pytest

from groundlens_otel.tracing.recorder import Recorder
from tests.guard import kit


@pytest.fixture(autouse=True)
def _no_guard_left():
    """One that waits for the collector would have the unsampled runs of later tests tracked."""
    yield
    Recorder.guards.clear()


@pytest.fixture
def recording(traced):
    return traced(scorer=kit.FareScorer())


@pytest.fixture(params=kit.AGENTS, ids=lambda build: build.__name__)
def build(request):
    return request.param


@pytest.fixture(params=["stream", "astream"])
def method(request):
    return request.param
