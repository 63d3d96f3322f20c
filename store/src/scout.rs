//! The scout's sample of a pair's capped traces, from the records.

use std::collections::BTreeMap;

use thinkcap_campaign::{Look, Pair, Response, scout_rank};

use crate::{OpenItem, PairRecords};

/// The traces that hit the cap at the probe top, in the order that the freeze fixes.
pub struct CappedTraces<'a> {
    pair: &'a PairRecords,
    freeze_sha256: &'a str,
    by_rank: BTreeMap<u128, Trace>,
}

struct Trace {
    /// Of its item in the benchmark.
    position: u64,
    /// The targets at which it has an answer, graded or not.
    answered: Vec<u32>,
    /// At the probe top and at each target that is graded.
    responses: Vec<(u32, Response)>,
}

impl<'a> CappedTraces<'a> {
    pub fn new(pair: &'a PairRecords, freeze_sha256: &'a str) -> Self {
        Self { pair, freeze_sha256, by_rank: BTreeMap::new() }
    }

    /// A sample's place in the order. One that ended by itself within the probe has none.
    pub fn rank(&self, open: &OpenItem, sample: u32) -> Option<u128> {
        let Pair { model, benchmark } = &self.pair.names;
        let capped = self.pair.answer(open, sample, self.pair.budgets.probe_top())?.hit_cap;
        capped.then(|| scout_rank(self.freeze_sha256, model, benchmark, &open.item.id, sample))
    }

    /// Takes in an item, or the item again once more of it is stored.
    pub fn add(&mut self, open: &OpenItem) {
        let pair = self.pair;
        for sample in pair.samples() {
            let Some(rank) = self.rank(open, sample) else { continue };
            let responses =
                (pair.budgets.all().filter(|&budget| budget >= pair.budgets.probe_top()))
                    .filter_map(|budget| Some((budget, pair.response(open, sample, budget)?)));
            let mut answered = pair.budgets.targets.clone();
            answered.retain(|&budget| pair.answer(open, sample, budget).is_some());
            self.by_rank.insert(
                rank,
                Trace { position: open.position, answered, responses: responses.collect() },
            );
        }
    }

    /// The ranks of the first so many traces, each with the position of its item.
    pub fn first(&self, traces: u64) -> impl Iterator<Item = (u128, u64)> {
        self.by_rank.iter().take(traces as usize).map(|(&rank, trace)| (rank, trace.position))
    }

    /// How many have been continued to this budget.
    pub(crate) fn continued_to(&self, budget: u32) -> u64 {
        self.by_rank.values().filter(|trace| trace.answered.contains(&budget)).count() as u64
    }

    /// What the first so many traces did by this budget, of those whose item's position is chosen.
    /// `None` unless the store has them all, each with an exact cap.
    pub fn look(&self, budget: u32, traces: u64, chosen: impl Fn(u64) -> bool) -> Option<Look> {
        let mut look = Look::at(budget);
        for trace in self.by_rank.values().take(traces as usize).filter(|t| chosen(t.position)) {
            look.add(trace.at(self.pair.budgets.probe_top())?, trace.at(budget)?);
        }
        (traces <= self.by_rank.len() as u64).then_some(look)
    }
}

impl Trace {
    fn at(&self, budget: u32) -> Option<&Response> {
        let (_, response) = self.responses.iter().find(|(at, _)| *at == budget)?;
        response.faithful.then_some(response)
    }
}
