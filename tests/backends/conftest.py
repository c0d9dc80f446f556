import os

import pytest

from tests.backends import shop
from tests.backends.standin import StandIn
from tests.rebuild import runs


@pytest.fixture(autouse=True)
def _no_account_from_the_shell(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PHOENIX_", "MLFLOW_", "LANGFUSE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def standin():
    with StandIn() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def spans():
    """Two traces with three verdicts, of which the last is flagged."""
    return runs.record(shop.both)
