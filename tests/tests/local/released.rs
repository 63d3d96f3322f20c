//! Stores that the releases wrote open, verify, export the same rows and go on to their end.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use thinkcap_crds::{CampaignStatus, condition};
use thinkcap_tests::{assert_keeps_rows, files_in, releases, unpack};

use crate::{Desk, status};

/// The thinking of all traces, each at the highest budget that it was answered at.
fn thinking(rows: &str) -> u64 {
    let mut traces = BTreeMap::<_, u64>::new();
    for row in rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let longest =
            traces.entry(["benchmark", "item", "sample"].map(|c| row[c].to_string())).or_default();
        *longest = row["thinking_tokens"].as_u64().unwrap().max(*longest);
    }
    traces.values().sum()
}

async fn check(fixture: &str, was_decided: bool) {
    for release in releases() {
        let desk = Desk::new(json!({}));
        unpack(&release, fixture, desk.dir.path()).await;
        let released_rows = std::fs::read_to_string(desk.path("rows.jsonl")).unwrap();
        let export = async || desk.command("export").arg("--format=jsonl").ok().await;
        let mut before = files_in(&desk.path("store"));
        let (_, state) =
            before.extract_if(.., |path, _| path.ends_with("state.json")).next().unwrap();
        let saved = serde_json::from_slice::<Value>(&state).unwrap()["status"].take();
        let saved: CampaignStatus = serde_json::from_value(saved).unwrap();
        assert_eq!(saved.holds(condition::DECIDED), was_decided);
        let keeps_figures = |now: &CampaignStatus| {
            assert_eq!(now.freeze, saved.freeze);
            for (now, was) in
                now.cells.iter().zip(&saved.cells).filter(|(_, was)| was.responses.is_some())
            {
                assert_eq!(
                    (now.accuracy, now.mean_thinking_tokens),
                    (was.accuracy, was.mean_thinking_tokens)
                );
            }
            assert_eq!(now.findings.decisions.len(), saved.findings.decisions.len());
            for (now, was) in now.findings.decisions.iter().zip(&saved.findings.decisions) {
                assert_eq!(
                    (now.curve, now.survival, now.blind),
                    (was.curve, was.survival, was.blind)
                );
            }
        };

        desk.command("verify").ok().await;
        let opened = status(desk.command("status")).await;
        keeps_figures(&opened);
        assert_eq!(opened.holds(condition::DECIDED), was_decided);
        let rows = export().await;
        assert_keeps_rows(&released_rows, &rows);
        assert_eq!(rows.lines().count(), released_rows.lines().count());

        let end = desk.run().await;
        keeps_figures(&end);
        desk.command("verify").ok().await;
        let (rows, after) = (export().await, files_in(&desk.path("store")));
        assert_keeps_rows(&released_rows, &rows);
        assert!(before.iter().all(|(path, bytes)| after.get(path) == Some(bytes)));
        assert_eq!(desk.path("store/records").read_dir().unwrap().count(), 1);
        assert_eq!(end.usage.generated_thinking_tokens, thinking(&rows));
        assert_eq!(thinking(&rows) == thinking(&released_rows), was_decided);

        // It can still buy the rest.
        thinkcap_tests::binary("thinkcap")
            .arg("buy")
            .arg(desk.path("campaign.yaml"))
            .arg("all")
            .ok()
            .await;
        let all = desk.run().await;
        assert!(all.cells.iter().all(|cell| cell.cap_fidelity == Some(1.0)));
        assert_eq!(all.usage.generated_thinking_tokens, thinking(&export().await));
        desk.command("verify").ok().await;
    }
}

#[tokio::test]
async fn a_released_store_that_is_finished_opens_whole() {
    check("finished", true).await;
}

#[tokio::test]
async fn a_released_store_that_is_scouted_opens_whole() {
    check("scouted", true).await;
}

#[tokio::test]
async fn a_released_store_that_is_only_frozen_opens_whole() {
    check("frozen", true).await;
}

#[tokio::test]
async fn a_released_store_that_stopped_in_a_scout_goes_on_to_its_end() {
    check("mid-scout", false).await;
}
