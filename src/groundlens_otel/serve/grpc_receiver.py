"""OTLP/gRPC."""

from collections.abc import AsyncIterator
from functools import partial

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from . import otlp
from .relay import Relay


async def start_grpc(relay: Relay, host: str, port: int) -> tuple[grpc.aio.Server, int]:
    """The running server and its port."""
    options = [
        ("grpc.max_receive_message_length", relay.most_bytes),
        ("grpc.so_reuseport", 0),  # or a second process would quietly share the port
    ]
    server = grpc.aio.server(options=options)
    for signal in otlp.SIGNALS:
        # Export is unary. Handled as a stream, which is the same on the wire, it can be refused before it is read.
        export: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(
            partial(_export, relay, signal)
        )
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(signal.service, {"Export": export})])
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise OSError(
            f"Cannot listen for gRPC on {address}. Is the port in use? Choose another with --grpc-port."
        ) from None
    await server.start()
    return server, port


async def _export(
    relay: Relay, signal: otlp.Signal, messages: AsyncIterator[bytes], context: "grpc.aio.ServicerContext[bytes, bytes]"
) -> bytes:
    try:
        return (await relay.export(signal, partial(_read, messages))).SerializeToString()
    except otlp.RefusedError as error:
        status = Status(code=error.grpc_status.value[0], message=str(error))
        if isinstance(error, otlp.UnavailableError):
            status.details.add().Pack(RetryInfo(retry_delay=Duration(seconds=error.retry_seconds)))
        await context.abort(error.grpc_status, str(error), (("grpc-status-details-bin", status.SerializeToString()),))


async def _read(messages: AsyncIterator[bytes]) -> otlp.Body:
    async for data in messages:
        return otlp.Body(data)
    raise otlp.RefusedError("The call has no request.")
