import os

import pytest
from hypothesis import settings

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.common import shield
from tests import support

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    """No telemetry setting leaks in from the shell, and no internal error is swallowed."""
    for name in list(os.environ):
        if name.startswith(("OTEL_", "GROUNDLENS_", "LANGSMITH_", "LANGCHAIN_", "AGENT_ASSEMBLY_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(shield.Shield, "reraise", True)
    monkeypatch.setattr(shield, "_reported", set())


@pytest.fixture
def traced():
    """Call with instrument()'s options to start recording. The scorer is a WordScorer unless one is given."""
    yield support.Traced
    if GroundlensInstrumentor().is_instrumented_by_opentelemetry:
        GroundlensInstrumentor().uninstrument()


@pytest.fixture(params=[support.invoke, support.ainvoke], ids=["sync", "async"])
def run(request):
    return request.param
