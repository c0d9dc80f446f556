"""What can be checked with no Grafana and no Prometheus. tests/stack runs every query."""

import itertools
import re

import promql_parser
import pytest
import yaml

from dashboards.generate import rendered
from dashboards.panels import JAEGER_UI
from groundlens_otel import attributes
from tests.dashboards.boards import BOARDS, ROOT, expand, targets

QUERIES = targets("prometheus")
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SOURCES = yaml.safe_load((ROOT / "dashboards/provisioning/datasources/groundlens.yaml").read_text())["datasources"]
NAMES = {value.replace(".", "_") for name, value in vars(attributes).items() if name.isupper() and type(value) is str}


def test_the_committed_json_is_what_the_generator_writes():
    committed = {name: (ROOT / "dashboards" / name).read_text() for name in BOARDS}
    assert committed == rendered(), "run `python -m dashboards.generate`"


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_parses_and_obeys_the_service_variable(name):
    query = expand(QUERIES[name]["expr"], service="chosen")
    promql_parser.parse(query)
    assert all('service_name=~"chosen"' in matchers for matchers in re.findall(r"\{.*?\}", query))


def test_queries_and_alerts_name_only_metrics_and_labels_that_the_package_has():
    alerts = (ROOT / "dashboards/prometheus/alerts.yaml").read_text()
    text = " ".join([alerts, *(target["expr"] for target in QUERIES.values())])
    used = set(re.findall(r"\b(?:groundlens|gen_ai|langgraph)_\w+", text))
    assert len(used) > 15
    assert {re.sub(r"(_seconds)?(_total|_bucket|_sum|_count)?$", "", name) for name in used} <= NAMES


@pytest.mark.parametrize("name", BOARDS)
def test_every_data_source_is_provisioned(name):
    board = BOARDS[name]
    users = [*board["templating"]["list"], *board["panels"], *(t for p in board["panels"] for t in p["targets"])]
    provisioned = [{"uid": source["uid"], "type": source["type"]} for source in SOURCES]
    assert all(user["datasource"] in provisioned for user in users)
    assert [variable["name"] for variable in board["templating"]["list"]] == ["service", "node"]


@pytest.mark.parametrize("name", BOARDS)
def test_panels_fill_the_grid_without_overlapping(name):
    places = [panel["gridPos"] for panel in BOARDS[name]["panels"]]
    cells = [(y, x) for p in places for y in range(p["y"], p["y"] + p["h"]) for x in range(p["x"], p["x"] + p["w"])]
    assert sorted(cells) == list(itertools.product(range(max(cells)[0] + 1), range(24)))


def test_data_sources_and_links_point_at_the_compose_services():
    for source in SOURCES:
        host, port = source["url"].removeprefix("http://").split(":")
        assert SERVICES[host]["ports"] == [f"127.0.0.1:{port}:{port}"]
    (exemplar_link,) = SOURCES[0]["jsonData"]["exemplarTraceIdDestinations"]
    assert exemplar_link["url"] == JAEGER_UI + "/trace/$${__value.raw}"
    assert SERVICES["jaeger"]["ports"][0].startswith(JAEGER_UI.removeprefix("http://"))


def test_grafana_is_given_the_dashboards_where_it_looks_for_them():
    grafana = SERVICES["grafana"]
    mounts = {target: ROOT / source for source, target, _ in (volume.split(":") for volume in grafana["volumes"])}
    settings = yaml.safe_load((mounts["/etc/grafana/provisioning/dashboards"] / "groundlens.yaml").read_text())
    folder = settings["providers"][0]["options"]["path"]
    assert {path.name for path in mounts[folder].rglob("*.json")} == set(BOARDS)
    assert grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"] == f"{folder}/grounding.json"
