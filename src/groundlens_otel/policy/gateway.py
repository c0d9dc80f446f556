"""Asks an Agent Assembly gateway about each tool call, over gRPC. Anything but a clear answer denies."""

import json
import os
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import grpc
from opentelemetry import trace

from ..common.shield import warn_once
from ..telemetry.content import encodable
from .errors import PolicyError, blocked_message, pending_message
from .gateway_pb2 import CheckReply, CheckRequest
from .interceptors import announced_arguments
from .json_values import as_json
from .registry import state
from .waiting import seconds

GRPC_PORT = 50051

_METHOD = "/assembly.policy.v1.PolicyService/CheckAction"
_KEY_HEADER = "x-aa-credential-token"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# gRPC would otherwise wait up to two minutes before it tried a restarted gateway again.
_OPTIONS = [("grpc.initial_reconnect_backoff_ms", 200), ("grpc.max_reconnect_backoff_ms", 1000)]


class Gateway:
    """An interceptor. It connects at the first call, and again after a fork."""

    def __init__(
        self, url: str, api_key: str, endpoint: str | None, timeout: float, org_id: str = "", team_id: str = ""
    ) -> None:
        scheme, host = urlsplit(url).scheme, urlsplit(url).hostname
        if scheme not in ("http", "https") or not host:
            raise PolicyError("the gateway URL must start with http:// or https:// and name a host")
        if not re.fullmatch(r"[ -~]*", api_key):
            raise PolicyError("the API key has a character that a header cannot carry")
        self.endpoint = endpoint or f"{f'[{host}]' if ':' in host else host}:{GRPC_PORT}"
        self.uses_tls = scheme == "https"
        if endpoint and endpoint.lower().startswith(("http://", "https://")):
            self.endpoint = urlsplit(endpoint).netloc
            self.uses_tls |= endpoint.lower().startswith("https")
        if api_key and not self.uses_tls and urlsplit(f"//{self.endpoint}").hostname not in _LOOPBACK:
            warn_once("The gateway URL is not https, so the API key and tool arguments travel unencrypted.")
        self._api_key, self._timeout = api_key, seconds("timeout", timeout)
        self._scope = {"org_id": encodable(org_id), "team_id": encodable(team_id)}
        self._channels: dict[int, grpc.Channel] = {}  # by process id
        self._lock = threading.Lock()

    def check_tool_start(self, serialized: Mapping[str, Any], input_str: str, **options: Any) -> dict[str, str]:
        tool = str(serialized["name"])
        check = self._channel().unary_unary(_METHOD, CheckRequest.SerializeToString, CheckReply.FromString)
        try:
            metadata = ((_KEY_HEADER, self._api_key),) if self._api_key else ()
            reply = check(self._request(tool, announced_arguments(input_str, options)), self._timeout, metadata)
        except grpc.RpcError as error:
            return _denial(tool, "gateway_unavailable", f"the gateway at {self.endpoint} gave {error.code().name}")
        rule = reply.policy_rule or "gateway"
        match reply.decision:
            case CheckReply.ALLOW:
                return {"status": "allow", "rule": rule, "reason": reply.reason}
            case CheckReply.DENY:
                return _denial(tool, rule, reply.reason)
            case CheckReply.PENDING:
                request = f" The gateway's request is {reply.approval_id}." if reply.approval_id else ""
                return {"status": "pending", "rule": rule, "reason": pending_message(tool) + request}
            case CheckReply.REDACT:
                return _denial(tool, rule, "the gateway wants the arguments redacted, which this client does not do")
        return _denial(tool, rule, "the gateway gave no decision that this client knows")

    def close(self) -> None:
        if (channel := self._channels.pop(os.getpid(), None)) is not None:
            channel.close()

    def _channel(self) -> grpc.Channel:
        with self._lock:
            if (pid := os.getpid()) not in self._channels:
                self._channels[pid] = (
                    grpc.secure_channel(self.endpoint, grpc.ssl_channel_credentials(), _OPTIONS)
                    if self.uses_tls
                    else grpc.insecure_channel(self.endpoint, _OPTIONS)
                )
            return self._channels[pid]

    def _request(self, tool: str, arguments: Mapping[str, Any]) -> CheckRequest:
        span = trace.get_current_span().get_span_context()
        text = encodable(json.dumps(as_json(arguments, mask_secrets=True), ensure_ascii=False))
        call = CheckRequest.ToolCall(tool_name=encodable(tool), tool_source="langgraph", args_json=text.encode())
        return CheckRequest(
            agent_id=CheckRequest.Agent(agent_id=encodable(state.agent_id), **self._scope),
            credential_token=self._api_key,
            trace_id=trace.format_trace_id(span.trace_id) if span.is_valid else "",
            span_id=trace.format_span_id(span.span_id) if span.is_valid else "",
            action_type=CheckRequest.TOOL_CALL,
            context=CheckRequest.Context(tool_call=call),
        )


def _denial(tool: str, rule: str, cause: str) -> dict[str, str]:
    return {"status": "deny", "rule": rule, "reason": blocked_message(tool, rule, cause.rstrip("."))}
