//! Whole campaigns, from `kubectl apply` to `Decided`.

use std::collections::BTreeSet;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::events::v1::Event;
use kube::ResourceExt;
use serde_json::json;
use thinkcap_crds::condition::{DECIDED, FORECAST_FROZEN};
use thinkcap_crds::{BudgetCampaign, Call, CampaignStatus, CellState, Phase, Rule, Screen};
use thinkcap_tests::{History, Sandbox, demo, label, merged};

use crate::pods::job_gpus;
use crate::records::{assert_as_undisturbed, assert_stored, calls, only, staged};

/// When a version was stored. One etcd numbers the writes of every kind in order.
fn revision(object: &impl ResourceExt) -> u64 {
    object.resource_version().unwrap().parse().unwrap()
}

fn of_stage(jobs: &History<Job>, stage: &str) -> Vec<Job> {
    jobs.created().into_iter().filter(|job| label(job, "stage") == stage).collect()
}

fn assert_after_freeze(jobs: &[Job], campaigns: &History<BudgetCampaign>) {
    let is_frozen =
        |c: &BudgetCampaign| c.status.as_ref().is_some_and(|s| s.holds(FORECAST_FROZEN));
    let frozen = campaigns.versions().into_iter().find(is_frozen).unwrap();
    assert!(!jobs.is_empty());
    for job in jobs {
        assert!(revision(job) > revision(&frozen), "{} came before the freeze", job.name_any());
    }
}

fn target_states<'a>(status: &'a CampaignStatus, benchmark: &'a str) -> Vec<CellState> {
    let cells = status.cells.iter().filter(|cell| cell.benchmark == benchmark && cell.budget > 256);
    cells.map(|cell| cell.state).collect()
}

#[tokio::test]
async fn the_rule_buys_the_hungry_pair_after_the_freeze_and_nothing_for_a_skip() {
    let Some(sandbox) = Sandbox::open("rule").await else { return };
    sandbox.install(json!({})).await;
    let (jobs, campaigns) =
        (History::start(sandbox.api()).await, History::start(sandbox.api()).await);
    let campaign = demo("demo");
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("demo", DECIDED).await;

    assert_eq!(status.phase, Phase::Complete);
    for decision in &status.findings.decisions {
        let expected = match &*decision.benchmark {
            "hungry" => (Screen::Hungry, Call::Buy),
            _ => (Screen::Indifferent, Call::Skip),
        };
        assert_eq!((decision.screen, decision.call(Rule::Rule).unwrap().call), expected);
    }
    let targets = of_stage(&jobs, "target");
    assert_after_freeze(&targets, &campaigns);
    assert!(targets.iter().all(|job| label(job, "benchmark") == "hungry"));

    let all: Vec<Job> = jobs.created();
    let hungry = all.iter().filter(|job| label(*job, "benchmark") == "hungry");
    let budgets: Vec<_> = hungry.map(|job| label(job, "budget")).collect();
    assert_eq!(budgets, ["0", "32", "64", "128", "256", "512", "1024"]);
    for job in &all {
        let samples = ["probe", "target"].contains(&label(job, "stage"));
        assert_eq!(job_gpus(job), u32::from(samples), "{}", job.name_any());
    }
    assert!(status.usage.gpu_hours > 0.0);

    let events = sandbox.api::<Event>().list(&Default::default()).await.unwrap();
    let ours =
        events.iter().filter(|e| e.regarding.as_ref().unwrap().name.as_deref() == Some("demo"));
    let reasons: BTreeSet<_> = ours.filter_map(|event| event.reason.as_deref()).collect();
    assert!(
        reasons.is_superset(&["ProbeComplete", FORECAST_FROZEN, DECIDED].into()),
        "{reasons:?}"
    );

    let table = sandbox.kubectl(&["get", "budgetcampaign", "demo"]).ok().await;
    let table = table.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(table.starts_with("NAME PHASE CELLS ADVICE PURCHASE GPU-HOURS"), "{table}");
    assert!(
        table.contains(&format!("demo Complete {} 2 Buy, 2 Skip Rule", status.progress)),
        "{table}"
    );

    assert_as_undisturbed(&sandbox, &campaign).await;
}

