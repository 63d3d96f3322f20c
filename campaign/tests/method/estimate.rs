use itertools::Itertools;
use thinkcap_campaign::{Design, Purpose};
use thinkcap_crds::{Estimate, Purchase};

use crate::played::{Played, capped};
use crate::traces::*;

const ORDERS: u32 = 150;

fn estimates(played: &Played) -> Vec<Estimate> {
    played.decisions().iter().map(|target| target.estimate.unwrap()).collect()
}

/// The share of intervals that hold the whole cell's accuracy, and the mean share of its tokens.
fn coverage_and_cost(items: &[Item], options: Option<u32>) -> (f64, f64) {
    let (whole, mut played) = (decisions(items), Played::new(design(), items, options));
    let (mut covered, mut tokens) = (0, 0);
    for order in 0..ORDERS {
        played.run(Purchase::Estimate, order);
        let found = estimates(&played);
        for (estimate, whole) in found.iter().zip(&whole) {
            assert!(estimate.high - estimate.low <= 0.06 + 1e-9, "{estimate:?}");
            assert!([estimate.low, estimate.accuracy, estimate.high].is_sorted(), "{estimate:?}");
            let truth = whole.expected.unwrap().accuracy;
            covered += u32::from((estimate.low - 5e-5..=estimate.high + 5e-5).contains(&truth));
        }
        tokens += found[1].thinking_tokens;
    }
    let all = whole[1].measured_cost.unwrap().thinking_tokens * u64::from(ORDERS);
    (f64::from(covered) / f64::from(2 * ORDERS), tokens as f64 / all as f64)
}

#[test]
fn intervals_cover_the_whole_cell_for_a_part_of_its_tokens() {
    // On multiple choice, a quarter of the capped answers are guesses that mostly do not hold.
    let guessing = |item: Item| {
        let guess = |(trace, at): (Trace, u32)| {
            if at == 0 && trace.length > TOP { Trace::new(trace.length, 0..300) } else { trace }
        };
        item.into_iter().zip(0..).map(guess).collect()
    };
    let kinds = [
        ("many seeds", model(1, 30, 32, 0.8), None),
        ("a weak model", model(2, 30, 32, 0.1), None),
        ("one seed", model(3, 1000, 1, 0.7), None),
        ("guesses", model(4, 300, 4, 0.6).into_iter().map(guessing).collect(), Some(4)),
    ];
    let found = kinds.map(|(kind, items, options)| (kind, coverage_and_cost(&items, options)));
    assert!(found.iter().all(|(_, (covered, cost))| *covered >= 0.86 && *cost < 0.45), "{found:?}");
}

#[test]
fn the_sample_is_even_across_items_and_the_same_in_shards() {
    let items = vec![vec![Trace::right_from(900, 400); 16]; 10];
    let capped = capped(&design(), &items, "order");
    let counts = capped.first(Purpose::Estimate, 45).into_iter().counts_by(|(item, _)| item);
    assert!(
        counts.len() == 10 && counts.values().all(|count| (4..=5).contains(count)),
        "{counts:?}"
    );

    let look = |chosen: fn(u64) -> bool| capped.look(Purpose::Estimate, 1024, 45, chosen).unwrap();
    let mut merged = look(|item| item % 2 == 0);
    merged.merge(&look(|item| item % 2 == 1));
    assert_eq!(merged, look(|_| true));
}

#[test]
fn later_traces_stop_at_the_budget_above_which_nothing_changes() {
    let item = [vec![Trace::right_from(9999, 400); 16], vec![Trace::new(9999, NEVER); 16]].concat();
    let items = vec![item; 30];
    let mut played = Played::new(design(), &items, None);
    assert!(played.run(Purchase::Estimate, 0).is_empty());
    let [near, far] = estimates(&played)[..] else { panic!() };
    assert!(near.traces > 2 * far.traces, "{near:?} {far:?}");
    assert_eq!(far.thinking_tokens, near.traces * 256 + far.traces * 512);
    assert_eq!(near.accuracy, far.accuracy);
}

#[test]
fn a_few_capped_traces_need_no_sample() {
    let items = items(&[
        (95, Trace::new(9, ALWAYS)),
        (4, Trace::new(999, NEVER)),
        (1, Trace::new(999, ALWAYS)),
    ]);
    let mut played = Played::new(design(), &items, None);
    assert!(played.run(Purchase::Estimate, 0).is_empty() && played.tranches.is_empty());
    let far = estimates(&played)[1];
    assert_eq!((far.low, far.high, far.thinking_tokens), (0.95, 1.0, 0));
}

#[test]
fn a_sample_of_every_trace_is_exact_and_makes_the_cells_whole() {
    let items = model(5, 20, 3, 0.6);
    let mut played = Played::new(Design { precision: Some(0.001), ..design() }, &items, None);
    assert_eq!(played.run(Purchase::Estimate, 0), [512, 1024]);
    let (far, truth) = (estimates(&played)[1], decisions(&items)[1].expected.unwrap().accuracy);
    assert!(far.low == far.high && (far.accuracy - truth).abs() < 1e-4, "{far:?}");
    let costs = played.decisions()[1].remaining_cost.unwrap();
    assert_eq!(costs.thinking_tokens, 0, "nothing is left to save");
}

#[test]
fn a_whole_cell_below_is_built_on() {
    let items = model(6, 30, 32, 0.8);
    let mut played = Played::new(design(), &items, None);
    played.run(Purchase::Estimate, 0);
    let from_the_probe = estimates(&played)[1].traces;
    played.pair.cells.insert(512, summary(&design(), &items, 512));
    played.run(Purchase::Estimate, 0);
    assert!(estimates(&played)[1].traces < from_the_probe);
}
