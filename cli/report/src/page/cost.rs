//! What the probe cost, what the targets cost, and what the skips save.

use itertools::Itertools;
use serde::Serialize;
use thinkcap_crds::{Amount, CostShare, Costs, Decision, Findings};

use super::table::{Entry, Style, Table};
use crate::answer::{Unit, whole_probe_costs};
use crate::words;

/// One model's probe beside its targets.
#[derive(Serialize)]
pub struct Bars {
    model: String,
    probe: Bar,
    targets: Bar,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    /// Each part's class, and its width in percent.
    parts: Vec<(&'static str, f64)>,
}

/// Ends a note with the price, if there is one.
pub fn priced(note: &str, price: Option<String>) -> String {
    let price = price.map(|price| format!("priced at {price}"));
    Some(note.to_owned()).filter(|note| !note.is_empty()).into_iter().chain(price).join(", ")
}

/// What one target has cost, or what is left to pay for it.
pub fn entry(unit: Unit, target: &Decision) -> Entry {
    let note = if target.measured_cost.is_some() { "measured" } else { "left to pay" };
    let entry = |cost| Entry::new(unit.show(cost)).note(priced(note, unit.price(cost)));
    unit.of_target(target).map(entry).unwrap_or_default()
}

pub fn bars(unit: Unit, findings: &Findings) -> Vec<Bars> {
    let targets = |costs: &Costs| {
        let Costs { targets, to_buy, to_settle, saved, .. } = *costs;
        [("spent", targets), ("buys", to_buy), ("unsure", to_settle), ("skips", saved)]
    };
    let sum =
        |parts: &[(_, Amount)]| parts.iter().map(|&(_, amount)| unit.size(amount)).sum::<f64>();
    let models = findings.costs.iter().filter_map(|costs| Some((costs.model.as_ref()?, costs)));
    let longest = (models.clone())
        .map(|(_, costs)| unit.size(costs.probe).max(sum(&targets(costs))))
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |parts: &[(&'static str, Amount)]| {
        let total = sum(parts);
        let widths =
            parts.iter().map(|&(class, amount)| (class, 1e4 * unit.size(amount) / longest));
        Bar {
            label: priced(&format!("{} {}", unit.show(total), unit.name()), unit.price(total)),
            parts: widths
                .filter(|part| part.1 > 0.0)
                .map(|(c, width)| (c, width.round() / 100.0))
                .collect(),
        }
    };
    let bars = models.map(|(model, costs)| Bars {
        model: words::name(model),
        probe: bar(&[("probe", costs.probe)]),
        targets: bar(&targets(costs)),
    });
    bars.collect()
}

pub fn probe_share(findings: &Findings) -> Option<Table> {
    let costs = whole_probe_costs(findings);
    let entry = |cost: Option<CostShare>, show: fn(f64) -> String| {
        let entry = cost.map(|cost| {
            let side = if cost.within_bar { "within" } else { "over" };
            let note =
                format!("{} against {}, {side} the bar", show(cost.probe), show(cost.targets));
            Entry::new(words::percent(cost.share)).note(note)
        });
        entry.unwrap_or_default()
    };
    // With one model, its row would repeat that of all.
    let rows = costs.iter().filter(|cost| cost.model.is_some() || costs.len() != 2).map(|cost| {
        [
            cost.model.as_ref().map_or(Entry::new("All models"), |model| {
                Entry::new(words::name(model)).style(Style::Name)
            }),
            entry(cost.gpu_hours, words::hours),
            entry(cost.shared_thinking_tokens, words::compact),
            entry(cost.thinking_tokens, words::compact),
        ]
    });
    Table::new(
        "Was the probe cheap?",
        "The probe's cost as a share of the larger budgets'. The bar for a cheap probe is 20%.",
        ["Model", "GPU-hours", "Thinking tokens", "Tokens with each budget run afresh"],
        rows,
    )
}
