//! What a pair still needs, given the records that a store holds.

use std::sync::Arc;

use itertools::Itertools;
use thinkcap_campaign::{CostBound, Pair};
use thinkcap_crds::CampaignSpec;

use crate::recount::Recount;
use crate::{CampaignStore, OpenItem, PairRecords, Shard};

impl CampaignStore {
    /// Whether the campaign's models and benchmarks are all pinned here.
    pub fn is_prepared(&self, spec: &CampaignSpec) -> anyhow::Result<bool> {
        let pairs = Pair::all(spec).map(|names| PairRecords::find(self, spec, &names));
        pairs.process_results(|mut pairs| pairs.all(|pair| pair.is_some()))
    }

    /// The most that is left to sample of a pair's probe and of its targets. `pins` is where the
    /// campaign is prepared, which need not be this store.
    pub fn unsampled(
        &self,
        pins: &Self,
        spec: &CampaignSpec,
        names: &Pair,
    ) -> anyhow::Result<[CostBound; 2]> {
        let mut pair = PairRecords::open(pins, spec, names)?;
        Arc::get_mut(&mut pair).expect("it was just opened").store = self.clone();
        let stages = CostBound::budgets(spec, names);
        let mut bounds = CostBound::of_pair(spec, names, 0);
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            for sample in pair.samples() {
                let mut thought = 0;
                for (bound, budgets) in bounds.iter_mut().zip(&stages) {
                    for &budget in budgets {
                        let unanswered = pair.answer(&open, sample, budget).is_none();
                        bound.answer_tokens +=
                            u64::from(unanswered) * u64::from(spec.budgets.answer_tokens);
                        bound.thinking_tokens += pair.left_to_think(&open, sample, thought, budget);
                        thought = if pair.shares_traces() { budget } else { 0 };
                    }
                }
            }
        }
        Ok(bounds)
    }
}

impl PairRecords {
    /// The most that a trace can still think between two budgets.
    fn left_to_think(&self, open: &OpenItem, sample: u32, from: u32, to: u32) -> u64 {
        let trace = open.records.trace(self.trace_key(open, sample, to));
        match Recount::of(to, trace, &self.model.markers) {
            Some(_) => 0,
            None => u64::from(to).saturating_sub(u64::from(from).max(trace.len() as u64)),
        }
    }
}
