"""Tool policy in the style of Agent Assembly's SDK. None of it needs the instrumentor."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from .policy import ToolExecutionBlockedError, install
from .policy.clearances import deciders_of_starting
from .policy.enforcement import enforce
from .policy.interceptors import AnnouncedCall, Interceptor
from .policy.latch import current_attempt, free_loop
from .policy.questions import LiveCall
from .policy.registry import state
from .policy.rules import Rule, RuleSet, choice, tool_names
from .policy.rulings import Ruling
from .policy.waiting import APPROVAL_SECONDS, finish

__all__ = [
    "AssemblyCallbackHandler",
    "LangGraphAdapter",
    "LocalPolicyEngine",
    "ToolExecutionBlockedError",
    "init_assembly",
]

_DEFAULT_URL = "http://localhost:8080"
_DEFAULT_AGENT = "langgraph-agent"
_MODES = ("auto", "sdk-only", "proxy", "ebpf")  # all but the second ask the gateway

_open_contexts: list["AssemblyContext"] = []


class LocalPolicyEngine:
    """An interceptor that decides offline, by tool name or glob. It has no way to approve what it holds."""

    def __init__(
        self,
        deny: str | Iterable[str] = ("delete_files", "write_file"),
        pending: str | Iterable[str] = ("send_email",),
    ) -> None:
        rules = [
            Rule("deny_destructive_operations", tool_names(deny), "deny"),
            Rule("require_approval", tool_names(pending), "pending"),
        ]
        self._rules = RuleSet([rule for rule in rules if rule.tools])

    def __str__(self) -> str:
        """The rules, one a line."""
        return "\n".join(self._rules.lines())

    def check_tool_start(
        self, serialized: Mapping[str, Any], input_str: str, run_id: UUID | None = None, **kwargs: Any
    ) -> dict[str, str]:
        decision = self._rules.decide(LiveCall(serialized["name"], None, None, {}))
        return {"status": decision.outcome, "reason": decision.reason, "rule": decision.rule}


class AssemblyCallbackHandler(BaseCallbackHandler):
    """Asks an interceptor when a tool starts, and raises ToolExecutionBlockedError unless it allows the call.

    Only while hooks are registered does a denial also halt a graph that catches the exception.
    """

    raise_error = True

    def __init__(self, interceptor: Any, *, approval_timeout: float = APPROVAL_SECONDS) -> None:
        self._decider = Interceptor(interceptor, approval_timeout)

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        attempt = current_attempt()
        call = AnnouncedCall(serialized, input_str, {"run_id": run_id, **kwargs}, attempt)
        if self._decider in deciders_of_starting(call.tool):
            return
        if attempt is not None:
            attempt.check()
        call.event_loop = free_loop(attempt)
        ruling = Ruling(call, (self._decider,))
        finish(ruling.weigh())
        finish(ruling.settle())
        enforce(ruling, in_tool_span="parent_run_id" in kwargs)  # LangChain passes that, from inside the tool's span


class LangGraphAdapter:
    """Puts an interceptor in front of every tool in the process."""

    def __init__(self) -> None:
        self._remove: Callable[[], None] | None = None

    def set_process_agent_id(self, agent_id: str | None) -> None:
        """Name the agent in decisions, and for `agent_id` in conditions."""
        state.agent_id = agent_id or ""

    def register_hooks(self, interceptor: Any) -> None:
        """Takes an interceptor or an AssemblyCallbackHandler, in place of any that this adapter had.

        The hooks last until `unregister_hooks`, or the end of the `init_assembly` context in which they were made.
        """
        is_handler = isinstance(interceptor, AssemblyCallbackHandler)
        remove = install.add_hook(interceptor._decider if is_handler else Interceptor(interceptor))
        self.unregister_hooks()
        self._remove = remove
        if _open_contexts:
            _open_contexts[-1]._undo.callback(remove)

    def unregister_hooks(self) -> None:
        remove, self._remove = self._remove, None
        if remove is not None:
            remove()


@dataclass(frozen=True)
class AssemblyClient:
    agent_id: str
    gateway_url: str


class AssemblyContext:
    """What `init_assembly` started. It lasts until `shutdown`, or the end of a `with` block."""

    def __init__(self, client: AssemblyClient, mode: str, undo: ExitStack) -> None:
        self.client, self.network_mode, self._undo = client, mode, undo
        undo.callback(setattr, state, "agent_id", state.agent_id)
        state.agent_id = client.agent_id
        _open_contexts.append(self)
        undo.callback(_open_contexts.remove, self)

    def shutdown(self) -> None:
        self._undo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()


def init_assembly(
    gateway_url: str | None = None,
    api_key: str | None = None,
    agent_id: str | None = None,
    mode: str = "auto",
    *,
    grpc_endpoint: str | None = None,
    timeout: float = 5.0,
    org_id: str | None = None,
    team_id: str | None = None,
) -> AssemblyContext:
    """Have a gateway decide on every tool call, within `timeout` seconds. `mode="sdk-only"` stays offline.

    Checks go to port 50051 of the URL's host, or to `grpc_endpoint`, and use TLS if the URL is https. The gateway
    knows a registered agent by `org_id`, `team_id` and `agent_id` together.
    """
    mode = choice("mode", mode, _MODES)
    url = _setting(gateway_url, "GATEWAY_URL") or _DEFAULT_URL
    client = AssemblyClient(agent_id or _DEFAULT_AGENT, url)
    with ExitStack() as undo:
        if mode != "sdk-only":
            from .policy.gateway import Gateway

            scope = _setting(org_id, "ORG_ID"), _setting(team_id, "TEAM_ID")
            gateway = Gateway(url, _setting(api_key, "API_KEY"), grpc_endpoint, timeout, *scope)
            undo.callback(gateway.close)
            undo.callback(install.add_hook(Interceptor(gateway)))
        return AssemblyContext(client, mode, undo.pop_all())


def _setting(given: str | None, name: str) -> str:
    return (given or os.environ.get(f"AGENT_ASSEMBLY_{name}", "")).strip()
