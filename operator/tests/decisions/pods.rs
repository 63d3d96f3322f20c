//! What pods cost, and how their ends are read.

use serde_json::{Value, json};
use thinkcap_operator::decide::Write;
use thinkcap_operator::observe::Outcome;
use thinkcap_tests::merged;

use crate::stage::{Stage, container, placed, running, time};

fn four_gpus(execution: Value) -> Stage {
    let model = json!({"name": "m", "source": "m", "engine": "vllm", "gpus": 4});
    Stage::probing(json!({"models": [model], "execution": execution}))
}

fn gpu_seconds(stage: &Stage) -> f64 {
    (stage.status().usage.gpu_hours * 3600.0).round()
}

#[test]
fn the_limit_stops_every_shard_in_the_second_in_which_it_is_reached() {
    let mut stage = four_gpus(json!({"shards": 2, "maxGpuHours": 0.5}));
    stage.put_pod(0, "first", running());
    stage.put_pod(0, "second", running());
    let (second, decision) = stage.run_until(|stage| stage.stall().is_some()).unwrap();
    assert_eq!(
        (second, stage.stall(), gpu_seconds(&stage)),
        (225, Some("SpendLimitReached"), 1800.0)
    );
    assert!(decision.writes.iter().any(|write| matches!(write, Write::DeleteJob(_))));
}

#[test]
fn a_running_pod_causes_a_write_only_when_its_spend_steps_up() {
    for (gpus, writes) in [(0, 0), (1, 4)] {
        let mut stage =
            Stage::probing(json!({"models": [{"name": "m", "source": "m", "gpus": gpus}]}));
        stage.put_pod(0, "pod", running());
        stage.reconcile(60);
        let decisions: Vec<_> = (61..=120).map(|second| stage.reconcile(second)).collect();
        assert!(decisions.iter().all(|decision| decision.state.is_none()));
        assert_eq!(decisions.iter().map(|decision| decision.writes.len()).sum::<usize>(), writes);
    }
}

#[test]
fn a_pod_on_a_lost_node_is_paid_for_up_to_its_deadline_and_let_go() {
    let mut stage = four_gpus(json!({}));
    stage.put_pod(
        0,
        "pod",
        merged(running(), json!({"metadata": {"deletionTimestamp": time(100)}})),
    );
    let decision = stage.reconcile(500);
    assert_eq!(gpu_seconds(&stage), 400.0);
    assert!(decision.writes.iter().any(|write| matches!(write, Write::Release(_))));
}

#[test]
fn only_a_failure_of_the_pods_own_is_a_strike() {
    let exit = |code: i32| {
        placed("Failed", json!({"terminated": {"exitCode": code, "finishedAt": time(9)}}))
    };
    let status = |pod, status: Value| merged(pod, json!({"status": status}));
    let disrupted = json!({"conditions": [{"type": "DisruptionTarget", "status": "True"}]});
    let deleted = json!({"metadata": {"deletionTimestamp": time(9)}});
    let init = |name, code: i32| json!({"initContainerStatuses": [container(name, json!({"terminated": {"exitCode": code, "finishedAt": time(9)}}))]});
    for (pod, permanent) in [
        (exit(143), None),
        (status(exit(137), disrupted), None),
        (merged(exit(137), deleted.clone()), None),
        (exit(137), Some(false)),
        (status(exit(143), json!({"reason": "Evicted"})), Some(false)),
        (status(exit(1), init("server", 2)), Some(false)),
        (merged(exit(2), deleted), Some(true)),
        (status(placed("Failed", json!({"waiting": {}})), init("fetch-model", 2)), Some(true)),
    ] {
        let mut stage = Stage::probing(json!({}));
        stage.put_pod(0, "pod", pod.clone());
        let found = match &stage.view.objects.pods["pod"].end {
            Some((_, Outcome::Interrupted { .. })) => None,
            Some((_, Outcome::Failed { permanent, .. })) => Some(*permanent),
            other => panic!("{other:?}"),
        };
        assert_eq!(found, permanent, "{pod}");
    }
}

#[test]
fn each_interruption_is_an_event_and_five_with_no_progress_end_in_a_stall() {
    let evicted = |at: i64, report: &str| {
        let exit = json!({"exitCode": 143, "finishedAt": time(at), "message": report});
        let why = json!({"type": "DisruptionTarget", "status": "True", "message": "no disk left"});
        merged(
            placed("Failed", json!({"terminated": exit})),
            json!({"status": {"conditions": [why]}}),
        )
    };
    let mut stage = Stage::probing(json!({}));
    for number in 1..=10 {
        let report = if number == 5 { r#"{"stopped":{"sampled":[7]}}"# } else { "" };
        stage.put_pod(0, &format!("pod-{number}"), evicted(number, report));
        let decision = stage.reconcile(number);
        let events = decision.events.iter().filter(|event| event.reason == "Interrupted");
        assert_eq!(events.filter(|event| event.message.contains("no disk left")).count(), 1);
        let stopped = decision.writes.iter().any(|write| matches!(write, Write::DeleteJob(_)));
        assert_eq!((stopped, stage.stall().is_some()), (number == 10, number == 10));
    }
    stage.view.objects.jobs.clear();
    stage.reconcile(11);
    stage.reconcile(12);
    assert_eq!((stage.stall(), stage.jobs.len()), (Some("KeepsBeingInterrupted"), 1));
}

#[test]
fn jobs_that_start_together_share_what_is_left_of_the_limit_as_their_deadlines() {
    let models = json!([{"name": "a", "source": "a", "gpus": 1}, {"name": "b", "source": "b", "gpus": 0},
        {"name": "c", "source": "c", "engine": "vllm", "gpus": 4}]);
    let execution = json!({"shards": 2, "maxGpuHours": 0.5, "parallelism": 3});
    let stage = Stage::probing(json!({"models": models, "execution": execution}));
    let deadlines = stage.jobs.iter().map(|job| job["spec"]["activeDeadlineSeconds"].as_i64());
    assert_eq!(deadlines.collect::<Vec<_>>(), [Some(190), None, Some(190)]);
}
