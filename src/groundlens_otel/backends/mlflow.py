"""MLflow. A score is a feedback assessment, and a project is an experiment."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, quote

from ..telemetry import attributes
from .backend import Send, Store, Stored, variable
from .connection import ServerError, basic
from .feedback import AUTHOR, Feedback
from .outline import Outline
from .search import Search

PAGE = 500  # traces; the most that MLflow gives
_TRACES = "/api/3.0/mlflow/traces"
_ARTIFACT = "/ajax-api/2.0/mlflow/get-trace-artifact"
_EXPERIMENTS = "/api/2.0/mlflow/experiments"


class MLflow(Store):
    title = "MLflow"
    endpoint_variables = ("MLFLOW_TRACKING_URI",)
    default_endpoint = "http://localhost:5000"
    project_variables = ("MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME")
    version_path = "/version"
    _experiment_id = ""

    def _credentials(self) -> dict[str, str]:
        user, token = variable("MLFLOW_TRACKING_USERNAME"), variable("MLFLOW_TRACKING_TOKEN")
        key = basic(user, variable("MLFLOW_TRACKING_PASSWORD") or "") if user else token and f"Bearer {token}"
        headers = {"authorization": key, "x-mlflow-workspace": variable("MLFLOW_WORKSPACE")}
        return {name: value for name, value in headers.items() if value}

    def _span_headers(self) -> dict[str, str]:
        return {"x-mlflow-experiment-id": self._experiment(create=True)}

    def attributes(self, span: Outline) -> dict[str, Any]:
        values = {attributes.SESSION_ID: span.session}
        if span.kind == "llm":  # MLflow reads these by itself
            return values
        documents = [{"id": each.get("id"), "page_content": each.get("content")} for each in span.documents]
        return values | {
            "mlflow.spanType": span.kind.upper(),
            "mlflow.spanInputs": span.input,
            "mlflow.spanOutputs": json.dumps(documents, ensure_ascii=False) if documents else span.output,
        }

    def score_requests(self, scores: Sequence[Feedback], spans_are_stored: bool) -> Iterator[Send]:
        return (partial(self._assess, score) for score in scores)

    def _assess(self, score: Feedback) -> None:
        path, own_id = f"{_TRACES}/tr-{score.trace_id}/assessments", f"a-{score.id.hex}"
        assessment = {
            "assessment_id": own_id,
            "assessment_name": score.name,
            "span_id": score.span_id,
            "source": {"source_type": "CODE", "source_id": AUTHOR},
            "feedback": {"value": score.score},
            "rationale": score.explanation,
            "metadata": dict(score.details),
        }
        try:
            self.server.request("POST", path, json={"assessment": assessment})
        except ServerError as error:
            if error.status not in (400, 409, 500):  # 500 is how MLflow says that the id is taken
                raise
            update = {"assessment": assessment, "update_mask": "feedback,rationale,metadata"}
            try:
                self.server.request("PATCH", f"{path}/{own_id}", json=update)
            except ServerError:
                raise error from None

    @classmethod
    def locate(cls, path: str, fragment: str, query: str) -> tuple[str, dict[str, str]] | None:
        page = re.match(r"/experiments/(\d+)[^?]*\??(.*)", fragment)
        base, is_api, _ = path.partition("/api/3.0/mlflow/")
        if not (page or is_api):
            return None
        options = dict(parse_qsl(page[2] if page else query))
        trace_id = next(filter(None, map(options.get, ("selectedEvaluationId", "traceId", "trace_id"))), "")
        return base, {"project": page[1] if page else "", "traceID": trace_id}

    def read(self, search: Search, with_feedback: bool) -> Iterator[Stored]:
        chosen = [f"tr-{search.trace_id.removeprefix('tr-')}"] if search.trace_id else self._trace_ids(search)
        for trace_id in islice(chosen, search.limit):
            trace = self._trace(trace_id)
            assessments = trace.get("trace_info", {}).get("assessments", ()) if with_feedback else ()
            yield Stored(trace.get("spans", []), list(filter(None, map(_feedback, assessments))))

    def _trace(self, trace_id: str) -> Any:
        try:
            return self.server.json("GET", f"{_TRACES}/get", params={"trace_id": trace_id, "allow_partial": "true"})[
                "trace"
            ]
        except ServerError as error:
            if error.unavailable:
                raise
        # Older clients keep a trace's spans as an artifact, which only the UI's route gives out.
        info = self.server.json("GET", f"{_TRACES}/{quote(trace_id, safe='')}")["trace"]
        return info | self.server.json("GET", _ARTIFACT, params={"request_id": trace_id})

    def _trace_ids(self, search: Search) -> Iterator[str]:
        """Newest first."""
        location = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": self._experiment(create=False)}}
        edges = {">=": search.start, "<": search.end}
        times = [f"attributes.timestamp_ms {sign} {int(at.timestamp() * 1000)}" for sign, at in edges.items() if at]
        query = {"locations": [location], "max_results": min(PAGE, search.limit or PAGE), "filter": " AND ".join(times)}
        while True:
            page = self.server.json("POST", f"{_TRACES}/search", json=query)
            yield from (trace["trace_id"] for trace in page.get("traces", ()))
            if page.get("next_page_token") in (None, "", query.get("page_token")):
                return
            query["page_token"] = page["next_page_token"]

    def _experiment(self, create: bool) -> str:
        """The project is an experiment's id if it is a number, and otherwise its name."""
        if not self.project or (self.project.isdecimal() and self.project != variable("MLFLOW_EXPERIMENT_NAME")):
            return self.project or "0"
        if not self._experiment_id:
            find = partial(
                self.server.json, "GET", f"{_EXPERIMENTS}/get-by-name", params={"experiment_name": self.project}
            )
            try:
                found = find()
            except ServerError as error:
                if error.status != 404 or not create:
                    raise
                with suppress(ServerError):  # another process may have just made it
                    self.server.request("POST", f"{_EXPERIMENTS}/create", json={"name": self.project})
                found = find()
            self._experiment_id = found["experiment"]["experiment_id"]
        return self._experiment_id


def _feedback(item: dict[str, Any]) -> Feedback | None:
    source, value = item.get("source", {}), item.get("feedback", {}).get("value")
    by_person = source.get("source_type") == "HUMAN"
    # An assessment that a person has overridden is no longer valid. Ours is still what we said.
    if value is None or not (item.get("valid", True) if by_person else source.get("source_id") == AUTHOR):
        return None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return Feedback(
        item["trace_id"].removeprefix("tr-"),
        item.get("span_id", ""),
        value if is_number else None,
        "" if is_number else str(value),
        item.get("rationale", ""),
        item.get("metadata", {}),
        item["assessment_name"],
        by_person,
    )
