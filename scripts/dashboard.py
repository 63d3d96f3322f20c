"""Prints the Grafana dashboard, built with the types that Grafana generates from its own schema."""

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueGraphMode,
    BigValueTextMode,
    VizOrientation,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DataSourceRef,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
    VariableRefresh,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = 'namespace=~"$namespace", campaign=~"$campaign"'
CAMPAIGN = ("namespace", "campaign")
PAIR = (*CAMPAIGN, "model", "benchmark")
CELL = (*PAIR, "budget")


def gauge(name: str, by: tuple[str, ...], only: str = "") -> str:
    """An operator's gauge. `max` keeps an old and a new leader from counting twice during a failover."""
    return f"max by ({', '.join(by)}) (thinkcap_{name}{{{CHOSEN}{only}}})"


def workers(expression: str) -> str:
    return f"sum by ({', '.join(PAIR)}) ({expression})"


def worker_rate(name: str) -> str:
    return workers(f"rate(thinkcap_worker_{name}{{{CHOSEN}}}[$__rate_interval])")


def legend(labels: tuple[str, ...]) -> str:
    return " ".join("{{" + label + "}}" for label in labels if label != "namespace" or len(labels) == 1)


def query(expression: str, name: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).legend_format(name)


def colours(below: str, step: float | None = None, above: str = "") -> dashboard.ThresholdsConfig:
    steps = [Threshold(color=below)] + ([] if step is None else [Threshold(value=step, color=above)])
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps)


def figure(title: str, description: str, expression: str, unit: str = "short", name: str = "") -> stat.Panel:
    panel = stat.Panel().title(title).description(description).datasource(SOURCE).span(4).height(4).unit(unit)
    panel.graph_mode(BigValueGraphMode.NONE).color_mode(BigValueColorMode.VALUE).thresholds(colours("text"))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.with_target(query(expression, name or title).ref_id("A").instant())


def graph(title: str, unit: str, lines: dict[str, str]) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).datasource(SOURCE).span(8).height(8).unit(unit).min(0)
    panel.legend(common.VizLegendOptions().show_legend(True))
    panel.color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
    for ref, (name, expression) in zip("ABC", lines.items(), strict=False):
        panel.with_target(query(expression, name).ref_id(ref))
    return panel


def bars(title: str, unit: str, expression: str, labels: tuple[str, ...]) -> bargauge.Panel:
    panel = bargauge.Panel().title(title).datasource(SOURCE).span(8).height(10).unit(unit).min(0)
    panel.orientation(VizOrientation.HORIZONTAL).thresholds(colours("blue"))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    if unit == "percentunit":
        panel.max(1)
    return panel.with_target(query(expression, legend(labels)).ref_id("A").instant())


def choice(label: str, among: str = "") -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(label.title()).datasource(SOURCE)
    variable.query(f"label_values(thinkcap_campaign_phase{among}, {label})")
    return variable.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED).multi(True).include_all(True).all_value(".+")


SPENT = gauge("campaign_gpu_seconds", CAMPAIGN)
LIMIT = gauge("campaign_gpu_limit_seconds", CAMPAIGN)
CAP_HITS = gauge("cell_cap_hits", CELL)
RESPONSES = gauge("cell_responses", CELL)
ADVICE = gauge("advice", (*CELL, "call"))
CALLS = gauge("call_buy", (*CELL, "rule", "delta"))
TOTAL = 'thinkcap_gpu_seconds_total{namespace=~"$namespace"}[$__range]'
# Each replica exports the same counter, so its first and last values are taken over all of them.
GROWTH = f"max without (instance, pod) (max_over_time({TOTAL})) - min without (instance, pod) (min_over_time({TOTAL}))"
RECONCILES = "sum by (le) (rate(thinkcap_reconcile_duration_seconds_bucket[$__rate_interval]))"

