//! Continuing a tranche of the capped traces.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use thinkcap_campaign::{CappedTraces, Purpose, Report};
use thinkcap_store::{OpenItem, PairRecords, Shard};

use super::Worker;

impl Worker<'_> {
    pub(super) fn tranche(
        &self,
        pair: &Arc<PairRecords>,
        purpose: Purpose,
        budgets: &[u32],
        traces: u64,
        freeze: &str,
    ) -> anyhow::Result<Report> {
        // The order is over the whole pair, so each shard ranks every item.
        let mut capped = pair.capped_traces(&self.assignment.spec, freeze);
        self.read_back(pair, Shard::ALL, |open| pair.add_capped(open, &mut capped))?;
        let is_ours = |position| self.shard().holds(position);
        let ours = self.our_tranche(&capped, purpose, traces);
        let chosen = |open: &OpenItem, sample| ours.contains(&(open.position, sample));
        self.sample(pair, budgets, ours.len() as u64, &chosen)?;
        if let Some(ungraded) = self.grade(pair, budgets, &chosen)? {
            return Ok(ungraded);
        }

        let stored =
            self.read_back(pair, self.shard(), |open| pair.add_capped(open, &mut capped))?;
        let looks: Option<_> =
            budgets.iter().map(|&budget| capped.look(purpose, budget, traces, is_ours)).collect();
        let looks =
            looks.context("a sampled trace is not in the store, or its cap was not exact")?;
        Ok(Report::Scouted { looks, stored, grader: pair.grader_version })
    }

    /// This worker's traces among the first so many, each as its item's position and its sample.
    pub(super) fn our_tranche(
        &self,
        capped: &CappedTraces,
        purpose: Purpose,
        traces: u64,
    ) -> BTreeSet<(u64, u32)> {
        let mut ours = capped.first(purpose, traces);
        ours.retain(|&(position, _)| self.shard().holds(position));
        ours
    }
}
