"""Trace, score and govern LangGraph agents with OpenTelemetry."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .backends.span_processor import BackendSpanProcessor
    from .callback import GroundlensLangGraphCallback
    from .grounding import evaluate
    from .grounding.types import Answer, Finding, GroundlensScore, Passage, Scorer, ToolCall, UnscorableError
    from .guard import AnswerGuard, UngroundedAnswerError
    from .instrumentor import GroundlensInstrumentor
    from .policy import PolicySpanProcessor, ToolExecutionBlockedError
    from .provider import setup_tracing
    from .rebuild import AgentStep, AgentTrace, load_traces
    from .tracing.lookup import averdict_of, verdict_of

__all__ = [
    "AgentStep",
    "AgentTrace",
    "Answer",
    "AnswerGuard",
    "BackendSpanProcessor",
    "Finding",
    "GroundlensInstrumentor",
    "GroundlensLangGraphCallback",
    "GroundlensScore",
    "Passage",
    "PolicySpanProcessor",
    "Scorer",
    "ToolCall",
    "ToolExecutionBlockedError",
    "UngroundedAnswerError",
    "UnscorableError",
    "averdict_of",
    "evaluate",
    "load_traces",
    "setup_tracing",
    "verdict_of",
]

# Loaded on first use, so that reading a trace file does not import LangGraph.
_EXPORTS = {
    "backends.span_processor": ("BackendSpanProcessor",),
    "callback": ("GroundlensLangGraphCallback",),
    "grounding": ("evaluate",),
    "grounding.types": ("Answer", "Finding", "GroundlensScore", "Passage", "Scorer", "ToolCall", "UnscorableError"),
    "guard": ("AnswerGuard", "UngroundedAnswerError"),
    "instrumentor": ("GroundlensInstrumentor",),
    "policy": ("PolicySpanProcessor", "ToolExecutionBlockedError"),
    "provider": ("setup_tracing",),
    "rebuild": ("AgentStep", "AgentTrace", "load_traces"),
    "tracing.lookup": ("averdict_of", "verdict_of"),
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
