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
    let best = budgets.iter().map(|&(_, accuracy, _)| accuracy).fold(0.0, f64::max);
    let enough = budgets.iter().find(|&&(_, accuracy, _)| reaches(accuracy, best - A_POINT));
    let basis = budgets.iter().map(|&(.., basis)| basis).max().unwrap_or_default();
    (enough.map_or(pair.frozen.top().0, |&(budget, ..)| budget), basis)
}
