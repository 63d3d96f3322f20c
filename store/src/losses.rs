//! Notices records that a campaign has counted and the store no longer holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use thinkcap_campaign::{Design, Freeze, Pair, Summary};
use thinkcap_crds::{CampaignSpec, CampaignStatus};
use thinkcap_error::permanent;

use crate::{OpenItem, PairRecords, Shard, Summaries};

/// The most items that a message names.
const ITEMS_SHOWN: usize = 8;
pub(crate) const REMEDY: &str =
    "Restore them, or give the campaign a new name, which samples only what is missing";

/// Fails unless the store holds the pair's probe as it was frozen, and every cell that the status
/// calls measured.
pub fn check_records(
    pair: &Arc<PairRecords>,
    spec: &CampaignSpec,
    freeze: Option<&Freeze>,
    status: Option<&CampaignStatus>,
) -> anyhow::Result<()> {
    let mut losses = Losses::new(pair, spec, freeze, status);
    if !losses.counted.is_empty() {
        pair.read(Shard::ALL)?.process_results(|items| items.for_each(|open| losses.add(&open)))?;
    }
    losses.check()
}

/// What is missing of one pair, found item by item.
pub(crate) struct Losses<'a> {
    pair: &'a PairRecords,
    /// The budgets at which every sample must have an answer, rising.
    counted: Vec<u32>,
    /// The frozen probe, and the same from the records.
    probe: Option<(&'a BTreeMap<u32, Summary>, Summaries)>,
    lost: usize,
    shown: Vec<String>,
}

impl<'a> Losses<'a> {
    pub fn new(
        pair: &'a PairRecords,
        spec: &CampaignSpec,
        freeze: Option<&'a Freeze>,
        status: Option<&CampaignStatus>,
    ) -> Self {
        let Pair { model, benchmark } = &pair.names;
        let probe = freeze.and_then(|freeze| {
            let frozen = freeze.probe(model, benchmark)?;
            Some((
                frozen,
                Summaries::new(Design::of(spec), freeze.grader_version()?, frozen.keys().copied()),
            ))
        });
        let is_counted = |budget: &u32| {
            probe.as_ref().is_some_and(|(frozen, _)| frozen.contains_key(budget))
                || status.is_some_and(|status| is_measured(status, spec, &pair.names, *budget))
        };
        Self {
            counted: spec.budgets.all().filter(is_counted).collect(),
            pair,
            probe,
            lost: 0,
            shown: Vec::new(),
        }
    }

    pub fn add(&mut self, open: &OpenItem) {
        self.add_knowing(open, |_| false);
    }

    /// The same for a caller that has already seen some budgets to be answered.
    pub fn add_knowing(&mut self, open: &OpenItem, is_answered: impl Fn(u32) -> bool) {
        self.probe.iter_mut().for_each(|(_, found)| found.add(self.pair, open));
        let lacking = self
            .counted
            .iter()
            .find(|&&budget| !is_answered(budget) && !self.pair.is_answered(open, budget));
        let Some(budget) = lacking else { return };
        self.lost += 1;
        if self.shown.len() < ITEMS_SHOWN {
            self.shown.push(format!("item {:?} at {budget} ({})", open.item.id, open.log.folder()));
        }
    }

    pub fn check(self) -> anyhow::Result<()> {
        let (Pair { model, benchmark }, lost) = (&self.pair.names, self.lost);
        if lost > 0 {
            let items = self.pair.benchmark.pin.items;
            let more = if lost > ITEMS_SHOWN { ", and more" } else { "" };
            return Err(permanent!(
                "{model} on {benchmark}: records of {lost} of its {items} items are missing from \
                 the store. {REMEDY}. Missing: {}{more}",
                self.shown.join(", ")
            ));
        }
        let Some((frozen, found)) = self.probe else { return Ok(()) };
        match frozen.iter().find(|&(budget, cell)| {
            !found.cells[budget].as_ref().is_some_and(|found| found.agrees_with(cell))
        }) {
            None => Ok(()),
            Some((budget, _)) => Err(permanent!(
                "{model} on {benchmark} at {budget}: the records in the store are not those that \
                 freeze.json was made from. {REMEDY}"
            )),
        }
    }
}

pub(crate) fn is_measured(
    status: &CampaignStatus,
    spec: &CampaignSpec,
    pair: &Pair,
    budget: u32,
) -> bool {
    let mut cells =
        spec.budgets.all().zip(pair.share_of(spec, &status.cells, spec.budgets.all().count()));
    cells.any(|(at, cell)| at == budget && cell.responses.is_some())
}
