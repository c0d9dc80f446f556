"""LangGraph to spans.

`patches` (for the instrumentor) and `handler` (for the callback) both drive the same operations: `graphs`, `models`
and `calls`. Each operation knows its causal past (`flow`), and `pending` enters replies in the history to be scored.
"""
