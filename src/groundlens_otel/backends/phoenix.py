"""Arize Phoenix. A score is a span annotation."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any
from urllib.parse import quote, unquote

from opentelemetry.util.re import parse_env_headers

from ..telemetry import attributes
from .backend import CACHE_CREATION_TOKENS, Send, Store, Stored, in_groups, variable
from .feedback import AUTHOR, Feedback
from .outline import Outline
from .search import Search

PAGE = 500  # spans; with their content, the 1,000 that Phoenix allows can be a very large answer
_IDS_IN_A_QUERY = 100
_ADDRESS = re.compile(r"(.*?)(?:/v1)?/projects/([^/]+)(?:/(?:traces|spans)/([0-9a-f]{32}))?(?:/.*)?")


class Phoenix(Store):
    title = "Phoenix"
    endpoint_variables = ("PHOENIX_COLLECTOR_ENDPOINT", "PHOENIX_ENDPOINT", "PHOENIX_BASE_URL")
    default_endpoint = "http://localhost:6006"
    project_variables = ("PHOENIX_PROJECT", "PHOENIX_PROJECT_NAME")
    version_path = "/arize_phoenix_version"

    def _api_url(self, url: str) -> str:
        """The collector's address is often given with the gRPC port, which takes no scores."""
        return re.sub(r":4317$", f":{variable('PHOENIX_PORT') or 6006}", super()._api_url(url))

    def _credentials(self) -> dict[str, str]:
        key = variable("PHOENIX_API_KEY")
        headers = parse_env_headers(variable("PHOENIX_CLIENT_HEADERS") or "", liberal=True)
        return {**({"authorization": f"Bearer {key}"} if key else {}), **headers}

    def _span_headers(self) -> dict[str, str]:
        # A header cannot hold every name, and older releases read only the resource. So it goes in both.
        return {"x-project-name": self.project} if self.project and self.project.isascii() else {}

    def resource_attributes(self) -> dict[str, Any]:
        return {"openinference.project.name": self.project}

    def attributes(self, span: Outline) -> dict[str, Any]:
        values = {
            "openinference.span.kind": span.kind.upper(),
            "input.value": span.input,
            "output.value": span.output,
            "metadata": span.metadata and json.dumps(span.metadata, ensure_ascii=False),
            "tag.tags": span.values.get(attributes.TAGS),
            attributes.SESSION_ID: span.session,
            CACHE_CREATION_TOKENS: span.values.get(attributes.CACHE_WRITE_TOKENS),
        }
        if span.kind == "llm" and span.output:  # or Phoenix would call it JSON, for the response id that it puts there
            values["output.mime_type"] = "text/plain"
        for number, document in enumerate(span.documents):  # Phoenix's own conversion drops those with no score
            for key in ("id", "content", "score"):
                values[f"retrieval.documents.{number}.document.{key}"] = document.get(key)
        return values

    def score_requests(self, scores: Sequence[Feedback], spans_are_stored: bool) -> Iterator[Send]:
        # Unless it is told to be synchronous, Phoenix itself holds on to a score until the span is there.
        path = f"/v1/span_annotations?sync={str(spans_are_stored).lower()}"
        for group in in_groups(scores, 100):
            yield partial(self.server.request, "POST", path, json={"data": [_annotation(score) for score in group]})

    @classmethod
    def locate(cls, path: str, fragment: str, query: str) -> tuple[str, dict[str, str]] | None:
        found = _ADDRESS.fullmatch(path)
        return found and (found[1], {"project": unquote(found[2]), "traceID": found[3] or ""})

    def read(self, search: Search, with_feedback: bool) -> Iterator[Stored]:
        for chosen in self._selections(search):
            for spans in self._pages("spans", limit=PAGE, **chosen):
                yield Stored(spans, list(self._feedback(spans)) if with_feedback else [])

    def _selections(self, search: Search) -> Iterator[dict[str, Any]]:
        """Traces are chosen first: a range of times that was put to spans would cut the traces at its ends."""
        if search.trace_id:
            yield {"trace_id": search.trace_id}
        elif search == Search():
            yield {}
        else:
            start, end = (edge and edge.isoformat() for edge in (search.start, search.end))
            pages = self._pages("traces", limit=PAGE, start_time=start, end_time=end, sort="start_time", order="desc")
            traces = (trace["trace_id"] for trace in islice(chain.from_iterable(pages), search.limit))
            yield from ({"trace_id": group} for group in in_groups(traces, _IDS_IN_A_QUERY))

    def _feedback(self, spans: list[dict[str, Any]]) -> Iterator[Feedback]:
        traces = {span["context"]["span_id"]: span["context"]["trace_id"] for span in spans}
        roots = [span["context"]["trace_id"] for span in spans if not span["parent_id"]]
        for target, ids in (("span", list(traces)), ("trace", roots)):
            for group in in_groups(ids, _IDS_IN_A_QUERY):
                pages = self._pages(f"{target}_annotations", limit=1000, **{f"{target}_ids": group})
                for item in chain.from_iterable(pages):
                    by_person, result = item["annotator_kind"] == "HUMAN", item.get("result") or {}
                    if by_person or item.get("identifier") == AUTHOR:
                        yield Feedback(
                            item.get("trace_id") or traces[item["span_id"]],
                            item.get("span_id", ""),
                            result.get("score"),
                            result.get("label") or "",
                            result.get("explanation") or "",
                            item.get("metadata") or {},
                            item["name"],
                            by_person,
                        )

    def _pages(self, what: str, **query: Any) -> Iterator[list[dict[str, Any]]]:
        path = f"/v1/projects/{quote(self.project or 'default', safe='')}/{what}"
        while True:
            page = self.server.json("GET", path, params=query)
            yield page["data"]
            if page.get("next_cursor") in (None, "", query.get("cursor")):
                return
            query["cursor"] = page["next_cursor"]


def _annotation(score: Feedback) -> dict[str, Any]:
    return {
        "span_id": score.span_id,
        "name": score.name,
        "annotator_kind": "CODE",
        "identifier": AUTHOR,  # a second annotation with the same one replaces the first
        "metadata": dict(score.details),
        "result": {"score": score.score, "label": score.label, "explanation": score.explanation},
    }
