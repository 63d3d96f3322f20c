//! One pair's advice and frozen calls, with the scout's beside them and their outcomes.

use thinkcap_crds::{
    Advice, AdviceCall, Basis, Call, Decision, Expected, Rule, RuleCall, ScoutEstimate,
    SurvivalForecast,
};

use super::cost::PairCosts;
use crate::advice::Comparisons;
use crate::estimate::{Estimator, Interval};
use crate::forecast::PairForecast;
use crate::scout::Scout;
use crate::stats::{estimated, measured, reaches, t90};
use crate::{Design, Evidence, Purpose, Summary, rule};

/// What the scout has found of a target's gain over the probe top, and its call at each delta. It
/// samples for the advice, so once that is sure, a call that is not clear follows the estimate.
fn scouting(
    frozen: &PairForecast,
    scout: &Scout,
    target: usize,
    deltas: &[f64],
    is_sure: bool,
) -> (Option<ScoutEstimate>, Vec<Call>) {
    let first = deltas.first().and_then(|&delta| scout.call(target, delta));
    let forecast = || {
        let SurvivalForecast { gain, low, high } =
            first.and(frozen.targets[target - 1].survival)?;
        Some(ScoutEstimate { gain, low, high, thinking_tokens: 0, traces: 0 })
    };
    let estimate = scout.estimate(target).or_else(forecast);
    let calls = deltas.iter().map_while(|&delta| {
        let leaning = estimate.map(|estimate| rule::buy_if(reaches(estimate.gain, delta)));
        scout.call(target, delta).or(leaning.filter(|_| is_sure || first.is_some()))
    });
    (estimate, calls.collect())
}

/// The 90% interval of a gain, over the items that the benchmark might have had. One item says
/// nothing of how items differ.
fn over_other_items(gain: f64, cell: &Summary, top: &Summary) -> Option<(f64, f64)> {
    let half = t90(cell.items()) * cell.gain_variance(top).sqrt();
    let ends = (estimated((gain - half).max(-1.0)), estimated((gain + half).min(1.0)));
    (cell.items() > 1).then_some(ends)
}

/// A target's accuracy by the strongest evidence on it.
fn expected(frozen: &PairForecast, known: &Evidence, target: usize, found: &Decision) -> Expected {
    let (cells, at_top) = (frozen.whole_cells(known), frozen.top().1.accuracy());
    if let Some(cell) = cells[target] {
        let (accuracy, gain) = (measured(cell.accuracy()), measured(cell.accuracy() - at_top));
        return Expected { accuracy, gain, low: None, high: None, basis: Basis::Measured };
    }
    // No more can change than what was still thinking in the nearest whole cell below.
    let below = (0..target).rev().find_map(|lower| Some((lower, cells[lower]?)));
    let (from, base) = below.unwrap_or((0, frozen.top().1));
    let (least, most) = base.gain_bounds();
    let above = |start: f64, gains: [f64; 3]| gains.map(|gain| start + gain);
    let (figures, basis) = match (found.estimate, found.scout.filter(|scout| scout.traces > 0)) {
        (Some(estimate), _) => ([estimate.accuracy, estimate.low, estimate.high], Basis::Estimate),
        (None, Some(scout)) => (above(at_top, [scout.gain, scout.low, scout.high]), Basis::Scout),
        (None, None) => {
            let Interval { gain, low, high } = frozen.forecast_gain(from, target);
            let basis = if frozen.paired { Basis::Survival } else { Basis::Curve };
            (above(base.accuracy(), [gain, low, high]), basis)
        }
    };
    let possible = |accuracy: f64| accuracy.clamp(base.accuracy() + least, base.accuracy() + most);
    let [accuracy, low, high] = figures.map(possible).map(estimated);
    let (low, high) = (low < high).then_some((low, high)).unzip();
    Expected { accuracy, gain: estimated(accuracy - at_top), low, high, basis }
}

pub fn all(
    design: &Design,
    frozen: &PairForecast,
    known: &Evidence,
    costs: &PairCosts,
    scouted: bool,
) -> Vec<Decision> {
    let (ceiling, top) = (frozen.ceiling(), frozen.top().1);
    let scout = (scouted && frozen.paired).then(|| Scout::new(frozen, &known.looks));
    let estimator = Estimator::new(frozen, known);
    let estimating = frozen.paired && known.sampling.contains(&Purpose::Estimate);
    let comparisons = Comparisons::new(frozen, known, design.delta());
    let advice: Vec<_> = (1..=frozen.targets.len()).map(|t| comparisons.advice(t)).collect();
    let to_settle = costs.to_settle(&advice.iter().map(|&(call, _)| call).collect::<Vec<_>>());
    let decide = |number: usize| {
        let (target, (call, basis)) = (&frozen.targets[number - 1], advice[number - 1]);
        let is_sure = call != AdviceCall::Unsure;
        let cell = known.cells.get(&target.budget);
        let gain = cell.map(|cell| cell.accuracy() - top.accuracy());
        let ends = cell.zip(gain).and_then(|(cell, gain)| over_other_items(gain, cell, top));
        let (scout, scout_calls) = (scout.as_ref())
            .map(|scout| scouting(frozen, scout, number, &design.deltas, is_sure))
            .unwrap_or_default();
        let calls = target.calls.iter().chain([(&Rule::Scout, &scout_calls)]);
        let calls = calls.flat_map(|(&rule, calls)| {
            calls.iter().zip(&design.deltas).map(move |(&call, &delta)| RuleCall {
                rule,
                delta,
                call,
                outcome: rule::outcome(call, delta, gain, ceiling),
            })
        });
        let found = Decision {
            model: frozen.model.clone(),
            benchmark: frozen.benchmark.clone(),
            budget: target.budget,
            advice: Some(Advice { call, basis, cost_to_settle: (!is_sure).then_some(to_settle) }),
            expected: None,
            saturation: frozen.saturation,
            screen: frozen.screen,
            blind: known.blind.map(|_| frozen.blind),
            curve: target.curve,
            ceiling: ceiling.map(measured),
            survival: target.survival,
            scout,
            estimate: estimator.estimate(number, estimating.then(|| design.precision())),
            cost: Some(costs.forecast(number, cell.is_some())),
            measured_cost: cell.map(|_| costs.paid(number)),
            remaining_cost: cell.is_none().then(|| costs.remaining(number)),
            measured_gain: gain.map(measured),
            measured_low: ends.map(|(low, _)| low),
            measured_high: ends.map(|(_, high)| high),
            calls: calls.collect(),
        };
        Decision { expected: Some(expected(frozen, known, number, &found)), ..found }
    };
    (1..=frozen.targets.len()).map(decide).collect()
}
