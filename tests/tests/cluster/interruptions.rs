//! Workers, campaigns and releases that are stopped in the middle of their work.

use std::fs;
use std::path::{Path, PathBuf};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{History, Run, Sandbox, eventually, label, merged};

use crate::operator::long;
use crate::pods::{SAMPLING, ending, kill, thinking_tokens};
use crate::records::{assert_as_undisturbed, assert_stored, only, staged};

/// A campaign whose workers sample for long enough to be caught at it, however fast the machine.
pub fn slow(name: &str) -> Value {
    let resources = json!({"requests": {"cpu": "10m"}, "limits": {"cpu": "100m"}});
    let model = json!({"name": long("mini"), "source": "mini/model", "resources": resources});
    let benchmark = merged(only("hungry", 4)[0].take(), json!({"name": long("hungry")}));
    staged(name, json!({"models": [model], "benchmarks": [benchmark]}))
}

/// Waits for a worker that has sampled, and gives it with its count of thinking tokens.
pub async fn sampling_worker(sandbox: &Sandbox, selector: &str) -> (Pod, u64) {
    eventually("a worker that samples", async || {
        let pod = sandbox.running_pods(selector).await.pop()?;
        let tokens = thinking_tokens(sandbox, &pod).await.filter(|&tokens| tokens > 0)?;
        Some((pod, tokens))
    })
    .await
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The thinking ids that the store holds, those of unfinished traces too.
fn stored_ids(sandbox: &Sandbox) -> u64 {
    let mut objects = files(&sandbox.store.join("records"));
    objects.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    let text: String = objects.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter_map(|line| Some(line["record"]["stretch"]["ids"].as_array()?.len() as u64)).sum()
}

#[tokio::test]
async fn a_worker_loses_nothing_to_sigterm_and_keeps_its_last_cut_through_sigkill() {
    let Some(sandbox) = Sandbox::open_on_node("signals").await else { return };
    sandbox.install(json!({})).await;
    let pods = History::<Pod>::start(sandbox.api()).await;
    let end_of = async |pod: &Pod| {
        let find =
            async || pods.versions().iter().filter(|p| p.uid() == pod.uid()).find_map(ending);
        eventually("the worker's end", find).await.exit_code
    };
    let name = &long("signals");
    let campaign = slow(name);
    sandbox.apply(&campaign).await;

    let (pod, sampled) = sampling_worker(&sandbox, SAMPLING).await;
    sandbox.api::<Pod>().delete(&pod.name_any(), &Default::default()).await.unwrap();
    assert_eq!(end_of(&pod).await, 143);
    assert!(stored_ids(&sandbox) >= sampled);

    let (pod, _) = sampling_worker(&sandbox, "thinkcap.dev/stage=target").await;
    let before = stored_ids(&sandbox);
    let cut = async || Some(stored_ids(&sandbox)).filter(|&stored| stored > before);
    let saved = eventually("the worker to save as it goes", cut).await;
    assert!(kill(&sandbox, &pod).await);
    assert_eq!(end_of(&pod).await, 137);
    assert!(stored_ids(&sandbox) >= saved);

    sandbox.wait_for(name, DECIDED).await;
    assert_as_undisturbed(&sandbox, &campaign).await;
}

#[tokio::test]
async fn deleting_a_campaign_stops_its_pods_and_keeps_its_records_and_freeze() {
    let Some(sandbox) = Sandbox::open("delete").await else { return };
    sandbox.install(json!({})).await;
    let name = &long("delete");
    let campaign = slow(name);
    sandbox.apply(&campaign).await;
    sampling_worker(&sandbox, "thinkcap.dev/stage=target").await;
    let freeze = sandbox.status(name).await.freeze.unwrap();
    let mut kept = files(&sandbox.store);
    kept.retain(|path| path.extension().is_some_and(|e| e == "jsonl" || e == "json"));
    assert!(kept.iter().any(|path| path.ends_with("freeze.json")));

    sandbox.kubectl(&["delete", "budgetcampaign", name]).ok().await;
    let gone = async || sandbox.pods("thinkcap.dev/campaign").await.is_empty().then_some(());
    eventually("the campaign's pods to go", gone).await;
    assert!(sandbox.jobs("thinkcap.dev/campaign").await.is_empty());
    assert!(kept.iter().all(|path| path.exists()));

    sandbox.apply(&campaign).await;
    let again = sandbox.wait_for(name, DECIDED).await;
    assert_eq!(again.freeze.unwrap().sha256, freeze.sha256);
    assert_stored(&sandbox, &campaign).await;
}

#[tokio::test]
async fn a_campaign_outlives_an_upgrade_with_its_crd_and_an_uninstall() {
    let Some(sandbox) = Sandbox::open("upgrade").await else { return };
    let owner = json!({"crd": {"install": true}});
    sandbox.install(owner.clone()).await;
    let jobs = History::<Job>::start(sandbox.api()).await;
    let name = &long("upgrade");
    let campaign = slow(name);
    sandbox.apply(&campaign).await;

    let next = tempfile::tempdir().unwrap();
    Run::new("cp").args(["-r", "charts/thinkcap/."]).arg(next.path()).ok().await;
    let crd = next.path().join("files/crd.yaml");
    let text = fs::read_to_string(&crd).unwrap();
    fs::write(&crd, text.replacen("Samples of each item.", "Upgraded.", 1)).unwrap();
    sampling_worker(&sandbox, SAMPLING).await;
    let values =
        json!({"crd": {"install": true}, "worker": {"resources": {"requests": {"cpu": "7m"}}}});
    sandbox.install_from(next.path().to_str().unwrap(), values).await;
    let installed = sandbox.kubectl(&["get", "crd", "budgetcampaigns.thinkcap.dev", "-o", "json"]);
    assert!(installed.ok().await.contains("Upgraded."));

    sampling_worker(&sandbox, "thinkcap.dev/stage=target").await;
    sandbox.helm(&["uninstall", &sandbox.namespace, "--wait"]).ok().await;
    assert!(sandbox.status(name).await.freeze.is_some());

    sandbox.install(owner).await;
    sandbox.wait_for(name, DECIDED).await;
    let stages: Vec<_> = jobs.created().iter().map(|job| label(job, "stage").to_owned()).collect();
    let stages: Vec<_> = stages.iter().filter(|stage| !stage.is_empty()).collect();
    assert_eq!(stages, ["prepare", "probe", "freeze", "target"], "a Job ran again");
    assert_stored(&sandbox, &campaign).await;
}

#[tokio::test]
async fn an_estimate_resumes_after_a_kill_and_verifies() {
    let Some(sandbox) = Sandbox::open_on_node("estimate").await else { return };
    sandbox.install(json!({})).await;
    let approved = json!([{"model": long("mini"), "benchmark": long("hungry"), "budget": 999}]);
    let campaign = merged(slow("estimate"), json!({"spec": {"purchase": "Estimate"}}));
    sandbox.apply(&campaign).await;
    let patch = json!({"spec": {"approved": approved}}).to_string();
    let edit = sandbox.kubectl(&["patch", "bc", "estimate", "--type=merge", "-p", &patch]);
    assert!(edit.refused().await.contains("one of the targets"));

    let (pod, _) = sampling_worker(&sandbox, "thinkcap.dev/stage=estimate").await;
    assert!(kill(&sandbox, &pod).await);
    let status = sandbox.wait_for("estimate", DECIDED).await;
    let far = &status.findings.decisions[1];
    let estimate = far.estimate.unwrap();
    assert!(estimate.high - estimate.low <= 0.06 && far.measured_gain.is_none(), "{far:?}");
    assert_as_undisturbed(&sandbox, &campaign).await;
}
