//! Batching, sharing and preemption change how much is computed, and never what is drawn.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinkcap_engine::{Engine, Request, Sampling};
use thinkcap_torch::{Device, Options, TorchEngine};

use crate::{devices, load, plain, request, run, run_one, text};

pub const MODEL: &str = "qwen3-yarn-bf16";

fn engine(device: Device) -> TorchEngine {
    load(MODEL, plain(device, 4096))
}

fn with_cache(device: Device, tokens: usize) -> TorchEngine {
    load(MODEL, Options { cache_tokens: Some(tokens), ..plain(device, tokens.min(4096)) })
}

/// What a request draws on the CPU with nothing beside it and nothing cached.
pub fn alone(request: &Request) -> Vec<u32> {
    run_one(
        &mut load(MODEL, Options { threads: Some(1), ..plain(Device::Cpu, 4096) }),
        request.clone(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Few texts and streams, so that requests share prefixes and often draw the very same pages.
    #[test]
    fn batched_output_equals_single_output(
        waves in prop::collection::vec(prop::collection::vec((0..2u64, 1..150usize, 1..100u32, 0..2u64), 1..12), 1..4),
        cache in prop_oneof![Just(256), 256..2000usize],
        threads in 1..4usize,
    ) {
        let options = Options { cache_tokens: Some(cache), threads: Some(threads), ..plain(Device::Cpu, 256) };
        let (mut engine, mut ids) = (load(MODEL, options), 0..);
        for wave in waves {
            let requests: Vec<_> = wave.into_iter().zip(&mut ids).map(|((seed, length, max_new, stream), id)| Request {
                stream,
                sampling: Sampling { temperature: 0.8, top_p: 0.9, top_k: 20 },
                brief: id % 3 == 0,
                ..request(id, &text(seed, length), max_new)
            }).collect();
            let batched = run(&mut engine, requests.clone());
            for request in &requests {
                prop_assert_eq!(&batched[&request.id], &alone(request));
            }
        }
    }
}

#[test]
fn a_run_that_is_cut_and_continued_equals_an_unbroken_one() {
    let whole = request(7, &text(0, 20), 90);
    let first = alone(&Request { max_new: 45, ..whole.clone() });
    let second = alone(&Request {
        context: [&whole.context[..], &first].concat(),
        max_new: 45,
        ..whole.clone()
    });
    assert_eq!([first, second].concat(), alone(&whole));
}

#[test]
fn a_prompt_is_read_once_for_all_its_seeds() {
    for device in devices() {
        let mut engine = engine(device);
        let sampled = run(&mut engine, (0..16).map(|id| request(id, &text(0, 1500), 10)));
        assert_eq!(engine.work().computed, 1499 + 16 * 10);
        assert_ne!(sampled[&0], sampled[&1]);
    }
}

#[test]
fn an_answer_and_a_continuation_branch_from_their_trace() {
    for device in devices() {
        let mut engine = engine(device);
        // Equal streams make equal pages, which must not hide what follows either of them.
        let twins = [(0, 100), (1, 300)]
            .map(|(id, max_new)| Request { stream: 0, ..request(id, &text(0, 50), max_new) });
        let trace = [text(0, 50), run(&mut engine, twins).remove(&1).unwrap()].concat();
        let before = engine.work().computed;
        run(
            &mut engine,
            [request(2, &[trace.clone(), text(1, 12)].concat(), 5), request(3, &trace, 5)],
        );
        assert_eq!(engine.work().computed - before, (12 + 5) + 5);
    }
}

#[test]
fn a_branch_of_a_cached_trace_passes_a_request_that_waits_for_room() {
    let mut engine = with_cache(Device::Cpu, 2048);
    let trace = [text(0, 600), run_one(&mut engine, request(0, &text(0, 600), 10))].concat();
    engine.submit(request(1, &text(1, 20), 1000));
    engine.submit(request(2, &text(2, 1000), 1000));
    engine.submit(request(3, &trace, 1000));
    let before = engine.work().computed;
    assert_eq!(
        engine.step().unwrap().iter().map(|progress| progress.id).collect::<Vec<_>>(),
        [1, 3]
    );
    assert_eq!(engine.work().computed - before, 20 + 1);
}

#[test]
fn sequences_that_outgrow_the_cache_all_finish_with_little_read_again() {
    let requests = || (0..4).map(|id| request(id, &text(id, 10), 3000));
    for device in devices() {
        let mut engine = with_cache(device, 5000);
        let sampled = run(&mut engine, requests());
        let work = engine.work();
        assert_eq!(work.sampled, 12_000);
        assert!(work.preemptions > 0 && work.computed < work.sampled * 3 / 2, "{work:?}");
        assert!(
            device == Device::Cuda
                || requests().all(|request| sampled[&request.id] == alone(&request))
        );
    }
}

#[test]
fn there_is_room_until_the_cache_is_spoken_for_and_again_after_a_cancel() {
    let mut engine = with_cache(Device::Cpu, 1024);
    for id in 0..4 {
        assert!(engine.has_room());
        engine.submit(request(id, &text(id, 56), 200));
    }
    assert_eq!(engine.step().unwrap().len(), 4);
    assert!(!engine.has_room());
    engine.submit(request(4, &text(4, 56), 200));
    [1, 4, 99].into_iter().for_each(|id| engine.cancel(id));
    assert!(engine.has_room());
    assert_eq!(
        engine.step().unwrap().iter().map(|progress| progress.id).collect::<Vec<_>>(),
        [0, 2, 3]
    );
}

#[test]
fn a_stop_token_ends_a_request_and_is_returned() {
    let unstopped = alone(&request(0, &text(0, 5), 40));
    let first = unstopped.iter().position(|&token| token == unstopped[20]).unwrap();
    assert_eq!(
        alone(&Request { stop: [unstopped[20]].into(), ..request(0, &text(0, 5), 40) }),
        unstopped[..=first]
    );
}
