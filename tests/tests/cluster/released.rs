//! An upgrade from a released chart, in the middle of a campaign that the released operator began.

use std::path::Path;

use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};
use thinkcap_crds::condition::DECIDED;
use thinkcap_tests::{History, Run, Sandbox, assert_keeps_rows, label, releases, unpack};

use crate::records::assert_whole;

fn read(file: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

/// Puts back the recorded campaign, its status and its ConfigMaps, under the uid that it gets now.
async fn restore(sandbox: &Sandbox) -> Value {
    let old = read(&sandbox.store.join("campaign.json"));
    let mut campaign = old.clone();
    campaign["metadata"] = json!({"name": "released"});
    let made: Value = sandbox.kubectl(&["create", "-o=json", "-f=-"]).input(&campaign).json().await;
    let [old_uid, uid] = [&old, &made].map(|object| object["metadata"]["uid"].as_str().unwrap());
    let renamed =
        |value: &Value| value.to_string().replace(old_uid, uid).replace(&old_uid[..8], &uid[..8]);

    for mut config_map in
        read(&sandbox.store.join("configmaps.json"))["items"].as_array().unwrap().clone()
    {
        let metadata = config_map["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| {
            ["name", "labels", "annotations", "ownerReferences"].contains(&&**key)
        });
        sandbox.kubectl(&["create", "-f=-"]).input(renamed(&config_map)).ok().await;
    }
    let status = renamed(&json!({"status": old["status"]}));
    let patch = [
        "patch",
        "budgetcampaign",
        "released",
        "--subresource=status",
        "--type=merge",
        "-p",
        &status,
    ];
    sandbox.kubectl(&patch).ok().await;
    old["status"].clone()
}

#[tokio::test]
async fn a_campaign_of_a_released_chart_goes_on_after_the_upgrade_with_no_token_sampled_again() {
    for release in releases() {
        let Some(sandbox) = Sandbox::open_alone("released").await else { return };
        // The released operator's image is not kept. What it wrote is, and so none may start here.
        let chart = release.join("chart.tgz");
        let values = json!({"namespaces": [sandbox.namespace], "operator": {"nodeSelector": {"no": "node"}}});
        let install = [
            "install",
            &sandbox.namespace,
            chart.to_str().unwrap(),
            "--take-ownership",
            "--values=-",
        ];
        sandbox.helm(&install).input(values).ok().await;
        unpack(&release, "cluster", &sandbox.store).await;
        Run::new("chmod").args(["-R", "a+rwX"]).arg(&sandbox.store).ok().await;
        let before = restore(&sandbox).await;
        assert_eq!(before["phase"], "Scouting");

        let jobs = History::<Job>::start(sandbox.api()).await;
        sandbox.install(json!({"crd": {"install": true}})).await;
        let status = sandbox.wait_for("released", DECIDED).await;
        let frozen = json!(status.freeze);
        assert_eq!(
            (&frozen["sha256"], &frozen["frozenAt"]),
            (&before["freeze"]["sha256"], &before["freeze"]["frozenAt"])
        );
        assert!(status.usage.gpu_hours > before["usage"]["gpuHours"].as_f64().unwrap());
        let has_gpu = |job: &&Job| json!(job).to_string().contains("nvidia.com/gpu");
        assert!(jobs.created().iter().filter(has_gpu).all(|job| label(job, "stage") != "probe"));

        let command = |name: &str| {
            let command = sandbox.thinkcap(&[name, "released", "-n", &sandbox.namespace]);
            command.arg("--store").arg(&sandbox.store)
        };
        assert_whole(&status, command).await;
        let released_rows = std::fs::read_to_string(sandbox.store.join("rows.jsonl")).unwrap();
        assert_keeps_rows(&released_rows, &command("export").arg("--format=jsonl").ok().await);
    }
}
