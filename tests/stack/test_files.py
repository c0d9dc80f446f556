"""The shipped files, as their own tools read them."""

import json
import re
import subprocess

import pytest
import yaml

from tests.stack.programs import ROOT, binary, environment


def run(name, *arguments):
    result = subprocess.run([binary(name), *arguments], cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def services(*options):
    return json.loads(run("docker-compose", *options, "config", "--format=json"))["services"]


def test_the_serve_profile_is_optional():
    assert set(services("--profile=serve")) - set(services()) == {"gateway", "serve"}


def test_images_are_pinned_ports_are_on_loopback_and_mounts_exist():
    for name, service in services("--profile=serve").items():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"]), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        assert all((ROOT / v["source"]).is_dir() for v in service.get("volumes", ()) if v["type"] == "bind"), name


def test_containers_listen_beyond_their_own_loopback_and_name_services_that_exist():
    composed = services("--profile=serve")
    for name in ("collector", "gateway", "jaeger"):
        assert composed[name]["environment"]["LISTEN_HOST"] == "0.0.0.0"
        config = (ROOT / composed[name]["command"][0].replace("--config=/config", "collector-config")).read_text()
        assert set(re.findall(r"(?:_ENDPOINT|_URL|SERVE_HOST):-(?:http://)?(\w+)", config)) <= set(composed)
    assert "--host=0.0.0.0" in composed["serve"]["command"]


def test_the_collector_that_is_tested_has_the_version_of_the_image():
    manifest = yaml.safe_load((ROOT / "scripts/collector-builder.yaml").read_text())
    assert services()["collector"]["image"].endswith(f":{manifest['dist']['version']}")


@pytest.mark.parametrize("name", ["local", "production", "gateway"])
def test_a_collector_configuration_is_valid_with_its_defaults(name):
    run("otelcol", "validate", f"--config=collector-config/{name}.yaml")


def test_the_alert_rules_pass_their_tests():
    assert "SUCCESS" in run("promtool", "check", "config", "dashboards/prometheus/prometheus.yaml")
    assert "SUCCESS" in run("promtool", "test", "rules", "dashboards/prometheus/alerts.test.yaml")