ROWS: dict[str, list[stat.Panel | timeseries.Panel | bargauge.Panel]] = {
    "Spend and caps": [
        figure("GPU-hours", "Every attempt, running and preempted ones too.", f"sum({SPENT}) / 3600").decimals(2),
        figure("Cap hits", "Responses of measured cells whose close was forced.", f"sum({CAP_HITS})"),
        figure("Limit used", "Of execution.maxGpuHours, for the campaign nearest it.", f"max({SPENT} / {LIMIT})")
        .unit("percentunit")
        .no_value("no limit")
        .thresholds(colours("text", 0.9, "orange")),
        figure(
            "Cap fidelity",
            "The lowest share of exact caps in any cell. Below 100% the campaign stops.",
            f"min({gauge('cell_cap_fidelity_ratio', CELL)})",
            "percentunit",
        ).thresholds(colours("red", 1, "green")),
        figure(
            "Phase",
            "Where each campaign stands.",
            f"{gauge('campaign_phase', (*CAMPAIGN, 'phase'))} == 1",
            name="{{campaign}}: {{phase}}",
        )
        .text_mode(BigValueTextMode.NAME)
        .span(8),
        graph("GPU-hours spent", "short", {"{{campaign}}": f"{SPENT} / 3600", "{{campaign}} limit": f"{LIMIT} / 3600"}),
        graph(
            "Thinking tokens",
            "short",
            {
                f"{{{{campaign}}}} {how}": gauge(f"campaign_{how}_thinking_tokens", CAMPAIGN)
                for how in ("sampled", "reused")
            },
        ),
        graph("Cells", "short", {"{{state}}": f"sum by (state) ({gauge('campaign_cells', (*CAMPAIGN, 'state'))})"}),
    ],
    "GPU-hours in this time range, deleted campaigns too": [
        bars(f"By {name}", "short", f"sum by ({label}) ({GROWTH}) / 3600", (label,)).span(12)
        for name, label in (("team", "label_team"), ("namespace", "namespace"))
    ],
    "Running workers": [
        graph(
            "Tokens a second",
            "short",
            {f"{legend(PAIR)} {kind}": worker_rate(f"{kind}_tokens_total") for kind in ("thinking", "answer")},
        ),
        graph("Cap hits a second", "short", {legend(PAIR): worker_rate("cap_hits_total")}),
        graph(
            "Progress of running Jobs",
            "percentunit",
            {
                legend(PAIR): workers(f"thinkcap_worker_traces_done{{{CHOSEN}}}")
                + " / "
                + workers(f"thinkcap_worker_traces{{{CHOSEN}}} > 0")
            },
        ).max(1),
    ],
    "Results": [
        bars("Accuracy", "percentunit", gauge("cell_accuracy_ratio", CELL), CELL),
        bars("Cap hit rate", "percentunit", f"{CAP_HITS} / {RESPONSES}", CELL),
        bars("Mean thinking tokens", "short", gauge("cell_mean_thinking_tokens", CELL), CELL),
        bars("GPU-hours by cell", "short", f"{gauge('cell_gpu_seconds', CELL)} / 3600", CELL),
        bars("Saturation", "percentunit", gauge("pair_saturation_ratio", PAIR), PAIR),
        bars("Targets by advice", "short", f"sum by (call) ({ADVICE})", ("call",)),
        bars("Targets called Buy, by rule and delta", "short", f"sum by (rule, delta) ({CALLS})", ("rule", "delta")),
    ],
    "Operator": [
        graph("Leaders", "short", {"leaders": "sum(thinkcap_operator_leader)"}),
        graph("Reconcile time", "s", {"p99": f"histogram_quantile(0.99, {RECONCILES})"}),
        graph(
            "Reconcile errors a second",
            "short",
            {"errors": "sum(rate(thinkcap_reconcile_errors_total[$__rate_interval]))"},
        ),
    ],
}


def build() -> dashboard.Dashboard:
    board = dashboard.Dashboard("thinkcap").uid("thinkcap").tags(["thinkcap"]).time("now-24h", "now").refresh("1m")
    board.tooltip(DashboardCursorSync.CROSSHAIR)
    board.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    board.with_variable(choice("namespace")).with_variable(choice("campaign", '{namespace=~"$namespace"}'))
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build().build()))
