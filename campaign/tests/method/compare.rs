//! `compare`'s intervals and its gate, on simulated models whose true difference is known.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use thinkcap_campaign::compare::{Baseline, Comparison, compare};
use thinkcap_campaign::records::{Record, Records};

/// An item's chances with the baseline and with the model. Items differ widely, and so does how much
/// the model gains on each, so samples of one item are far from independent.
fn chances(random: &mut ChaCha8Rng, ease: f64, gain: f64) -> [f64; 2] {
    let level = ease + random.random_range(-4.0..4.0);
    let shift = gain + random.random_range(-2.0..2.0);
    // Half of the shift on each side, so that no gain means no difference.
    [level - shift / 2.0, level + shift / 2.0].map(|logit: f64| 1.0 / (1.0 + (-logit).exp()))
}

fn simulate(
    random: &mut ChaCha8Rng,
    (items, seeds, ease, gain): (u32, u32, f64, f64),
    budgets: u32,
) -> Vec<Comparison> {
    let mut records = Records::default();
    for (budget, item) in itertools::iproduct!(0..budgets, 0..items) {
        let item = &item.to_string();
        for (model, chance) in ["old", "new"].into_iter().zip(chances(random, ease, gain)) {
            for sample in 0..seeds {
                let (correct, budget) = (random.random_bool(chance), budget.into());
                records.add(&Record { model, item, sample, budget, correct, ..Record::default() });
            }
        }
    }
    records.sort().unwrap();
    compare(&records, &Baseline::default(), 0.0).unwrap().comparisons
}

#[test]
fn the_90_percent_interval_covers_88_to_92() {
    let random = &mut ChaCha8Rng::seed_from_u64(15);
    for design in [(30, 1, 0.0, 0.5), (30, 4, 0.0, 1.0), (30, 16, 2.0, 0.5), (100, 2, -2.0, 0.0)] {
        let draws = (0..200_000).map(|_| chances(random, design.2, design.3));
        let truth = draws.map(|[old, new]| new - old).sum::<f64>() / 200_000.0;
        let found: Vec<_> = (0..30).flat_map(|_| simulate(random, design, 100)).collect();
        let covered = found.iter().filter(|c| (c.low..=c.high).contains(&truth)).count();
        let coverage = covered as f64 / found.len() as f64;
        println!("{design:?}: {coverage:.3}");
        assert!((0.88..=0.92).contains(&coverage), "{design:?}: {coverage}");
    }
}

#[test]
fn many_budgets_do_not_make_false_regressions_common() {
    let random = &mut ChaCha8Rng::seed_from_u64(15);
    let mut alarms = |gain| {
        let runs = (0..400).map(|_| simulate(random, (30, 4, 0.0, gain), 8));
        runs.filter(|found| found.iter().any(|comparison| comparison.regression)).count()
    };
    // Without the allowance for eight comparisons, a third of the runs would fail.
    let (false_alarms, true_alarms) = (alarms(0.0), alarms(-1.5));
    assert!(false_alarms <= 30 && true_alarms >= 390, "{false_alarms} and {true_alarms} of 400");
}
