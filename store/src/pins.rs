//! The models and benchmarks of a campaign, as it first saw them. They are written once.

use serde::{Deserialize, Serialize};
use thinkcap_campaign::{BenchmarkPin, ModelPin};
use thinkcap_crds::GraderKind;
use thinkcap_error::permanent;

use crate::records::Key;
use crate::{CampaignStore, Items, Token};

/// How one model's thinking ends, in its own ids. Records can be read with this alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Markers {
    /// Closes Native thinking. A Prompted model has none.
    pub close: Option<Token>,
    /// Each of these ends the model's turn.
    pub turn_ends: Vec<Token>,
    /// Inserted at the cap, and after a Prompted model's turn.
    pub forced: Vec<Token>,
    /// The end of the inserted text, which is the start of the answer.
    pub lead: String,
}

impl Markers {
    /// The tokens that end thinking.
    pub fn ends(&self) -> impl Iterator<Item = Token> {
        self.close.into_iter().chain(self.turn_ends.iter().copied())
    }
}

/// A model as a campaign first saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PinnedModel {
    pub pin: ModelPin,
    /// The hash of all that shapes a trace, apart from its question and its sample number.
    pub sampler: Key,
    pub markers: Markers,
    /// The hash of the store's copy of its tokenizer.
    pub tokenizer_file: String,
    /// The longest sequence that the campaign can ask of it.
    pub longest: usize,
}

/// A benchmark as a campaign first saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PinnedBenchmark {
    pub pin: BenchmarkPin,
    pub revision: Option<String>,
    pub grader: GraderKind,
    /// The version of the graders that the campaign began with.
    pub grader_version: u32,
}

/// The error for a model or a benchmark that is not the pinned one.
pub fn changed(what: &str, name: &str) -> anyhow::Error {
    permanent!(
        "{what} {name} has changed since this campaign began; restore it, or give the campaign a \
         new name, which reuses the records that still apply"
    )
}

pub(crate) fn model_file(name: &str) -> String {
    format!("models/{name}.json")
}

pub(crate) fn benchmark_file(name: &str) -> String {
    format!("benchmarks/{name}.json")
}

impl CampaignStore {
    pub fn model(&self, name: &str) -> anyhow::Result<Option<PinnedModel>> {
        self.get(&model_file(name))
    }

    pub fn benchmark(&self, name: &str) -> anyhow::Result<Option<PinnedBenchmark>> {
        self.get(&benchmark_file(name))
    }

    /// Fails if the campaign began with another model of this name.
    pub fn pin_model(&self, name: &str, model: &PinnedModel) -> anyhow::Result<()> {
        let pinned = self.pin(&model_file(name), model)?;
        if pinned == *model { Ok(()) } else { Err(changed("model", name)) }
    }

    /// Keeps its items too. Fails if the campaign began with other items under this name.
    pub fn pin_benchmark(
        &self,
        name: &str,
        benchmark: &PinnedBenchmark,
        items: &Items,
    ) -> anyhow::Result<()> {
        self.keep_items(items)?;
        let pinned = self.pin(&benchmark_file(name), benchmark)?;
        if pinned.pin == benchmark.pin { Ok(()) } else { Err(changed("benchmark", name)) }
    }
}
