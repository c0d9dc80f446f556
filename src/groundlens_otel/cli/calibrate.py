"""`groundlens-otel calibrate`: thresholds, weights and a DGI direction from a user's own examples."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.terminal import printable
from ..grounding import UnscorableError, make_scorer
from ..grounding.calibration import Calibration
from ..grounding.hub import DEFAULT_MODEL
from . import reading

if TYPE_CHECKING:
    from ..grounding.tuning import Outcomes


def calibrate(
    labelled: Annotated[
        str,
        typer.Argument(
            metavar="LABELS", help="The file that a report saves, JSON, JSON lines, CSV, or a Phoenix or MLflow URL."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("calibration.json"),
    false_alarm_rate: Annotated[float, typer.Option(help="The share of right answers that may be flagged.")] = 0.05,
    scorer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="claims, nli or geometric; repeatable.", show_default="claims, geometric"),
    ] = None,
    model: Annotated[
        str,
        typer.Option(metavar="NAME", envvar="GROUNDLENS_MODEL", help="The embedding model: a hub name or a folder."),
    ] = DEFAULT_MODEL,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="With a URL, the annotation to read.")] = None,
    backend: reading.Backend = None,
    project: reading.Project = None,
    since: reading.Since = None,
    limit: reading.Limit = None,
) -> None:
    """Fit thresholds, weights and a DGI direction to your own labelled answers.

    Each example has "response" and "hallucinated" (true or false), and may have "question", "context", "node"
    and "group".
    Three sources in ten are held back, to measure the result on.

    \b
    groundlens-otel calibrate labels.json
    groundlens-otel calibrate labelled.csv --false-alarm-rate 0.02 -o calibration.json
    """
    from ..grounding.labelled import read_labelled, rows_from
    from ..grounding.tuning import Tuner
    from ..rebuild.sources import is_url

    scorers = list(dict.fromkeys(name.strip().lower() for name in scorer or ("claims", "geometric")))
    for name in scorers:
        make_scorer(name, model=model)
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"--false-alarm-rate must be between 0 and 1, such as 0.05, not {false_alarm_rate:g}")
    (source,) = reading.with_search([labelled], backend=backend, project=project, start=since, limit=limit)
    named = reading.named([labelled])
    rows = rows_from(reading.labelled_at(source, label), named) if is_url(source) else read_labelled(Path(source))
    if (
        output.is_dir()
        or not output.parent.is_dir()
        or (output.exists() and not is_url(source) and output.samefile(source))
    ):
        raise ValueError(f"{output}: --output must name a file in a folder that exists, and not the examples")

    try:
        with reading.progress("Scoring", None) as advance:
            tuner = Tuner(rows, scorers, model, lambda: advance(1))
            calibration = tuner.fit(false_alarm_rate)
            before, after = tuner.measure(Calibration()), tuner.measure(calibration)
            kept, unchanged = tuner.better_of(calibration, false_alarm_rate)
    except UnscorableError as error:
        raise OSError(str(error)) from error
    except ValueError as error:
        raise ValueError(f"{named}: {error}") from error
    output.write_text(kept.to_json(model), encoding="utf-8")

    typer.echo(f"Held back {len(tuner.held_back)} of {len(rows)} rows. On those, before -> after:")
    for method, threshold in calibration.thresholds:
        count = tuner.fitted_on[method]
        typer.echo(f"{method}: flags below {threshold:.3f}, fitted on {count} right answers")
        typer.echo(_comparison(before[method], after[method]))
        if method in unchanged:
            typer.echo("  The default settings did better, so the file keeps them.")
        elif weights := calibration.weights_for(method):
            changes = sorted(weights.items(), key=lambda item: -abs(item[1]))[:3]
            typer.echo(printable(f"  reweighed most: {', '.join(f'{name} {by:+.1f}' for name, by in changes)}"))
        if (count + 1) * false_alarm_rate < 1:
            typer.echo(f"  So few can promise no rate under {1 / (count + 1):.1%}: add more right answers.")
    if calibration.direction:
        typer.echo("Fitted a DGI direction.")
    typer.echo(printable(f"Wrote {output}. Use it with GROUNDLENS_CALIBRATION={shlex.quote(str(output))}"))


def _comparison(before: "Outcomes", after: "Outcomes") -> str:
    return (
        f"  false alarms   {_share(before.right)} -> {_share(after.right)}\n"
        f"  faults caught  {_share(before.wrong)} -> {_share(after.wrong)}"
    )


def _share(flags: list[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "no rows"
