//! Manifests that are applied again and again, and releases that overlap.

use serde_json::json;
use thinkcap_crds::condition::{DECIDED, PURCHASE_CANCELLED};
use thinkcap_tests::{Sandbox, eventually};

use super::rig::{EVERYTHING, Rig, TARGETS, stage, tiny};

#[tokio::test]
async fn the_rendered_chart_has_no_hook_and_can_be_applied_again_either_way() {
    let Some(sandbox) = Sandbox::open("rendered").await else { return };
    let namespaces = format!("--set=namespaces={{{}}}", sandbox.namespace);
    let render = sandbox.helm(&["template", &sandbox.namespace, "charts/thinkcap", &namespaces]);
    let rendered = render.arg("--set=crd.install=false,operator.replicas=0").ok().await;
    assert!(!rendered.contains("helm.sh/hook") && !rendered.contains("kind: Job"));
    for side in ["false", "false", "true", "true"] {
        let apply = sandbox.kubectl(&["apply", &format!("--server-side={side}"), "-f", "-"]);
        apply.input(&rendered).ok().await;
    }
    sandbox.kubectl(&["delete", "-f", "-"]).input(&rendered).ok().await;
}

#[tokio::test]
async fn applying_a_manifest_after_buy_has_no_conflict_and_says_what_it_cancelled() {
    let Some(rig) = Rig::open("cancel", json!({})).await else { return };
    let campaign = tiny("cancel", json!({"purchase": "None"}));
    let apply =
        async || rig.kubectl(&["apply", "--server-side", "-f", "-"]).input(&campaign).ok().await;
    rig.hold(TARGETS);
    apply().await;
    rig.wait_for("cancel", DECIDED).await;
    rig.thinkcap(&["buy", "cancel", "all", "-n", &rig.namespace]).ok().await;
    rig.running_pod(&stage("cancel", "target")).await;

    apply().await;
    rig.wait_for("cancel", PURCHASE_CANCELLED).await;
    assert!(rig.event("cancel", PURCHASE_CANCELLED).await.contains("stopped 1 unfinished target"));
    assert!(rig.kubectl(&["get", "bc"]).ok().await.contains(PURCHASE_CANCELLED));
    rig.let_go();
    rig.thinkcap(&["buy", "cancel", "all", "-n", &rig.namespace]).ok().await;
    assert!(!rig.wait_for("cancel", DECIDED).await.holds(PURCHASE_CANCELLED));
}

#[tokio::test]
async fn of_two_releases_that_serve_a_namespace_one_runs_its_campaigns() {
    let Some(rig) = Rig::open("first", json!({})).await else { return };
    let Some(other) = Sandbox::open("second").await else { return };
    rig.hold(EVERYTHING);
    rig.apply(&tiny("one", json!({"execution": {"nodeSelector": {"no": "such"}}}))).await;
    rig.stalls("one", "Unschedulable").await;
    other.install(json!({"namespaces": [rig.namespace]})).await;
    let logs = || other.kubectl(&["logs", "--selector=app.kubernetes.io/component=operator"]);
    let yields = async || logs().ok().await.contains("another release").then_some(());
    eventually("the second release to stand back", yields).await;
    assert_eq!(rig.all_jobs.created().len(), 1);

    rig.edit("one", json!({"execution": {"nodeSelector": null}})).await;
    rig.helm(&["uninstall", &rig.namespace, "--wait"]).ok().await;
    rig.wait_for("one", DECIDED).await;
}
