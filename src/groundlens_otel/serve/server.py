"""A replica, from its start to its orderly end."""

import asyncio
import re
import signal
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from ..backends.backend import Backend
from ..backends.courier import Courier
from ..grounding.types import Scorer
from .forwarder import Forwarder
from .grpc_receiver import start_grpc
from .http_receiver import start_http
from .relay import DRAIN_SECONDS, Relay

_METRICS_SECONDS = 15
_BASE_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(?!.*/v1/traces)(/[^\s?#]*)?", re.IGNORECASE)
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}


@dataclass(frozen=True)
class ReplicaOptions:
    endpoint: str
    host: str
    grpc_port: int
    http_port: int
    most_bytes: int
    most_pending: int
    headers: Mapping[str, str] = field(default_factory=dict)
    backend: Backend | None = None  # whose base URL `endpoint` then is

    def __post_init__(self) -> None:
        if not _BASE_URL.fullmatch(self.endpoint):
            example = "http://collector:4318"
            raise ValueError(f"--endpoint must be an OTLP/HTTP base URL such as {example}, not {self.endpoint}")
        url = urlsplit(self.endpoint)
        same_host = url.hostname == self.host or {url.hostname, self.host} <= _THIS_MACHINE
        if url.port in (self.grpc_port, self.http_port) and same_host:
            raise ValueError(f"--endpoint {self.endpoint} is this replica itself. Set --http-port and --grpc-port.")


class Ports(NamedTuple):
    grpc: int
    http: int


@asynccontextmanager
async def running(scorer: Scorer, options: ReplicaOptions) -> AsyncIterator[Ports]:
    async with AsyncExitStack() as stack:
        forwarder = Forwarder(options.backend or options.endpoint, options.headers)
        courier = Courier(options.backend) if options.backend else None
        if courier:
            stack.callback(lambda: courier.scores.close(time.monotonic() + DRAIN_SECONDS))
        relay = Relay(scorer, forwarder, courier, most_bytes=options.most_bytes, most_pending=options.most_pending)
        http, http_port = await start_http(relay, options.host, options.http_port)
        stack.push_async_callback(http.cleanup)
        grpc, grpc_port = await start_grpc(relay, options.host, options.grpc_port)
        stack.push_async_callback(grpc.stop, grace=5)
        stack.push_async_callback(relay.drain)
        stack.callback(asyncio.create_task(_keep_sending_metrics(relay)).cancel)
        yield Ports(grpc_port, http_port)


async def run_until_stopped(scorer: Scorer, options: ReplicaOptions) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(scorer, options) as ports:
        print(
            f"Listening on {options.host}: OTLP/gRPC on port {ports.grpc}, OTLP/HTTP on port {ports.http}", flush=True
        )
        await stop.wait()


async def _keep_sending_metrics(relay: Relay) -> None:
    while True:
        await asyncio.sleep(_METRICS_SECONDS)
        await relay.send_metrics()
