"""The agent of `groundlens-otel demo`. It is a real graph with real tools; only its chat model is scripted."""

from .agent import build_agent, build_policy, request

__all__ = ["build_agent", "build_policy", "request"]
