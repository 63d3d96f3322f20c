//! A pair's capped traces, and the orders in which they are continued.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::{Look, Purpose, Stratum};
use crate::estimate::sampling_rates;
use crate::{Design, Evidence, Freeze, Response};

/// The traces that hit the cap at the probe top, with what is known of each at the targets.
pub struct CappedTraces {
    /// The probe top and the targets.
    budgets: Vec<u32>,
    /// Has taken in the freeze's hash and the pair's names.
    seed: Sha256,
    /// By the item's position in the benchmark.
    items: BTreeMap<u64, Item>,
}

struct Item {
    /// At the probe top, capped or not.
    responses: u64,
    groups: Vec<Group>,
}

/// One item's capped traces in one stratum, in a random order.
struct Group {
    stratum: Stratum,
    traces: Vec<Trace>,
}

struct Trace {
    sample: u32,
    /// A random number that the freeze fixes.
    rank: u128,
    /// At the probe top and at each target.
    responses: Vec<Option<Response>>,
}

fn absorb(mut hash: Sha256, text: &str) -> Sha256 {
    hash.update((text.len() as u64).to_be_bytes());
    hash.update(text);
    hash
}

impl CappedTraces {
    /// Nobody knows the orders before the freeze, since they follow from its hash.
    pub fn new(design: &Design, freeze_sha256: &str, model: &str, benchmark: &str) -> Self {
        Self {
            budgets: [&[design.probe_top()][..], &design.targets].concat(),
            seed: [freeze_sha256, model, benchmark].into_iter().fold(Sha256::new(), absorb),
            items: BTreeMap::new(),
        }
    }

    /// Takes in an item, or the item again once more of it is known. `response` gives a sample's
    /// response at a budget.
    pub fn add_item(
        &mut self,
        position: u64,
        id: &str,
        samples: impl IntoIterator<Item = u32>,
        response: impl Fn(u32, u32) -> Option<Response>,
    ) {
        let at_top = |sample| Some((sample, response(sample, self.budgets[0])?));
        let at_top = samples.into_iter().filter_map(at_top).collect_vec();
        let wrong = match at_top.iter().any(|(_, top)| top.correct) {
            true => Stratum::Solved,
            false => Stratum::Unsolved,
        };
        let trace = |&(sample, top): &(u32, Response)| {
            let hash = absorb(self.seed.clone(), id).chain_update(sample.to_be_bytes()).finalize();
            let rank = hash[..16].iter().fold(0, |rank, &byte| rank << 8 | u128::from(byte));
            let responses = self.budgets.iter().map(|&budget| response(sample, budget)).collect();
            (if top.correct { Stratum::Right } else { wrong }, Trace { sample, rank, responses })
        };
        let traces = at_top.iter().filter(|(_, top)| top.hit_cap).map(trace);
        let traces = traces.sorted_by_key(|(stratum, trace)| (*stratum, trace.rank));
        let groups = traces.chunk_by(|(stratum, _)| *stratum);
        let groups = groups.into_iter().map(|(stratum, traces)| Group {
            stratum,
            traces: traces.map(|(_, trace)| trace).collect(),
        });
        self.items
            .insert(position, Item { responses: at_top.len() as u64, groups: groups.collect() });
    }

    fn groups(&self) -> impl Iterator<Item = (u64, &Group)> {
        self.items
            .iter()
            .flat_map(|(&position, item)| item.groups.iter().map(move |group| (position, group)))
    }

    /// The first so many traces, each as its item's position and its sample.
    ///
    /// The scout's order is plainly random. An estimate's spaces each group's traces evenly, from a
    /// random start, so that any first part of it is even across items and holds every trace of a
    /// stratum with the same chance.
    pub fn first(&self, purpose: Purpose, traces: u64) -> BTreeSet<(u64, u32)> {
        let responses = self.items.values().map(|item| item.responses).sum();
        let (rates, mut order) = (sampling_rates(responses, self.items.len() as u64), Vec::new());
        for (position, Group { stratum, traces }) in self.groups() {
            // The low bits of a rank have no part in sorting the group.
            let start = f64::from(traces[0].rank as u32) / 2_f64.powi(32);
            let spacing = 1.0 / (traces.len() as f64 * rates[*stratum as usize]);
            order.extend(traces.iter().zip(0..).map(|(trace, index)| {
                let place =
                    if purpose.is_scout() { 0.0 } else { (f64::from(index) + start) * spacing };
                (place, trace.rank, *stratum, (position, trace.sample))
            }));
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        // An estimate needs a trace of every stratum, however small.
        let leaders = order.iter().unique_by(|place| place.2).filter(|_| !purpose.is_scout());
        leaders.chain(&order).map(|place| place.3).unique().take(traces as usize).collect()
    }

    /// What the first so many traces did by this budget, in the items whose position is chosen.
    /// `None` unless all of them are known there.
    pub fn look(
        &self,
        purpose: Purpose,
        budget: u32,
        traces: u64,
        chosen: impl Fn(u64) -> bool,
    ) -> Option<Look> {
        let first =
            Some(self.first(purpose, traces)).filter(|first| first.len() as u64 == traces)?;
        let last = self.budgets.iter().position(|&other| other == budget).filter(|&at| at > 0)?;
        let over = |budgets: Vec<usize>| {
            let mut look = Look::new(purpose, budget, budgets.len() - 1);
            for (position, group) in self.groups().filter(|&(position, _)| chosen(position)) {
                let sampled = group.traces.iter().filter(|t| first.contains(&(position, t.sample)));
                let sampled = sampled.map(|t| budgets.iter().map(|&at| t.responses[at]).collect());
                let sampled: Vec<_> = sampled.collect::<Option<_>>()?;
                look.add(
                    group.stratum,
                    group.traces.len() as u64,
                    self.budgets[last - 1],
                    &sampled,
                );
            }
            Some(look)
        };
        // The first release's scout took no answers at the lower targets that it had settled.
        over((0..=last).collect()).or_else(|| purpose.is_scout().then(|| over(vec![0, last]))?)
    }

    /// The looks that a campaign takes from its probe on, as far as these traces are known.
    pub fn replay(&self, freeze: &Freeze, known: &Evidence, purpose: Purpose) -> Vec<Look> {
        let mut known = Evidence { looks: Vec::new(), ..known.clone() };
        known.cells.retain(|&budget, _| budget <= self.budgets[0]);
        while let Some(tranche) = freeze.next_tranche(&known, purpose) {
            let look = |&budget: &u32| self.look(purpose, budget, tranche.traces, |_| true);
            let looks = tranche.budgets.iter().map_while(look).collect_vec();
            let is_whole = looks.len() == tranche.budgets.len();
            looks.into_iter().for_each(|look| look.keep_in(&mut known.looks));
            if !is_whole {
                break;
            }
        }
        known.looks
    }
}
