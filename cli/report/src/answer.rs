//! The advice and its costs in words, as the terminal, the page and the Markdown all give them.

use itertools::Itertools;
use serde::Serialize;
use thinkcap_crds::{
    AdviceCall, Amount, CampaignStatus, Decision, Findings, Phase, ProbeCost, condition,
};

use crate::words::{self, several};

/// Writes costs in one unit: GPU-hours if every pair has them, and otherwise thinking tokens.
#[derive(Clone, Copy)]
pub struct Unit {
    pub in_hours: bool,
    price: Option<f64>,
}

impl Unit {
    pub fn of(status: &CampaignStatus) -> Self {
        let total = status.findings.costs.first();
        let in_hours = total.is_some_and(|total| total.probe.gpu_hours.is_some());
        Self { in_hours, price: status.usage.gpu_hour_price }
    }

    pub fn name(self) -> &'static str {
        if self.in_hours { "GPU-hours" } else { "thinking tokens" }
    }

    pub fn size(self, amount: Amount) -> f64 {
        amount.gpu_hours.filter(|_| self.in_hours).unwrap_or(amount.thinking_tokens as f64)
    }

    pub fn show(self, size: f64) -> String {
        if self.in_hours { words::hours(size) } else { words::compact(size) }
    }

    /// What so many GPU-hours cost, if they have a price.
    pub fn money(self, hours: f64) -> Option<String> {
        self.price.map(|price| words::money(hours * price))
    }

    /// What a cost in this unit comes to in money.
    pub fn price(self, size: f64) -> Option<String> {
        self.money(size).filter(|_| self.in_hours)
    }

    /// What a target has cost if it is whole, and else what is left to pay for it.
    pub fn of_target(self, target: &Decision) -> Option<f64> {
        target.measured_cost.or(target.remaining_cost).map(|amount| self.size(amount))
    }
}

/// The advice on the whole campaign, in one sentence.
pub fn headline(status: &CampaignStatus) -> String {
    let decisions = &status.findings.decisions;
    let pairs =
        |targets: Vec<&Decision>| targets.iter().unique_by(|d| (&d.model, &d.benchmark)).count();
    let advised =
        |call| decisions.iter().filter(|d| d.advice.is_some_and(|a| a.call == call)).collect_vec();
    let (all, buys) = (pairs(decisions.iter().collect()), pairs(advised(AdviceCall::Buy)));
    let unsure = advised(AdviceCall::Unsure).len();
    let buy = match (buys, unsure) {
        _ if decisions.is_empty() => return "No advice yet: the probe has not finished".into(),
        _ if decisions.iter().any(|decision| decision.advice.is_none()) => {
            return "No advice: an earlier release saved this status".into();
        }
        (0, 0) => return "Skip every larger thinking budget".into(),
        (0, _) => return format!("Unsure of {}", several(unsure, "larger thinking budget")),
        _ if all == 1 => "Buy more thinking".into(),
        _ if buys == all => "Buy more thinking for every pair".into(),
        _ => format!("Buy more thinking for {buys} of {all} pairs"),
    };
    if unsure == 0 { buy } else { format!("{buy}; unsure of {}", several(unsure, "budget")) }
}

/// What makes a target a Buy.
pub fn question(status: &CampaignStatus) -> Option<String> {
    let delta = status.findings.decisions.first()?.calls.first()?.delta;
    Some(format!(
        "A budget is a Buy when it, or a higher one, adds at least {} to the best below it",
        words::delta(delta)
    ))
}

/// Why a campaign waits, and the remedy.
pub fn obstacle(status: &CampaignStatus) -> Option<String> {
    let type_ = match status.phase {
        Phase::Stalled | Phase::Suspended => condition::STALLED,
        _ if status.holds(condition::AWAITING_APPROVAL) => condition::AWAITING_APPROVAL,
        _ => condition::PURCHASE_CANCELLED,
    };
    let found = status.conditions.iter().find(|found| found.type_ == type_)?;
    Some(format!("{}: {}", found.reason, found.message))
}

/// One of the campaign's totals.
#[derive(Serialize)]
pub struct Figure {
    pub label: &'static str,
    pub amount: String,
    /// With the price, if there is one.
    pub unit: String,
    pub note: &'static str,
}

/// What was spent, what is left to pay, and what was saved. A total of nothing is left out.
pub fn figures(status: &CampaignStatus) -> Vec<Figure> {
    let (unit, usage) = (Unit::of(status), &status.usage);
    let (hours, tokens) = (Unit { in_hours: true, ..unit }, Unit { in_hours: false, ..unit });
    let costs = status.findings.costs.first().into_iter().flat_map(|costs| {
        [
            ("The probe cost", costs.probe, "Measured"),
            ("The larger budgets cost", costs.targets, "Measured"),
            ("Left to pay for the Buys in full", costs.to_buy, "Forecast"),
            (
                "Settling what is Unsure costs",
                costs.to_settle,
                "Forecast, beyond the Buys; a sample may do",
            ),
            ("The Skips save", costs.saved, "Forecast"),
        ]
    });
    let costs = costs.map(|(label, amount, note)| (label, unit, unit.size(amount), note));
    let (sampled, reused) = (usage.generated_thinking_tokens, usage.reused_thinking_tokens);
    let spent = [
        ("Spent in all", hours, usage.gpu_hours, "By this campaign, retries included"),
        ("Sampled in all", tokens, sampled as f64, "By this campaign"),
        ("Reuse saved", tokens, reused as f64, "Sampled once, and used again"),
    ];
    let figure = |(label, unit, size, note): (_, Unit, f64, _)| {
        let price =
            unit.price(size).map(|price| format!(", priced at {price}")).unwrap_or_default();
        Figure { label, amount: unit.show(size), unit: format!("{}{price}", unit.name()), note }
    };
    costs.chain(spent).filter(|&(_, _, size, _)| size > 0.0).map(figure).collect()
}

/// The probe's share of the targets' cost, once all are measured: that of a few pairs would
/// pass for the whole.
pub fn whole_probe_costs(findings: &Findings) -> &[ProbeCost] {
    let is_whole = findings.decisions.iter().all(|decision| decision.measured_gain.is_some());
    if is_whole { &findings.probe_costs } else { &[] }
}
