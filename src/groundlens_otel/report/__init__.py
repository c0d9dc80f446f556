"""AgentTrace to HTML, and to text for a terminal."""

from .folder import write_folder
from .page import render_html
from .text import render_text

__all__ = ["render_html", "render_text", "write_folder"]
