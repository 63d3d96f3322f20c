//! A damaged store stops a command by name, and the remedy in the message works.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{Desk, benchmark, status};

fn only(folder: PathBuf) -> PathBuf {
    folder.read_dir().unwrap().next().unwrap().unwrap().path()
}

fn small() -> Desk {
    Desk::new(json!({"benchmarks": [benchmark("mixed", 1)], "purchase": "All"}))
}

#[tokio::test]
async fn run_writes_again_what_can_be_made_from_the_records_and_the_sources() {
    let desk = small();
    let first = desk.run().await;
    let campaign = only(desk.path("store/campaigns"));
    let copies = ["store/benchmarks", "store/tokenizers"].map(|folder| only(desk.path(folder)));
    for file in copies.into_iter().chain([campaign.join("freeze.sha256")]) {
        fs::remove_file(&file).unwrap();
        let refusal = desk.command("verify").refused().await;
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(refusal.contains(name) && refusal.contains("`thinkcap run`"), "{refusal}");
        let again = desk.run().await;
        assert_eq!((&again.cells, &again.freeze), (&first.cells, &first.freeze));
        desk.command("verify").ok().await;
    }

    let file = campaign.join("state.json");
    let saved = fs::read_to_string(&file).unwrap();
    let mut flattered: Value = serde_json::from_str(&saved).unwrap();
    flattered["status"]["cells"][0]["accuracy"] = json!(0.99);
    for (damaged, name) in [(flattered.to_string(), "accuracy"), (saved[..99].into(), "state.json")]
    {
        fs::write(&file, damaged).unwrap();
        assert!(desk.command("verify").refused().await.contains(name));
        for again in [status(desk.command("status")).await, desk.run().await] {
            assert_eq!(
                (&again.cells, &again.findings, &again.usage),
                (&first.cells, &first.findings, &first.usage)
            );
        }
        desk.command("verify").ok().await;
    }
}

#[tokio::test]
async fn with_its_records_gone_a_campaign_stops_and_a_new_name_samples_them() {
    let mut desk = small();
    let first = desk.run().await;
    fs::remove_dir_all(desk.path("store/records")).unwrap();
    for command in ["run", "export", "verify"] {
        let outcome = desk.command(command).outcome().await;
        assert!(outcome.code != Some(0) && outcome.stdout.is_empty(), "{outcome:?}");
        assert!(
            outcome.stderr.contains("mini on mixed: records of 36 of its 36 items are missing")
        );
    }
    assert!(!desk.path("store/records").exists());
    desk.campaign["metadata"]["name"] = json!("again");
    desk.edit(json!({}));
    assert_eq!(desk.run().await.cells, first.cells);
}
