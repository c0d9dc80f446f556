import pytest

from groundlens_otel import PolicySpanProcessor, policy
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
