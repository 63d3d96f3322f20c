use itertools::Itertools;
use thinkcap_campaign::{Design, Evidence, best_purchases};
use thinkcap_crds::{
    Advice, AdviceBasis, AdviceCall, Amount, Basis, Call, Costs, Decision, Expected, Flag, Outcome,
    Purchase, Rule, Scope, Score, Screen,
};

use crate::traces::*;

/// A hungry pair of 100 items that gains ten points a doubling in the probe, and then `gain` more.
fn hungry(gain: usize) -> Vec<Item> {
    let from = |count, tokens| (count, Trace::right_from(2000, tokens));
    let rising = [32, 64, 128, 256].map(|tokens| from(10, tokens));
    items(&[&rising[..], &[from(gain, 512), from(60 - gain, 9999)]].concat())
}

fn score(scorecard: &[Score], rule: Rule, delta: f64) -> &Score {
    scorecard.iter().find(|score| score.rule == rule && score.delta == delta).unwrap()
}

#[test]
fn a_gain_of_exactly_delta_is_a_correct_buy() {
    let outcomes = |gain| {
        let calls = decisions(&hungry(gain)).remove(0).calls.into_iter();
        calls.filter(|call| call.rule == Rule::Rule).flat_map(|call| call.outcome).collect_vec()
    };
    assert_eq!(outcomes(1), [Outcome::OverPromise; 2]);
    assert_eq!(outcomes(2), [Outcome::CorrectBuy, Outcome::OverPromise]);
    assert_eq!(outcomes(5), [Outcome::CorrectBuy; 2]);
}

#[test]
fn the_screen_and_its_flags_follow_saturation() {
    let screened = |empty: usize| {
        let design = design();
        let items =
            items(&[(empty, Trace::new(0, ALWAYS)), (100 - empty, Trace::right_from(999, 99))]);
        let findings = findings(&design, &[probed(&design, "mini", &items)]);
        (findings.decisions[0].screen, findings.pairs[0].flags.clone())
    };
    assert_eq!(screened(7), (Screen::Hungry, vec![]));
    assert_eq!(screened(10), (Screen::Hungry, vec![Flag::UntestedMargin]));
    assert_eq!(screened(11), (Screen::Indifferent, vec![Flag::UntestedMargin, Flag::StillCapped]));
    assert_eq!(screened(80), (Screen::Indifferent, vec![Flag::StillCapped]));
    assert_eq!(screened(81), (Screen::Indifferent, vec![]));
}

#[test]
fn the_scorecard_counts_outcomes_and_keeps_holdout_and_blind_pairs_apart() {
    let design = design();
    let indifferent = [hungry(14), items(&[(100, Trace::new(5, NEVER))])].concat();
    let pairs = [
        Evidence { holdout: true, ..measured(&design, "a", &hungry(20)) },
        Evidence { blind: Some(false), ..measured(&design, "b", &hungry(0)) },
        measured(&design, "c", &indifferent),
    ];
    let findings = findings(&design, &pairs);
    let counts = |s: &Score| [s.decisions, s.correct, s.buys, s.over_promises, s.under_promises];
    let all = score(&findings.scorecard, Rule::Rule, 0.02);
    assert_eq!(counts(all), [6, 2, 4, 2, 2]);
    assert_eq!((all.largest_missed_gain, all.over_promise_bound), (Some(0.07), None));
    assert_eq!((all.wilson_low, all.wilson_high), (Some(0.096771), Some(0.700007)));
    assert_eq!(counts(score(&findings.scorecard, Rule::CurveOnly, 0.02)), [6, 4, 6, 2, 0]);
    assert_eq!(counts(score(&findings.holdout_scorecard, Rule::Rule, 0.02)), [2, 2, 2, 0, 0]);
    assert_eq!(counts(score(&findings.blind_scorecard, Rule::Rule, 0.02)), [4, 2, 2, 0, 2]);
}

