//! The two tables that fit a screen: the probe's cells, and the advice on each target.

use std::collections::HashSet;

use itertools::Itertools;
use thinkcap_crds::{Basis, CampaignStatus, Cell, CellState, Decision};

use super::figures::{gain, interval, points, shown, word};
use super::layout::{ABSENT, Table};
use crate::answer::{Unit, question};

/// So many of the widest budgets fit a line.
const BUDGETS_A_TABLE: usize = 8;
/// Marks a figure that nothing was sampled for.
const FORECAST: &str = "~";

/// A row for each pair, and a column for each budget that has no advice.
pub fn cells(status: &CampaignStatus) -> Vec<String> {
    let targets = status.findings.decisions.iter().map(|d| (&d.model, &d.benchmark, d.budget));
    let targets: HashSet<_> = targets.collect();
    let cells =
        status.cells.iter().filter(|c| !targets.contains(&(&c.model, &c.benchmark, c.budget)));
    let budgets = cells.clone().map(|cell| cell.budget).sorted().dedup().collect_vec();
    let accuracy = |cell: &Cell| match cell.state {
        CellState::Running | CellState::Failed | CellState::Partial => word(cell.state),
        _ => points(cell.accuracy),
    };
    let table = |budgets: &[u32]| {
        let mut table = Table::new("Cells: accuracy in points at each thinking budget", budgets);
        for ((model, benchmark), own) in &cells.clone().chunk_by(|c| (&c.model, &c.benchmark)) {
            let own = own.collect_vec();
            let at =
                |budget: &u32| shown(own.iter().copied().find(|c| c.budget == *budget), accuracy);
            table.row(&[model, benchmark], budgets.iter().map(at));
        }
        table.render()
    };
    budgets.chunks(BUDGETS_A_TABLE).filter_map(table).collect()
}

pub fn advice(status: &CampaignStatus) -> Option<String> {
    let (decisions, unit) = (&status.findings.decisions, Unit::of(status));
    let mut title = format!("Advice. {}.\nGAIN is over the probe top.", question(status)?);
    if decisions.iter().any(|decision| decision.measured_cost.is_none()) {
        title += " ~ marks a forecast, and a cost with it is what is left to pay.";
    }
    let cost = if unit.in_hours { "GPU-H" } else { "TOKENS" };
    let header = [
        "BUDGET", "ADVICE", "BASIS", "ACCURACY", "ESTIMATE", "90%", "GAIN", cost, "PRICE",
        "SAMPLED",
    ];
    let mut table = Table::new(title, header);
    for decision in decisions {
        table.row(&[&decision.model, &decision.benchmark], row(decision, unit));
    }
    table.render()
}

/// Beside a whole cell, a sample shows what it would have said and its share of the cell's tokens.
fn row(target: &Decision, unit: Unit) -> [String; 10] {
    let Decision { advice, expected, measured_cost, .. } = *target;
    let is_forecast = expected.is_some_and(|e| matches!(e.basis, Basis::Survival | Basis::Curve));
    let marked = |is_forecast: bool, figure: String| match is_forecast && figure != ABSENT {
        true => format!("{FORECAST}{figure}"),
        false => figure,
    };
    let (cost, is_left) = (unit.of_target(target), measured_cost.is_none());
    let beside = target.estimate.filter(|estimate| !is_left && estimate.low < estimate.high);
    let ends = expected.and_then(|expected| expected.low.zip(expected.high));
    let sampled = (target.estimate.map(|estimate| estimate.thinking_tokens))
        .or(target.scout.map(|scout| scout.thinking_tokens))
        .zip(measured_cost.map(|cost| cost.thinking_tokens))
        .filter(|(sampled, whole)| sampled < whole);
    [
        target.budget.to_string(),
        shown(advice.map(|advice| advice.call), word::<thinkcap_crds::AdviceCall>),
        shown(advice.map(|advice| advice.basis), word::<thinkcap_crds::AdviceBasis>),
        marked(is_forecast, points(expected.map(|expected| expected.accuracy))),
        points(beside.map(|estimate| estimate.accuracy)),
        interval(ends.or(beside.map(|estimate| (estimate.low, estimate.high)))),
        gain(expected.map(|expected| expected.gain)),
        marked(is_left, shown(cost, |cost| unit.show(cost))),
        marked(is_left, cost.and_then(|cost| unit.price(cost)).unwrap_or(ABSENT.into())),
        shown(sampled, |(part, whole): (u64, u64)| {
            format!("{:.0}%", 100.0 * part as f64 / whole as f64)
        }),
    ]
}
