//! The smallest budget that gets within a point of the best one.

use thinkcap_crds::Basis;

use super::Pair;
use crate::stats::reaches;

/// A point, and the rounding of the figures that are compared.
const A_POINT: f64 = 0.01 + 1e-6;

/// The budget, and the weakest evidence that went into choosing it.
pub(super) fn of(pair: &Pair) -> (u32, Basis) {
    let probe = pair.frozen.probe.iter().map(|(&b, cell)| (b, cell.accuracy(), Basis::Measured));
    let targets = pair.decisions.iter().filter_map(|decision| {
        decision.expected.map(|expected| (decision.budget, expected.accuracy, expected.basis))
    });
    let budgets: Vec<(u32, f64, Basis)> = probe.chain(targets).collect();
    let enough =
        smallest_near_best(budgets.iter().map(|&(budget, accuracy, _)| (budget, accuracy)));
    let basis = budgets.iter().map(|&(.., basis)| basis).max().unwrap_or_default();
    (enough.unwrap_or(pair.frozen.top().0), basis)
}

/// Of rising budgets and their accuracies.
pub fn smallest_near_best<B>(mut budgets: impl Iterator<Item = (B, f64)> + Clone) -> Option<B> {
    let best = budgets.clone().map(|(_, accuracy)| accuracy).fold(0.0, f64::max);
    budgets.find(|&(_, accuracy)| reaches(accuracy, best - A_POINT)).map(|(budget, _)| budget)
}
