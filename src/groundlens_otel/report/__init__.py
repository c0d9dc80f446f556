"""AgentTrace to HTML, and to text for a terminal."""

from .page import render_html, stream_html
from .text import render_text

__all__ = ["render_html", "render_text", "stream_html"]
