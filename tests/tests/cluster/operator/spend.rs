//! Spend is bounded.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;
use thinkcap_crds::condition::DECIDED;
use thinkcap_crds::{CampaignStatus, Phase};
use thinkcap_tests::{eventually, label};

use super::rig::{EVERYTHING, Rig, TARGETS, long, stage, tiny};
use crate::pods::ending;

fn seconds(status: &CampaignStatus) -> i64 {
    (status.usage.gpu_hours * 3600.0).round() as i64
}

/// For how long the campaign's pods held their one GPU, by the kubelet's own times.
fn held(rig: &Rig, name: &str) -> Vec<i64> {
    let mut pods = rig.all_pods.versions();
    pods.retain(|pod| {
        label(pod, "campaign") == name && ["probe", "target"].contains(&label(pod, "stage"))
    });
    let time = |pod: &Pod| {
        let (start, end) =
            (pod.status.as_ref()?.start_time.as_ref()?.0, ending(pod)?.finished_at?.0);
        Some((pod.uid(), end.duration_since(start).as_secs().max(1)))
    };
    pods.iter().filter_map(time).collect::<BTreeMap<_, _>>().into_values().collect()
}

async fn wait_until_stopped(rig: &Rig, selector: &str) {
    let stopped = async || rig.pods(selector).await.is_empty().then_some(());
    eventually("the pods to stop", stopped).await;
}

#[tokio::test]
async fn suspend_and_the_limit_stop_running_jobs_and_lifting_them_resumes() {
    let Some(rig) = Rig::open("limit", json!({})).await else { return };
    let name = &long("limit");
    let (probe, target) = (&stage(name, "probe"), &stage(name, "target"));
    let is_suspended = |status: &CampaignStatus| status.phase == Phase::Suspended;
    rig.hold(EVERYTHING);
    rig.apply(&tiny(name, json!({"execution": {"suspend": true}}))).await;
    rig.wait_until(name, "suspension", is_suspended).await;
    assert!(rig.jobs("thinkcap.dev/campaign").await.is_empty());

    rig.edit(name, json!({"execution": {"suspend": false}})).await;
    rig.running_pod(probe).await;
    rig.edit(name, json!({"execution": {"suspend": true}})).await;
    wait_until_stopped(&rig, probe).await;

    rig.hold(TARGETS);
    rig.edit(name, json!({"execution": {"suspend": false}})).await;
    rig.running_pod(target).await;
    let limit = held(&rig, name).iter().sum::<i64>() + 8;
    rig.edit(name, json!({"execution": {"maxGpuHours": limit as f64 / 3600.0}})).await;
    assert!(rig.stalls(name, "SpendLimitReached").await.contains("raise it"));
    wait_until_stopped(&rig, target).await;
    assert!(seconds(&rig.status(name).await) >= limit);
    assert_eq!(rig.created(name, "target").len(), 1);

    rig.let_go();
    rig.edit(name, json!({"execution": {"maxGpuHours": 1}})).await;
    let status = rig.wait_for(name, DECIDED).await;
    assert_eq!((held(&rig, name).len(), seconds(&status)), (4, held(&rig, name).iter().sum()));
}

#[tokio::test]
async fn an_eviction_uses_no_retry_and_is_paid_for_even_while_the_operator_is_away() {
    let Some(rig) = Rig::open("evict", json!({})).await else { return };
    let name = &long("evict");
    let probe = &stage(name, "probe");
    rig.hold(EVERYTHING);
    rig.apply(&tiny(name, json!({}))).await;
    let first = rig.running_pod(probe).await;
    rig.wait_until(name, "the spend of a running pod", |status| seconds(status) > 0).await;

    rig.scale_operator(0).await;
    rig.api::<Pod>().evict(&first.name_any(), &Default::default()).await.unwrap();
    rig.next_pod(probe, &first).await;
    rig.let_go();
    rig.scale_operator(1).await;

    let status = rig.wait_for(name, DECIDED).await;
    assert_eq!((held(&rig, name).len(), seconds(&status)), (3, held(&rig, name).iter().sum()));
    let jobs = rig.jobs(probe).await;
    assert_eq!((jobs.len(), jobs[0].status.as_ref().unwrap().failed), (1, None));
    assert_eq!(rig.pods(probe).await.len(), 1, "the evicted pod was let go");
}

#[tokio::test]
async fn the_limit_stops_a_job_while_the_operator_is_away() {
    let Some(rig) = Rig::open("deadline", json!({})).await else { return };
    let probe = &stage("deadline", "probe");
    rig.hold(EVERYTHING);
    rig.apply(&tiny("deadline", json!({"execution": {"maxGpuHours": 20.0 / 3600.0}}))).await;
    rig.running_pod(probe).await;
    rig.scale_operator(0).await;
    let ended = async || held(&rig, "deadline").pop();
    assert!(eventually("the pod's end", ended).await <= 40);
    rig.scale_operator(1).await;
    rig.stalls("deadline", "SpendLimitReached").await;
}
