"""Real servers, child processes and signals: nothing hangs, and no finished span is lost."""

import signal
import socket
import subprocess
import sys
import textwrap
import urllib.request
from contextlib import contextmanager

import psutil
import pytest

from groundlens_otel import load_traces
from tests.scoring.support import is_running
from tests.support import exported, python_environment, run_python, until

pytestmark = pytest.mark.slow

SET_UP = """
import os
from groundlens_otel import GroundlensInstrumentor, setup_tracing
from tests.support import WordScorer, chain, idle, looks_up, says

setup_tracing(file="spans.jsonl")
GroundlensInstrumentor().instrument(scorer=os.environ.get("SCORER") or WordScorer(0.2))
graph = chain(look=looks_up("The fare is $100."), speak=says("The fare is $100."), last=idle)
"""


def scores(folder):
    return [values.get("groundlens.triage") for name, values in exported(folder / "spans.jsonl") if "chat" in name]


@contextmanager
def process(folder, source, *arguments, **options):
    (folder / "app.py").write_text(SET_UP + textwrap.dedent(source))
    environment = python_environment(**options.pop("env", {}))
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def server(folder, source, command, **env):
    """Serve on a socket that we opened, and stop with SIGTERM."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = command.format(fd=listener.fileno()).split()
        with process(folder, source, "-m", *arguments, pass_fds=[listener.fileno()], env=env) as child:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            child.terminate()
            child.wait(120)


@pytest.mark.parametrize("worker", ["sync", "gevent"])
def test_gunicorn_with_preload(tmp_path, worker):
    source = """
        graph.invoke({"log": []})  # so that the fork comes while the model loads

        def app(environ, start_response):
            start_response("200 OK", [])
            return [graph.invoke({"log": []})["log"][-1].encode()]
    """
    command = "gunicorn --preload --workers 2 --timeout 120 --graceful-timeout 90 --bind fd://{fd} app:app"
    command += f" --worker-class {worker}"
    with server(tmp_path, source, command, SCORER="claims", HOME=str(tmp_path), HF_HUB_CACHE=_hub_cache()) as url:
        for _ in range(10):
            assert urllib.request.urlopen(url, timeout=120).read() == b"The fare is $100."
    assert scores(tmp_path) == ["trusted"] * 11
    assert len(exported(tmp_path / "spans.jsonl")) == 66


def _hub_cache():
    from huggingface_hub.constants import HF_HUB_CACHE

    return HF_HUB_CACHE


def test_uvicorn_with_a_client_that_disconnects(tmp_path):
    source = """
        import asyncio, contextlib, pathlib
        from fastapi import FastAPI
        from fastapi.responses import StreamingResponse
        from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor

        async def stall(state):
            try:
                await asyncio.sleep(600)
            finally:
                pathlib.Path("stopped").touch()

        @contextlib.asynccontextmanager
        async def lifespan(app):
            yield
            GroundlensInstrumentor().flush()  # uvicorn raises the signal again, which skips atexit

        app = FastAPI(lifespan=lifespan)

        @app.get("/")
        async def stream():
            fare = says("The fare is $100.", "The fare is $100.")
            updates = chain(speak=fare, stall=stall).astream({"log": []}, stream_mode="tasks")
            return StreamingResponse(f"{update['name']}\\n" async for update in updates)

        FastAPIInstrumentor.instrument_app(app, exclude_spans=["send", "receive"])
    """
    with server(tmp_path, source, "uvicorn --fd {fd} app:app", SCORER="claims") as url:
        with urllib.request.urlopen(url, timeout=120) as response:
            while response.readline() != b"stall\n":
                pass
        until((tmp_path / "stopped").exists)
    (trace,) = load_traces(tmp_path / "spans.jsonl")
    names = {span.span_id: span.name for span in trace.spans}
    assert {span.name: names.get(span.parent_id) for span in trace.spans} == {
        "GET /": None,
        "invoke_workflow LangGraph": "GET /",
        "node speak": "invoke_workflow LangGraph",
        "chat scripted": "node speak",
        "node stall": "invoke_workflow LangGraph",
    }
    assert trace.trusted_steps == 1
    assert not any("error.type" in span.attributes for span in trace.spans)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(tmp_path, method):
    source = f"""
        import multiprocessing

        def work(_):
            graph.invoke({{"log": []}})

        if __name__ == "__main__":
            work(0)
            pool = multiprocessing.get_context("{method}").Pool(2)
            pool.map(work, range(4))
            pool.close()
            pool.join()
    """
    run_python(SET_UP + textwrap.dedent(source), tmp_path)
    assert scores(tmp_path) == ["trusted"] * 5


def test_a_recycled_celery_child_exports_every_answer(tmp_path):
    source = """
        import billiard

        def work():
            graph.invoke({"log": []})

        work()
        pool = billiard.Pool(2, maxtasksperchild=2)
        for result in [pool.apply_async(work) for _ in range(5)]:
            result.get(120)
        pool.close()
        pool.join()
    """
    run_python(SET_UP + textwrap.dedent(source), tmp_path, SCORER="claims")
    assert scores(tmp_path) == ["trusted"] * 6


def test_gevent(tmp_path):
    source = """
        import gevent, psutil

        def watch(pid):
            while os.getpid() == pid:
                gevent.sleep(0)
            os.write(2, b"a greenlet ran in a copy of the application")

        watching = gevent.spawn(watch, os.getpid())
        gevent.joinall([gevent.spawn(graph.invoke, {"log": []}) for _ in range(20)], raise_error=True)
        flushing, ticks = gevent.spawn(GroundlensInstrumentor().flush, 120), 0
        while not flushing.ready():
            gevent.sleep(0.001)
            ticks += 1
        watching.kill()
        (child,) = psutil.Process().children()
        child.kill()
        child.wait()
        print(ticks > 10)
        graph.invoke({"log": []})
    """
    patch = "from gevent import monkey; monkey.patch_all()"
    done = run_python(patch + SET_UP + textwrap.dedent(source), tmp_path, SCORER="claims")
    assert (done.stdout, done.stderr, scores(tmp_path)) == ("True\n", "", ["trusted"] * 21)


def test_a_notebook_that_is_interrupted(tmp_path):
    manager = pytest.importorskip("jupyter_client").KernelManager(ip="127.0.0.1")
    manager.connection_file = str(tmp_path / "kernel.json")
    environment = python_environment(SCORER="claims", IPYTHONDIR=str(tmp_path))
    manager.start_kernel(cwd=tmp_path, env=environment)
    client = manager.client()

    def cell(source):
        assert client.execute_interactive(source, timeout=120)["content"]["status"] == "ok"
        return psutil.Process(manager.provisioner.pid).children()

    try:
        client.start_channels()
        client.wait_for_ready(120)
        answer = "await graph.ainvoke({'log': []}); GroundlensInstrumentor().flush(120)"
        (child,) = cell(SET_UP + answer)
        manager.interrupt_kernel()
        assert cell(answer) == [child]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert scores(tmp_path) == ["trusted"] * 2
    until(lambda: not is_running(child))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_a_handled_sigterm(tmp_path, stop):
    source = """
        import signal, sys, time

        def stall(state):
            print("ready", flush=True)
            time.sleep(600)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it ignored
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        graph.batch([{"log": []}] * 3)
        chain(speak=says("a"), stall=stall).invoke({"log": []})
    """
    with process(tmp_path, source, "app.py", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(stop)
        child.wait(120)
    assert scores(tmp_path) == ["trusted"] * 4
    assert len(exported(tmp_path / "spans.jsonl")) == 22
