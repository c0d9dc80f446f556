"""The `groundlens_run` fixture. pytest loads this file in every session, so it imports nothing until it is used."""

from collections.abc import Iterator
from typing import Any

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "groundlens(**options): the options of instrument(), for groundlens_run")


@pytest.fixture
def groundlens_run(request: pytest.FixtureRequest) -> Iterator[Any]:
    """Captures the agent runs of a test. Call its `assert_grounded()`, or read its `traces`."""
    from .testing import capture

    markers = reversed(list(request.node.iter_markers("groundlens")))  # the test's own comes last, and wins
    with capture(**{name: value for marker in markers for name, value in marker.kwargs.items()}) as run:
        yield run
