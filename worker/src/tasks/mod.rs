//! One assignment in, records to the store, one report out.

mod measure;
mod prepare;
mod scout;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Context;
use thinkcap_campaign::{Assignment, Freeze, Pair, Report, Stored, Work};
use thinkcap_crds::Model;
use thinkcap_engine::{Engine, Sampling, Token};
use thinkcap_error::permanent;
use thinkcap_inputs::Places;
use thinkcap_sampling::{Counters, Interrupted, ModelText, Runner, Sampler, ThinkingFormat};
use thinkcap_store::{CampaignStore, OpenItem, PairRecords, Shard, check_records};

/// Ordinary text with digits, spaces and mathematics, on which tokenizers tend to differ.
const SAMPLE_TEXT: &str = "Find 12345 + x^2, if  x = \\frac{7}{2}.\n\nLet's think: 3.5² ≈ 12.25";

/// What an engine is started with.
pub struct EngineNeeds<'a> {
    pub model: &'a Model,
    /// The model's files. There are no weights among them when it has an endpoint.
    pub folder: &'a Path,
    /// The longest sequence of the whole campaign, so that a lack of room shows before the probe.
    pub longest: usize,
    /// A text and our ids for it, to check that a server tokenizes as we do.
    pub sample: (String, Vec<Token>),
}

/// Makes engines. Tests give their own.
pub trait Engines {
    /// Finds what can be found wrong with no GPU.
    fn check(&self, needs: &EngineNeeds) -> anyhow::Result<()>;
    fn start(&self, needs: &EngineNeeds) -> anyhow::Result<Box<dyn Engine>>;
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
        } else if task
            .cells()
            .is_some_and(|(_, all)| all.iter().any(|&b| b > spec.budgets.probe_top()))
        {
            return Err(permanent!("a target cannot be sampled without the hash of a freeze"));
        }
        match &task.work {
            Work::Prepare { .. } => self.prepare(),
            Work::Cells { pair, budgets, .. } => self.measure(&self.open(pair)?, budgets),
            Work::Scout { pair, budgets, traces, freeze } => {
                self.scout(&self.open(pair)?, budgets, *traces, freeze)
            }
            Work::Publish { freeze } => {
                let file = self.freeze_file.as_ref().context("no freeze was given to store")?;
                let bytes = std::fs::read(file).with_context(|| file.display().to_string())?;
                let freeze = Freeze::open(&bytes, freeze).map_err(|error| permanent!("{error}"))?;
                self.store.publish(&freeze).map(|()| Report::Published)
            }
        }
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

    /// Answers the chosen samples of this worker's items at every budget. `count` is how many are chosen.
    fn sample(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
        count: u64,
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<()> {
        let each = if pair.shares_traces() { 1 } else { budgets.len() as u64 };
        self.counters.update(|counts| counts.traces = count * each);
        let format = ThinkingFormat::pinned(&self.model()?.thinking, pair.model.markers.clone());
        let load = || self.sampler(pair, &format);
        match Runner::new(pair, &format, self.counters, self.stop, &load).run(
            self.shard(),
            budgets,
            chosen,
        ) {
            Err(error) if error.is::<Interrupted>() && self.counters.read().thinking_tokens > 0 => {
                Err(Interrupted { sampled: self.read_back(pair, Shard::ALL, |_| {})?.sampled }
                    .into())
            }
            ended => ended,
        }
    }

    /// Loads the model, once its files and the benchmark's are seen to be the pinned ones.
    fn sampler(&self, pair: &PairRecords, format: &ThinkingFormat) -> anyhow::Result<Sampler> {
        if !self.assignment.task.samples {
            return Err(permanent!(
                "records that the store had are gone; run `thinkcap retry` to sample them",
            ));
        }
        self.check_benchmark(pair)?;
        let (model, folder) = (self.model()?, self.model_folder()?);
        let text = ModelText::load(&folder, &model.thinking)?;
        let engine =
            self.engines.start(&needs(model, &folder, &text, format, pair.model.longest)?)?;
        let thinkcap_crds::Sampling { temperature, top_p, top_k } = model.sampling;
        Ok(Sampler { engine, text, sampling: Sampling { temperature, top_p, top_k } })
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
            stored.merge(pair.stored(&open));
            take(&open);
        }
        Ok(stored.as_of(self.store.freeze()?.as_ref(), &pair.names))
    }
}

fn needs<'a>(
    model: &'a Model,
    folder: &'a Path,
    text: &ModelText,
    format: &ThinkingFormat,
    longest: usize,
) -> anyhow::Result<EngineNeeds<'a>> {
    // Related models split words alike, and differ only in the ids of their markers.
    let sample = format.prompt_text(text, SAMPLE_TEXT)? + &text.decode(&format.markers.forced)?;
    let ids = text.encode(&sample)?;
    Ok(EngineNeeds { model, folder, longest, sample: (sample, ids) })
}
