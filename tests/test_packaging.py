"""The package works outside the checkout, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from groundlens_otel import load_traces
from tests.support import ROOT


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_demo(tmp_path, source):
    project, target = tmp_path / "project", tmp_path / "installed"
    shutil.copytree(ROOT / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    uv = (sys.executable, "-m", "uv", "--quiet")
    if source == "wheel":
        call(*uv, "build", "--wheel", cwd=project)
        (requirement,) = (project / "dist").glob("*.whl")
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            call("git", *command.split(), cwd=project)
        requirement = f"git+{project.as_uri()}"
    call(*uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, requirement)
    shutil.rmtree(project)

    # -S leaves out the editable install's path, while the dependencies stay in reach.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("purelib")])}
    printed = call(sys.executable, "-S", target / "bin/groundlens-otel", "demo", cwd=tmp_path, env=environment)

    assert "Blocked: charge_card" in printed
    (trace,) = load_traces(tmp_path / "out/spans.jsonl")
    steps = {step.node_name: step for step in trace.steps}
    assert (steps["explain"].triage, steps["quote"].triage, trace.origin) == ("trusted", "flagged", steps["quote"])
    assert steps["draft_email"].tainted_by == (steps["quote"].step_index,)
    assert "$239" in (tmp_path / "out/report.html").read_text()
