"""Trace, score and govern LangGraph agents with OpenTelemetry."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .callback import GroundlensLangGraphCallback
    from .grounding import evaluate
    from .grounding.types import Answer, Finding, GroundlensScore, Passage, Scorer, ToolCall, UnscorableError
    from .instrumentor import GroundlensInstrumentor
    from .policy import PolicySpanProcessor, ToolExecutionBlockedError
    from .provider import setup_tracing
    from .rebuild import AgentStep, AgentTrace, load_traces

__all__ = [
    "AgentStep",
    "AgentTrace",
    "Answer",
    "Finding",
    "GroundlensInstrumentor",
    "GroundlensLangGraphCallback",
    "GroundlensScore",
    "Passage",
    "PolicySpanProcessor",
    "Scorer",
    "ToolCall",
    "ToolExecutionBlockedError",
    "UnscorableError",
    "evaluate",
    "load_traces",
    "setup_tracing",
]

# Loaded on first use, so that reading a trace file does not import LangGraph.
_EXPORTS = {
    "callback": ("GroundlensLangGraphCallback",),
    "grounding": ("evaluate",),
    "grounding.types": ("Answer", "Finding", "GroundlensScore", "Passage", "Scorer", "ToolCall", "UnscorableError"),
    "instrumentor": ("GroundlensInstrumentor",),
    "policy": ("PolicySpanProcessor", "ToolExecutionBlockedError"),
    "provider": ("setup_tracing",),
    "rebuild": ("AgentStep", "AgentTrace", "load_traces"),
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
