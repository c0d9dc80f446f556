"""The only code that touches private names of LangGraph, LangChain and the OpenTelemetry SDK."""