#[test]
fn unscored_calls_withhold_the_bounds() {
    let design = design();
    let pairs = [measured(&design, "a", &hungry(20)), probed(&design, "b", &hungry(20))];
    let findings = findings(&design, &pairs);
    let score = score(&findings.scorecard, Rule::Rule, 0.02);
    assert_eq!((score.decisions, score.unscored, score.correct), (4, 2, 2));
    assert_eq!((score.wilson_low, score.wilson_high, score.over_promise_bound), (None, None, None));
    assert!(findings.holdout_scorecard.is_empty() && findings.blind_scorecard.is_empty());
}

#[test]
fn a_buy_under_the_ceiling_is_run_only_by_all_and_scored_as_an_over_promise() {
    let design = design();
    let rising = [32, 64, 128, 256].map(|tokens| (10, Trace::right_from(2000, tokens)));
    let items = items(&[&rising[..], &[(60, Trace::new(255, NEVER))]].concat());
    let pair = probed(&design, "mini", &items);
    let freeze = freeze(&design, std::slice::from_ref(&pair));
    let bought = [Purchase::None, Purchase::Rule, Purchase::Scout, Purchase::All]
        .map(|purchase| freeze.purchases(&pair, purchase))
        .map(|purchases| (purchases.tranche.is_some(), purchases.buy.len()));
    assert_eq!(bought, [(false, 0), (false, 0), (false, 0), (false, 2)]);
    let decision = freeze.findings(&[pair]).decisions.remove(0);
    let call = decision.call(Rule::Rule).unwrap();
    assert_eq!((decision.ceiling, decision.measured_gain), (Some(0.0), None));
    assert_eq!((call.call, call.outcome), (Call::Buy, Some(Outcome::OverPromise)));
}

#[test]
fn purchases_follow_the_first_delta() {
    let bought = |deltas: [f64; 2]| {
        let design = Design { deltas: deltas.into(), ..design() };
        let pair = probed(&design, "mini", &hungry(0));
        freeze(&design, std::slice::from_ref(&pair)).purchases(&pair, Purchase::Rule).buy
    };
    assert_eq!(bought([0.1, 0.15]), [512, 1024]);
    assert_eq!(bought([0.15, 0.1]), [1024]);
}

#[test]
fn a_gains_interval_is_paired_by_item() {
    // 20 of 100 items gain: a standard error of 0.0402, and t is 1.6604.
    let decision = decisions(&hungry(20)).remove(0);
    assert_eq!(decision.measured_gain, Some(0.2));
    assert_eq!((decision.measured_low, decision.measured_high), (Some(0.1332), Some(0.2668)));
}

#[test]
fn the_gates_give_signed_misses() {
    // The curve says 50% and 60%, and both targets measure 52%.
    let findings = findings(&design(), &[measured(&design(), "mini", &hungry(12))]);
    let gate = &findings.forecast_gates[0];
    assert_eq!((gate.forecast, gate.scope, gate.cells), (Basis::Curve, Scope::All, 2));
    assert_eq!((gate.above, gate.below, gate.within_noise, gate.coverage), (1, 1, 1.0, 1.0));
    assert_eq!((gate.mean_miss, gate.mean_signed_miss, gate.largest_miss), (0.05, -0.03, -0.08));
}

#[test]
fn the_probe_is_set_against_the_targets_in_tokens_and_hours() {
    let mut pair = measured(&design(), "mini", &hungry(12));
    pair.gpu_hours = [(128, 1.0), (TOP, 1.0), (1024, 10.0)].into();
    let unbought = probed(&design(), "other", &hungry(12));
    let costs = findings(&design(), &[pair, unbought]).probe_costs;
    assert_eq!(costs.iter().map(|cost| cost.model.as_deref()).collect_vec(), [None, Some("mini")]);
    let shares = [costs[0].thinking_tokens, costs[0].shared_thinking_tokens, costs[0].gpu_hours]
        .map(|share| share.map(|share| (share.share, share.within_bar)).unwrap());
    assert_eq!(shares, [(0.3125, false), (0.3333, false), (0.2, true)]);
}

