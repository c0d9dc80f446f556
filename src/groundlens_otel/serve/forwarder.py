"""Sends requests on over OTLP/HTTP, once. Retrying is the sender's job: it still holds the data."""

import logging
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
from google.protobuf.message import DecodeError, Message

from .otlp import PROTOBUF, RefusedError, Signal, TooLargeError, UnavailableError

logger = logging.getLogger("groundlens_otel")

_TIMEOUT = aiohttp.ClientTimeout(total=30)


class Forwarder:
    def __init__(self, endpoint: str, headers: Mapping[str, str]) -> None:
        self._endpoint = endpoint.rstrip("/")
        self._session = aiohttp.ClientSession(headers={**headers, "content-type": PROTOBUF}, timeout=_TIMEOUT)
        self._failures: dict[Signal, str] = {}

    async def send(self, signal: Signal, request: Message) -> Message:
        """The endpoint's response, which may report a partial success."""
        try:
            response = await self._post(signal, request)
        except RefusedError as error:
            if self._failures.get(signal) != str(error):
                self._failures[signal] = str(error)
                logger.warning("%s", error)
            raise
        self._failures.pop(signal, None)
        return response

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, signal: Signal, request: Message) -> Message:
        failed = f"Could not forward to {signal.path}"
        url = self._endpoint + signal.path
        try:
            # A redirect may turn the POST into a GET, whose success would acknowledge spans that went nowhere.
            async with self._session.post(url, data=request.SerializeToString(), allow_redirects=False) as reply:
                body = await reply.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(f"{failed}: {str(error) or 'no answer in time'}") from None
        if reply.status >= 300:
            # A wrong address or key is no fault of the data, so the sender should keep it until that is mended.
            refusal = {400: RefusedError, 413: TooLargeError}.get(reply.status, UnavailableError)
            raise refusal(f"{failed}: the endpoint answered {reply.status}")
        if reply.content_type == "text/html":
            raise UnavailableError(f"{failed}: the endpoint is a web page, not an OTLP receiver")
        with suppress(DecodeError):
            return signal.response.FromString(body)
        return signal.response()
