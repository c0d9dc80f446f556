"""Turns traces into a page, one trace at a time. No text from a trace reaches a script, a style or an id."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, NamedTuple

from markupsafe import Markup

from ..grounding.types import Answer, Passage
from ..rebuild import AgentTrace
from ..rebuild.recorded import Memory
from ..telemetry.content import encodable
from . import index
from .answers import answers_of, label_draft, relevant_first
from .cards import Card
from .overview import Overview
from .packs import Keep, Shards
from .templating import macros, whole_page
from .view import TraceView

# A browser without scripts cannot unpack anything, so the worst runs are in the page as plain markup too.
_MOST_PLAIN_RUNS = 40
_MOST_PLAIN_SPANS = 2_000
_PLAIN_CHARACTERS = 800_000
_SHORT_TEXT = 80  # no longer than a reference to it would be


def render_html(traces: Iterable[AgentTrace], *, framed: bool = False) -> str:
    """One self-contained page. `framed` makes its links work in an iframe's `srcdoc`."""
    packs: dict[str, str] = {}
    return Report(traces, packs.__setitem__).page(packs, framed=framed)


class Flagged(NamedTuple):
    """A flagged step, as a later turn links to it."""

    anchor: str
    node: str


@dataclass
class ShownRun:
    """A trace as the templates get it. Long texts are written as references to the page's store.

    With `shown`, the markup is to be read without scripts: a text stands in full the first time, and is linked after.
    """

    view: TraceView
    answers: dict[Card, Answer]
    shards: Shards
    flagged: dict[str, Flagged]
    shown: set[int] | None = None

    def text(self, text: str) -> Markup:
        if len(text) <= _SHORT_TEXT:
            return Markup("<pre>{}</pre>").format(text)
        number = self.shards.number_of(text)
        if self.shown is None:
            return Markup(f'<pre data-text="{number}"></pre>')
        if number in self.shown:
            return Markup(f'<pre data-text="{number}"><a href="#x{number}">Shown earlier</a></pre>')
        self.shown.add(number)
        return Markup('<pre id="x{}">{}</pre>').format(number, text)

    def evidence(self, call: Card) -> list[Passage]:
        return relevant_first(call, self.answers.get(call))

    def earlier_turns(self, call: Card) -> list[Flagged]:
        return [self.flagged[source] for source in call.outside_sources if source in self.flagged]


class Report:
    """Reads traces, oldest first, and hands `keep` each pack as soon as it is full."""

    def __init__(self, traces: Iterable[AgentTrace], keep: Keep) -> None:
        self._overview, self._shards, self._rows = Overview(), Shards(keep), index.Rows()
        self._flagged: dict[str, Flagged] = {}  # by span id
        self._worst: list[ShownRun] = []
        self._memory = Memory()
        self._anchors: set[str] = set()
        views = map(TraceView, traces)
        first_two = list(islice(views, 2))
        self._many = len(first_two) > 1
        for view in chain(first_two, views):
            if view.anchor not in self._anchors:
                self._add(view)

    def page(self, packs: dict[str, str], *, framed: bool = False, folder: str = "") -> str:
        """`packs` are those to hold in the page. The script looks for any other in `folder`."""
        plain = list(self._plain_runs())
        self._shards.finish()
        page = whole_page(
            "page.html",
            script="main.js",
            framed=framed,
            in_folder=bool(folder),
            many=self._many,
            overview=self._overview,
            plain=plain,
            packs=self._rows.finish() | packs,
            folder=folder,
            first_texts=self._shards.first_texts,
        )
        return encodable(page)

    def _add(self, view: TraceView) -> None:
        self._anchors.add(view.anchor)
        self._overview.add(view)
        self._rows.add(view, self._shards.current)
        run = ShownRun(view, answers_of(view, self._memory), self._shards, self._flagged)
        steps = [call for call in view.calls if call.step]
        packed: dict[str, Any] = {
            "id": view.anchor,
            "trace": macros("trace.html").trace_body(run, True) if self._many else "",
            "turn": macros("chat.html").turn(run) if self._many and view.trace.conversation_id else "",
            "labels": {call.anchor: label_draft(call, run.answers.get(call), self._shards.number_of) for call in steps},
        }
        span_ids = [span.span_id for span in view.trace.spans]
        self._shards.add(packed, index.own_texts(view), index.given_texts(view), span_ids)
        self._flagged |= {
            call.span.span_id: Flagged(call.anchor, call.node) for call in steps if call.state == "flagged"
        }
        bisect.insort(self._worst, run, key=lambda run: run.view.rank)
        while self._worst[_MOST_PLAIN_RUNS:] or (self._worst[1:] and self._plain_spans() > _MOST_PLAIN_SPANS):
            self._worst.pop()

    def _plain_spans(self) -> int:
        return sum(len(run.view.trace.spans) for run in self._worst)

    def _plain_runs(self) -> Iterator[tuple[TraceView, Markup]]:
        shown: set[int] = set()
        room = _PLAIN_CHARACTERS
        for run in self._worst:
            markup = macros("trace.html").trace_body(replace(run, shown=shown), self._many)
            yield run.view, markup
            if (room := room - len(markup)) < 0:
                return
