"""The scoring process: how it is started, shared, stopped and replaced."""

import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from groundlens_otel import GroundlensLangGraphCallback, evaluate
from groundlens_otel.scoring import local, pool
from tests.scoring.support import FEE, Job, ask, is_running
from tests.support import exported, model, python_environment, run_python, until

SET_UP = f"""
import os, sys, psutil
from groundlens_otel import GroundlensInstrumentor, setup_tracing
from tests.support import model

def answer():
    model({FEE!r}).invoke("Well?", {{"metadata": {{"context": {FEE!r}}}}})

setup_tracing(file="spans.jsonl")
"""


@pytest.fixture
def children(monkeypatch):
    """Gives this test a pool of its own, and lists the processes that it starts."""
    own = pool.ProcessPool(1)
    monkeypatch.setattr(local, "shared_pool", lambda size: own)
    before = psutil.Process().children()
    yield lambda: [child for child in psutil.Process().children() if child not in before and is_running(child)]
    own.wind_down()


def triages(folder):
    return [values.get("groundlens.triage") for _, values in exported(folder / "spans.jsonl")]


def test_a_dead_or_stuck_process_is_replaced(queue_of, children, caplog):
    queue = queue_of(queue_max_age=120)
    assert ask(queue, "The fee is 7 euros.").result() == evaluate("Well?", "The fee is 7 euros.", FEE)

    (idle,) = children()
    idle.kill()
    until(lambda: not is_running(idle))
    assert (ask(queue).result().triage, caplog.text) == ("trusted", "")

    (busy,) = children()
    busy.suspend()
    queue.submit(job := Job())
    until(lambda: not queue._local._pool._lanes[False]._idle)
    busy.kill()
    assert job.result() == "error"
    assert "died" in caplog.text
    assert ask(queue).result().triage == "trusted"

    hasty = queue_of(queue_max_age=1)
    assert ask(hasty).result().triage == "trusted"
    (stuck,) = children()
    stuck.suspend()
    hasty.submit(job := Job())
    assert (job.result(), is_running(stuck)) == ("error", False)
    assert "no verdict in 1 s" in caplog.text


def test_large_evidence_has_a_process_of_its_own(queue_of, children):
    queue, logs = queue_of(queue_max_age=120), "Nothing happened here.\n" * 9000 + FEE
    ask(queue, context=logs).result()
    large = max(children(), key=lambda child: (child.create_time(), child.pid))
    large.suspend()
    queue.submit(job := Job(context=logs))
    assert ask(queue).result().triage == "trusted"
    assert (len(children()), job.claimed) == (2, False)
    large.resume()
    assert job.result().triage == "trusted"


def test_callbacks_share_one_process_which_ends_after_the_queues(queue_of, children):
    for _ in range(5):
        callback = GroundlensLangGraphCallback(scorer="claims")
        model(FEE).invoke("Well?", {"callbacks": [callback], "metadata": {"context": FEE}})
        assert callback.get_trace().trusted_steps == 1
    assert len(children()) == 1
    queue_of().flush(0, "shutdown", close=True)
    until(lambda: not children())


def test_the_setting_gives_the_number_of_processes(tmp_path):
    script = """
GroundlensInstrumentor().instrument(scoring_processes=2, queue_max_age=120)
for _ in range(30):
    answer()
GroundlensInstrumentor().flush(120)
print(len(psutil.Process().children()))
"""
    assert run_python(SET_UP + script, tmp_path).stdout == "2\n"
    assert triages(tmp_path) == ["trusted"] * 30


def test_the_application_stays_light_and_its_sockets_and_main_module_stay_its_own(tmp_path):

    script = """
import socket
open("runs", "a").write("x")
listener = socket.create_server(("127.0.0.1", 0))
listener.set_inheritable(True)
before = set(sys.modules)
GroundlensInstrumentor().instrument()
assert not psutil.Process().children()
answer()
model("Paris.").invoke("What is the capital of France?")
GroundlensInstrumentor().flush(120)
(child,) = psutil.Process().children()
print(child.net_connections("all"), {"numpy", "onnxruntime", "tokenizers"} & (set(sys.modules) - before), child.pid)
"""
    done = run_python(SET_UP + script, tmp_path)
    sockets, modules, child = done.stdout.split()
    assert (sockets, modules, done.stderr, (tmp_path / "runs").read_text()) == ("[]", "set()", "", "x")
    assert not psutil.pid_exists(int(child))
    assert None not in triages(tmp_path)


@pytest.fixture
def application(tmp_path):
    """Starts a script in a process group of its own, once it has scored. Gives it and its scoring process."""
    started = []

    def start(source):
        ready = "GroundlensInstrumentor().instrument(); answer(); GroundlensInstrumentor().flush(120)\n"
        ready += "child = psutil.Process().children()[0].pid\n"
        (tmp_path / "app.py").write_text(SET_UP + ready + textwrap.dedent(source))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": tmp_path, "env": python_environment(), "start_new_session": True, "text": True}
        started.append(parent := subprocess.Popen([sys.executable, "app.py"], **options, **pipes))
        return parent, psutil.Process(int(parent.stdout.readline()))

    yield start
    for parent in started:
        with parent:
            parent.kill()


@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"], ids=["python", "native"])
def test_the_process_ends_with_a_killed_parent_whose_fork_lives_on(application, fork):
    parent, child = application(f"""
        import ctypes
        if {fork}():
            print(child, flush=True)
        ctypes.PyDLL(None).getchar()
        os._exit(0)
    """)
    parent.kill()
    until(lambda: not is_running(child))


def test_ctrl_c_does_not_reach_the_process(application, tmp_path):
    parent, _ = application("""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            print(child, flush=True)
            time.sleep(600)
        except KeyboardInterrupt:
            answer()
            GroundlensInstrumentor().flush(120)
            print([process.pid for process in psutil.Process().children()] == [child])
    """)
    os.killpg(parent.pid, signal.SIGINT)
    assert parent.communicate(timeout=120) == ("True\n", "")
    assert triages(tmp_path) == ["trusted"] * 2


@pytest.mark.parametrize(
    "obstacle",
    ["sys.executable = os.path.abspath('missing/python')", "sys.frozen = True", "os.environ['PYTHONHOME'] = 'missing'"],
    ids=["missing", "frozen", "broken"],
)
def test_where_no_process_starts_a_thread_scores(tmp_path, obstacle):
    done = run_python(f"{SET_UP}{obstacle}\nGroundlensInstrumentor().instrument()\nanswer(); answer()", tmp_path)
    assert done.stderr.startswith("No scoring process can be started")
    assert (done.stderr.count("\n"), triages(tmp_path)) == (1, ["trusted"] * 2)


@pytest.mark.parametrize("processes", [0, 1])
def test_an_exit_during_a_slow_score_keeps_its_status(tmp_path, processes):
    script = f"""
GroundlensInstrumentor().instrument(scorer="geometric", queue_max_age=0.05, scoring_processes={processes})
model("Paris is the capital of France.").invoke("What is the capital of France?")
"""
    assert "terminate" not in run_python(SET_UP + script, tmp_path).stderr
    assert len(triages(tmp_path)) == 1
