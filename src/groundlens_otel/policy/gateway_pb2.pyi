# mypy: disable-error-code=type-arg
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckRequest(_message.Message):
    __slots__ = ("agent_id", "credential_token", "trace_id", "span_id", "action_type", "context")
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ACTION_UNSPECIFIED: _ClassVar[CheckRequest.Action]
        TOOL_CALL: _ClassVar[CheckRequest.Action]
    ACTION_UNSPECIFIED: CheckRequest.Action
    TOOL_CALL: CheckRequest.Action
    class Agent(_message.Message):
        __slots__ = ("org_id", "team_id", "agent_id")
        ORG_ID_FIELD_NUMBER: _ClassVar[int]
        TEAM_ID_FIELD_NUMBER: _ClassVar[int]
        AGENT_ID_FIELD_NUMBER: _ClassVar[int]
        org_id: str
        team_id: str
        agent_id: str
        def __init__(self, org_id: _Optional[str] = ..., team_id: _Optional[str] = ..., agent_id: _Optional[str] = ...) -> None: ...
    class ToolCall(_message.Message):
        __slots__ = ("tool_name", "tool_source", "args_json")
        TOOL_NAME_FIELD_NUMBER: _ClassVar[int]
        TOOL_SOURCE_FIELD_NUMBER: _ClassVar[int]
        ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
        tool_name: str
        tool_source: str
        args_json: bytes
        def __init__(self, tool_name: _Optional[str] = ..., tool_source: _Optional[str] = ..., args_json: _Optional[bytes] = ...) -> None: ...
    class Context(_message.Message):
        __slots__ = ("tool_call",)
        TOOL_CALL_FIELD_NUMBER: _ClassVar[int]
        tool_call: CheckRequest.ToolCall
        def __init__(self, tool_call: _Optional[_Union[CheckRequest.ToolCall, _Mapping]] = ...) -> None: ...
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    CREDENTIAL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    SPAN_ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_TYPE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    agent_id: CheckRequest.Agent
    credential_token: str
    trace_id: str
    span_id: str
    action_type: CheckRequest.Action
    context: CheckRequest.Context
    def __init__(self, agent_id: _Optional[_Union[CheckRequest.Agent, _Mapping]] = ..., credential_token: _Optional[str] = ..., trace_id: _Optional[str] = ..., span_id: _Optional[str] = ..., action_type: _Optional[_Union[CheckRequest.Action, str]] = ..., context: _Optional[_Union[CheckRequest.Context, _Mapping]] = ...) -> None: ...

class CheckReply(_message.Message):
    __slots__ = ("decision", "reason", "policy_rule", "approval_id")
    class Decision(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        DECISION_UNSPECIFIED: _ClassVar[CheckReply.Decision]
        ALLOW: _ClassVar[CheckReply.Decision]
        DENY: _ClassVar[CheckReply.Decision]
        PENDING: _ClassVar[CheckReply.Decision]
        REDACT: _ClassVar[CheckReply.Decision]
    DECISION_UNSPECIFIED: CheckReply.Decision
    ALLOW: CheckReply.Decision
    DENY: CheckReply.Decision
    PENDING: CheckReply.Decision
    REDACT: CheckReply.Decision
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    POLICY_RULE_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_ID_FIELD_NUMBER: _ClassVar[int]
    decision: CheckReply.Decision
    reason: str
    policy_rule: str
    approval_id: str
    def __init__(self, decision: _Optional[_Union[CheckReply.Decision, str]] = ..., reason: _Optional[str] = ..., policy_rule: _Optional[str] = ..., approval_id: _Optional[str] = ...) -> None: ...
