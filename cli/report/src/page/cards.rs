//! A card for each pair: its saturation against the line, and its advice.

use itertools::Itertools;
use serde::Serialize;
use thinkcap_crds::{Flag, RuleSettings, Screen};

use super::pair::{Campaign, Pair, badge};
use super::table::Entry;
use crate::words;

#[derive(Serialize)]
pub struct Card {
    pub names: Entry,
    pub screen: Screen,
    /// In percent, as the line is.
    pub saturation: String,
    line: String,
    probe_top: String,
    /// Each advice, with the budgets that it is for.
    advice: Vec<Entry>,
    /// The smallest that comes within a point of the highest accuracy.
    best_budget: Option<Entry>,
    pub remarks: Vec<&'static str>,
}

impl Card {
    pub fn new(campaign: &Campaign, pair: &Pair) -> Option<Self> {
        let first = pair.decisions.first()?;
        let runs = pair.decisions.iter().chunk_by(|target| target.advice.map(|advice| advice.call));
        let advice = runs.into_iter().filter_map(|(call, run)| {
            Some(
                badge(call?).note(words::list(&run.map(|d| words::budget(d.budget)).collect_vec())),
            )
        });
        let best_budget = pair.findings.map(|found| {
            Entry::new(words::budget(found.best_budget)).note(words::basis(found.best_budget_basis))
        });
        let flags = pair.findings.iter().flat_map(|found| &found.flags).map(|&flag| remark(flag));
        let holdout = pair.findings.filter(|found| found.holdout).map(|_| "A holdout model.");
        let line =
            campaign.status.findings.saturation_line.unwrap_or(RuleSettings::default().saturation);
        Some(Self {
            names: pair.names(),
            screen: first.screen,
            // Rounded down, so that a pair just short of the line never seems to be on it.
            saturation: words::points((first.saturation * 1000.0 + 1e-6).floor() / 1000.0),
            line: words::setting(line),
            probe_top: words::budget(pair.probe_top()?),
            advice: advice.collect(),
            best_budget,
            remarks: flags.chain(holdout).collect(),
        })
    }
}

fn remark(flag: Flag) -> &'static str {
    match flag {
        Flag::UntestedMargin => "Near the line, where the screen is untested.",
        Flag::StillCapped => "Yet a fifth or more of its answers were cut short.",
        Flag::AllWrong => "Every probe answer was wrong, so the curve is flat.",
        Flag::AllCorrect => "Every probe answer was right, so the curve is flat.",
        Flag::FlatProbe => "Accuracy did not move in the probe, so the curve is flat.",
        Flag::TokensBarelyDiffer => {
            "It thought about as long at every probe budget, so the curve is flat."
        }
        Flag::FallingProbe => "Accuracy fell as it thought longer.",
        Flag::Unvalidated => "Too few distinct probe cells to validate the curve.",
    }
}
