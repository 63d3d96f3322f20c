//! Kills operators, and kills or freezes workers, during real campaigns: `make chaos`.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::future::join_all;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{Sandbox, eventually, label, merged};

use crate::interruptions::slow;
use crate::operator::long;
use crate::pods::{kill, signal, thinking_tokens};
use crate::records::{assert_as_undisturbed, name, only};

const OPERATOR_KILLS: u32 = 25;
const WORKER_KILLS: u32 = 75;
/// So many campaigns run at once.
const LANES: usize = 10;
/// Kubernetes doubles its pause after each pod that a Job loses.
const KILLS_A_JOB: u32 = 2;
const LONGEST_FAILOVER: Duration = Duration::from_secs(20);

/// The kills so far.
#[derive(Default)]
struct Kills {
    operators: Cell<u32>,
    workers: Cell<u32>,
}

/// Campaigns that differ in seed, and take turns at each way of running.
fn campaign(number: usize) -> Value {
    let purchases =
        [("Rule", "hungry"), ("Scout", "mixed"), ("All", "hungry"), ("Estimate", "hungry")];
    let (purchase, benchmark) = purchases[number % 4];
    let (packing, shards) = [("Model", 1), ("Cell", 1), ("Stage", 2)][number % 3];
    let spec = json!({
        "seed": number,
        "purchase": purchase,
        "benchmarks": only(benchmark, 4),
        "execution": {"packing": packing, "shards": shards},
    });
    merged(slow(&long(&format!("chaos-{number}"))), json!({"spec": spec}))
}

/// Deletes a pod, after a SIGKILL if `hard`. Says whether it was still running.
async fn stop(sandbox: &Sandbox, pod: &Pod, hard: bool) -> bool {
    let killed = !hard || kill(sandbox, pod).await;
    killed && sandbox.api::<Pod>().delete(&pod.name_any(), &Default::default()).await.is_ok()
}

async fn leader(sandbox: &Sandbox) -> Option<String> {
    let lease =
        sandbox.api::<Lease>().get(&format!("{}-thinkcap", sandbox.namespace)).await.ok()?;
    lease.spec?.holder_identity.filter(|holder| !holder.is_empty())
}

/// Kills the leader in step with the workers, and gives the longest wait for the next one.
async fn kill_operators(sandbox: &Sandbox, kills: &Kills) -> Duration {
    let (mut random, mut longest) = (ChaCha8Rng::seed_from_u64(1), Duration::ZERO);
    for done in 0..OPERATOR_KILLS {
        let pod = eventually("a leader and a standby", async || {
            let holder = leader(sandbox)
                .await
                .filter(|_| done * WORKER_KILLS < kills.workers.get() * OPERATOR_KILLS)?;
            let pods = sandbox.running_pods("app.kubernetes.io/component=operator").await;
            pods.iter().find(|pod| pods.len() == 2 && holder.starts_with(&pod.name_any())).cloned()
        })
        .await;
        let start = Instant::now();
        assert!(stop(sandbox, &pod, random.random_bool(0.5)).await);
        let next =
            async || leader(sandbox).await.filter(|holder| !holder.starts_with(&pod.name_any()));
        eventually("the next leader", next).await;
        kills.operators.set(done + 1);
        println!("operator kill {}: a failover of {:.1?}", done + 1, start.elapsed());
        longest = longest.max(start.elapsed());
    }
    longest
}

/// Runs one campaign after another, and kills their workers in the middle of sampling until all
/// lanes together have killed enough.
async fn kill_workers(sandbox: &Sandbox, lane: usize, kills: &Kills) -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(lane as u64);
    let mut campaigns = Vec::new();
    // One lane keeps a campaign running until the last operator is killed.
    while kills.workers.get() < WORKER_KILLS
        || (lane == 0 && kills.operators.get() < OPERATOR_KILLS)
    {
        let campaign = campaign(campaigns.len() * LANES + lane);
        sandbox.apply(&campaign).await;
        let (name, mut hits) = (name(&campaign), HashMap::new());
        let mut strike = async || {
            let pods = sandbox.running_pods(&format!("thinkcap.dev/campaign={name}")).await;
            let pod = pods.choose(&mut random)?;
            let hits = hits.entry(label(pod, "task").to_owned()).or_insert(0);
            let due = *hits < KILLS_A_JOB && thinking_tokens(sandbox, pod).await? > 0;
            let due = due && kills.workers.get() < WORKER_KILLS;
            let struck = due
                && match random.random_range(0..5) {
                    0 => signal(sandbox, pod, "SIGSTOP").await,
                    way => stop(sandbox, pod, way > 2).await,
                };
            struck.then(|| *hits += 1)
        };
        loop {
            let killed = eventually("a kill or a decision", async || {
                let decided = sandbox.status(name).await.holds(DECIDED);
                if decided { Some(false) } else { strike().await.map(|()| true) }
            });
            if !killed.await {
                break;
            }
            kills.workers.set(kills.workers.get() + 1);
            println!("worker kill {} in {name}", kills.workers.get());
        }
        campaigns.push(campaign);
    }
    campaigns
}

#[tokio::test]
#[ignore = "it takes about ten minutes; run it with `make chaos`"]
async fn a_hundred_kills_lose_nothing_and_change_nothing() {
    let Some(sandbox) = Sandbox::open_on_node("chaos").await else { return };
    sandbox.install(json!({"operator": {"replicas": 2, "hangSeconds": 45}})).await;
    let kills = Kills::default();
    let (failover, campaigns) = tokio::join!(
        kill_operators(&sandbox, &kills),
        join_all((0..LANES).map(|lane| kill_workers(&sandbox, lane, &kills))),
    );
    let campaigns = campaigns.concat();
    println!(
        "{OPERATOR_KILLS} operators and {} workers killed or frozen in {} campaigns",
        kills.workers.get(),
        campaigns.len()
    );
    for campaign in &campaigns {
        assert_as_undisturbed(&sandbox, campaign).await;
    }
    assert!(failover < LONGEST_FAILOVER, "a failover took {failover:?}");
}
