//! Campaigns that are found in a store, and opened with no manifest.

use serde_json::{Value, json};
use thinkcap_tests::{Run, binary, releases, unpack};

use crate::{Desk, benchmark, status};

impl Desk {
    /// A command on the store, where there is no cluster.
    pub fn in_store(&self, args: &[&str]) -> Run {
        let command = binary("thinkcap").env("KUBECONFIG", self.path("absent"));
        command.args(args).arg("--store").arg(self.path("store"))
    }

    async fn ids(&self) -> Vec<String> {
        let listed: Value = self.in_store(&["list", "-o", "json"]).json().await;
        let campaigns = listed["campaigns"].as_array().unwrap().iter();
        campaigns.map(|campaign| campaign["id"].as_str().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn a_campaign_opens_by_its_name_or_its_folder_after_its_manifest_has_changed() {
    let mut desk = Desk::new(json!({"benchmarks": [benchmark("hungry", 1)], "purchase": "None"}));
    let (first, rows) = (desk.run().await, desk.command("export").ok().await);
    assert_eq!(status(desk.in_store(&["status", "demo"])).await, first);
    let id = desk.ids().await.remove(0);

    desk.edit(json!({"benchmarks": [benchmark("indifferent", 1)]}));
    desk.run().await;
    assert_eq!(desk.ids().await.len(), 2);
    assert!(desk.in_store(&["list"]).ok().await.contains("mini on indifferent"));
    assert!(desk.in_store(&["status", "demo"]).refused().await.contains(&id));
    assert!(desk.in_store(&["status", "other"]).refused().await.contains("Nor is it in the store"));
    assert_eq!(desk.in_store(&["export", &id]).ok().await, rows);
    let folder = desk.path("store/campaigns").join(&id);
    binary("thinkcap").arg("verify").arg(&folder).ok().await;

    // A cluster's store has no state.json.
    std::fs::remove_file(folder.join("state.json")).unwrap();
    let rebuilt = status(binary("thinkcap").arg("status").arg(&folder)).await;
    assert_eq!((rebuilt.cells, rebuilt.findings), (first.cells, first.findings));
}

#[tokio::test]
async fn released_campaigns_open_as_they_do_with_their_manifests() {
    for release in releases() {
        for fixture in ["finished", "scouted", "frozen", "mid-scout"] {
            let desk = Desk::new(json!({}));
            unpack(&release, fixture, desk.dir.path()).await;
            let id = desk.ids().await.remove(0);
            let opened = status(desk.in_store(&["status", &id])).await;
            let expected = status(desk.command("status")).await;
            assert_eq!(opened.cells, expected.cells, "{fixture}");
            assert_eq!(opened.progress, expected.progress, "{fixture}");
        }
    }
}

#[tokio::test]
async fn an_export_follows_its_extension_and_has_the_extracted_answer() {
    let desk = Desk::new(json!({"benchmarks": [benchmark("indifferent", 1)], "purchase": "None"}));
    desk.run().await;
    for (file, start) in [("e.PARQUET", "PAR1"), ("e.jsonl", "{\"model\""), ("e.csv", "model,")] {
        desk.command("export").arg("--out").arg(desk.path(file)).ok().await;
        assert!(std::fs::read(desk.path(file)).unwrap().starts_with(start.as_bytes()), "{file}");
    }
    let refused = desk.command("export").arg("--out").arg(desk.path("e.xlsx")).refused().await;
    assert!(refused.contains("--format"), "{refused}");
    let read = |file| std::fs::read_to_string(desk.path(file)).unwrap();
    let (csv, lines) = (read("e.csv"), read("e.jsonl"));
    let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    let released = "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct,answered,whole,\
                    stage,paired,holdout,blind,options,freeze";
    assert!(csv.starts_with(&format!("{released},extracted,")));
    assert_eq!(csv.lines().last().unwrap().split(',').nth(16).unwrap(), last["extracted"]);
}
