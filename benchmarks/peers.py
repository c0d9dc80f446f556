"""Gives the tracers that have no standard instrumentor the same face, and keeps them off the network."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class LangSmith:
    """In its OpenTelemetry mode, in which it writes to the global provider."""

    def instrument(self, tracer_provider):
        # It may still ask its server about limits. This one refuses every request.
        server = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["LANGSMITH_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE="otel", LANGSMITH_API_KEY="dummy")

    def flush(self):
        from langchain_core.tracers.langchain import get_client

        get_client().flush(timeout=10)


class OpenLIT:
    """Its two instrumentors, without `openlit.init()`, which downloads a price list and adds exporters."""

    def instrument(self, tracer_provider):
        from openlit import OpenlitConfig
        from openlit.instrumentation.langchain import LangChainInstrumentor
        from openlit.instrumentation.langgraph import LangGraphInstrumentor

        OpenlitConfig()
        for instrumentor in (LangChainInstrumentor, LangGraphInstrumentor):
            instrumentor().instrument(capture_message_content=True, disable_metrics=True)
