//! The operator dies, hangs and has its Jobs deleted.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;
use thinkcap_crds::BudgetCampaign;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{History, eventually};

use super::rig::{EVERYTHING, OPERATOR, Rig, TARGETS, long, stage, tiny};
use crate::pods::{scrape, signal};

async fn leader(rig: &Rig) -> Option<Pod> {
    let lease = rig.api::<Lease>().get(&format!("{}-thinkcap", rig.namespace)).await.ok()?;
    rig.api::<Pod>().get(&lease.spec?.holder_identity?).await.ok()
}

#[tokio::test]
async fn a_finished_cell_never_runs_again_and_a_deleted_running_job_comes_back() {
    let Some(rig) = Rig::open("deleted", json!({})).await else { return };
    let name = &long("deleted");
    let (probe, target) = (&stage(name, "probe"), &stage(name, "target"));
    rig.hold(EVERYTHING);
    rig.apply(&tiny(name, json!({}))).await;
    rig.running_pod(probe).await;

    // The probe ends, and its Job is deleted, before the operator has seen either.
    rig.scale_operator(0).await;
    rig.hold(TARGETS);
    let completed = async || rig.jobs(probe).await.pop()?.status?.completion_time;
    eventually("the probe to complete", completed).await;
    rig.kubectl(&["delete", "jobs", "--all", "--wait=false"]).ok().await;
    let deleted = async || rig.pods(probe).await.pop()?.metadata.deletion_timestamp;
    eventually("its pod to be deleted", deleted).await;
    rig.scale_operator(1).await;

    let first = rig.running_pod(target).await;
    rig.kubectl(&["delete", "jobs", "-l", target]).ok().await;
    rig.next_pod(target, &first).await;
    rig.let_go();
    rig.wait_for(name, DECIDED).await;
    let jobs = ["prepare", "probe", "freeze", "target"].map(|stage| rig.created(name, stage).len());
    assert_eq!(jobs, [1, 1, 1, 2]);
}

#[tokio::test]
async fn a_standby_takes_over_from_a_hung_leader_which_does_no_harm_when_it_wakes() {
    let Some(rig) = Rig::open("replicas", json!({"operator": {"replicas": 2}})).await else {
        return;
    };
    let name = &long("replicas");
    let campaigns = History::<BudgetCampaign>::start(rig.api()).await;
    rig.hold(EVERYTHING);
    rig.apply(&tiny(name, json!({}))).await;
    rig.running_pod(&stage(name, "probe")).await;

    let old = eventually("a leader", async || leader(&rig).await).await;
    for pod in rig.running_pods(OPERATOR).await {
        let metrics = eventually("a scrape", async || scrape(&rig, &pod).await).await;
        assert_eq!(metrics.contains(name), pod.uid() == old.uid(), "only the leader has series");
    }
    assert!(signal(&rig, &old, "SIGSTOP").await);
    rig.hold(TARGETS);
    rig.running_pod(&stage(name, "target")).await;
    assert_ne!(leader(&rig).await.unwrap().name_any(), old.name_any());

    // It wakes with a cache from before the freeze, and still believes that it leads.
    signal(&rig, &old, "SIGCONT").await;
    let restarted = async || {
        let status = rig.api::<Pod>().get(&old.name_any()).await.ok()?.status?;
        (status.container_statuses?[0].restart_count > 0).then_some(())
    };
    eventually("the old leader to step down", restarted).await;
    rig.let_go();
    let status = rig.wait_for(name, DECIDED).await;
    assert_eq!(rig.gpu_jobs(name), 2);
    let freezes = campaigns.versions().into_iter().filter_map(|campaign| campaign.status?.freeze);
    assert!({ freezes }.all(|freeze| Some(&freeze) == status.freeze.as_ref()));
}
