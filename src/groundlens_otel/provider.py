"""`setup_tracing()`: providers and exporters for an application that has none."""

import atexit
import os
from collections.abc import Callable
from concurrent.futures import wait
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import _logs, metrics, trace
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter

from .backends.span_file import SpanFileExporter
from .common.shield import logger
from .common.threads import keep_ready, start_call

EXPORT_AT_EXIT_SECONDS = 5.0
_QUEUED_SPANS = 8192  # the SDK's 2,048 is too few for a burst of runs

_PROTOCOLS = {"grpc": "grpc", "http/protobuf": "http", "http": "http"}
_EXPORTERS = {
    "traces": ("trace_exporter", "OTLPSpanExporter"),
    "metrics": ("metric_exporter", "OTLPMetricExporter"),
    "logs": ("_log_exporter", "OTLPLogExporter"),
}


def setup_tracing(
    service_name: str | None = None,
    *,
    endpoint: str | None = None,
    file: str | os.PathLike[str] | None = None,
    protocol: str | None = None,
    backend: str | None = None,
    project: str | None = None,
) -> TracerProvider:
    """Install global providers, and return the tracer provider. The standard OTEL_* variables apply.

    Spans are appended to `file` as OTLP JSON lines. Spans, metrics and log events go to the OTLP `endpoint`, by the
    `protocol` "grpc" or "http/protobuf" (by default gRPC only for port 4317). With neither, they go to the
    endpoint in the environment, or else to a Collector on this machine.

    With `backend` ("phoenix", "mlflow", "langfuse" or "langsmith"), spans go there, and each verdict as a score.
    `endpoint` is then its base URL, and `project` its project or experiment. Both default to its usual variables.
    """
    queue_size = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else _QUEUED_SPANS
    if backend is None:
        if project is not None:
            raise ValueError("project names a back end's project, so it needs backend.")
        to_backend = None
        otlp = {signal: _otlp_exporter(signal, endpoint, protocol, by_default=file is None) for signal in _EXPORTERS}
    else:
        from .backends.span_processor import BackendSpanProcessor

        to_backend = BackendSpanProcessor(backend, endpoint=endpoint, project=project, max_queue_size=queue_size)
        otlp = {signal: _exporter_beside(to_backend.endpoint, signal, protocol) for signal in _EXPORTERS}
    exporters: list[SpanExporter] = []
    if file is not None:  # first, so that an endpoint that is down cannot delay it
        exporters.append(SpanFileExporter(file))
    if "console" in _chosen_exporters("traces"):
        exporters.append(ConsoleSpanExporter())
    if otlp["traces"] is not None:
        exporters.append(otlp["traces"])

    resource = Resource.create({SERVICE_NAME: service_name} if service_name else {})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=queue_size))
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(provider)
    else:
        logger.warning("There is a global tracer provider already. Pass this one to instrument(tracer_provider=...).")
    shutdowns: list[Callable[[], object]] = [provider.shutdown]
    if otlp["metrics"] is not None:
        meters = MeterProvider([PeriodicExportingMetricReader(otlp["metrics"])], resource, shutdown_on_exit=False)
        metrics.set_meter_provider(meters)
        shutdowns.append(meters.shutdown)
    if otlp["logs"] is not None:
        loggers = LoggerProvider(resource, shutdown_on_exit=False)
        loggers.add_log_record_processor(BatchLogRecordProcessor(otlp["logs"]))
        _logs.set_logger_provider(loggers)
        shutdowns.append(loggers.shutdown)
    _shut_down_at_exit(shutdowns, bounded=any(otlp.values()))
    if to_backend is not None:
        provider.add_span_processor(to_backend)
        atexit.register(to_backend.shutdown)  # it bounds its own wait, and may need longer than the others
    return provider


def _shut_down_at_exit(shutdowns: list[Callable[[], object]], bounded: bool) -> None:
    """Left to themselves, the providers would each retry a dead endpoint in turn."""
    if not bounded:
        atexit.register(shutdowns[0])
        return
    keep_ready(len(shutdowns))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: keep_ready(len(shutdowns)))
    atexit.register(lambda: wait([start_call(shutdown) for shutdown in shutdowns], EXPORT_AT_EXIT_SECONDS))


def _chosen_exporters(signal: str) -> list[str]:
    names = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").lower().split(",")
    return [name.strip() for name in names if name.strip()]


def _otlp_variable(signal: str, name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


def _exporter_beside(backend_url: str, signal: str, protocol: str | None) -> Any:
    """An OTLP endpoint in the environment still gets its signal, unless it is the back end itself."""
    if urlsplit(_otlp_variable(signal, "ENDPOINT") or "").netloc == urlsplit(backend_url).netloc:
        return None
    return _otlp_exporter(signal, None, protocol, by_default=False)


def _otlp_exporter(signal: str, endpoint: str | None, protocol: str | None, by_default: bool) -> Any:
    """The exporter for one signal, or None if that signal is not sent."""
    chosen = _chosen_exporters(signal)
    if chosen and not any(name.startswith("otlp") for name in chosen):
        return None
    if endpoint is not None:
        endpoint = (endpoint if "://" in endpoint else f"http://{endpoint}").rstrip("/")
        if urlsplit(endpoint).scheme not in ("http", "https") or not urlsplit(endpoint).hostname:
            raise ValueError(f"endpoint must be an http or https URL, not {endpoint!r}.")
        if endpoint.endswith("/v1/traces") and signal != "traces":
            return None
    address = endpoint or _otlp_variable(signal, "ENDPOINT")
    if address is None and not chosen:
        elsewhere = _otlp_variable("traces", "ENDPOINT") or _chosen_exporters("traces")
        if not by_default or (signal != "traces" and elsewhere):
            return None

    usual = "grpc" if address and address.rstrip("/").endswith(":4317") else "http"
    name = (protocol or _otlp_variable(signal, "PROTOCOL") or usual).strip().lower()
    if name not in _PROTOCOLS:
        raise ValueError(f"protocol (OTEL_EXPORTER_OTLP_PROTOCOL) must be grpc or http/protobuf, not {name!r}.")
    if endpoint is not None and name != "grpc":
        endpoint = f"{endpoint.removesuffix('/v1/traces')}/v1/{signal}"
    module, exporter = _EXPORTERS[signal]
    return getattr(import_module(f"opentelemetry.exporter.otlp.proto.{_PROTOCOLS[name]}.{module}"), exporter)(endpoint)
