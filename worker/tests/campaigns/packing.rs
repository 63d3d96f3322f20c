//! `packing: Model` on four benchmarks.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use thinkcap_crds::{Approval, Benchmark, Packing, Purchase};
use thinkcap_sampling::Interrupted;

use super::rig::{Rig, closes};

const ITEMS: usize = 40;
const TOP: usize = 16;

/// On the first benchmark few traces outlast the probe, and on each next one more do.
fn rig(purchase: Purchase, packing: Packing) -> Rig {
    let length = |item: usize, seed: usize| {
        (item * 7 + seed * 11) % 23 * [20, 26, 40, 90][item / ITEMS] / 23
    };
    let items = (0..4 * ITEMS).map(|item| (0..4).map(|seed| closes(length(item, seed))).collect());
    let mut rig = Rig::new(&items.collect_vec(), &[0, 4, 8, TOP as u32], &[32, 64]);
    let lines = std::fs::read_to_string(rig.dir.path().join("items.jsonl")).unwrap();
    let part = |(own, name): (&[&str], &str)| {
        std::fs::write(rig.dir.path().join(format!("{name}.jsonl")), own.join("\n")).unwrap();
        let benchmark = rig.spec.benchmarks[0].clone();
        Benchmark { name: name.into(), source: Some(format!("{name}.jsonl")), ..benchmark }
    };
    rig.spec.benchmarks =
        lines.lines().collect_vec().chunks(ITEMS).zip(["a", "b", "c", "d"]).map(part).collect();
    (rig.spec.purchase, rig.spec.execution.packing) = (purchase, Some(packing));
    (rig.store, rig.script.chunk) = (Arc::new(object_store::memory::InMemory::new()), 100);
    rig
}

fn loads(rig: &Rig) -> u32 {
    rig.script.notes.lock().unwrap().starts
}

#[test]
fn a_model_is_loaded_twice_and_gives_the_results_of_a_job_for_each_cell() {
    let approved = vec![Approval { model: "m".into(), benchmark: "c".into(), budget: 32 }];
    for (purchase, approved) in [
        (Purchase::All, vec![]),
        (Purchase::Scout, vec![]),
        (Purchase::Estimate, vec![]),
        (Purchase::Estimate, approved),
    ] {
        let [mut cells, mut model] =
            [Packing::Cell, Packing::Model].map(|packing| rig(purchase, packing));
        (cells.spec.approved, model.spec.approved) = (approved.clone(), approved);
        assert_eq!(model.run().unwrap(), cells.run().unwrap(), "{purchase:?}");
        assert_eq!(model.thinking_sampled(), cells.thinking_sampled(), "{purchase:?}");
        assert!(
            loads(&model) == 2 && loads(&cells) > 20,
            "{purchase:?}: {} and {}",
            loads(&model),
            loads(&cells)
        );
    }
}

#[test]
fn shards_and_a_limit_on_tokens_take_a_load_for_each_round_and_change_no_result() {
    let whole = rig(Purchase::Scout, Packing::Model).run().unwrap();
    for (shards, most) in [(2, None), (1, Some(1_000_000))] {
        let mut rig = rig(Purchase::Scout, Packing::Model);
        (rig.spec.execution.shards, rig.spec.execution.max_thinking_tokens) = (shards, most);
        assert_eq!(rig.run().unwrap(), whole);
        assert!(loads(&rig) > 2 * shards);
    }
}

#[test]
fn purchases_begin_with_the_traces_that_are_likeliest_to_be_long() {
    let rig = rig(Purchase::All, Packing::Model);
    rig.run().unwrap();
    let notes = rig.script.notes.lock().unwrap();
    let lengths =
        notes.asked.iter().filter(|asked| asked.0 == TOP).map(|asked| asked.1).collect_vec();
    let (first, last) = (&lengths[..50], &lengths[lengths.len() - 50..]);
    assert!(first.iter().sum::<usize>() > 2 * last.iter().sum::<usize>(), "{lengths:?}");
}

#[test]
fn a_stop_among_the_tranches_reports_each_pair_and_loses_nothing() {
    let calm = rig(Purchase::Scout, Packing::Model);
    let expected = calm.run().unwrap();
    let near_the_end = calm.script.notes.lock().unwrap().steps - 20;

    let mut rig = rig(Purchase::Scout, Packing::Model);
    let stop = rig.stop.clone();
    rig.script.before_step = Arc::new(move |step| {
        stop.store(step == near_the_end, Ordering::SeqCst);
        Ok(())
    });
    let Interrupted { sampled } = rig.run().unwrap_err().downcast().unwrap();
    assert_eq!((sampled.len(), sampled.iter().sum()), (4, rig.thinking_sampled()));
    rig.stop.store(false, Ordering::SeqCst);
    assert_eq!(rig.run().unwrap(), expected);
    assert_eq!(rig.thinking_sampled(), calm.thinking_sampled());
}

#[test]
fn benchmarks_that_share_items_sample_them_once() {
    let mut rig = crate::reuse::rig();
    let again =
        Benchmark { name: "again".into(), limit: Some(9), ..rig.spec.benchmarks[0].clone() };
    rig.spec.benchmarks.push(again);
    rig.run().unwrap();
    assert_eq!((rig.thinking_sampled(), loads(&rig)), (crate::reuse::thinking_up_to(64), 2));
}
