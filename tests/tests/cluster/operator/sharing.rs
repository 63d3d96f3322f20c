//! Campaigns that share a store, with each other or with their own past.

use serde_json::json;
use thinkcap_crds::CampaignStatus;
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{eventually, merged};

use super::rig::{OPERATOR, Rig, benchmark, tiny};
use crate::interruptions::{sampling_worker, slow};
use crate::pods::{SAMPLING, scrape};

#[tokio::test]
async fn the_second_campaign_of_a_pair_waits_with_no_gpu_and_samples_nothing() {
    let Some(rig) = Rig::open("turns", json!({})).await else { return };
    let probe_only = |name| merged(slow(name), json!({"spec": {"purchase": "None"}}));
    rig.apply(&probe_only("first")).await;
    let (first, _) = sampling_worker(&rig, SAMPLING).await;
    // Its lease outlasts the pause.
    assert!(crate::pods::signal(&rig, &first, "SIGSTOP").await);
    rig.apply(&merged(
        probe_only("second"),
        json!({"spec": {"models": [{"name": "m", "source": "mini/model"}]}}),
    ))
    .await;
    let events =
        || rig.kubectl(&["get", "events", "--field-selector=reason=WaitsItsTurn", "-oname"]);
    eventually("the second to wait", async || events().ok().await.lines().next().map(drop)).await;
    assert!(crate::pods::signal(&rig, &first, "SIGCONT").await);

    let first = rig.wait_for("first", DECIDED).await;
    let second = rig.wait_for("second", DECIDED).await;
    assert!(first.usage.generated_thinking_tokens > 0);
    assert_eq!((second.usage.generated_thinking_tokens, rig.gpu_jobs("second")), (0, 1));
}

/// The exported GPU-seconds of the team `red`.
async fn teams_seconds(rig: &Rig) -> Option<f64> {
    let metrics = scrape(rig, &rig.running_pods(OPERATOR).await.pop()?).await?;
    let series =
        metrics.lines().find(|l| l.starts_with("thinkcap_gpu_seconds_total{label_team=\"red\""));
    series?.rsplit(' ').next()?.parse().ok()
}

#[tokio::test]
async fn a_scout_that_is_restored_keeps_its_spend_and_its_time_and_takes_no_gpu() {
    let Some(rig) = Rig::open("restore", json!({"operator": {"jobHistory": 1}})).await else {
        return;
    };
    let hungry =
        merged(benchmark("hungry", "mini/hungry.jsonl"), json!({"limit": null, "seeds": 4}));
    let spec =
        json!({"purchase": "Scout", "benchmarks": [hungry], "execution": {"packing": "Model"}});
    let campaign = merged(tiny("restore", spec), json!({"metadata": {"labels": {"team": "red"}}}));
    rig.apply(&campaign).await;
    let before = rig.wait_for("restore", DECIDED).await;
    let (gpu_jobs, seconds) = (rig.gpu_jobs("restore"), before.usage.gpu_hours * 3600.0);
    assert!(!rig.created("restore", "scout").is_empty());
    let is_counted =
        async || teams_seconds(&rig).await.filter(|total| (total - seconds).abs() < 0.5);
    eventually("the team's total", is_counted).await;
    eventually("old Jobs to go", async || (rig.pods("team=red").await.len() == 1).then_some(()))
        .await;

    let jobs = rig.all_jobs.created().len();
    rig.kubectl(&["delete", "configmaps", "-l", "thinkcap.dev/campaign"]).ok().await;
    eventually("a new Job", async || (rig.all_jobs.created().len() > jobs).then_some(())).await;
    let is_whole = |now: &CampaignStatus| now.holds(DECIDED) && now.progress == before.progress;
    rig.wait_until("restore", "its status", is_whole).await;

    rig.kubectl(&["delete", "budgetcampaign", "restore"]).ok().await;
    rig.scale_operator(0).await;
    rig.scale_operator(1).await;
    rig.apply(&campaign).await;
    let after = rig.wait_for("restore", DECIDED).await;
    assert_eq!(rig.gpu_jobs("restore"), gpu_jobs);
    assert_eq!(after.freeze.unwrap().frozen_at, before.freeze.unwrap().frozen_at);
    // The kubelet's times are in whole seconds, and a worker cannot see its own end.
    let kept = after.usage.gpu_hours * 3600.0;
    assert!(kept > 0.0 && (kept - seconds).abs() <= 3.0 * gpu_jobs as f64, "{kept} of {seconds}");
    eventually("the team's total", is_counted).await;
}
