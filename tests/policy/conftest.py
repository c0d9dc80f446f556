import json

import pytest

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, policy
from tests.policy.kit import Tools


@pytest.fixture(autouse=True)
def _no_lockdown_left():
    yield
    policy.lift_lockdown()


@pytest.fixture
def tools():
    return Tools()


@pytest.fixture
def policy_file(tmp_path):
    def write(content):
        path = tmp_path / "policy.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def guarded(traced):
    """Instrument with a policy that denies delete_files and holds send_email, unless told otherwise."""

    def start(instrument=None, **options):
        options = {"deny": ["delete_files"], "pending": ["send_email"], **options}
        return traced(policy=PolicySpanProcessor(**options), **instrument or {})

    return start


@pytest.fixture
def when(traced, policy_file):
    """Instrument with one rule, for every tool, that has this condition."""

    def start(condition, outcome="deny", **options):
        rule = f"  - name: the_rule\n    tools: '*'\n    outcome: {outcome}\n    when: |\n      {condition}\n"
        return traced(policy=policy_file(f"default: allow\nrules:\n{rule}"), **options)

    return start


@pytest.fixture
def ruled(traced, policy_file):
    """Instrument with rules given as `name=(tools, condition, outcome)`, in place of any earlier policy."""

    def start(instrument=None, *, on_deny="reply", untrusted=(), approver=None, **rules):
        listed = [
            {"name": name, "tools": tools, "when": condition, "outcome": outcome}
            for name, (tools, condition, outcome) in rules.items()
        ]
        path = policy_file(json.dumps({"on_deny": on_deny, "untrusted": untrusted, "rules": listed}))
        if GroundlensInstrumentor().is_instrumented_by_opentelemetry:
            GroundlensInstrumentor().uninstrument()
        return traced(policy=PolicySpanProcessor.from_file(path, approver=approver), **instrument or {})

    return start