#[test]
fn a_purchases_hours_come_from_the_cells_that_the_probe_paid_for() {
    let cost = |hours: &[(u32, f64)]| {
        let mut pair = probed(&design(), "mini", &hungry(12));
        pair.gpu_hours = hours.iter().copied().collect();
        findings(&design(), &[pair]).decisions[0].cost.unwrap()
    };
    assert_eq!(cost(&[]).gpu_hours, None);
    // An hour for 128 tokens of each trace, whether the lower cells were sampled or reused.
    let whole = cost(&[(32, 0.25), (64, 0.25), (128, 0.5), (TOP, 1.0)]);
    assert_eq!(whole, cost(&[(128, 0.0), (TOP, 1.0)]));
    assert!((24_000..=25_600).contains(&whole.thinking_tokens), "{whole:?}");
    assert!(
        [whole.low, Some(2.0), whole.gpu_hours, Some(4.0), whole.high].is_sorted(),
        "{whole:?}"
    );
}

#[test]
fn the_best_budget_is_the_smallest_within_a_point() {
    let best = |pair: Evidence| {
        let pair = findings(&design(), &[pair]).pairs.remove(0);
        (pair.best_budget, pair.best_budget_basis)
    };
    assert_eq!(best(measured(&design(), "mini", &hungry(1))), (TOP, Basis::Measured));
    assert_eq!(best(measured(&design(), "mini", &hungry(2))), (512, Basis::Measured));
    assert_eq!(best(probed(&design(), "mini", &hungry(2))), (1024, Basis::Survival));
}

#[test]
fn one_item_gives_no_interval_over_items() {
    let decision = decisions(&[hungry(20).concat()]).remove(0);
    assert_eq!(
        (decision.measured_gain, decision.measured_low, decision.measured_high),
        (Some(0.2), None, None)
    );
}

#[test]
fn a_whole_cell_has_its_measured_cost_and_the_rest_is_left_to_pay() {
    let mut pair = measured(&design(), "mini", &hungry(12));
    pair.cells.remove(&1024);
    pair.gpu_hours = [(TOP, 1.0), (512, 3.0)].into();
    let found = findings(&design(), &[pair]);
    let [near, far] = &found.decisions[..] else { panic!() };
    let paid = Amount { thinking_tokens: 100 * 256, gpu_hours: Some(3.0) };
    assert!(near.cost.unwrap().low.is_none() && far.cost.unwrap().low.is_some());
    assert_eq!(
        (near.measured_cost, near.remaining_cost, far.measured_cost),
        (Some(paid), None, None)
    );
    let forecast = |target: &Decision| target.cost.unwrap().thinking_tokens;
    let left = far.remaining_cost.unwrap().thinking_tokens;
    assert_eq!(left, forecast(far) - forecast(near));
    let Costs { probe, targets, to_buy, to_settle, saved, .. } = found.costs[0];
    assert_eq!((probe.gpu_hours, targets), (Some(1.0), paid));
    assert_eq!(
        [to_buy, to_settle, saved].iter().map(|part| part.thinking_tokens).sum::<u64>(),
        left
    );
}

#[test]
fn an_allowance_goes_to_the_purchases_that_gain_most_for_their_cost() {
    let target = |model: &str, budget, gain, thinking_tokens, call| Decision {
        model: model.into(),
        budget,
        ceiling: Some(0.5),
        advice: Some(Advice { call, basis: AdviceBasis::Forecast, cost_to_settle: None }),
        expected: Some(Expected {
            accuracy: gain,
            gain,
            low: None,
            high: None,
            basis: Basis::Survival,
        }),
        remaining_cost: Some(Amount { thinking_tokens, gpu_hours: None }),
        ..Decision::default()
    };
    let targets = [
        target("a", 512, 0.10, 10, AdviceCall::Buy),
        target("a", 1024, 0.13, 30, AdviceCall::Unsure),
        target("b", 512, 0.20, 10, AdviceCall::Buy),
        target("b", 1024, 0.21, 11, AdviceCall::Skip),
    ];
    let within = |allowance| {
        let steps = best_purchases(&targets, allowance, |amount| amount.thinking_tokens as f64);
        steps
            .iter()
            .map(|step| format!("{}@{}:{}", step.target.model, step.target.budget, step.cost))
            .join(" ")
    };
    assert_eq!(within(9.0), "");
    assert_eq!(within(39.0), "b@512:10 a@512:10");
    assert_eq!(within(99.0), "b@512:10 a@512:10 a@1024:20");
}
