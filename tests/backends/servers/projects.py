"""One project on a real server, seen through that server's API and none of our own code."""

import json
from typing import NamedTuple
from urllib.parse import quote

import requests

from tests.backends import shop
from tests.support import until


class Shown(NamedTuple):
    name: str
    kind: str
    input: str
    output: str
    tokens: int | None


class Project:
    def __init__(self, url, name):
        self.url, self.name = url, name
        self.source = f"{url}?project={quote(name)}"

    def deliver(self, spans):
        before = len(self.spans())
        shop.deliver(spans, self.backend, endpoint=self.url, project=self.name)
        until(lambda: len(self.spans()) == before + len(spans))

    def ask(self, method, path, **options):
        """None for what is not there."""
        response = requests.request(method, self.url + path, timeout=120, **options)
        if response.status_code == 404:
            return None
        assert response.ok, response.text
        return response.json() if response.content else {}


class PhoenixProject(Project):
    backend = "phoenix"

    def spans(self):
        return (self.ask("GET", f"/v1/projects/{self.name}/spans?limit=1000") or {"data": []})["data"]

    def shown(self):
        return [
            Shown(span["name"], span["span_kind"], *map(span["attributes"].get, names))
            for span in self.spans()
            for names in [("input.value", "output.value", "llm.token_count.prompt")]
        ]

    def sessions_and_users(self):
        roots = [span["attributes"] for span in self.spans() if not span["parent_id"]]
        return {(values.get("session.id"), values.get("user.id")) for values in roots}

    def scores(self):
        found = self.ask("GET", f"/v1/projects/{self.name}/span_annotations?identifier=groundlens&limit=1000")
        results = [(item["span_id"], item["result"]) for item in (found or {"data": []})["data"]]
        return [(span_id, each["score"], each["label"], each["explanation"]) for span_id, each in results]

    def label(self, trace_id, span_id, name, value):
        kind, target = ("span", span_id) if span_id else ("trace", trace_id)
        item = {f"{kind}_id": target, "name": name, "annotator_kind": "HUMAN", "result": {"label": value}}
        assert self.ask("POST", f"/v1/{kind}_annotations?sync=true", json={"data": [item]})

    def page(self, trace_id):
        return f"{self.url}/projects/{self.ask('GET', f'/v1/projects/{self.name}')['data']['id']}/traces/{trace_id}"


class MLflowProject(Project):
    backend = "mlflow"

    def experiment(self):
        found = self.ask("GET", "/api/2.0/mlflow/experiments/get-by-name", params={"experiment_name": self.name})
        return found and found["experiment"]["experiment_id"]

    def location(self):
        return {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": self.experiment()}}

    def traces(self):
        query = {"locations": [self.location()], "max_results": 500}
        return (
            self.ask("POST", "/api/3.0/mlflow/traces/search", json=query).get("traces", []) if self.experiment() else []
        )

    def spans(self):
        path = "/ajax-api/3.0/mlflow/get-trace-artifact?request_id="  # as its UI gets them
        return [span for trace in self.traces() for span in self.ask("GET", path + trace["trace_id"])["spans"]]

    def shown(self):
        return [
            Shown(
                span["name"],
                values["mlflow.spanType"].strip('"').replace("CHAT_MODEL", "LLM"),
                values.get("mlflow.spanInputs"),
                values.get("mlflow.spanOutputs"),
                json.loads(values.get("mlflow.chat.tokenUsage", "{}")).get("input_tokens"),
            )
            for span in self.spans()
            for values in [span["attributes"]]
        ]

    def sessions_and_users(self):
        metadata = [trace["trace_metadata"] for trace in self.traces()]
        return {(values.get("mlflow.trace.session"), values.get("mlflow.trace.user")) for values in metadata}

    def scores(self):
        items = [item for trace in self.traces() for item in trace.get("assessments", ())]
        ours = [item for item in items if item["source"]["source_type"] == "CODE"]
        return [
            (each["span_id"], each["feedback"]["value"], each["metadata"]["label"], each["rationale"]) for each in ours
        ]

    def label(self, trace_id, span_id, name, value):
        source = {"source_type": "HUMAN", "source_id": "test"}
        item = {"assessment_name": name, "span_id": span_id, "source": source, "feedback": {"value": value}}
        assert self.ask("POST", f"/api/3.0/mlflow/traces/tr-{trace_id}/assessments", json={"assessment": item})

    def page(self, trace_id):
        return f"{self.url}/#/experiments/{self.experiment()}/traces?selectedEvaluationId=tr-{trace_id}"
