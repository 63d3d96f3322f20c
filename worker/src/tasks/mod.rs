//! One assignment in, records to the store, one report out.

mod grade;
mod identity;
mod measure;
mod pack;
mod prepare;
mod sample;
mod tranche;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Context;
use thinkcap_campaign::{Assignment, Design, Freeze, Pair, Report, Stored, Work};
use thinkcap_crds::{CampaignSpec, Model, metadata};
use thinkcap_engine::Engine;
use thinkcap_error::permanent;
use thinkcap_inputs::Places;
use thinkcap_sampling::{Broken, Counters, ModelText, ThinkingFormat};
use thinkcap_store::{CampaignStore, OpenItem, PairRecords, Shard, Summaries, check_records};

/// What an engine is started with.
pub struct EngineNeeds<'a> {
    pub spec: &'a CampaignSpec,
    pub model: &'a Model,
    /// The model's files. There are no weights among them when it has an endpoint.
    pub folder: &'a Path,
    pub text: &'a ModelText,
    pub format: &'a ThinkingFormat,
    /// The longest sequence of the whole campaign, so that a lack of room shows before the probe.
    pub longest: usize,
}

/// A started engine.
pub struct Started {
    pub engine: Box<dyn Engine>,
    /// What the server at the model's endpoint says that it serves.
    pub served: Option<String>,
}

/// Makes engines. Tests give their own.
pub trait Engines {
    /// The longest sequence that the model can hold, if its files tell. It fails on whatever else
    /// can be found wrong with no GPU.
    fn check(&self, needs: &EngineNeeds) -> anyhow::Result<Option<usize>>;
    fn start(&self, needs: &EngineNeeds) -> anyhow::Result<Started>;
}

/// An assignment and all that it is carried out with.
pub struct Worker<'a> {
    pub assignment: &'a Assignment,
    pub shard: u32,
    pub store: CampaignStore,
    pub places: Places,
    /// The document that a `Publish` task stores.
    pub freeze_file: Option<PathBuf>,
    pub engines: &'a dyn Engines,
    pub counters: &'a Counters,
    /// Once set, the work is saved and [`Worker::run`] fails.
    pub stop: &'a AtomicBool,
}

impl Worker<'_> {
    pub fn run(&self) -> anyhow::Result<Report> {
        let Assignment { spec, task, .. } = self.assignment;
        if self.shard >= task.shards {
            return Err(permanent!("there is no shard {} of {}", self.shard, task.shards));
        }
        if let Some(sha256) = task.gate() {
            self.store.freeze_with_hash(sha256)?;
        } else if task.all_cells().any(|(_, all)| all.iter().any(|&b| b > spec.budgets.probe_top()))
        {
            return Err(permanent!("a target cannot be sampled without the hash of a freeze"));
        }
        let report = self.in_turn(|| self.work());
        match (report.map_err(anyhow::Error::downcast), task.cells()) {
            (Err(Ok(Broken { breakage, .. })), Some((pair, _))) => {
                let pair = PairRecords::open(&self.store, spec, pair)?;
                Ok(Report::Broken {
                    breakage,
                    sampled: self.read_back(&pair, Shard::ALL, |_| {})?.sampled,
                })
            }
            (report, _) => report.map_err(|error| error.map_or_else(|other| other, Into::into)),
        }
    }

    fn work(&self) -> anyhow::Result<Report> {
        match &self.assignment.task.work {
            Work::Scout { .. } | Work::Model { .. } if self.probe_awaits_grades()? => {
                Ok(Report::NewerGraders { grader: thinkcap_graders::VERSION })
            }
            Work::Prepare { .. } => self.prepare(),
            Work::Cells { pair, budgets, .. } => self.measure(&self.open(pair)?, budgets),
            Work::Scout { pair, purpose, budgets, traces, freeze } => {
                self.tranche(&self.open(pair)?, *purpose, budgets, *traces, freeze)
            }
            Work::Model { parts, .. } => self.pack(parts),
            Work::Publish { freeze } => self.publish(freeze).map(|()| Report::Published),
        }
    }

    /// Tranches are chosen by the probe's grades, which a campaign lacks just after its graders change.
    fn probe_awaits_grades(&self) -> anyhow::Result<bool> {
        let Assignment { spec, task, .. } = self.assignment;
        for (names, _) in task.all_cells().filter(|_| task.gate().is_some()) {
            let pair = PairRecords::open_to_grade(&self.store, spec, names)?;
            if pair.grader_version != pair.benchmark.grader_version {
                let probe = spec.budgets.probe.iter().copied();
                let mut found = Summaries::new(Design::of(spec), pair.grader_version, probe);
                self.read_back(&self.open(names)?, Shard::ALL, |open| found.add(&pair, open))?;
                if found.cells.values().any(Option::is_none) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The time of the freeze is in a file beside it, unless the first release made the freeze.
    fn publish(&self, sha256: &str) -> anyhow::Result<()> {
        let file = self.freeze_file.as_ref().context("no freeze was given to store")?;
        let bytes = std::fs::read(file).with_context(|| file.display().to_string())?;
        let freeze = Freeze::open(&bytes, sha256).map_err(|error| permanent!("{error}"))?;
        if let Ok(time) = std::fs::read_to_string(file.with_file_name(metadata::FROZEN_AT_KEY)) {
            self.store.keep_freeze_time(time.parse()?)?;
        }
        self.store.publish(&freeze)
    }

    fn model(&self) -> anyhow::Result<&Model> {
        let Assignment { spec, task, .. } = self.assignment;
        task.model(spec).ok_or_else(|| permanent!("the task names no model of its campaign"))
    }

    /// Fails if records of the frozen probe are gone, since they would be sampled again.
    fn open(&self, names: &Pair) -> anyhow::Result<Arc<PairRecords>> {
        let spec = &self.assignment.spec;
        let pair = PairRecords::open_to_grade(&self.store, spec, names)?;
        check_records(&pair, spec, self.store.freeze()?.as_ref(), None)?;
        Ok(pair)
    }

    fn shard(&self) -> Shard {
        Shard { index: self.shard, of: self.assignment.task.shards }
    }

    /// Passes on each of a shard's items, and says what the store holds of them.
    fn read_back(
        &self,
        pair: &Arc<PairRecords>,
        shard: Shard,
        mut take: impl FnMut(&OpenItem),
    ) -> anyhow::Result<Stored> {
        let mut stored = Stored::OF_NO_ITEMS;
        for open in pair.read(shard)? {
            let open = open?;
            self.counters.tick();
            stored.merge(pair.stored(&open));
            take(&open);
        }
        Ok(stored.as_of(self.store.freeze()?.as_ref(), &pair.names))
    }
}
