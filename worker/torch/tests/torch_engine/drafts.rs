//! Drafts change how many steps are taken, and never what is drawn.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use thinkcap_engine::{Engine, Request, Sampling, Token};
use thinkcap_torch::{Device, Drafts, Options, TorchEngine, Work};

use crate::batching::{MODEL, alone};
use crate::{VOCAB, devices, load, request, run, run_one, text};

/// So few tokens are kept that a random model repeats itself, though not always.
const NARROW: Sampling = Sampling { temperature: 0.5, top_p: 0.9, top_k: 2 };
const GREEDY: Sampling = Sampling { temperature: 0.0, ..NARROW };

fn drafting(device: Device, drafts: Drafts) -> TorchEngine {
    load(MODEL, Options { drafts, ..Options::new(device, 4096) })
}

/// Requests outgrow a small cache, end at a stop token or a limit, and are then continued.
#[test]
fn drafts_leave_every_token_as_it_was_through_preemption_and_resuming() {
    let one = (0..3u64, 1..60usize, 1..1500u32, 0..3u64, prop::option::weighted(0.3, 0..VOCAB));
    let drafts = prop_oneof![
        Just(Drafts::Auto),
        (1..9usize).prop_map(Drafts::Fixed),
        Just(Drafts::Fixed(70))
    ];
    let cases = (prop::collection::vec(one, 1..6), drafts, 1700..2600usize, 1..3usize);
    let config = ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let total = std::cell::Cell::new(Work::default());
    let outcome = TestRunner::new(config).run(&cases, |(requests, drafts, cache, threads)| {
        let (cache_tokens, threads) = (Some(cache), Some(threads));
        let options = Options { cache_tokens, threads, drafts, ..Options::new(Device::Cpu, 1700) };
        let mut engine = load(MODEL, options);
        let requests =
            requests.into_iter().zip(0..).map(|((seed, length, most, stream, stop), id)| {
                let (stop, request) =
                    (stop.into_iter().collect(), request(id, &text(seed, length), most));
                // Little room is kept for a brief request, so these are preempted.
                Request { stream, stop, sampling: NARROW, brief: true, ..request }
            });
        let mut requests: Vec<_> = requests.collect();
        for _ in 0..2 {
            let sampled = run(&mut engine, requests.clone());
            for request in &mut requests {
                prop_assert_eq!(&sampled[&request.id], &alone(request));
                request.context.extend(&sampled[&request.id]);
                (request.id, request.max_new) = (request.id + 100, 40);
            }
        }
        let (Work { drafted, accepted, preemptions, .. }, mut sum) = (engine.work(), total.get());
        (sum.drafted, sum.accepted) = (sum.drafted + drafted, sum.accepted + accepted);
        total.set(Work { preemptions: sum.preemptions + preemptions, ..sum });
        Ok(())
    });
    outcome.unwrap();
    let Work { drafted, accepted, preemptions, .. } = total.get();
    assert!(accepted > 5000 && drafted > 2 * accepted && preemptions > 5, "{total:?}");
}

#[test]
fn a_limit_or_a_stop_token_in_the_middle_of_a_right_draft_is_exact() {
    let whole = Request { sampling: NARROW, ..request(0, &text(0, 9), 30) };
    let tokens = alone(&whole);
    let mut engine = drafting(Device::Cpu, Drafts::Fixed(8));
    // Having seen the very same text, the drafter guesses nearly all of it.
    (0..20).for_each(|id| drop(run_one(&mut engine, Request { id, ..whole.clone() })));
    let before = engine.work();
    for (length, id) in (1..=tokens.len()).zip((100..).step_by(2)) {
        let limited = Request { id, max_new: length as u32, ..whole.clone() };
        assert_eq!(run_one(&mut engine, limited), tokens[..length]);
        let stop = tokens[length - 1];
        let first = tokens.iter().position(|&token| token == stop).unwrap();
        let stopped = Request { id: id + 1, stop: [stop].into(), ..whole.clone() };
        assert_eq!(run_one(&mut engine, stopped), tokens[..=first]);
    }
    let work = engine.work();
    assert!(
        4 * (work.accepted - before.accepted) > 3 * (work.sampled - before.sampled),
        "{work:?}"
    );
}

#[test]
fn a_small_batch_drafts_freely_and_a_full_one_only_what_is_nearly_sure() {
    let wasted_share = |batch: usize| {
        let mut engine = drafting(Device::Cpu, Drafts::Auto);
        let one = |id| Request { sampling: NARROW, ..request(id, &text(id, 5), 40) };
        let ids: Vec<_> = (0..128).collect();
        ids.chunks(batch).for_each(|ids| drop(run(&mut engine, ids.iter().copied().map(one))));
        let Work { drafted, accepted, sampled, .. } = engine.work();
        (drafted - accepted) as f64 / sampled as f64
    };
    let (small, full) = (wasted_share(1), wasted_share(128));
    assert!(small > 0.1 && full < 0.02, "{small} and {full}");
}

#[test]
fn a_text_that_repeats_itself_takes_few_steps() {
    for device in devices() {
        let mut engine = drafting(device, Drafts::Auto);
        let looping = Request { sampling: GREEDY, ..request(0, &text(0, 5), 200) };
        (0..5).for_each(|id| drop(run_one(&mut engine, Request { id, ..looping.clone() })));
        assert!(engine.accepted_draft_tokens() > 500, "{:?}", engine.work());
    }
}

/// On a GPU rounding follows the batch, so single traces may differ there. The two sides draw from
/// different streams, and are compared by the last tokens of their traces.
#[test]
fn drafts_keep_the_distribution() {
    const TRACES: u64 = 4000;
    for device in devices() {
        let mut counts = BTreeMap::<Vec<Token>, [f64; 2]>::new();
        for (side, drafts) in [Drafts::OFF, Drafts::Fixed(4)].into_iter().enumerate() {
            let mut engine = drafting(device, drafts);
            let ids = (0..TRACES).map(|index| 2 * index + side as u64);
            let ids: Vec<_> = ids.collect();
            for wave in ids.chunks(50) {
                let one = |&id| Request { sampling: NARROW, ..request(id, &text(0, 30), 6) };
                for tokens in run(&mut engine, wave.iter().map(one)).into_values() {
                    counts.entry(tokens[3..].to_vec()).or_default()[side] += 1.0;
                }
            }
            assert_eq!(engine.accepted_draft_tokens() > TRACES, side == 1);
        }
        let freedom = counts.len() as f64;
        let chi_squared: f64 = counts.values().map(|[a, b]| (a - b).powi(2) / (a + b)).sum();
        assert!(
            freedom > 10.0 && chi_squared < freedom + 5.0 * (2.0 * freedom).sqrt(),
            "{chi_squared} for {freedom} on the {device}"
        );
    }
}
