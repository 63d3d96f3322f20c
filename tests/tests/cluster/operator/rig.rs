//! Tiny campaigns, and a release whose workers a test can hold.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, Patch};
use serde_json::{Value, json};
use thinkcap_crds::{BudgetCampaign, CampaignStatus, condition, limit};
use thinkcap_tests::{History, Sandbox, eventually, label, merged, repo};

use crate::pods::job_gpus;

pub const OPERATOR: &str = "app.kubernetes.io/component=operator";
/// In the assignment of every target, and of no probe.
pub const TARGETS: &str = r#""freeze":""#;
/// In every assignment.
pub const EVERYTHING: &str = "format";

/// The longest legal name that starts with this word.
pub fn long(word: &str) -> String {
    format!("{:x<width$}", format!("{word}.v1.2."), width = limit::NAME_CHARS)
}

pub fn model(fields: Value) -> Value {
    merged(json!({"name": long("Mini_8B"), "source": "mini/model"}), fields)
}

pub fn benchmark(word: &str, source: &str) -> Value {
    json!({"name": long(word), "source": source, "grader": "integer", "prompt": "{question}", "seeds": 1, "limit": 4})
}

/// Four Jobs: prepare, probe, freeze and target. `spec` is merged over it.
pub fn tiny(name: &str, spec: Value) -> Value {
    let base = json!({
        "models": [model(json!({}))],
        "benchmarks": [benchmark("hungry", "mini/hungry.jsonl")],
        "budgets": {"probe": [16, 32], "targets": [64], "answerTokens": 8},
        "purchase": "All",
        "store": {"claimName": "store"},
        "execution": {"packing": "Stage"},
    });
    json!({
        "apiVersion": "thinkcap.dev/v1alpha1",
        "kind": "BudgetCampaign",
        "metadata": {"name": name},
        "spec": merged(base, spec),
    })
}

/// Selects a campaign's Jobs or pods of one stage.
pub fn stage(campaign: &str, stage: &str) -> String {
    format!("thinkcap.dev/campaign={campaign},thinkcap.dev/stage={stage}")
}

/// The reason and the message of a stall.
pub fn stall(status: &CampaignStatus) -> Option<(&str, &str)> {
    let stalled = status.conditions.iter().find(|c| c.type_ == condition::STALLED)?;
    (stalled.status == "True").then_some((&stalled.reason, &stalled.message))
}

/// Writes to a campaign's status, as only the operator should.
pub async fn forge(sandbox: &Sandbox, name: &str, status: Value) -> kube::Result<BudgetCampaign> {
    let patch = Patch::Merge(json!({"status": status}));
    sandbox.api().patch_status(name, &Default::default(), &patch).await
}

/// A sandbox with a release, and a record of all its Jobs and pods.
pub struct Rig {
    sandbox: Sandbox,
    bin: PathBuf,
    pub all_jobs: History<Job>,
    pub all_pods: History<Pod>,
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    pub async fn open(name: &str, values: Value) -> Option<Self> {
        let sandbox = Sandbox::open_on_node(name).await?;
        let bin = sandbox.add_volume("bin").await;
        for (from, to) in [
            ("/bin/busybox".into(), "busybox"),
            (repo("target/release/thinkcap-worker"), "real-worker"),
            (repo("tests/tests/cluster/operator/worker.sh"), "thinkcap-worker"),
        ] {
            fs::copy(from, bin.join(to)).unwrap();
        }
        let (all_jobs, all_pods) =
            (History::start(sandbox.api()).await, History::start(sandbox.api()).await);
        let rig = Self { sandbox, bin, all_jobs, all_pods };
        rig.upgrade(values).await;
        Some(rig)
    }

    pub async fn upgrade(&self, values: Value) {
        let worker = json!({
            "volumes": [{"name": "bin", "persistentVolumeClaim": {"claimName": "bin"}}],
            "volumeMounts": [{"name": "bin", "mountPath": "/usr/local/bin"}],
        });
        self.install(merged(json!({"worker": worker}), values)).await;
    }

    /// A worker that would sample waits while its assignment has this text in it.
    pub fn hold(&self, text: &str) {
        self.tell("hold", text);
    }

    pub fn let_go(&self) {
        fs::remove_file(self.bin.join("hold")).unwrap();
    }

    /// A worker that samples leaves half a report if its assignment has this text in it.
    pub fn cut_report(&self, text: &str) {
        self.tell("cut", text);
    }

    /// Workers stay as they are just after their start, with no handler for any signal.
    pub fn start_slowly(&self) {
        self.tell("slow", "");
    }

    fn tell(&self, what: &str, text: &str) {
        fs::write(self.bin.join("next"), text).unwrap();
        fs::rename(self.bin.join("next"), self.bin.join(what)).unwrap();
    }

    pub async fn scale_operator(&self, replicas: usize) {
        let scale = ["scale", "deployment", "-l", OPERATOR, "--replicas", &replicas.to_string()];
        self.kubectl(&scale).ok().await;
        let scaled = async || (self.pods(OPERATOR).await.len() == replicas).then_some(());
        eventually("the operator to scale", scaled).await;
    }

    /// Every Job of a stage that the campaign has had.
    pub fn created(&self, campaign: &str, stage: &str) -> Vec<Job> {
        let mut jobs = self.all_jobs.created();
        jobs.retain(|job| label(job, "campaign") == campaign && label(job, "stage") == stage);
        jobs
    }

    /// How many Jobs with a GPU the campaign has had.
    pub fn gpu_jobs(&self, campaign: &str) -> usize {
        let jobs = self.all_jobs.created();
        jobs.iter().filter(|job| label(*job, "campaign") == campaign && job_gpus(job) > 0).count()
    }

    /// Waits for a running pod that is not this one.
    pub async fn next_pod(&self, selector: &str, old: &Pod) -> Pod {
        let next =
            async || self.running_pods(selector).await.pop().filter(|pod| pod.uid() != old.uid());
        eventually(format!("another pod with {selector}"), next).await
    }

    /// Waits until a condition and an Event both give this reason, and gives the condition's message.
    pub async fn stalls(&self, name: &str, reason: &str) -> String {
        let has_reason = |status: &CampaignStatus| stall(status).is_some_and(|(r, _)| r == reason);
        let status = self.wait_until(name, reason, has_reason).await;
        self.event(name, reason).await;
        stall(&status).unwrap().1.to_owned()
    }

    /// Waits for a warning about a campaign, and gives its message.
    pub async fn event(&self, name: &str, reason: &str) -> String {
        let fields = format!("involvedObject.name={name},reason={reason},type=Warning");
        let params = ListParams::default().fields(&fields);
        let find = async || self.api::<Event>().list(&params).await.ok()?.items.pop()?.message;
        eventually(format!("{name}: the Event {reason}"), find).await
    }
}
