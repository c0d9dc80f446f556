import pytest

from groundlens_otel import load_traces
from tests.rebuild import runs


@pytest.fixture(scope="session")
def spans():
    return runs.record(runs.support)


@pytest.fixture
def load(tmp_path):
    """Loads the given bytes from a file called `spans.data`."""

    def load(data):
        (tmp_path / "spans.data").write_bytes(data)
        return load_traces(tmp_path / "spans.data")

    return load
