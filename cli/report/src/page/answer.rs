//! The first screen: what to buy, what to skip, what it costs and what was saved.

use serde::Serialize;
use thinkcap_crds::{AdviceBasis, Decision, Phase};

use super::cost;
use super::pair::{Campaign, Pair, badge};
use super::table::{Entry, Table};
use crate::answer::{self, Figure};
use crate::words::{self, several};

#[derive(Serialize)]
pub struct Answer {
    pub headline: String,
    pub lead: String,
    /// Why the campaign waits, in the operator's words.
    pub obstacle: Option<String>,
    pub cautions: Vec<String>,
    pub figures: Vec<Figure>,
    pub table: Option<Table>,
}

impl Answer {
    pub fn new(campaign: &Campaign) -> Self {
        Self {
            headline: answer::headline(campaign.status),
            lead: lead(campaign),
            obstacle: answer::obstacle(campaign.status).as_deref().map(words::name),
            cautions: cautions(campaign),
            figures: answer::figures(campaign.status),
            table: table(campaign),
        }
    }
}

fn lead(campaign: &Campaign) -> String {
    let pair = "A pair is one model on one benchmark.";
    let top = campaign.pairs.iter().filter_map(Pair::probe_top).max();
    match top.zip(answer::question(campaign.status)) {
        Some((top, question)) => format!(
            "{pair} Each first ran a cheap probe, with up to {} tokens to think in. {question}.",
            words::budget(top)
        ),
        None => {
            format!("{pair} Advice comes once every pair has run its cheap budgets, the probe.")
        }
    }
}

/// What the reader must know before acting on the advice.
fn cautions(campaign: &Campaign) -> Vec<String> {
    let status = campaign.status;
    let mut cautions = Vec::new();
    if status.phase != Phase::Complete {
        let measured = status.cells.iter().filter(|cell| cell.accuracy.is_some()).count();
        let phase = format!("{:?}", status.phase).to_lowercase();
        cautions.push(format!(
            "The campaign is {phase}, with {} measured so far.",
            several(measured, "cell")
        ));
    }
    let was_seen = |pair: &&Pair| pair.decisions.iter().any(|d| d.blind == Some(false));
    let seen = campaign.pairs.iter().filter(was_seen).count();
    if seen > 0 {
        cautions.push(format!(
            "Not blind: for {}, thinking beyond the probe was on record before the forecasts were frozen.",
            several(seen, "pair")
        ));
    }
    cautions
}

fn table(campaign: &Campaign) -> Option<Table> {
    let row = |(pair, target): (&Pair, &Decision)| {
        let (advice, expected) = target.advice.zip(target.expected)?;
        let source = words::basis(expected.basis);
        let note = match expected.low.zip(expected.high) {
            Some((low, high)) => format!("{source}, {}", words::interval(low, high)),
            None => source.into(),
        };
        Some([
            pair.names(),
            Entry::new(words::budget(target.budget)),
            badge(advice.call).note(basis(advice.basis)),
            Entry::new(words::percent(expected.accuracy)).note(note),
            Entry::new(words::gain(expected.gain)),
            cost::entry(campaign.unit, target),
        ])
    };
    Table::new(
        "What to buy and what to skip",
        "Gains are points of accuracy over the top of the probe. Where a cell is not measured whole, \
         its 90% interval says what measuring it would give.",
        [
            "Pair",
            "Budget",
            "Advice",
            "Accuracy",
            "Gain",
            &format!("Cost in {}", campaign.unit.name()),
        ],
        campaign.targets().filter_map(row),
    )
}

fn basis(basis: AdviceBasis) -> &'static str {
    match basis {
        AdviceBasis::Measured => "measured",
        AdviceBasis::Ceiling => "by the ceiling",
        AdviceBasis::Scout => "by the scout",
        AdviceBasis::Estimate => "by the estimate",
        AdviceBasis::Forecast => "by the forecast",
    }
}
