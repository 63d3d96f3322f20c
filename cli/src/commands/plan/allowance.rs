//! `thinkcap plan --allowance`

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use thinkcap_campaign::{Step, best_purchases};
use thinkcap_crds::{Amount, CampaignStatus};
use thinkcap_report::terminal::{ABSENT, Table, harmless, money, paragraph};

use super::hours;
use crate::exit::Exit;
use crate::output::Output;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Allowance<'a> {
    allowance: f64,
    /// The best for its cost first.
    purchases: Vec<Purchase<'a>>,
    gpu_hours: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
}

/// Its gain and its cost come on top of the earlier purchases'.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Purchase<'a> {
    model: &'a str,
    benchmark: &'a str,
    budget: u32,
    gain: f64,
    gpu_hours: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
}

pub fn print(
    status: &CampaignStatus,
    allowance: f64,
    tokens_per_second: u64,
    price: Option<f64>,
    output: &Output,
) -> Result<()> {
    let decisions = &status.findings.decisions;
    if decisions.first().is_none_or(|target| target.advice.is_none()) {
        let message =
            "--allowance needs the campaign's advice; run it up to its freeze, with purchase: None";
        return Err(Exit::Held.error(message));
    }
    let in_hours = |amount: Amount| {
        amount.gpu_hours.unwrap_or_else(|| hours(amount.thinking_tokens, tokens_per_second))
    };
    let cost = |hours: f64| price.map(|price| price * hours);
    let steps = best_purchases(decisions, allowance, in_hours).into_iter();
    let purchases = steps.map(|Step { target, gain, cost: gpu_hours }| {
        let (model, benchmark, budget) = (&target.model, &target.benchmark, target.budget);
        Purchase { model, benchmark, budget, gain, gpu_hours, cost: cost(gpu_hours) }
    });
    let purchases = purchases.collect_vec();
    let gpu_hours = purchases.iter().fold(0.0, |sum, purchase| sum + purchase.gpu_hours);
    let plan = Allowance { allowance, purchases, gpu_hours, cost: cost(gpu_hours) };
    output.print_either(&plan, || plan.text())
}

impl Allowance<'_> {
    fn text(&self) -> String {
        let Self { allowance, purchases, gpu_hours, cost } = self;
        let mut table = Table::new(
            "Purchases, the best for its cost first: the points and the cost that each is forecast to add",
            ["BUDGET", "GAIN", "GPU-H", "PRICE"],
        );
        for Purchase { model, benchmark, budget, gain, gpu_hours, cost } in purchases {
            let (gain, hours) = (format!("{:+.1}", 100.0 * gain), format!("{gpu_hours:.3}"));
            table.row(
                &[model, benchmark],
                [budget.to_string(), gain, hours, cost.map_or(ABSENT.into(), money)],
            );
        }
        let Some(table) = table.render() else {
            return format!("No purchase that may pay fits in {allowance} GPU-hours.");
        };
        let price = cost.map(|cost| format!(", priced at {}", money(cost))).unwrap_or_default();
        let total =
            format!("They take {gpu_hours:.3} of {allowance} GPU-hours{price}. To approve them:");
        let cells =
            purchases.iter().map(|p| format!("  --only {}/{}@{}", p.model, p.benchmark, p.budget));
        let cells = cells.map(|line| harmless(&line)).join(" \\\n");
        format!("{table}\n\n{}\nthinkcap buy CAMPAIGN \\\n{cells}", paragraph(&total))
    }
}
