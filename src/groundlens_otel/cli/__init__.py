"""The `groundlens-otel` command."""

from .app import main

__all__ = ["main"]
