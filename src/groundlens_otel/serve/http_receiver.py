"""OTLP/HTTP, and the health route."""

from functools import partial

from aiohttp import web
from google.rpc.status_pb2 import Status

from . import otlp
from .relay import Relay


async def start_http(relay: Relay, host: str, port: int) -> tuple[web.AppRunner, int]:
    """The running server and its port."""
    app = web.Application()
    app.router.add_get("/health", partial(_health, relay))
    for signal in otlp.SIGNALS:
        app.router.add_post(signal.path, partial(_export, relay, signal))
    # Bodies are decompressed by the relay, under its size limit and off the event loop.
    runner = web.AppRunner(app, auto_decompress=False, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        await runner.cleanup()
        raise OSError(f"Cannot listen for HTTP on {host} port {port}: {error.strerror}. See --http-port.") from None
    return runner, runner.addresses[0][1]


async def _health(relay: Relay, _: web.Request) -> web.Response:
    return web.Response(status=503, text="stopping\n") if relay.stopping else web.Response(text="ok\n")


async def _export(relay: Relay, signal: otlp.Signal, request: web.Request) -> web.Response:
    content_type = otlp.JSON if request.content_type == otlp.JSON else otlp.PROTOBUF
    try:
        response = await relay.export(signal, partial(_read, request, relay.most_bytes))
    except otlp.RefusedError as error:
        status = Status(code=error.grpc_status.value[0], message=str(error))
        headers = {"Retry-After": str(error.retry_seconds)} if isinstance(error, otlp.UnavailableError) else None
        body = otlp.encode(status, content_type)
        return web.Response(status=error.http_status, body=body, content_type=content_type, headers=headers)
    return web.Response(body=otlp.encode(response, content_type), content_type=content_type)


async def _read(request: web.Request, most_bytes: int) -> otlp.Body:
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if request.content_type not in (otlp.PROTOBUF, otlp.JSON):
        raise otlp.RefusedError(f"Content-Type must be {otlp.PROTOBUF} or {otlp.JSON}.", 415)
    if encoding not in ("", "identity", "gzip"):
        raise otlp.RefusedError("Content-Encoding must be gzip, or absent.", 415)
    if (request.content_length or 0) > most_bytes:
        raise otlp.too_large(most_bytes)
    data = bytearray()
    try:
        async for chunk in request.content.iter_any():
            data += chunk
            if len(data) > most_bytes:
                raise otlp.too_large(most_bytes)
    except (ConnectionError, web.RequestPayloadError):
        raise otlp.RefusedError("The body was cut short.") from None
    return otlp.Body(bytes(data), request.content_type, gzipped=encoding == "gzip")
