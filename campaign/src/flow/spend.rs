//! GPU time, by what it was spent on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pair, Task};
use crate::Summary;

/// The GPU time of every attempt so far. Unlike the results, it cannot be rebuilt from the store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend(BTreeMap<String, Vec<Charge>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Charge {
    budgets: Vec<u32>,
    seconds: f64,
}

impl Spend {
    /// Adds seconds times GPUs to the cells of a task.
    pub fn charge(&mut self, task: &Task, gpu_seconds: f64) {
        let Some((pair, budgets)) = task.cells().filter(|_| gpu_seconds > 0.0) else { return };
        self.add(pair.key(), budgets, gpu_seconds);
    }

    /// Adds what other attempts spent.
    pub fn merge(&mut self, other: &Self) {
        for (pair, charges) in &other.0 {
            charges
                .iter()
                .for_each(|charge| self.add(pair.clone(), &charge.budgets, charge.seconds));
        }
    }

    fn add(&mut self, pair: String, budgets: &[u32], gpu_seconds: f64) {
        let charges = self.0.entry(pair).or_default();
        match charges.iter_mut().find(|charge| charge.budgets == budgets) {
            Some(charge) => charge.seconds += gpu_seconds,
            None => charges.push(Charge { budgets: budgets.to_vec(), seconds: gpu_seconds }),
        }
    }

    pub fn gpu_hours(&self) -> f64 {
        self.0.values().flatten().fold(0.0, |sum, charge| sum + charge.seconds) / 3600.0
    }

    /// A pair's GPU-hours at each budget. A task of several budgets is shared out by the thinking
    /// that each adds, or evenly while that is not known.
    pub(super) fn by_budget(
        &self,
        pair: &Pair,
        cells: &BTreeMap<u32, Summary>,
        shared: bool,
    ) -> BTreeMap<u32, f64> {
        let added = |budget: &u32| {
            let below = cells.range(..budget).next_back().filter(|_| shared);
            let below = below.map_or(0, |(_, cell)| cell.thinking_tokens());
            // Each response also costs an answer, so that budget 0 has a share too.
            let cell = cells.get(budget)?;
            Some((cell.thinking_tokens().saturating_sub(below) + cell.responses()) as f64)
        };
        let mut hours = BTreeMap::new();
        for Charge { budgets, seconds } in self.0.get(&pair.key()).into_iter().flatten() {
            let weights: Option<Vec<f64>> = budgets.iter().map(added).collect();
            let weights = weights.unwrap_or_else(|| vec![1.0; budgets.len()]);
            let total: f64 = weights.iter().sum();
            for (&budget, weight) in budgets.iter().zip(weights) {
                *hours.entry(budget).or_default() += seconds / 3600.0 * weight / total;
            }
        }
        hours
    }
}
