"""LangGraph to spans.

`patches` (for the instrumentor) and `handler` (for the callback) both drive the same operations: `graphs`, `models`
and `calls`. Each operation knows its causal past (`past`, `flow`), and `scoring` scores answers against it.
"""
