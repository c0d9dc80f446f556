"""The kinds of panel and variable that the dashboards are made of."""

from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, heatmap, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.runtime import UnknownDataquery
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

PROMETHEUS = styles.DataSourceRef(type_val="prometheus", uid="prometheus")
JAEGER = styles.DataSourceRef(type_val="jaeger", uid="jaeger")
JAEGER_UI = "http://127.0.0.1:16686"

_COLORS = {
    "trusted": "green",
    "review": "yellow",
    "flagged": "red",
    "allow": "green",
    "pending": "yellow",
    "deny": "red",
}


def variable(name: str, values: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(PROMETHEUS)
        .query(values)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")  # also matches series that lack the label
        .current(models.VariableOption(text=["All"], value=["$__all"]))
    )


def total(title: str, expr: str, color: str, unit: str = "short") -> stat.Panel:
    panel = _titled(stat.Panel(), title).height(4).span(6).unit(unit).no_value("0").color_scheme(_fixed(color))
    return panel.graph_mode(styles.BigValueGraphMode.NONE).reduce_options(_last()).with_target(_query(expr).instant())


def ranking(title: str, expr: str, legend: str, unit: str = "short") -> bargauge.Panel:
    """The ten highest, worst first."""
    return (
        _titled(bargauge.Panel(), title)
        .unit(unit)
        .min(0)
        .color_scheme(_fixed("orange"))
        .display_mode(styles.BarGaugeDisplayMode.BASIC)
        .orientation(styles.VizOrientation.HORIZONTAL)
        .reduce_options(_last())
        .display_name("${__field.labels." + legend + "}")  # without it, a lone bar has no name
        .with_target(_query(f"sort_desc(topk(10, {expr}))").instant())
    )


def lines(title: str, unit: str, exprs: dict[str, str], *, exemplars: bool = False) -> timeseries.Panel:
    """`exprs` maps each legend to its query."""
    panel = _over_time(title).unit(unit).show_points(styles.VisibilityMode.ALWAYS).point_size(4)
    for ref, (legend, expr) in zip("ABCD", exprs.items(), strict=False):
        panel.with_target(_query(expr, ref).range().legend_format(legend).exemplar(exemplars))
    return panel


def bars(title: str, expr: str, label: str) -> timeseries.Panel:
    panel = (
        _over_time(title)
        .unit("short")
        .max_data_points(240)
        .draw_style(styles.GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(styles.StackingMode.NORMAL))
        .with_target(_query(expr).range().legend_format("{{" + label + "}}"))
    )
    if label.endswith(("triage", "outcome")):
        for name, color in _COLORS.items():
            panel.override_by_name(name, [models.DynamicConfigValue("color", _fixed(color).build())])
    return panel


def heat_map(title: str, expr: str) -> heatmap.Panel:
    query = _query(expr).range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}").exemplar(True)
    return (
        _titled(heatmap.Panel(), title)
        .max_data_points(240)
        .calculate(False)
        .color(heatmap.HeatmapColorOptions().scheme("Oranges").fill("dark-orange").exponent(0.5).steps(64))
        .filter_values(heatmap.FilterValueRange().le(1e-9))
        .exemplars_color("rgba(255,0,255,0.7)")
        .with_target(query)
    )


def counts(title: str, expr: str, columns: dict[str, str]) -> table.Panel:
    """A row for each series. `columns` maps labels to headings."""
    headings = {**columns, "Value": "Calls"}
    options = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(headings)},
        "renameByName": headings,
    }
    return (
        _titled(table.Panel(), title)
        .with_transformation(models.DataTransformerConfig(id_val="organize", options=options))
        .with_target(_query(f"sort_desc(round({expr}) > 0)").instant().format(PromQueryFormat.TABLE))
    )


def traces(title: str, tag: str) -> table.Panel:
    """The newest traces with a tag. Jaeger searches one service at a time, so the panel repeats for each."""
    link = {"title": "Open in Jaeger", "url": JAEGER_UI + "/trace/${__value.raw}", "targetBlank": True}
    return (
        _titled(table.Panel(), f"{title}: $service")
        .description("From every node: Jaeger's search cannot take a list of them.")
        .datasource(JAEGER)
        .span(24)
        .repeat("service")
        .repeat_direction("h")
        .max_per_row(2)
        .override_by_name("Trace ID", [models.DynamicConfigValue("links", [link])])
        .with_target(_JaegerSearch(tag))
    )


class _JaegerSearch(Builder[UnknownDataquery]):
    """The SDK has no builder for Jaeger's queries."""

    def __init__(self, tag: str) -> None:
        self._tag = tag

    def build(self) -> UnknownDataquery:
        search = {"queryType": "search", "service": "$service", "tags": self._tag, "limit": 20}
        return UnknownDataquery({"refId": "A", "datasource": JAEGER, **search})


def _titled(panel: Any, title: str) -> Any:
    return panel.title(title).datasource(PROMETHEUS).height(8).span(12)


def _over_time(title: str) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    return _titled(timeseries.Panel(), title).min(0).legend(legend)


def _query(expr: str, ref: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ref).datasource(PROMETHEUS).expr(expr)


def _fixed(color: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color(color)


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])
