//! When a stall shows, and when it must not.

use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};
use thinkcap_operator::decide::Write;
use thinkcap_tests::{merged, repo};

use crate::stage::{Stage, container, placed, running, time};

fn unscheduled(message: &str) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "message": message});
    json!({"status": {"phase": "Pending", "conditions": [condition]}})
}

fn waiting(reason: &str, message: &str) -> Value {
    placed("Pending", json!({"waiting": {"reason": reason, "message": message}}))
}

fn assert_shows_in_time(mut stage: Stage, reason: &str) {
    let (second, decision) = stage.run_until(|stage| stage.stall().is_some()).expect(reason);
    assert_eq!(stage.stall(), Some(reason));
    assert!(second <= 27, "{reason} shows after {second} s");
    let event =
        decision.events.iter().find(|event| event.warning && event.reason == reason).unwrap();
    assert!(event.message.starts_with("probe m on b at 16: "), "{}", event.message);
    let page = std::fs::read_to_string(repo("docs/troubleshooting.md")).unwrap();
    assert!(page.contains(&format!("`{reason}`")), "{reason} is not in the manual");
}

#[test]
fn each_stall_shows_within_thirty_seconds_with_no_event_to_wake_the_operator() {
    let died = json!({"terminated": {"exitCode": 1, "finishedAt": time(0)}});
    let restarted = merged(container("server", json!({"running": {}})), json!({"lastState": died}));
    let out_of_memory = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
    for (pod, reason) in [
        (unscheduled("0/3 nodes are available: 3 Insufficient nvidia.com/gpu."), "Unschedulable"),
        (unscheduled("persistentvolumeclaim \"store\" not found"), "ClaimUnavailable"),
        (json!({}), "Unschedulable"),
        (waiting("ImagePullBackOff", "Back-off pulling image"), "ImageUnavailable"),
        (waiting("CreateContainerConfigError", "secret \"s3\" not found"), "SecretMissing"),
        (waiting("ContainerCreating", ""), "PodNotStarting"),
        (placed("Failed", out_of_memory), "OutOfMemory"),
        (placed("Failed", json!({"terminated": {"exitCode": 1}})), "WorkerFailed"),
        (placed("Failed", json!({"terminated": {"exitCode": 2}})), "CannotRun"),
        (
            merged(running(), json!({"status": {"initContainerStatuses": [restarted]}})),
            "ServerFailed",
        ),
        (merged(running(), json!({"metadata": {"deletionTimestamp": time(0)}})), "NodeUnreachable"),
    ] {
        let mut stage = Stage::probing(json!({}));
        stage.put_pod(0, "pod", pod);
        assert_shows_in_time(stage, reason);
    }

    let mut stage = Stage::probing(json!({}));
    stage.put_pod(0, "pod", waiting("ContainerCreating", ""));
    stage.put_event("pod", "FailedAttachVolume", "Multi-Attach error for volume");
    assert_shows_in_time(stage, "VolumeUnavailable");

    assert_shows_in_time(Stage::probing(json!({})), "PodsRefused");
    assert_shows_in_time(Stage::probing(json!({"execution": {"queueName": "q"}})), "Queued");

    let mut stage = Stage::probing(json!({}));
    stage.put_pod(
        0,
        "pod",
        placed("Succeeded", json!({"terminated": {"exitCode": 0, "message": "{\"meas"}})),
    );
    let complete = json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}});
    stage.put::<Job>(merged(stage.jobs[0].clone(), complete));
    assert_shows_in_time(stage, "SummaryLost");
}

#[test]
fn a_long_pull_and_a_wait_for_the_campaigns_own_gpus_are_no_stalls() {
    let mut stage = Stage::probing(json!({}));
    stage.put_pod(0, "pod", waiting("ContainerCreating", ""));
    stage.put_event("pod", "Pulling", "Pulling image");
    assert!(stage.run_until(|stage| stage.stall().is_some()).is_none());

    for (gpus, stalls) in [(1, false), (8, true)] {
        let second = json!({"name": "n", "source": "n", "engine": "vllm", "gpus": gpus});
        let mut stage = Stage::probing(json!({"models": [{"name": "m", "source": "m"}, second]}));
        stage.put_pod(0, "first", running());
        stage.put_pod(1, "second", unscheduled("1 Insufficient nvidia.com/gpu."));
        assert_eq!(stage.run_until(|stage| stage.stall().is_some()).is_some(), stalls);
    }
}

#[test]
fn a_failure_is_forgiven_once_the_next_pod_has_run_for_a_while() {
    let mut stage = Stage::probing(json!({}));
    stage.put_pod(0, "first", placed("Failed", json!({"terminated": {"exitCode": 1}})));
    stage.put_pod(0, "second", running());
    let (second, _) = stage.run_until(|stage| stage.stall().is_none()).unwrap();
    assert!((30..=45).contains(&second), "{second}");
}

#[test]
fn a_refused_config_map_is_reported_and_starts_nothing() {
    let mut stage = Stage::new(json!({}));
    let refusal = (stage.view.now, "exceeded quota: count/configmaps".to_owned());
    stage.view.refusals.insert(stage.owner().prefix.state(), refusal);
    let decision = stage.reconcile(0);
    assert_eq!(stage.stall(), Some("ConfigMapRefused"));
    assert!(decision.state.is_none() && matches!(decision.writes[..], [Write::Status(_)]));
    assert!(stage.run_until(|stage| !stage.jobs.is_empty()).is_some(), "it is tried again");
}

#[test]
fn a_refused_job_is_tried_again_with_no_other_write() {
    let mut stage = Stage::probing(json!({}));
    let (name, _) = stage.view.objects.jobs.pop_first().unwrap();
    stage.view.refusals.insert(name, (stage.view.now, "exceeded quota".to_owned()));
    stage.reconcile(0);
    assert_eq!((stage.stall(), stage.jobs.len()), (Some("JobRefused"), 1));
    let again = stage.reconcile(10);
    assert!(again.state.is_none() && matches!(again.writes[..], [Write::CreateJob { .. }]));
}

#[test]
fn a_status_that_is_too_large_is_reported_on_the_one_that_is_stored() {
    let mut stage = Stage::probing(json!({}));
    let refusal = (stage.view.now, "etcdserver: request is too large".to_owned());
    stage.view.refusals.insert(stage.owner().name.clone(), refusal);
    stage.reconcile(0);
    assert_eq!(stage.stall(), Some("StatusRefused"));
    assert!(stage.reconcile(1).writes.is_empty());
}

#[test]
fn a_spec_that_cannot_be_parsed_stalls_its_campaign_with_one_write() {
    let mut stage = Stage::new(json!({"fromTheFuture": true}));
    stage.reconcile(0);
    assert_eq!(stage.stall(), Some("InvalidSpec"));
    assert!(stage.reconcile(60).writes.is_empty());
}
