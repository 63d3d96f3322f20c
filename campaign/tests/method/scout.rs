use itertools::Itertools;
use thinkcap_campaign::{CappedTraces, Design, Purpose};
use thinkcap_crds::{AdviceCall, Call, Purchase, Rule};

use crate::played::Played;
use crate::traces::*;

const ORDERS: u32 = 400;

fn scouted<'a>(
    items: &'a [Item],
    targets: &[u32],
    deltas: &[f64],
    options: Option<u32>,
) -> Played<'a> {
    Played::new(
        Design { targets: targets.into(), deltas: deltas.into(), ..design() },
        items,
        options,
    )
}

/// The share of orders in which the call is wrong.
fn error_rate(items: &[Item], options: Option<u32>, delta: f64, pays: bool) -> f64 {
    let mut played = scouted(items, &[1024], &[delta], options);
    let wrong = (0..ORDERS).filter(|&order| {
        played.run(Purchase::Scout, order);
        played.decisions()[0].advice.unwrap().call
            != if pays { AdviceCall::Buy } else { AdviceCall::Skip }
    });
    wrong.count() as f64 / f64::from(ORDERS)
}

/// Responses, those capped and wrong, those capped and right, those of them lost, and delta.
const POPULATIONS: [(usize, usize, usize, usize, f64); 8] = [
    (40, 30, 0, 0, 0.05),
    (100, 65, 20, 2, 0.05),
    (120, 30, 30, 3, 0.05),
    (480, 330, 130, 10, 0.1),
    (500, 330, 130, 0, 0.02),
    (1500, 200, 300, 15, 0.05),
    // Multiple choice: most right answers at the cap were guesses that do not hold.
    (150, 84, 14, 10, 0.02),
    (800, 250, 200, 100, 0.02),
];

/// The error rate in each population, when the net gain is some function of what delta needs.
fn error_rates(net: impl Fn(usize) -> usize) -> Vec<f64> {
    let rate = |(responses, wrong, right, lost, delta): (usize, usize, usize, usize, f64)| {
        let needed = (delta * responses as f64).round() as usize;
        let gained = (net(needed) + lost).min(wrong);
        let items = items(&[
            (gained, Trace::right_from(900, 700)),
            (wrong - gained, Trace::new(900, NEVER)),
            (lost, Trace::new(900, 0..700)),
            (right - lost, Trace::new(900, ALWAYS)),
            (responses - wrong - right, Trace::new(50, ALWAYS)),
        ]);
        error_rate(&items, (2 * lost >= right.max(1)).then_some(4), delta, net(needed) >= needed)
    };
    POPULATIONS.map(rate).into()
}

#[test]
fn at_delta_itself_at_most_one_call_in_eight_is_wrong() {
    for rates in [error_rates(|needed| needed), error_rates(|needed| needed - 1)] {
        assert!(rates.iter().all(|&rate| rate <= 0.125), "{rates:?}");
    }
}

#[test]
fn at_half_or_twice_delta_at_most_one_call_in_twenty_five_is_wrong() {
    for rates in [error_rates(|needed| needed * 2), error_rates(|needed| needed / 2)] {
        assert!(rates.iter().all(|&rate| rate <= 0.04), "{rates:?}");
    }
}

#[test]
fn few_items_whose_hard_ones_are_capped_more_and_turn_less_keep_the_error_rate() {
    for (seed, count, seeds) in [(1, 5, 32), (2, 12, 16), (3, 30, 8)] {
        let items = model(seed, count, seeds, 0.4);
        let gain = decisions(&items)[1].measured_gain.unwrap();
        let just_above = error_rate(&items, None, gain + 1e-5, false);
        let rates = [just_above, error_rate(&items, None, gain - 1e-5, true)];
        assert!(rates.iter().all(|&rate| rate <= 0.125), "{count} items: {rates:?}");
    }
}

