import asyncio
import threading
from concurrent.futures import Future

import pytest

from groundlens_otel.grounding import make_scorer
from groundlens_otel.serve.server import ReplicaOptions, running
from tests.serve.wire import Sink


class Replica:
    """A real server, on a thread of this process."""

    def __init__(self, scorer, options):
        self._stop = Future()
        ports = Future()

        async def run():
            async with running(scorer, options) as listening:
                ports.set_result(listening)
                await asyncio.wrap_future(self._stop)

        self._thread = threading.Thread(target=asyncio.run, args=(run(),), daemon=True)
        self._thread.start()
        self.grpc, self.http = ports.result(60)

    def stop(self, wait=True):
        if not self._stop.done():
            self._stop.set_result(None)
        if wait:
            self._thread.join()


@pytest.fixture
def sink():
    receiver = Sink()
    yield receiver
    receiver.close()


@pytest.fixture
def start(sink):
    replicas = []

    def start(scorer="claims", most_bytes=2**20, most_pending=4, endpoint=sink.url, backend=None):
        options = ReplicaOptions(endpoint, "127.0.0.1", 0, 0, most_bytes, most_pending, backend=backend)
        replicas.append(Replica(make_scorer(scorer), options))
        return replicas[-1]

    yield start
    sink.open.set()
    for replica in replicas:
        replica.stop()


@pytest.fixture
def replica(start):
    return start()
