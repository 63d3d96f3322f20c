use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinkcap_campaign::Design;
use thinkcap_crds::{Call, Findings, Flag, Rule, Shape};

use crate::traces::*;

const ENDLESS: u32 = 1 << 20;

/// A thousand traces that never end, and whose accuracy follows a rising law.
fn following(accuracy: impl Fn(f64) -> f64) -> Vec<Item> {
    let budgets = [32, 64, 128, 256, 512, 1024];
    let trace = |rank: u32| {
        let reached =
            |&&budget: &&u32| 1000.0 * accuracy(f64::from(budget)) > f64::from(rank) + 0.5;
        vec![Trace::right_from(ENDLESS, *budgets.iter().find(reached).unwrap_or(&ENDLESS))]
    };
    (0..1000).map(trace).collect()
}

fn found(design: &Design, items: &[Item]) -> Findings {
    findings(design, &[measured(design, "mini", items)])
}

#[test]
fn each_shape_is_chosen_for_its_own_law_and_forecasts_it() {
    type Law = fn(f64) -> f64;
    let laws: [(Shape, Law); 4] = [
        (Shape::LogLinear, |x| 0.15 * (x / 16.0).log2()),
        (Shape::Logistic, |x| x / (x + 200.0)),
        (Shape::PowerLaw, |x| 1.0 - 5.0 / x.sqrt()),
        (Shape::Hyperbolic, |x| 0.7 - 20.0 / x),
    ];
    for (shape, law) in laws {
        let curve = decisions(&following(law))[1].curve;
        assert_eq!(curve.shape, shape);
        assert!((curve.accuracy - law(1024.0)).abs() < 0.003, "{curve:?}");
        assert!((curve.gain - (law(1024.0) - law(256.0))).abs() < 0.003, "{curve:?}");
    }
}

#[test]
fn a_probe_that_shows_no_slope_forecasts_no_gain_and_says_why() {
    let (right, wrong) = (Trace::new(ENDLESS, ALWAYS), Trace::new(ENDLESS, NEVER));
    let probes = [
        (Flag::AllWrong, items(&[(20, wrong.clone())])),
        (Flag::AllCorrect, items(&[(20, right.clone())])),
        (Flag::FlatProbe, items(&[(10, right), (10, wrong)])),
        (
            Flag::TokensBarelyDiffer,
            items(&[(9, Trace::new(31, NEVER)), (1, Trace::right_from(40, 40))]),
        ),
    ];
    for (flag, items) in probes {
        let findings = found(&design(), &items);
        let decision = &findings.decisions[0];
        assert_eq!(findings.pairs[0].flags, [flag]);
        assert_eq!((decision.curve.shape, decision.curve.gain), (Shape::Flat, 0.0));
        assert!(decision.curve.low < decision.curve.high);
        assert_eq!(decision.call(Rule::Rule).unwrap().call, Call::Skip);
    }
}

#[test]
fn a_falling_probe_is_flagged_and_skipped() {
    let until = |tokens| (5, Trace::new(ENDLESS, 0..tokens));
    let findings = found(&design(), &items(&[until(50), until(100), until(200), until(ENDLESS)]));
    assert_eq!(findings.pairs[0].flags, [Flag::FallingProbe]);
    assert!(findings.decisions[0].curve.gain < 0.0);
}

#[test]
fn two_probe_budgets_give_a_line_that_is_flagged_as_unvalidated() {
    let design = Design { probe: vec![128, TOP], ..design() };
    let findings = found(&design, &following(|x| 0.1 * (x / 16.0).log2()));
    assert_eq!(findings.pairs[0].flags, [Flag::Unvalidated]);
    assert_eq!(findings.decisions[0].curve.gain, 0.1);
}

#[test]
fn the_band_runs_from_the_first_cell_to_the_last_forecast() {
    let findings = found(&design(), &model(2, 60, 4, 0.7));
    let (band, last) = (&findings.pairs[0].curve, findings.decisions[1].curve);
    assert_eq!((band.tokens[0], band.tokens.last()), (32, Some(&1024)));
    let ends = [&band.accuracy, &band.low, &band.high].map(|line| line[band.tokens.len() - 1]);
    for (drawn, frozen) in ends.into_iter().zip([last.accuracy, last.low, last.high]) {
        assert!((drawn - frozen).abs() < 1e-3);
    }
}

fn any_items() -> impl Strategy<Value = Vec<Item>> {
    let tokens = || prop_oneof![0..40_u32, 0..1200_u32, Just(ENDLESS)];
    let trace = (tokens(), tokens(), tokens()).prop_map(|(end, a, b)| Trace::new(end, a..b));
    prop::collection::vec(prop::collection::vec(trace, 1..4), 1..12)
}

fn any_design() -> impl Strategy<Value = Design> {
    let budgets = prop::collection::btree_set(prop_oneof![1..20_u32, 1..1000_u32], 3..9);
    (budgets, any::<bool>()).prop_map(|(budgets, paired)| {
        let mut probe = budgets.into_iter().collect_vec();
        let targets = vec![probe.pop().unwrap(), ENDLESS];
        Design { probe, targets, paired, ..design() }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_probe_gives_ordered_figures_under_the_ceiling(items in any_items(), design in any_design()) {
        let mut pair = measured(&design, "mini", &items);
        pair.gpu_hours.insert(design.probe_top(), 1.0);
        let mut probed = pair.clone();
        probed.cells.retain(|&budget, _| budget <= design.probe_top());
        for decision in findings(&design, &[probed]).decisions {
            let (cost, expected) = (decision.cost.unwrap(), decision.expected.unwrap());
            prop_assert!([cost.low, cost.gpu_hours, cost.high].is_sorted());
            let accuracies = [Some(0.0), expected.low, Some(expected.accuracy), expected.high, Some(1.0)];
            prop_assert!(accuracies.iter().flatten().is_sorted());
        }
        let findings = findings(&design, &[pair]);
        // JSON writes what is not a number as null, and the status leaves out what is absent.
        prop_assert!(!serde_json::to_string(&findings).unwrap().contains("null"));
        for decision in findings.decisions {
            let curve = decision.curve;
            prop_assert!([0.0, curve.low, curve.accuracy, curve.high, 1.0].is_sorted());
            prop_assert_eq!([decision.ceiling.is_some(), decision.survival.is_some()], [design.paired; 2]);
            if let (Some(ceiling), Some(survival)) = (decision.ceiling, decision.survival) {
                prop_assert!([survival.low, survival.gain, survival.high, ceiling].is_sorted());
                prop_assert!(decision.measured_gain.unwrap() <= ceiling);
            }
        }
    }
}