#[test]
fn the_scout_stops_when_the_advice_is_clear() {
    let kinds = [(300, Trace::right_from(2000, 1000)), (300, Trace::new(2000, NEVER))];
    let items = items(&kinds);
    let mut played = scouted(&items, &[512, 1024], &[0.02, 0.9], None);
    assert_eq!(played.run(Purchase::Scout, 0), [512, 1024], "the way up to a Buy is a Buy");
    let far = played.decisions().remove(1);
    let found = far.scout.unwrap();
    assert_eq!((found.traces, found.thinking_tokens), (50, 50 * 768));
    assert!((found.low..=found.high).contains(&0.5), "{found:?}");
    let calls = far.calls.iter().filter(|call| call.rule == Rule::Scout);
    assert_eq!(calls.map(|call| call.call).collect_vec(), [Call::Buy, Call::Skip]);
}

#[test]
fn a_last_doubling_that_adds_little_is_not_bought() {
    let from = |count, tokens| (count, Trace::right_from(2000, tokens));
    let items = items(&[from(300, 400), from(3, 1000), from(297, 9999)]);
    let mut played = scouted(&items, &[512, 1024], &[0.05], None);
    assert_eq!(played.run(Purchase::Scout, 0), [512]);
    let far = played.decisions().remove(1);
    assert_eq!(
        (far.advice.unwrap().call, far.call(Rule::Scout).unwrap().call),
        (AdviceCall::Skip, Call::Buy)
    );
    assert!(far.scout.unwrap().traces < 300);
}

#[test]
fn the_ceiling_alone_gives_the_scouts_calls() {
    let items = items(&[(99, Trace::new(50, NEVER)), (1, Trace::new(900, NEVER))]);
    let mut played = scouted(&items, &[512], &[0.02], None);
    assert!(played.run(Purchase::Scout, 0).is_empty() && played.tranches.is_empty());
    assert_eq!(played.decisions()[0].call(Rule::Scout).unwrap().call, Call::Skip);
}

#[test]
fn on_a_gpu_a_pair_that_fits_one_batch_is_taken_in_one_tranche() {
    let tranches = |scale: u32, traces: usize| {
        let items = items(&[(traces, Trace::new(99_999, NEVER))]);
        let mut played = Played::new(scaled(scale), &items, None);
        played.run(Purchase::Scout, 0);
        played.tranches.iter().map(|tranche| tranche.traces).collect_vec()
    };
    assert_eq!(tranches(4, 240), [240]);
    assert_eq!(tranches(1, 240)[0], 20);
    assert!(tranches(16, 2400).last() < Some(&600));
}

#[test]
fn answers_that_turn_wrong_count_against_the_gain() {
    let kinds = [(100, Trace::right_from(900, 700)), (100, Trace::new(900, 0..700))];
    assert!(scouted(&items(&kinds), &[1024], &[0.2], None).run(Purchase::Scout, 0).is_empty());
}

/// One item has a single capped trace, and the other has nine.
fn uneven(order: &str) -> CappedTraces {
    let mut capped = CappedTraces::new(&design(), order, "m", "b");
    for (position, id, samples) in [(0, "easy", 0..1), (1, "hard", 0..9)] {
        capped.add_item(position, id, samples, |sample, budget| {
            Some(Trace::new(999, NEVER).at(budget, sample))
        });
    }
    capped
}

#[test]
fn every_capped_trace_is_equally_likely_to_go_first() {
    let counts =
        (0..2000).flat_map(|order| uneven(&order.to_string()).first(Purpose::Scout, 1)).counts();
    assert!(
        counts.len() == 10 && counts.values().all(|count| (160..240).contains(count)),
        "{counts:?}"
    );
}

#[test]
fn the_orders_are_the_golden_ones() {
    let first = |purpose| uneven("f").first(purpose, 4).into_iter().collect_vec();
    assert_eq!(
        [first(Purpose::Scout), first(Purpose::Estimate)],
        [[(1, 0), (1, 4), (1, 6), (1, 8)], [(0, 0), (1, 0), (1, 6), (1, 8)]]
    );
}
