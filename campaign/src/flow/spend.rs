//! GPU time, by what it was spent on.

use std::collections::BTreeMap;

use itertools::iproduct;
use serde::{Deserialize, Serialize};
use thinkcap_crds::CampaignSpec;

use super::plan::pair_of;
use super::{Pair, PairWork, Task, Work};
use crate::{Design, Evidence};

/// The GPU time of every attempt so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend(BTreeMap<String, Vec<Charge>>);

/// Under the key of a pair, or under the name of a model whose task had several parts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Charge {
    budgets: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<PairWork>,
    seconds: f64,
}

impl Spend {
    /// Adds seconds times GPUs to the cells of a task.
    pub fn charge(&mut self, task: &Task, gpu_seconds: f64) {
        let (key, budgets, parts) = match (&task.work, task.cells()) {
            _ if gpu_seconds <= 0.0 => return,
            (Work::Model { model, parts }, _) => (model.clone(), Vec::new(), parts.clone()),
            (_, Some((pair, budgets))) => (pair.key(), budgets.to_vec(), Vec::new()),
            (_, None) => return,
        };
        self.add(key, Charge { budgets, parts, seconds: gpu_seconds });
    }

    /// Adds what other attempts spent.
    pub fn merge(&mut self, other: &Self) {
        for (key, charges) in &other.0 {
            charges.iter().for_each(|charge| self.add(key.clone(), charge.clone()));
        }
    }

    fn add(&mut self, key: String, new: Charge) {
        let charges = self.0.entry(key).or_default();
        match charges.iter_mut().find(|old| old.budgets == new.budgets && old.parts == new.parts) {
            Some(old) => old.seconds += new.seconds,
            None => charges.push(new),
        }
    }

    /// A model's GPU-seconds, on the probe and on the targets.
    pub fn of_model(&self, spec: &CampaignSpec, model: &str) -> [u32; 2] {
        let own = self.0.iter().filter(|(key, _)| key.split('/').next() == Some(model));
        let mut spent = [0.0; 2];
        for Charge { budgets, parts, seconds } in own.flat_map(|(_, charges)| charges) {
            let is_target = budgets.last() > Some(&spec.budgets.probe_top())
                || parts.iter().any(|part| part.work.gate().is_some());
            spent[usize::from(is_target)] += seconds;
        }
        spent.map(|seconds| seconds.ceil() as u32)
    }

    /// Takes over what [`Self::of_model`] gave for an earlier campaign, unless the model has spend of
    /// its own, which includes that. Returns the seconds that it added.
    pub fn inherit(&mut self, spec: &CampaignSpec, model: &str, spent: [u32; 2]) -> f64 {
        if self.of_model(spec, model) != [0, 0] {
            return 0.0;
        }
        let stages = [(&spec.budgets.probe, None), (&spec.budgets.targets, Some(String::new()))];
        for ((budgets, freeze), seconds) in stages.into_iter().zip(spent) {
            let cells =
                |pair| Work::Cells { pair, budgets: budgets.clone(), freeze: freeze.clone() };
            let pairs = Pair::all(spec).filter(|pair| pair.model == model);
            let parts = pairs.map(|pair| PairWork { work: cells(pair), then: None }).collect();
            let task = Task::without_gpu(Work::Model { model: model.to_owned(), parts });
            self.charge(&task, seconds.into());
        }
        spent.map(f64::from).iter().sum()
    }

    pub fn gpu_hours(&self) -> f64 {
        self.0.values().flatten().fold(0.0, |sum, charge| sum + charge.seconds) / 3600.0
    }

    /// Gives each pair its GPU-hours at each budget. A task of several cells is shared out by the
    /// thinking that each adds, or evenly while that is not known.
    pub(super) fn share_out(&self, pairs: &mut [Evidence], design: &Design) {
        let places: BTreeMap<_, _> =
            pairs.iter().map(|known| pair_of(known).key()).zip(0..).collect();
        for (key, Charge { budgets, parts, seconds }) in
            self.0.iter().flat_map(|(key, charges)| charges.iter().map(move |charge| (key, charge)))
        {
            let parts = parts.iter().filter_map(|part| {
                Some((part.work.cells()?.0.key(), part.budgets(&design.targets)))
            });
            let parts = parts.chain([(key.clone(), budgets.clone())]);
            let parts = parts.filter_map(|(key, budgets)| Some((*places.get(&key)?, budgets)));
            let cells: Vec<(usize, u32)> =
                parts.flat_map(|(at, budgets)| iproduct!([at], budgets)).collect();
            let weights =
                cells.iter().map(|&(at, budget)| added(&pairs[at], budget, design.paired));
            let weights: Option<Vec<f64>> = match budgets.is_empty() {
                // A model's task may have bought only some of its cells.
                true => Some(
                    weights
                        .zip(&cells)
                        .map(|(whole, &(at, budget))| {
                            whole.unwrap_or_else(|| looked_at(&pairs[at], budget))
                        })
                        .collect(),
                ),
                false => weights.collect(),
            };
            let weights = weights.filter(|weights| weights.iter().any(|&weight| weight > 0.0));
            let weights = weights.unwrap_or_else(|| vec![1.0; cells.len()]);
            let total: f64 = weights.iter().sum();
            for (&(at, budget), weight) in cells.iter().zip(weights).filter(|part| part.1 > 0.0) {
                *pairs[at].gpu_hours.entry(budget).or_default() +=
                    seconds / 3600.0 * weight / total;
            }
        }
    }
}

/// The thinking that a cell adds. Each response also costs an answer, so budget 0 has a share too.
fn added(known: &Evidence, budget: u32, shared: bool) -> Option<f64> {
    let below = known.cells.range(..budget).next_back().filter(|_| shared);
    let (below, cell) =
        (below.map_or(0, |(_, cell)| cell.thinking_tokens()), known.cells.get(&budget)?);
    Some((cell.thinking_tokens().saturating_sub(below) + cell.responses()) as f64)
}

/// The same for a target that was only sampled.
fn looked_at(known: &Evidence, budget: u32) -> f64 {
    let looks = known.looks.iter().filter(|look| look.budget == budget);
    looks.map(|look| look.step_tokens + look.traces()).max().unwrap_or(0) as f64
}
