"""`groundlens-otel compare`: whether a release is better or worse than the one before."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..common.terminal import printable
from . import feed, reading, writing


class Form(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


_BY_SUFFIX = {".md": Form.MARKDOWN, ".html": Form.HTML, ".htm": Form.HTML, ".json": Form.JSON}


def compare(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="BEFORE AFTER", show_default=False, help="Two sources of spans or, with --by, any number."
        ),
    ],
    by: Annotated[
        str | None, typer.Option(metavar="KEY", help="Tell releases apart by this metadata key, or model or service.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="With --by, what the others are compared with.", show_default="the oldest"),
    ] = None,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit with 1 on a rise in flag rate that chance does not explain.")
    ] = False,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")
    ] = writing.STANDARD_OUTPUT,
    form: Annotated[
        Form | None, typer.Option("--format", case_sensitive=False, show_default="text, or what FILE ends in")
    ] = None,
    score: reading.Score = False,
    scorer: reading.ScorerName = "claims",
    model: reading.Model = None,
    calibration: reading.CalibrationFile = None,
    judge: reading.Judge = None,
    push: reading.Push = False,
    service: reading.Service = None,
    since: reading.Since = None,
    until: reading.Until = None,
    limit: reading.Limit = None,
    backend: reading.Backend = None,
    project: reading.Project = None,
) -> None:
    """Compare releases: flag rates with intervals, latency, tokens and cost, by node.

    \b
    groundlens-otel compare main.jsonl branch.jsonl --fail-if-worse -o comment.md
    groundlens-otel compare traces/ --by prompt_version
    """
    from ..report import comparison_formats as formats
    from ..report.comparison import Comparison
    from ..report.releases import release_of, releases_by

    if not by and (len(sources) != 2 or baseline):
        raise ValueError("compare takes BEFORE and AFTER, or else sources with --by KEY and perhaps --baseline")
    writing.refuse_to_overwrite(sources, output)
    chosen = feed.scorer_if(score, scorer, model, calibration, judge)
    searched = reading.with_search(
        sources, service=service, start=since, end=until, limit=limit, backend=backend, project=project
    )
    if by:
        with feed.traces(searched, chosen, push, "Comparing") as traces:
            releases, without_key = releases_by(by, traces, baseline)
    else:
        releases, without_key = [], 0
        for source in searched:
            with feed.traces([source], chosen, push, "Comparing") as traces:
                releases.append(release_of(reading.named([source]), traces))
    comparison = Comparison(releases, by, without_key)
    render = {
        Form.TEXT: formats.as_text,
        Form.MARKDOWN: formats.as_markdown,
        Form.HTML: formats.as_html,
        Form.JSON: formats.as_json,
    }[form or _BY_SUFFIX.get(output.suffix.lower(), Form.TEXT)]
    writing.write(output, [render(comparison)])
    if output != writing.STANDARD_OUTPUT:
        print(printable(f"Wrote {output}. {' '.join(formats.verdicts(comparison))}"), file=sys.stderr)
    if fail_if_worse and (comparison.found("worse") or comparison.unscored):
        raise typer.Exit(1)
