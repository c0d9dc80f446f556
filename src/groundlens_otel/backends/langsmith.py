"""LangSmith. A score is feedback on a run."""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ..telemetry import attributes
from .backend import Backend, Send, variable
from .connection import ServerError
from .feedback import Feedback
from .outline import Outline


class LangSmith(Backend):
    title = "LangSmith"
    endpoint_variables = ("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT")
    default_endpoint = "https://api.smith.langchain.com"
    project_variables = ("LANGSMITH_PROJECT", "LANGCHAIN_PROJECT")
    key_variables = "LANGSMITH_API_KEY"
    traces_path = "/otel/v1/traces"
    _project_id: str | None = None

    def _credentials(self) -> dict[str, str]:
        key, workspace = variable("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"), variable("LANGSMITH_WORKSPACE_ID")
        return {"x-api-key": key, **({"x-tenant-id": workspace} if workspace else {})} if key else {}

    def _span_headers(self) -> dict[str, str]:
        return {"langsmith-project": self.project} if self.project and self.project.isascii() else {}

    def attributes(self, span: Outline) -> dict[str, Any]:
        get = span.values.get
        metadata = {"session_id": span.session, "user_id": get(attributes.USER_ID), **span.metadata}
        tags = get(attributes.TAGS)
        values = {
            "langsmith.span.kind": "chain" if span.kind == "agent" else span.kind,
            "langsmith.trace.session_name": self.project,  # a header cannot hold every name
            "langsmith.span.tags": ", ".join(map(str, tags)) if isinstance(tags, list) else tags,
            "gen_ai.system": get(attributes.PROVIDER),
            **{f"langsmith.metadata.{key}": value for key, value in metadata.items()},
        }
        if span.kind != "llm":  # whose messages LangSmith reads by itself
            values |= {"input.value": span.input, "output.value": span.output}
        return values

    def score_requests(self, scores: Sequence[Feedback], spans_are_stored: bool) -> Iterator[Send]:
        return (partial(self._give_feedback, score) for score in scores)

    def _give_feedback(self, score: Feedback) -> None:
        project_id = self._project_id = self._project_id or self._find_project()
        body = {
            "id": str(score.id),
            "run_id": str(uuid.UUID(int=int(score.span_id, 16))),  # LangSmith's rule for spans
            "key": score.name,
            "score": round(score.score or 0, 4),  # it refuses more digits
            "value": score.label,
            "comment": score.explanation,
            "feedback_source": {"type": "api", "metadata": dict(score.details)},
            "extend_trace_retention": False,  # or each scored trace would move to the dearer tier
            **({"session_id": project_id} if project_id else {}),
        }
        try:
            self.server.request("POST", "/feedback", json=body)
        except ServerError as error:
            if error.status in (400, 422) and not project_id:  # the project is made when its first span is taken in
                raise ServerError(f"{self.server.name} has no such project yet", 404) from None
            if error.status != 409:  # it has this one already
                raise

    def _find_project(self) -> str | None:
        """None if it is not there yet, or if the key may not list projects."""
        try:
            found = self.server.json("GET", "/sessions", params={"name": self.project or "default", "limit": 1})
        except ServerError as error:
            if error.unavailable:
                raise
            return None
        return found[0]["id"] if isinstance(found, list) and found else None
