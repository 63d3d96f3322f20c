//! Continuing a tranche of the capped traces.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use thinkcap_campaign::Report;
use thinkcap_store::{CappedTraces, OpenItem, PairRecords, Shard};

use super::Worker;

impl Worker<'_> {
    pub(super) fn scout(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
        traces: u64,
        freeze: &str,
    ) -> anyhow::Result<Report> {
        // The order is over the whole pair, so each shard ranks every item.
        let mut capped = CappedTraces::new(pair, freeze);
        self.read_back(pair, Shard::ALL, |open| capped.add(open))?;
        let is_ours = |position| self.shard().holds(position);
        let ours: BTreeSet<_> = capped
            .first(traces)
            .filter(|&(_, position)| is_ours(position))
            .map(|(rank, _)| rank)
            .collect();
        let chosen = |open: &OpenItem, sample| {
            capped.rank(open, sample).is_some_and(|rank| ours.contains(&rank))
        };
        self.sample(pair, budgets, ours.len() as u64, &chosen)?;

        let stored = self.read_back(pair, self.shard(), |open| capped.add(open))?;
        let looks: Option<_> =
            budgets.iter().map(|&budget| capped.look(budget, traces, is_ours)).collect();
        let looks =
            looks.context("a scouted trace is not in the store, or its cap was not exact")?;
        Ok(Report::Scouted { looks, stored, grader: pair.grader_version })
    }
}
