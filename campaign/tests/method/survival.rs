use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, LogNormal};
use thinkcap_campaign::Design;
use thinkcap_crds::Decision;

use crate::traces::*;

/// The forecast gain at the last target, as a share of the ceiling.
fn turning(decisions: &[Decision]) -> f64 {
    let last = decisions.last().unwrap();
    last.survival.unwrap().gain / last.ceiling.unwrap()
}

#[test]
fn a_weak_model_is_forecast_to_turn_few_of_its_long_traces() {
    let [weak, strong] = [0.03, 0.9].map(|skill| decisions(&model(4, 300, 4, skill)));
    assert!(turning(&weak) < 0.2 && turning(&strong) > 0.5);
    for decision in weak.iter().chain(&strong) {
        let survival = decision.survival.unwrap();
        let covered = (survival.low..=survival.high).contains(&decision.measured_gain.unwrap());
        assert!(covered, "{decision:?}");
    }
}

#[test]
fn guessing_is_not_taken_for_skill() {
    let items = model(5, 1000, 4, 0.3);
    // One trace of every four guesses right whenever it does not know.
    let guess = |item: &Item| {
        let lucky = item.iter().map(|trace| Trace::new(trace.length, ALWAYS));
        lucky.chain(item.iter().cycle().take(12).cloned()).collect()
    };
    let guessing = decisions(&items.iter().map(guess).collect_vec());
    assert!((turning(&guessing) - turning(&decisions(&items))).abs() < 0.01);
}

#[test]
fn the_size_of_the_budgets_does_not_matter() {
    let forecast = |scale: u32| {
        let design = scaled(scale);
        let trace = |t: &Trace| Trace::new(t.length * scale, t.right.start * scale..t.right.end);
        let items =
            model(6, 50, 4, 0.5).iter().map(|item| item.iter().map(trace).collect()).collect_vec();
        findings(&design, &[probed(&design, "mini", &items)]).decisions[1].survival
    };
    assert_eq!(forecast(1), forecast(32));
}

#[test]
fn the_ladder_below_the_probe_top_matters_little() {
    let items = model(7, 500, 4, 0.5);
    let shares = [vec![64, 128, TOP], vec![32, 48, 64, 96, 128, 192, 224, TOP], vec![25, 100, TOP]]
        .map(|probe| Design { probe, ..design() })
        .map(|design| turning(&findings(&design, &[probed(&design, "mini", &items)]).decisions));
    let (least, most) = shares.iter().minmax().into_option().unwrap();
    assert!(most - least < 0.08, "{shares:?}");
}

#[test]
fn a_purchases_tokens_are_forecast_from_the_probes_lengths() {
    // An unusual sigma is pulled towards the usual one, which is about 0.9.
    for (median, sigma, tolerance) in [(256.0, 0.9, 0.1), (100.0, 0.9, 0.1), (256.0, 0.6, 0.25)] {
        let law = LogNormal::new(f64::ln(median), sigma).unwrap();
        let length = |rank| law.inverse_cdf((f64::from(rank) + 0.5) / 800.0) as u32;
        let items = (0..800).map(|rank| vec![Trace::new(length(rank), NEVER)]).collect_vec();
        let tokens = |budget| summary(&design(), &items, budget).thinking_tokens() as f64;
        for decision in decisions(&items) {
            let forecast = decision.cost.unwrap().thinking_tokens as f64;
            let ratio = forecast / (tokens(decision.budget) - tokens(TOP));
            assert!((ratio - 1.0).abs() < tolerance, "{median} and {sigma}: {ratio}");
        }
    }
}

#[test]
fn a_probe_that_shows_nothing_leaves_room_for_no_gain_and_for_all_of_it() {
    let survival = decisions(&items(&[(400, Trace::new(9999, NEVER))]))[1].survival.unwrap();
    assert!(survival.low <= 0.0 && survival.high == 1.0, "{survival:?}");
}
