//! A status, gathered by pair.

use itertools::Itertools;
use thinkcap_crds::{AdviceCall, CampaignStatus, Cell, Decision, PairFindings};

use super::table::{Entry, Style};
use crate::answer::Unit;

pub struct Campaign<'a> {
    pub status: &'a CampaignStatus,
    pub pairs: Vec<Pair<'a>>,
    pub unit: Unit,
}

pub struct Pair<'a> {
    pub model: &'a str,
    pub benchmark: &'a str,
    /// By rising budget, as the decisions are.
    pub cells: Vec<&'a Cell>,
    pub decisions: Vec<&'a Decision>,
    pub findings: Option<&'a PairFindings>,
}

impl<'a> Campaign<'a> {
    pub fn new(status: &'a CampaignStatus) -> Self {
        let (cells, decisions) = (&status.cells, &status.findings.decisions);
        let names = cells.iter().map(|c| (&c.model, &c.benchmark));
        let names = names.chain(decisions.iter().map(|d| (&d.model, &d.benchmark))).unique();
        let mut own_cells = cells
            .iter()
            .sorted_by_key(|c| c.budget)
            .into_group_map_by(|c| (&c.model, &c.benchmark));
        let mut own_decisions = decisions
            .iter()
            .sorted_by_key(|d| d.budget)
            .into_group_map_by(|d| (&d.model, &d.benchmark));
        let findings = status.findings.pairs.iter().into_group_map_by(|p| (&p.model, &p.benchmark));
        let pairs = names.map(|key| Pair {
            model: key.0,
            benchmark: key.1,
            cells: own_cells.remove(&key).unwrap_or_default(),
            decisions: own_decisions.remove(&key).unwrap_or_default(),
            findings: findings.get(&key).map(|found| found[0]),
        });
        Self { status, pairs: pairs.collect(), unit: Unit::of(status) }
    }

    pub fn targets(&self) -> impl Iterator<Item = (&Pair<'a>, &'a Decision)> {
        self.pairs.iter().flat_map(|pair| pair.decisions.iter().map(move |&target| (pair, target)))
    }
}

impl<'a> Pair<'a> {
    pub fn names(&self) -> Entry {
        Entry::names(self.model, self.benchmark)
    }

    pub fn cell(&self, budget: u32) -> Option<&'a Cell> {
        self.cells.iter().copied().find(|cell| cell.budget == budget)
    }

    /// The cells below the targets. Before the freeze that is every cell.
    pub fn probe(&self) -> &[&'a Cell] {
        let lowest_target = self.decisions.first().map_or(u32::MAX, |decision| decision.budget);
        &self.cells[..self.cells.partition_point(|cell| cell.budget < lowest_target)]
    }

    pub fn probe_top(&self) -> Option<u32> {
        self.decisions.first().and(self.probe().last()).map(|cell| cell.budget)
    }
}

/// The advice as a badge.
pub fn badge(call: AdviceCall) -> Entry {
    Entry::new(format!("{call:?}")).style(match call {
        AdviceCall::Buy => Style::Buy,
        AdviceCall::Skip => Style::Skip,
        AdviceCall::Unsure => Style::Warning,
    })
}
