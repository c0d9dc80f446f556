"""Decides whether a tool call may run, and holds it to that.

A call meets `gate`, which gets a `Ruling` from the deciders that `registry` has in force. A denial or a pause is kept
in `latch`, so that no handler can swallow it. `approvals` carries a person's answer across the pause, and `logbook`
keeps the thread's history.
"""

from .decisions import ApprovalRequest
from .errors import ToolExecutionBlockedError
from .install import lift_lockdown, lock_down
from .processor import Attachment, PolicySpanProcessor, attach

__all__ = [
    "ApprovalRequest",
    "Attachment",
    "PolicySpanProcessor",
    "ToolExecutionBlockedError",
    "attach",
    "lift_lockdown",
    "lock_down",
]
