use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinkcap_campaign::{Design, Evidence};
use thinkcap_crds::AdviceBasis::{Ceiling, Forecast, Measured};
use thinkcap_crds::AdviceCall::{self, Buy, Skip, Unsure};
use thinkcap_crds::{AdviceBasis, Basis, Call, Rule};

use crate::traces::*;

fn advice(design: &Design, pair: Evidence) -> Vec<(AdviceCall, AdviceBasis)> {
    let decisions = findings(design, &[pair]).decisions.into_iter();
    decisions
        .map(|target| target.advice.unwrap())
        .map(|advice| (advice.call, advice.basis))
        .collect()
}

/// Whole cells of 100 items, with so many right at the probe top and at each target.
fn whole(right: &[usize]) -> Vec<AdviceCall> {
    let design =
        Design { targets: (2..=right.len() as u32).map(|step| step * TOP).collect(), ..design() };
    let cell =
        |right| items(&[(right, Trace::new(9999, ALWAYS)), (100 - right, Trace::new(9999, NEVER))]);
    let mut pair = probed(&design, "mini", &cell(right[0]));
    for (&budget, &right) in design.targets.iter().zip(&right[1..]) {
        pair.cells.insert(budget, summary(&design, &cell(right), budget));
    }
    let advice = advice(&design, pair);
    assert!(advice.iter().all(|&(_, basis)| basis == Measured));
    advice.into_iter().map(|(call, _)| call).collect()
}

#[test]
fn a_step_is_judged_against_the_best_budget_below_it() {
    assert_eq!(whole(&[30, 50, 70, 71]), [Buy, Buy, Skip]);
    assert_eq!(whole(&[30, 30, 32]), [Buy, Buy], "a flat step on the way to a gain");
    assert_eq!(whole(&[30, 40, 35, 41]), [Buy, Skip, Skip], "making up for a dip is no gain");
    assert_eq!(whole(&[30, 31, 32, 33]), [Buy, Buy, Skip], "small steps add up");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn whole_cells_always_tell(right in prop::collection::vec(40..48_usize, 2..6)) {
        let pays = |at: usize| right[at..].iter().max().unwrap() >= &(right[..at].iter().max().unwrap() + 2);
        let expected = (1..right.len()).map(|at| if pays(at) { Buy } else { Skip }).collect_vec();
        prop_assert_eq!(whole(&right), expected);
    }
}

#[test]
fn a_clear_forecast_is_a_buy_though_the_studys_rule_skips() {
    let items = [model(4, 300, 4, 0.9), vec![vec![Trace::new(9, ALWAYS); 4]; 100]].concat();
    let target = findings(&design(), &[probed(&design(), "mini", &items)]).decisions.remove(0);
    assert_eq!(target.call(Rule::Rule).unwrap().call, Call::Skip);
    assert_eq!(target.advice.map(|advice| (advice.call, advice.basis)), Some((Buy, Forecast)));
}

#[test]
fn a_probe_that_shows_nothing_is_unsure_and_says_what_settling_costs() {
    let items = items(&[(100, Trace::new(9999, NEVER))]);
    let found = findings(&design(), &[probed(&design(), "mini", &items)]);
    let advice = found.decisions[0].advice.unwrap();
    assert_eq!((advice.call, advice.basis), (Unsure, Forecast));
    assert_eq!(advice.cost_to_settle, found.decisions[1].remaining_cost);
    assert_eq!(
        (found.costs[0].saved.thinking_tokens, found.verdict().unwrap()),
        (0, "0 Buy, 0 Skip, 2 Unsure".into())
    );
}

#[test]
fn the_ceiling_of_any_whole_cell_settles_the_steps_above_it() {
    let items = items(&[(99, Trace::right_from(400, 400)), (1, Trace::new(9999, NEVER))]);
    let mut pair = measured(&design(), "mini", &items);
    pair.cells.remove(&1024);
    assert_eq!(advice(&design(), pair), [(Buy, Measured), (Skip, Ceiling)]);
}

#[test]
fn nothing_rests_on_thinking_that_will_not_happen() {
    // Independent cells whose accuracy rises steeply, and in which every trace ends by 100 tokens.
    let design = Design { paired: false, ..design() };
    let mut pair = Evidence::default();
    for (&budget, (length, right)) in
        design.probe.iter().zip([(0, 5), (30, 20), (50, 30), (80, 40), (100, 45)])
    {
        let items =
            items(&[(right, Trace::new(length, ALWAYS)), (100 - right, Trace::new(length, NEVER))]);
        pair.cells.insert(budget, summary(&design, &items, budget));
    }
    let found = findings(&design, std::slice::from_ref(&pair));
    let (curve, expected) = (found.decisions[1].curve, found.decisions[1].expected.unwrap());
    assert!(curve.gain > 0.2, "{curve:?}");
    assert_eq!(
        (expected.accuracy, expected.basis, found.pairs[0].best_budget),
        (0.45, Basis::Curve, TOP)
    );
    assert_eq!(advice(&design, pair), [(Skip, Ceiling); 2]);
}
