//! Which purchases gain most for their cost.

use itertools::Itertools;
use thinkcap_crds::{AdviceCall, Amount, Decision};

/// Going on to one target, from the best that the pair has without it.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub target: &'a Decision,
    /// In accuracy, by the strongest evidence at hand.
    pub gain: f64,
    pub cost: f64,
}

impl Step<'_> {
    pub(crate) fn gain_for_cost(&self) -> f64 {
        self.gain / self.cost.max(f64::MIN_POSITIVE)
    }
}

/// The steps that one pair can take next, once `bought` is paid for.
pub(crate) fn steps<'a>(
    pair: &'a [Decision],
    bought: Option<&Decision>,
    cost: &impl Fn(Amount) -> f64,
) -> Vec<Step<'a>> {
    let gain = |target: &Decision| target.expected.map_or(0.0, |expected| expected.gain);
    let measured = pair.iter().filter(|d| d.expected.is_some_and(|e| e.basis.is_measured()));
    let had = measured.chain(bought).map(gain).fold(0.0, f64::max);
    // Only shared traces have a ceiling, and with them a lower target is part of a higher one.
    let paid = bought.filter(|bought| bought.ceiling.is_some());
    let paid = paid.and_then(|bought| bought.remaining_cost).map_or(0.0, cost);
    let higher = pair.iter().filter(|target| bought.is_none_or(|b| b.budget < target.budget));
    let step = |target: &'a Decision| {
        Some(Step { target, gain: gain(target) - had, cost: cost(target.remaining_cost?) - paid })
    };
    higher.filter_map(step).collect()
}

/// The purchases that gain most within an allowance, the best for its cost first, and never a Skip.
/// `cost` gives an amount in the allowance's unit.
pub fn best_purchases(
    decisions: &[Decision],
    mut allowance: f64,
    cost: impl Fn(Amount) -> f64,
) -> Vec<Step<'_>> {
    let pairs = decisions.chunk_by(|a, b| (&a.model, &a.benchmark) == (&b.model, &b.benchmark));
    let mut pairs = pairs.map(|pair| (pair, None)).collect_vec();
    let mut chosen = Vec::new();
    loop {
        let next = pairs.iter().enumerate().flat_map(|(at, &(pair, bought))| {
            steps(pair, bought, &cost).into_iter().map(move |step| (at, step))
        });
        let may_pay = |step: &Step| step.target.advice.is_some_and(|a| a.call != AdviceCall::Skip);
        let next =
            next.filter(|(_, step)| may_pay(step) && step.gain > 0.0 && step.cost <= allowance);
        let best = next.min_by(|a, b| b.1.gain_for_cost().total_cmp(&a.1.gain_for_cost()));
        let Some((at, step)) = best else { return chosen };
        (pairs[at].1, allowance) = (Some(step.target), allowance - step.cost);
        chosen.push(step);
    }
}
