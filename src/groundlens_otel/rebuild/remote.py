"""Traces on a server: reading them, writing their verdicts back, and taking the labels that people gave them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from ..backends import jaeger_api
from ..backends.backend import Store
from ..backends.connection import ServerError, without_password
from ..backends.directory import store_at
from ..backends.feedback import NAME, Feedback, verdict_on
from ..backends.judgements import judgements
from ..backends.search import Search
from ..common.terminal import printable
from ..grounding.types import UnscorableError
from ..telemetry import attributes
from .detection import SpanGroup, read_records
from .exchanges import exchange
from .framing import Readable
from .joining import stored
from .limits import SpanFileError
from .recorded import Recorded
from .spans import SpanRecord
from .tree import SpanTree

logger = logging.getLogger("groundlens_otel")

_PUSHED_AT_ONCE = 100


def read_url(url: str, read: Callable[[Readable, str], Iterator[SpanGroup]], with_pushed: bool) -> Iterator[SpanGroup]:
    with _named(url) as name:
        if found := store_at(url):
            for spans, feedback in _pages(*found, name, with_pushed):
                pushed = {(f.trace_id, f.span_id): f for f in feedback if f.name == NAME and not f.by_person}
                for span in spans:
                    if span.key in pushed and attributes.SCORE not in span.attributes:
                        span.attributes.pop(attributes.UNSCORED_REASON, None)
                        span.attributes.update(pushed[span.key].as_attributes())
                yield SpanGroup(spans)
            return
        trace_ids: set[str] = set()
        with jaeger_api.fetch(url) as body:
            for group in read(body, name):
                trace_ids.update(span.trace_id for span in group.spans)
                yield group
    if str(len(trace_ids)) == jaeger_api.search_limit(url):
        logger.warning("%s: the search reached its limit of %d traces; raise --limit", printable(name), len(trace_ids))


class Pusher:
    """Sends verdicts to the one source, and waits for each. A verdict that is there already is replaced."""

    def __init__(self, sources: list[str]) -> None:
        if len(sources) != 1:
            raise ValueError("--push takes one source, to which it writes the scores")
        self._url, self._store = sources[0], _store(sources[0], "--push")[0]
        self._waiting: list[Feedback] = []
        self.server = self._store.server.name
        self.count = 0

    def add(self, spans: list[SpanRecord]) -> None:
        self._waiting += filter(None, (verdict_on(*span.key, span.attributes) for span in spans))
        if len(self._waiting) >= _PUSHED_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        with _named(self._url):
            for send in self._store.score_requests(self._waiting, spans_are_stored=True):
                send()
        self.count += len(self._waiting)
        self._waiting.clear()


def labelled_examples(url: str, name: str | None) -> list[dict[str, Any]]:
    """For `calibrate`. A label on a node, a graph or a whole trace is taken to be about the last reply in it."""
    store, search = _store(url, "Reading labels")
    labels: list[Feedback] = []

    def groups() -> Iterator[SpanGroup]:
        for spans, feedback in _pages(store, search, without_password(url), with_feedback=True):
            labels.extend(item for item in feedback if item.by_person)
            yield SpanGroup(spans)

    with _named(url), stored(groups()) as traces:
        judged: dict[str, dict[str, bool]] = defaultdict(dict)
        for (trace_id, span_id), wrong in judgements(labels, name).items():
            judged[trace_id][span_id] = wrong
        found = [each for spans in traces for each in _examples(spans, judged.get(spans[0].trace_id, {}))]
    if None in found:
        logger.warning("Left out the labels on spans that hold no reply, or not all of it: %d", found.count(None))
    return list(filter(None, found))


def _examples(spans: list[SpanRecord], judged: dict[str, bool]) -> Iterator[dict[str, Any] | None]:
    if not judged:
        return
    tree, recorded = SpanTree(spans), Recorded(spans)
    last_reply: dict[str, SpanRecord] = {}  # beneath each span
    for call in tree.with_role("model"):
        above: SpanRecord | None = call
        if exchange(call).output_text.strip() and not call.flag(attributes.GUARD_REJECTED):
            last_reply[""] = call
            while above:
                last_reply[above.span_id], above = call, tree.parent(above)
        last_reply[call.span_id] = call
    # A label on the call itself comes last, and so has its way.
    targets = sorted(judged.keys() & last_reply.keys(), key=lambda target: last_reply[target].span_id == target)
    yield from [None] * (len(judged) - len(targets))
    for key, wrong in {last_reply[target].key: judged[target] for target in targets}.items():
        example = None
        with suppress(UnscorableError):
            example = {**asdict(recorded.answer(tree.by_key[key])), "hallucinated": wrong}
        yield example


def _store(url: str, purpose: str) -> tuple[Store, Search]:
    with _named(url):
        found = store_at(url) if url.lower().startswith(("http://", "https://")) else None
        if found is None:
            raise ValueError(f"{purpose} needs a URL of Phoenix or MLflow")
        return found


def _pages(
    store: Store, search: Search, name: str, with_feedback: bool
) -> Iterator[tuple[list[SpanRecord], list[Feedback]]]:
    try:
        for number, page in enumerate(store.read(search, with_feedback), 1):
            groups = read_records([(f"page {number}", page.spans)], name)
            yield [span for group in groups for span in group.spans], page.feedback
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"the answer is not one that {store.title} gives; check the address") from None


@contextmanager
def _named(url: str) -> Iterator[str]:
    """Puts the URL, less any password, before each error."""
    name = without_password(url)
    try:
        yield name
    except ServerError as error:
        raise OSError(f"{name}: {error.in_full()}") from None
    except SpanFileError:
        raise
    except ValueError as error:
        raise SpanFileError(f"{name}: {error}") from None
