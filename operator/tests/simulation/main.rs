//! Runs the operator's own decisions against a model of a cluster, under seeded schedules of
//! crashes, stale reads, repeated and reordered writes, and everything that people and nodes do.

mod cluster;
mod operator;
mod promises;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde_json::json;
use thinkcap_crds::{CampaignSpec, CampaignStatus, condition};
use thinkcap_tests::{grid, merged};

use crate::cluster::Cluster;
use crate::operator::Operator;

const SCHEDULES: u64 = 10_000;
const BURSTS: usize = 5;
const STEPS_A_BURST: usize = 30;

fn specs() -> Vec<CampaignSpec> {
    let base = grid(&["m".into()], &["long".into(), "short".into()], &[16, 64], &[128, 256]);
    let mut specs = Vec::new();
    for purchase in ["None", "Rule", "Scout", "Estimate", "All"] {
        for execution in [
            json!({}),
            json!({"packing": "Stage", "shards": 2}),
            json!({"parallelism": 1}),
            json!({"packing": "Model"}),
        ] {
            let spec = merged(base.clone(), json!({"purchase": purchase, "execution": execution}));
            specs.push(serde_json::from_value(spec).unwrap());
        }
    }
    specs
}

/// The operator, reading fresh and writing at once, and then everything else as far as it goes.
fn calm_round(cluster: &mut Cluster, operator: &mut Operator) -> bool {
    let wrote = operator.reconcile_at_once(cluster);
    cluster.run_out() || wrote
}

fn finish(cluster: &mut Cluster, operator: &mut Operator) -> CampaignStatus {
    let ended = (0..200).any(|_| !calm_round(cluster, operator));
    let status = cluster.owner().status.clone().unwrap();
    assert!(ended, "the operator never stops writing: {status:?}");
    status
}

fn schedule(seed: u64, spec: &CampaignSpec, undisturbed: &CampaignStatus) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (mut cluster, mut operator) = (Cluster::new(spec), Operator::default());
    cluster.promises.expect(undisturbed);
    // A lost state blurs the GPU time, so most schedules keep it and hold that to the second.
    let may_lose_state = rng.random_bool(0.2);
    for _ in 0..BURSTS {
        for _ in 0..rng.random_range(0..4) {
            calm_round(&mut cluster, &mut operator);
        }
        match rng.random_range(0..30) {
            0 => {
                (cluster, operator) = (cluster.restored(), Operator::default());
                cluster.promises.expect(undisturbed);
            }
            1 => {
                let rests = |_| !(operator.reconcile_at_once(&mut cluster) | cluster.evict_all());
                assert!((0..200).any(rests), "pods that evict themselves are started for ever");
            }
            _ => {}
        }
        for _ in 0..STEPS_A_BURST {
            match rng.random_range(0..20) {
                0..4 => operator.decide_on_stale_view(&cluster, rng),
                4..11 => operator.send_some_write(&mut cluster, rng),
                11..18 => cluster.step(rng),
                18 => operator.crash(rng),
                _ => cluster.meddle(may_lose_state, rng),
            }
        }
    }
    while operator.has_unsent_writes() {
        operator.send_some_write(&mut cluster, rng);
    }
    finish(&mut cluster, &mut operator);
    cluster.answer_every_stall();
    let status = finish(&mut cluster, &mut operator);
    assert!(status.holds(condition::DECIDED), "{:?}", status.conditions.last());
    cluster.promises.at_the_end(&cluster.objects, &status, undisturbed);
    if rng.random_bool(0.2) {
        restore(&cluster, &status);
    }
}

/// A finished campaign comes back from its store with its spend and its time, and with no GPU.
fn restore(finished: &Cluster, before: &CampaignStatus) {
    let mut cluster = finished.restored();
    let status = finish(&mut cluster, &mut Operator::default());
    assert!(status.holds(condition::DECIDED) && !cluster.promises.has_sampled());
    // A state that is lost before any status shows the freeze takes its time with it.
    assert!(status.freeze == before.freeze || finished.promises.state_was_lost);
    let seconds = |hours: f64| (hours * 3600.0).round();
    assert_eq!(seconds(status.usage.gpu_hours), seconds(finished.store.spend.gpu_hours()));
}

#[test]
fn every_schedule_ends_with_one_freeze_the_same_calls_and_every_gpu_second_counted() {
    let undisturbed = |spec| finish(&mut Cluster::new(spec), &mut Operator::default());
    let specs = specs();
    let cases: Vec<_> = specs.iter().map(|spec| (spec, undisturbed(spec))).collect();
    let seeds = match std::env::var("THINKCAP_TEST_SEED").map(|seed| seed.parse().unwrap()) {
        Ok(seed) => seed..seed + 1,
        Err(_) => 0..SCHEDULES,
    };
    let failed = seeds.into_par_iter().filter(|&seed| {
        let (spec, status) = &cases[seed as usize % cases.len()];
        std::panic::catch_unwind(|| schedule(seed, spec, status)).is_err()
    });
    let failed: Vec<_> = failed.take_any(5).collect();
    assert_eq!(failed, [0; 0], "run one schedule alone with THINKCAP_TEST_SEED");
}
