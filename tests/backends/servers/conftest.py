"""Each server is started once. TEST_PHOENIX_URL and TEST_MLFLOW_URL name ones of your own that are running already."""

import os
import uuid
from contextlib import nullcontext

import pytest

from tests.backends.servers import programs
from tests.backends.servers.projects import MLflowProject, PhoenixProject


@pytest.fixture(scope="session", params=["phoenix", "mlflow"])
def server(request, tmp_path_factory):
    name = request.param
    running = os.environ.get(f"TEST_{name.upper()}_URL")
    with nullcontext(running) if running else getattr(programs, name)(tmp_path_factory.mktemp(name)) as url:
        yield name, url


@pytest.fixture
def project(server):
    name, url = server
    return {"phoenix": PhoenixProject, "mlflow": MLflowProject}[name](url, f"café {uuid.uuid4().hex[:8]}")


def pytest_collection_modifyitems(items):
    for item in items:
        if "server" in item.fixturenames:
            item.add_marker(pytest.mark.timeout(900))  # a first start compiles the program and makes its database
