"""`groundlens-otel serve`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from ..grounding.hub import DEFAULT_MODEL
from . import reading


def serve(
    endpoint: Annotated[
        str | None,
        Option(metavar="URL", envvar="OTEL_EXPORTER_OTLP_ENDPOINT", help="The OTLP/HTTP receiver to forward to."),
    ] = None,
    backend: Annotated[
        str | None,
        Option(metavar="NAME", help="phoenix, mlflow, langfuse or langsmith: forward there, with verdicts as scores."),
    ] = None,
    project: Annotated[str | None, Option(metavar="NAME", help="The back end's project or experiment.")] = None,
    host: Annotated[str, Option(help="The address to listen on. There is no authentication.")] = "127.0.0.1",
    grpc_port: Annotated[int, Option(min=0, max=65535, help="For OTLP/gRPC. 0 takes a free port.")] = 4317,
    http_port: Annotated[int, Option(min=0, max=65535, help="For OTLP/HTTP and /health. 0 takes a free port.")] = 4318,
    scorer: Annotated[str, Option(envvar="GROUNDLENS_SCORER", help="claims, nli or geometric.")] = "claims",
    model: Annotated[str, Option(envvar="GROUNDLENS_MODEL", help="A hub name or a folder.")] = DEFAULT_MODEL,
    calibration: Annotated[
        Path | None, Option(envvar="GROUNDLENS_CALIBRATION", help="A file from `groundlens-otel calibrate`.")
    ] = None,
    judge: reading.Judge = None,
    max_request_mib: Annotated[int, Option(min=1, max=1024, help="The largest request, once decompressed.")] = 64,
    max_pending: Annotated[int, Option(min=1, help="Requests held at once. Others are told to retry.")] = 16,
) -> None:
    """Take OTLP, score the model calls that carry content, and forward everything."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read on import; our own messages say the same more plainly
    import asyncio

    from opentelemetry.util.re import parse_env_headers

    from ..backends.directory import backend_named
    from ..serve.server import ReplicaOptions, run_until_stopped

    destination = backend_named(backend, endpoint, project) if backend else None
    if not (url := destination.server.url if destination else endpoint):
        raise ValueError("serve needs --endpoint or --backend, to forward to")
    headers = parse_env_headers(os.environ.get("OTEL_EXPORTER_OTLP_HEADERS", ""), liberal=True)
    options = ReplicaOptions(
        url, host, grpc_port, http_port, max_request_mib * 2**20, max_pending, headers, destination
    )
    # Loaded before listening: a replica with no model must not look healthy.
    asyncio.run(run_until_stopped(reading.chosen_scorer(scorer, model, calibration, judge), options))
