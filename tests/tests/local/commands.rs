//! `status`, `buy` and `retry` on a campaign that has really run, and the exit codes on the way.

use serde_json::json;
use thinkcap_tests::binary;

use crate::{Desk, benchmark, status};

#[tokio::test]
async fn a_held_campaign_is_retried_bought_and_shown_as_it_ran() {
    let benchmarks = [benchmark("hungry", 1)];
    let mut desk = Desk::new(
        json!({"benchmarks": benchmarks, "purchase": "None", "execution": {"suspend": true}}),
    );
    assert_eq!(desk.command("run").outcome().await.code, Some(3));
    let held = desk.command("status").args(["--watch", "--patience=0"]).outcome().await;
    assert!(held.code == Some(3) && held.stdout.contains("execution.suspend"), "{held:?}");

    desk.edit(json!({"execution": null}));
    assert_eq!(status(desk.command("retry")).await.progress, "5/5");
    binary("thinkcap").arg("buy").arg(desk.path("campaign.yaml")).ok().await;
    let bought = desk.run().await;
    assert_eq!(bought.progress, "7/7");
    assert_eq!(status(desk.command("status").arg("--watch")).await, bought);
    assert_eq!(desk.command("verify").arg("--sha256=00").outcome().await.code, Some(4));
}

#[tokio::test]
async fn plan_finds_the_sources_of_a_clusters_manifest_in_its_store() {
    let desk = Desk::new(json!({"store": {"claimName": "store"}}));
    let beside = desk.command("plan").args(["-o", "json"]).json::<serde_json::Value>().await;
    std::fs::create_dir(desk.path("store")).unwrap();
    std::fs::rename(desk.path("mini"), desk.path("store/mini")).unwrap();
    let inside = desk.command("plan").args(["-o", "json"]).json::<serde_json::Value>().await;
    assert_eq!(inside["total"], beside["total"]);
    let unreachable =
        thinkcap_tests::binary("thinkcap").arg("plan").arg(desk.path("campaign.yaml"));
    assert!(unreachable.refused().await.contains("give --store"));
}
