"""Langfuse. A verdict is two scores, since one cannot hold both a number and a label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..telemetry import attributes
from .backend import CACHE_CREATION_TOKENS, Backend, Send, variable
from .connection import basic
from .feedback import Feedback
from .outline import Outline


class Langfuse(Backend):
    """The keys choose the project."""

    title = "Langfuse"
    endpoint_variables = ("LANGFUSE_BASE_URL", "LANGFUSE_HOST")
    default_endpoint = "https://cloud.langfuse.com"
    key_variables = "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"
    traces_path = "/api/public/otel/v1/traces"

    def _credentials(self) -> dict[str, str]:
        public, secret = variable("LANGFUSE_PUBLIC_KEY"), variable("LANGFUSE_SECRET_KEY")
        return {"authorization": basic(public, secret)} if public and secret else {}

    def _span_headers(self) -> dict[str, str]:
        return {"x-langfuse-ingestion-version": "4"}  # without it, spans can take ten minutes to show

    def resource_attributes(self) -> dict[str, Any]:
        return {"langfuse.environment": _environment(), "langfuse.release": variable("LANGFUSE_RELEASE")}

    def attributes(self, span: Outline) -> dict[str, Any]:
        values = {
            "langfuse.observation.type": "generation" if span.kind == "llm" else span.kind,
            "langfuse.trace.tags": span.values.get(attributes.TAGS),
            attributes.SESSION_ID: span.session,
            CACHE_CREATION_TOKENS: span.values.get(attributes.CACHE_WRITE_TOKENS),
            **{f"langfuse.observation.metadata.{key}": value for key, value in span.metadata.items()},
        }
        if span.kind != "llm":  # whose messages Langfuse reads by itself
            values |= {"langfuse.observation.input": span.input, "langfuse.observation.output": span.output}
        return values

    def score_requests(self, scores: Sequence[Feedback], spans_are_stored: bool) -> Iterator[Send]:
        for score in scores:
            yield self._request(score, "NUMERIC", score.score)
            yield self._request(replace(score, name=f"{score.name}_label"), "CATEGORICAL", score.label)

    def _request(self, score: Feedback, kind: str, value: object) -> Send:
        body = {
            "id": str(score.id),
            "traceId": score.trace_id,
            "observationId": score.span_id,
            "name": score.name,
            "value": value,
            "dataType": kind,
            "comment": score.explanation,
            "metadata": dict(score.details),
            **({"environment": _environment()} if _environment() else {}),
        }
        return partial(self.server.request, "POST", "/api/public/scores", json=body)


def _environment() -> str | None:
    return variable("LANGFUSE_TRACING_ENVIRONMENT")
