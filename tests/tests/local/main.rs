//! `thinkcap run` and the commands that read its store, with the real worker and real models.

mod campaigns;
mod commands;
mod graders;
mod models;
mod purchases;
mod records;
mod released;
mod remedies;
mod show;
mod stops;
mod stored;

use std::path::PathBuf;

use serde_json::{Value, json};
use thinkcap_crds::{Call, CampaignStatus, Rule};
use thinkcap_tests::{Run, binary, demo, merged, repo};

/// A manifest and a store in a temporary folder.
struct Desk {
    dir: tempfile::TempDir,
    campaign: Value,
}

impl Desk {
    /// The demo, with a merge patch applied to its spec.
    fn new(patch: Value) -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(repo("tests/fixtures/mini"), dir.path().join("mini")).unwrap();
        let mut desk = Self { dir, campaign: demo("demo") };
        desk.campaign["spec"]["models"][0]["gpus"] = json!(0);
        desk.edit(patch);
        desk
    }

    fn edit(&mut self, patch: Value) {
        self.campaign = merged(self.campaign.take(), json!({"spec": patch}));
        std::fs::write(self.path("campaign.yaml"), self.campaign.to_string()).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn command(&self, name: &str) -> Run {
        let command = binary("thinkcap").arg(name).arg(self.path("campaign.yaml"));
        command.arg("--store").arg(self.path("store"))
    }

    async fn run(&self) -> CampaignStatus {
        status(self.command("run")).await
    }
}

async fn status(command: Run) -> CampaignStatus {
    serde_json::from_value(command.args(["-o", "json"]).json::<Value>().await["status"].take())
        .unwrap()
}

/// One rule's calls at the first delta, in the order of the decisions.
fn calls(status: &CampaignStatus, rule: Rule) -> Vec<Call> {
    let decisions = status.findings.decisions.iter();
    decisions.map(|d| d.calls.iter().find(|call| call.rule == rule).unwrap().call).collect()
}

/// One of the miniature reasoner's benchmarks.
fn benchmark(name: &str, seeds: u32) -> Value {
    let source = format!("mini/{name}.jsonl");
    json!({"name": name, "source": source, "grader": "integer", "prompt": "{question}", "seeds": seeds})
}
