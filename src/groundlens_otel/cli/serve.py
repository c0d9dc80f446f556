"""`groundlens-otel serve`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from ..grounding.hub import DEFAULT_MODEL


def serve(
    endpoint: Annotated[
        str,
        Option(metavar="URL", envvar="OTEL_EXPORTER_OTLP_ENDPOINT", help="The OTLP/HTTP receiver to forward to."),
    ],
    host: Annotated[str, Option(help="The address to listen on. There is no authentication.")] = "127.0.0.1",
    grpc_port: Annotated[int, Option(min=0, max=65535, help="For OTLP/gRPC. 0 takes a free port.")] = 4317,
    http_port: Annotated[int, Option(min=0, max=65535, help="For OTLP/HTTP and /health. 0 takes a free port.")] = 4318,
    scorer: Annotated[str, Option(envvar="GROUNDLENS_SCORER", help="claims, nli or geometric.")] = "claims",
    model: Annotated[str, Option(envvar="GROUNDLENS_MODEL", help="A hub name or a folder.")] = DEFAULT_MODEL,
    calibration: Annotated[
        Path | None, Option(envvar="GROUNDLENS_CALIBRATION", help="A file from `groundlens-otel calibrate`.")
    ] = None,
    max_request_mib: Annotated[int, Option(min=1, max=1024, help="The largest request, once decompressed.")] = 32,
    max_pending: Annotated[int, Option(min=1, help="Requests held at once. Others are told to retry.")] = 16,
) -> None:
    """Take OTLP, score the model calls that carry content, and forward everything."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read on import; our own messages say the same more plainly
    import asyncio

    from opentelemetry.util.re import parse_env_headers

    from ..grounding import UnscorableError, make_scorer
    from ..serve.server import Options, run_until_stopped

    headers = parse_env_headers(os.environ.get("OTEL_EXPORTER_OTLP_HEADERS", ""), liberal=True)
    options = Options(endpoint, host, grpc_port, http_port, max_request_mib * 2**20, max_pending, headers)
    chosen = make_scorer(scorer, model=model, calibration=calibration)
    try:
        getattr(chosen, "load", int)()  # before listening: a replica with no model must not look healthy
    except UnscorableError as error:
        raise OSError(str(error)) from None
    asyncio.run(run_until_stopped(chosen, options))
