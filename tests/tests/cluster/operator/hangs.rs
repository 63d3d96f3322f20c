//! No GPU is held in silence.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::eventually;

use super::rig::{EVERYTHING, Rig, stage, tiny};
use crate::interruptions::{sampling_worker, slow};
use crate::pods::{SAMPLING, ending, signal};
use crate::records::assert_stored;

#[tokio::test]
async fn a_frozen_worker_gives_its_gpu_back_and_says_why() {
    let values = json!({"operator": {"hangSeconds": 30}});
    let Some(rig) = Rig::open("frozen", values).await else { return };
    let campaign = slow("frozen");
    rig.apply(&campaign).await;
    let (pod, _) = sampling_worker(&rig, SAMPLING).await;
    let is_ready = async || {
        let status = rig.api::<Pod>().get(&pod.name_any()).await.ok()?.status?;
        status.container_statuses?[0].ready.then_some(())
    };
    eventually("the worker to answer a probe", is_ready).await;
    assert!(signal(&rig, &pod, "SIGSTOP").await);
    assert!(rig.event("frozen", "WorkerHung").await.contains(&pod.name_any()));
    rig.wait_for("frozen", DECIDED).await;
    assert_stored(&rig, &campaign).await;
}

#[tokio::test]
async fn interruptions_show_and_those_that_bring_no_progress_end_in_a_stall() {
    let Some(rig) = Rig::open("evicts", json!({})).await else { return };
    rig.hold(EVERYTHING);
    rig.apply(&tiny("evicts", json!({}))).await;
    let (probe, mut pod) = (&stage("evicts", "probe"), Pod::default());
    for _ in 0..5 {
        pod = rig.next_pod(probe, &pod).await;
        rig.api::<Pod>().evict(&pod.name_any(), &Default::default()).await.unwrap();
    }
    assert!(rig.stalls("evicts", "KeepsBeingInterrupted").await.contains("5 pods in a row"));
    let events = rig.kubectl(&["get", "events", "--field-selector=reason=Interrupted", "-oname"]);
    assert_eq!(events.ok().await.lines().count(), 5);
    eventually("the pods to go", async || rig.pods(probe).await.is_empty().then_some(())).await;
    assert_eq!(rig.gpu_jobs("evicts"), 1);

    rig.let_go();
    rig.thinkcap(&["retry", "evicts", "-n", &rig.namespace]).ok().await;
    rig.wait_for("evicts", DECIDED).await;
}

#[tokio::test]
async fn a_worker_with_no_handler_yet_still_ends_on_sigterm() {
    let Some(rig) = Rig::open("early", json!({})).await else { return };
    rig.start_slowly();
    rig.apply(&tiny("early", json!({}))).await;
    let pod = rig.running_pod(&stage("early", "prepare")).await;
    rig.api::<Pod>().delete(&pod.name_any(), &Default::default()).await.unwrap();
    let end =
        async || rig.all_pods.versions().iter().filter(|p| p.uid() == pod.uid()).find_map(ending);
    assert_eq!(eventually("the worker's end", end).await.exit_code, 143);
}

#[tokio::test]
async fn a_store_that_the_worker_may_not_write_is_named_before_the_model_is_fetched() {
    let Some(rig) = Rig::open("owner", json!({})).await else { return };
    thinkcap_tests::Run::new("chmod").arg("755").arg(&rig.store).ok().await;
    rig.apply(&tiny("owner", json!({"models": [{"name": "absent", "source": "absent"}]}))).await;
    assert!(rig.stalls("owner", "CannotRun").await.contains("chown -R 65532"));
}
