"""Trace, score and govern LangGraph agents with OpenTelemetry."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .callback import GroundlensLangGraphCallback
    from .grounding import Answer, Finding, GroundlensScore, Scorer, evaluate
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
    "PolicySpanProcessor",
    "Scorer",
    "ToolExecutionBlockedError",
    "evaluate",
    "load_traces",
    "setup_tracing",
]

# Loaded on first use, so that reading a trace file does not import LangGraph.
_EXPORTS = {
    "callback": ("GroundlensLangGraphCallback",),
    "grounding": ("Answer", "Finding", "GroundlensScore", "Scorer", "evaluate"),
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
