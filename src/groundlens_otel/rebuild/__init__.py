"""Exported spans to AgentTrace."""

from .sources import load_traces
from .spans import SpanRecord
from .steps import AgentStep, PolicyDecision
from .trace import AgentTrace

__all__ = ["AgentStep", "AgentTrace", "PolicyDecision", "SpanRecord", "load_traces"]
