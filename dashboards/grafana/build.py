"""Turns the panels into Grafana's JSON with grafana-foundation-sdk."""

import json
from collections.abc import Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BarGaugeDisplayMode,
    BigValueColorMode,
    BigValueGraphMode,
    DataSourceRef,
    LegendDisplayMode,
    LegendPlacement,
    StackingMode,
    VizOrientation,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    FieldColorModeId,
    VariableRefresh,
)

from dashboards.grafana.panels import Panel

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")


def dashboard_json(name: str, panels: Sequence[Panel]) -> str:
    jobs = (
        dashboard.QueryVariable("job")
        .label("Job")
        .datasource(SOURCE)
        .query("label_values(meterwatch_assigned_partitions, job)")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    )
    board = (
        dashboard.Dashboard(f"meterwatch: {name}")
        .uid(f"meterwatch-{name}")
        .tags(["meterwatch"])
        .time("now-1h", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("meterwatch")
            .type(DashboardLinkType.DASHBOARDS)
            .tags(["meterwatch"])
            .keep_time(True)
        )
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
        )
        .with_variable(jobs)
    )
    for number, panel in enumerate(panels, 1):
        board.with_panel(_built(panel).id(number))
    return json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


def _built(panel: Panel) -> stat.Panel | bargauge.Panel | timeseries.Panel:
    built: stat.Panel | bargauge.Panel | timeseries.Panel
    newest = common.ReduceDataOptions().calcs(["lastNotNull"])
    if panel.form == "number":
        built = stat.Panel().span(6).height(4).reduce_options(newest).decimals(0)
        built.color_mode(BigValueColorMode.NONE).graph_mode(BigValueGraphMode.NONE)
    elif panel.form == "bars":
        built = bargauge.Panel().span(12).height(9).reduce_options(newest).no_value("none")
        built.orientation(VizOrientation.HORIZONTAL).display_mode(BarGaugeDisplayMode.BASIC)
        built.color_scheme(dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue"))
        # Grafana leaves out the name of a lone bar unless it has a display name.
        label = next(iter(panel.queries)).strip("{}")
        built.display_name(f"${{__field.labels.{label}}}")
    else:
        legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
        built = (
            timeseries.Panel().span(12).height(9).legend(legend.placement(LegendPlacement.BOTTOM))
        )
        if panel.form == "stack":
            built.stacking(common.StackingConfig().mode(StackingMode.NORMAL)).fill_opacity(40)
    built.title(panel.title).description(panel.reading).unit(panel.unit).min(0).datasource(SOURCE)
    for letter, (legend_text, query) in zip(ascii_uppercase, panel.queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend_text)
        built.with_target(target.range() if panel.form in ("lines", "stack") else target.instant())
    return built
