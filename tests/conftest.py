import os

import pytest
from hypothesis import settings

from groundlens_otel import guard

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    """No telemetry setting leaks in from the shell, and no internal error is swallowed."""
    for name in list(os.environ):
        if name.startswith(("OTEL_", "GROUNDLENS_", "LANGSMITH_", "LANGCHAIN_", "AGENT_ASSEMBLY_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(guard.Guard, "reraise", True)
    monkeypatch.setattr(guard, "_reported", set())
