"""What policy raises."""


class PolicyError(ValueError):
    """A policy that cannot be put in force."""


class ToolExecutionBlockedError(PermissionError):
    """A tool call that policy refused. A PermissionError, because LangGraph's default RetryPolicy retries none."""

    def __init__(self, message: str = "", *, tool: str = "", rule: str = "", reason: str = "") -> None:
        self.tool, self.rule = tool, rule
        self.reason = reason or message or blocked_message(tool, rule)
        super().__init__(message or self.reason)


def blocked_message(tool: str, rule: str) -> str:
    return f"Tool '{tool}' is blocked by policy rule '{rule}'."


def pending_message(tool: str) -> str:
    return f"Tool '{tool}' requires human approval before execution."
