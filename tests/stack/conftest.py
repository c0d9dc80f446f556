from contextlib import ExitStack

import pytest

from tests.serve.wire import Sink
from tests.stack.programs import Collector, Jaeger, Prometheus


def _launcher(tmp_path_factory):
    """Starts a program in a folder of its own, and kills it at the end of the fixture's scope."""
    with ExitStack() as running:

        def launch(kind, *arguments, **settings):
            program = kind(tmp_path_factory.mktemp(kind.__name__.lower()), *arguments, **settings)
            running.callback(program.kill)
            return program.start()

        yield launch


launch = pytest.fixture(_launcher, name="launch")
launch_for_module = pytest.fixture(_launcher, scope="module", name="launch_for_module")


@pytest.fixture(scope="module")
def jaeger(launch_for_module):
    return launch_for_module(Jaeger)


@pytest.fixture(scope="module")
def prometheus(launch_for_module):
    return launch_for_module(Prometheus)


@pytest.fixture(scope="module")
def backends(jaeger, prometheus):
    return {"JAEGER_ENDPOINT": jaeger.endpoint, "PROMETHEUS_URL": prometheus.url}


@pytest.fixture
def production(launch, backends):
    return lambda **settings: launch(Collector, "production", **backends | settings)


@pytest.fixture
def sink():
    receiver = Sink()
    yield receiver
    receiver.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"A stack test may not be skipped: {report.longrepr}"
    return report
