"""Sends requests on over OTLP/HTTP, once. Retrying is the sender's job: it still holds the data."""

import asyncio
import logging
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from google.protobuf.json_format import ParseDict
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status

from ..backends.backend import PROTOBUF, Backend
from ..backends.connection import Connection, ServerError
from ..common.threads import start_call
from .otlp import RETRY_SECONDS, TRACES, RefusedError, Signal, UnavailableError

logger = logging.getLogger("groundlens_otel")

_TIMEOUT_SECONDS = 30
_NOT_TAKEN = (404, 405, 501)  # how a back end for traces alone answers metrics and logs


class Forwarder:
    """To a back end, which takes spans alone, or to any OTLP/HTTP receiver."""

    def __init__(self, destination: Backend | str, headers: Mapping[str, str]) -> None:
        self._destination = (
            Connection("The endpoint", destination, {**headers, "content-type": PROTOBUF}, _TIMEOUT_SECONDS, **_tls())
            if isinstance(destination, str)
            else destination
        )
        self._failures: dict[Signal, str] = {}

    async def send(self, signal: Signal, request: Message) -> Message:
        """The endpoint's response, which may report a partial success."""
        try:
            body = await asyncio.wrap_future(start_call(partial(self._post, signal, request)))
        except ServerError as error:
            failure = f"Could not forward to {signal.path}: {error}"
            if self._failures.get(signal) != failure:
                self._failures[signal] = failure
                logger.warning("%s", failure)
            if signal is TRACES or error.status not in _NOT_TAKEN:
                raise _refusal(failure, error) from None
            return ParseDict(
                {"partial_success": {"error_message": f"{failure}. They were dropped."}}, signal.response()
            )
        self._failures.pop(signal, None)
        with suppress(DecodeError):
            return signal.response.FromString(body)
        return signal.response()

    def _post(self, signal: Signal, request: Message) -> bytes:
        if isinstance(self._destination, Connection):
            return self._destination.request("POST", signal.path, data=request.SerializeToString()).content
        if signal is not TRACES:
            raise ServerError(f"{self._destination.server.name} takes only spans", 404)
        return self._destination.send_spans(request.SerializeToString())


def _refusal(failure: str, error: ServerError) -> RefusedError:
    """The endpoint's own answer, as far as OTLP can say it. The sender gets its words, which our log does not."""
    try:
        words = Status.FromString(error.body).message
    except DecodeError:
        words = ""
    message = f"{failure}: {words[:500]}" if words else f"{failure}{error.in_full().removeprefix(str(error))}"
    # A redirect or a web page is no OTLP answer at all, so nothing says that the data is at fault.
    if error.unavailable or (error.status or 0) < 400:
        return UnavailableError(message, math.ceil(error.retry_after) or RETRY_SECONDS)
    return RefusedError(message, error.status or 400)


def _tls() -> dict[str, Any]:
    """From the OTLP exporters' own variables."""
    paths = {}
    for name in ("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"):
        path = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")
        if path and not os.path.exists(path):  # noqa: PTH110
            raise ValueError(f"OTEL_EXPORTER_OTLP_{name}: there is no file {path}")
        paths[name] = path
    authority, own, key = paths.values()
    return {"verify": authority or None, "cert": (own, key) if own and key else own or None}
