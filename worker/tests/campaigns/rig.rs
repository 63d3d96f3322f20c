//! A whole campaign in one process, on a store in a temporary folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use serde_json::json;
use thinkcap_campaign::{
    Activity, Assignment, Campaign, Pair, Plan, Platform, Report, Response, Results, Spend, Task,
    Work,
};
use thinkcap_crds::{CampaignSpec, CampaignStatus};
use thinkcap_inputs::Places;
use thinkcap_sampling::Counters;
use thinkcap_store::{CampaignStore, Rows};
use thinkcap_worker::{Engines, Worker};

use super::script::{Course, Script};

pub fn mini() -> PathBuf {
    thinkcap_test_support::repo("tests/fixtures/mini/model")
}

pub fn closes(thinking: usize) -> Course {
    Course { thinking, silent: false }
}

#[derive(Clone)]
pub struct Rig {
    pub name: String,
    pub spec: CampaignSpec,
    pub script: Script,
    /// Takes the place of the script.
    pub engines: Option<Arc<dyn Engines + Send + Sync>>,
    pub store: Arc<dyn ObjectStore>,
    pub stop: Arc<AtomicBool>,
    pub dir: Arc<tempfile::TempDir>,
    pub runtime: Arc<tokio::runtime::Runtime>,
}

impl Rig {
    /// One item for each list of courses, and a seed for each course in a list. Every gold is 7.
    pub fn new(items: &[Vec<Course>], probe: &[u32], targets: &[u32]) -> Self {
        let (dir, script) = (tempfile::tempdir().unwrap(), Script::default());
        let line = |item| format!("{}\n", json!({"question": format!("#{item}#"), "answer": 7}));
        std::fs::write(
            dir.path().join("items.jsonl"),
            (0..items.len()).map(line).collect::<String>(),
        )
        .unwrap();
        let named =
            items.iter().enumerate().map(|(item, courses)| (item.to_string(), courses.clone()));
        script.notes.lock().unwrap().unassigned = named.collect();
        let spec = json!({
            "models": [{"name": "m", "source": mini()}],
            "benchmarks": [{"name": "b", "source": "items.jsonl", "grader": "integer",
                            "prompt": "{question}", "seeds": items[0].len()}],
            "budgets": {"probe": probe, "targets": targets, "answerTokens": 32},
            "purchase": "All",
        });
        std::fs::create_dir(dir.path().join("store")).unwrap();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Self {
            name: "first".into(),
            spec: serde_json::from_value(spec).unwrap(),
            store: Arc::new(LocalFileSystem::new_with_prefix(dir.path().join("store")).unwrap()),
            stop: Arc::default(),
            dir: Arc::new(dir),
            runtime: Arc::new(runtime.unwrap()),
            script,
            engines: None,
        }
    }

    /// Switches to a copy of the model with other weights, and returns their file.
    pub fn use_weights(&mut self, weights: &[u8]) -> PathBuf {
        let copy = self.dir.path().join("model");
        std::fs::create_dir(&copy).unwrap();
        for file in std::fs::read_dir(mini()).unwrap().flatten() {
            std::fs::copy(file.path(), copy.join(file.file_name())).unwrap();
        }
        self.spec.models[0].source = "model".into();
        std::fs::write(copy.join("model.safetensors"), weights).unwrap();
        copy.join("model.safetensors")
    }

    pub fn folder(&self) -> CampaignStore {
        CampaignStore::new(
            self.store.clone(),
            self.runtime.handle().clone(),
            &self.name,
            &self.spec,
        )
    }

    pub fn work(&self, task: &Task, shard: u32) -> anyhow::Result<Report> {
        let cache = self.dir.path().join("cache");
        Worker {
            assignment: &Assignment::new(&self.name, &self.spec, task),
            shard,
            store: self.folder(),
            places: Places { cache, ..Places::local(self.dir.path()) },
            freeze_file: Some(self.dir.path().join("freeze.json")),
            engines: self.engines.as_deref().map_or(&self.script, |engines| engines),
            counters: &Counters::default(),
            stop: &self.stop,
        }
        .run()
    }

    pub fn prepare(&self) -> anyhow::Result<Report> {
        self.work(
            &Task {
                work: Work::Prepare { model: "m".into() },
                samples: false,
                grades: false,
                shards: 1,
            },
            0,
        )
    }

    pub fn cells(&self, budgets: &[u32], freeze: Option<&str>) -> anyhow::Result<Report> {
        let pair = Pair { model: "m".into(), benchmark: "b".into() };
        let work = Work::Cells { pair, budgets: budgets.into(), freeze: freeze.map(str::to_owned) };
        self.work(&Task { work, samples: true, grades: false, shards: 1 }, 0)
    }

    /// Follows the plan to its end, with no results to start from.
    pub fn run(&self) -> anyhow::Result<CampaignStatus> {
        let (mut results, spend, mut freeze) = (Results::default(), Spend::default(), None);
        loop {
            let campaign = Campaign {
                spec: &self.spec,
                results: &results,
                spend: &spend,
                freeze: freeze.as_ref(),
                frozen_in_status: true,
                platform: Platform::Machine,
            };
            match campaign.plan() {
                Plan::Run(tasks) => {
                    for task in tasks {
                        let reports = (0..task.shards).map(|shard| self.work(&task, shard));
                        results.record(
                            &self.spec,
                            &task,
                            &reports.collect::<anyhow::Result<Vec<_>>>()?,
                        )?;
                    }
                }
                Plan::Freeze(made) => {
                    std::fs::write(self.dir.path().join("freeze.json"), made.bytes())?;
                    std::fs::write(self.dir.path().join("frozenAt"), "1970-01-01T00:00:00Z")?;
                    freeze = Some(*made);
                }
                end => {
                    return Ok(campaign.status(
                        &end,
                        &Activity::idle(jiff::Timestamp::UNIX_EPOCH),
                        None,
                    ));
                }
            }
        }
    }

    /// Each stored response with its item and budget, and what was graded.
    pub fn rows(&self) -> Vec<(usize, u32, Response, String)> {
        self.read_rows().unwrap()
    }

    pub fn read_rows(&self) -> anyhow::Result<Vec<(usize, u32, Response, String)>> {
        let (stored, mut found) = (Rows::open(&self.folder(), &self.spec, None)?, Vec::new());
        for pair in &stored.pairs {
            stored.read(pair, |open, rows| {
                for row in rows {
                    let item = row.question.prompt.trim_matches('#').parse()?;
                    let response = pair.response(open, row.answer.sample, row.budget).unwrap();
                    found.push((item, row.budget, response, row.answer.text.clone()));
                }
                Ok(())
            })?;
        }
        Ok(found)
    }

    pub fn thinking_sampled(&self) -> u64 {
        self.script.notes.lock().unwrap().thinking_tokens
    }

    /// The files under a folder of the store.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let (mut files, mut folders) =
            (Vec::new(), vec![self.dir.path().join("store").join(folder)]);
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
        files.sort();
        files
    }
}