#[tokio::test]
async fn widening_the_purchase_buys_more_and_leaves_the_frozen_calls_alone() {
    let Some(sandbox) = Sandbox::open("purchase").await else { return };
    sandbox.install(json!({})).await;
    let jobs = History::start(sandbox.api()).await;
    let campaign = staged(
        "widen",
        json!({"purchase": "None", "benchmarks": [
            only("hungry", 4)[0], only("mixed", 4)[0],
        ]}),
    );
    sandbox.apply(&campaign).await;
    let bought = || -> Vec<_> {
        of_stage(&jobs, "target").iter().map(|job| label(job, "benchmark").to_owned()).collect()
    };

    let frozen = sandbox.wait_for("widen", DECIDED).await;
    assert_eq!(of_stage(&jobs, "probe").len(), 2, "Stage packs a pair's probe into one Job");
    assert!(bought().is_empty());
    let table = sandbox.kubectl(&["get", "budgetcampaign", "widen"]).ok().await;
    assert!(table.contains("AwaitingApproval"), "{table}");
    assert!(frozen.findings.scorecard.iter().all(|score| score.unscored > 0));

    sandbox.edit("widen", json!({"purchase": "Rule"})).await;
    let ruled = sandbox.wait_for("widen", DECIDED).await;
    assert_eq!(bought(), ["hungry"]);
    assert_eq!(target_states(&ruled, "hungry"), [CellState::Complete; 2]);
    assert_eq!(target_states(&ruled, "mixed"), [CellState::Skipped; 2]);

    sandbox.edit("widen", json!({"purchase": "All"})).await;
    let all = sandbox.wait_for("widen", DECIDED).await;
    assert_eq!(bought(), ["hungry", "mixed"]);
    assert!(all.findings.decisions.iter().all(|decision| decision.measured_gain.is_some()));
    assert!(all.findings.scorecard.iter().all(|s| s.unscored == 0 && s.wilson_low.is_some()));
    assert_eq!((&all.freeze, calls(&all)), (&frozen.freeze, calls(&frozen)));
    assert_stored(&sandbox, &campaign).await;
}

#[tokio::test]
async fn the_scout_buys_a_pair_that_the_screen_calls_indifferent_but_that_gains() {
    let Some(sandbox) = Sandbox::open("scout").await else { return };
    sandbox.install(json!({})).await;
    let (jobs, campaigns) =
        (History::start(sandbox.api()).await, History::start(sandbox.api()).await);
    let campaign = staged("scout", json!({"purchase": "Scout", "benchmarks": only("mixed", 8)}));
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("scout", DECIDED).await;

    assert_after_freeze(&of_stage(&jobs, "scout"), &campaigns);
    let top = status.findings.decisions.last().unwrap();
    assert_eq!(top.screen, Screen::Indifferent);
    assert_eq!(top.call(Rule::Rule).unwrap().call, Call::Skip);
    assert_eq!(top.call(Rule::Scout).unwrap().call, Call::Buy);
    assert!(top.measured_gain.unwrap() > 0.1, "{top:?}");
    assert_stored(&sandbox, &campaign).await;
}

#[tokio::test]
async fn shards_add_up_to_the_whole_and_a_repeated_campaign_holds_no_gpu() {
    let Some(sandbox) = Sandbox::open("shards").await else { return };
    sandbox.install(json!({})).await;
    let jobs = History::start(sandbox.api()).await;
    let spec = json!({"benchmarks": only("hungry", 4), "execution": {"shards": 3}});
    let campaign = staged("first", spec);
    sandbox.apply(&campaign).await;
    let first = sandbox.wait_for("first", DECIDED).await;

    let probe = of_stage(&jobs, "probe").remove(0).spec.unwrap();
    assert_eq!((probe.completion_mode.as_deref(), probe.completions), (Some("Indexed"), Some(3)));
    assert_as_undisturbed(&sandbox, &campaign).await;

    sandbox.apply(&merged(campaign, json!({"metadata": {"name": "again"}}))).await;
    let again = sandbox.wait_for("again", DECIDED).await;
    let repeated = jobs.created().into_iter().filter(|job| label(job, "campaign") == "again");
    assert_eq!(repeated.map(|job| job_gpus(&job)).max(), Some(0));
    assert_eq!((again.usage.gpu_hours, again.usage.generated_thinking_tokens), (0.0, 0));
    assert_eq!(calls(&again), calls(&first));
    assert!(again.findings.decisions.iter().all(|decision| decision.blind == Some(false)));
}

#[tokio::test]
async fn a_model_on_four_benchmarks_takes_two_gpu_jobs() {
    let Some(sandbox) = Sandbox::open("packed").await else { return };
    sandbox.install(json!({})).await;
    let (jobs, campaigns) =
        (History::start(sandbox.api()).await, History::start(sandbox.api()).await);
    let mut campaign = merged(
        demo("packed"),
        json!({"spec": {"purchase": "Estimate", "execution": {"packing": "Model"}}}),
    );
    let benchmarks = campaign["spec"]["benchmarks"].as_array_mut().unwrap();
    let fewer = |benchmark: &serde_json::Value| {
        let name = format!("{}-part", benchmark["name"].as_str().unwrap());
        merged(benchmark.clone(), json!({"name": name, "limit": 8}))
    };
    benchmarks.extend(benchmarks.clone().iter().map(fewer));
    sandbox.apply(&campaign).await;
    let status = sandbox.wait_for("packed", DECIDED).await;

    let on_gpus: Vec<Job> = jobs.created().into_iter().filter(|job| job_gpus(job) > 0).collect();
    assert_eq!(
        on_gpus.iter().map(|job| label(job, "stage")).collect::<Vec<_>>(),
        ["probe", "estimate"]
    );
    assert_after_freeze(&on_gpus[1..], &campaigns);
    assert!(status.findings.decisions[1].estimate.is_some_and(|estimate| estimate.traces > 0));
    let shared_out: f64 = status.cells.iter().filter_map(|cell| cell.gpu_hours).sum();
    assert!(shared_out > 0.0 && (shared_out - status.usage.gpu_hours).abs() < 1e-4);
}
