//! The models and benchmarks of a campaign, as it first saw them. They are written once.

use serde::{Deserialize, Serialize};
use thinkcap_campaign::{BenchmarkPin, ModelPin};
use thinkcap_crds::GraderKind;
use thinkcap_error::permanent;

use crate::records::Key;
use crate::{CampaignStore, Items, Token};

/// How one model's thinking ends, in its own ids. Records can be read with this alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Markers {
    /// A Prompted model has none.
    pub close: Option<Close>,
    /// Each of these ends the model's turn.
    pub turn_ends: Vec<Token>,
    /// Inserted at the cap, and after a Prompted model's turn.
    pub forced: Vec<Token>,
    /// The end of the inserted text, which is the start of the answer.
    pub lead: String,
}

/// What closes Native thinking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Close {
    Token(Token),
    /// Text of several tokens. A model may split it in many ways, and its first and last tokens may
    /// merge with the text around it.
    Text {
        text: String,
        /// The same in the letters of the tokenizer's vocabulary, such as `Ċ` for a new line.
        spelling: String,
        /// Every token that can be a part of it, with its own spelling, in the order of their ids.
        pieces: Vec<(Token, String)>,
    },
}

impl Close {
    /// The spelling of a token that can be a part of a close of several tokens.
    pub fn piece(&self, id: Token) -> Option<&str> {
        let Self::Text { pieces, .. } = self else { return None };
        pieces.binary_search_by_key(&id, |piece| piece.0).ok().map(|at| pieces[at].1.as_str())
    }
}

impl Markers {
    /// The tokens that end thinking whatever came before them.
    pub fn ends(&self) -> impl Iterator<Item = Token> {
        let close = match self.close {
            Some(Close::Token(id)) => Some(id),
            _ => None,
        };
        close.into_iter().chain(self.turn_ends.iter().copied())
    }
}

/// What is inserted in place of a model's `forced` and `lead` on the benchmarks of one grader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraderClose {
    pub grader: GraderKind,
    pub forced: Vec<Token>,
    pub lead: String,
}

/// A model as a campaign first saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PinnedModel {
    pub pin: ModelPin,
    /// The hash of all that shapes a trace, apart from its question and its sample number.
    pub sampler: Key,
    pub markers: Markers,
    /// For the graders whose answers do not go in a box.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closes: Vec<GraderClose>,
    /// Added to a prompt that does not end with it. The first release did not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<String>,
    /// Some question holds the text of a control token, which is encoded as ordinary text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub escapes: bool,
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

/// What a model's folder looked like when its weights were hashed. Workers that find it the same do
/// not hash them again.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct HashedFolder {
    pub stamp: String,
    pub weights: String,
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

    /// It only saves time, so one that cannot be read is as good as none.
    pub fn hashed_folder(&self, model: &str) -> Option<HashedFolder> {
        self.get(&format!("hashed/{model}.json")).ok().flatten()
    }

    pub fn keep_hashed_folder(&self, model: &str, folder: &HashedFolder) -> anyhow::Result<()> {
        if self.hashed_folder(model).as_ref() == Some(folder) {
            return Ok(());
        }
        self.put(&format!("hashed/{model}.json"), folder)
    }

    /// Fails if the campaign began with another model of this name.
    pub fn pin_model(&self, name: &str, model: &PinnedModel) -> anyhow::Result<()> {
        let pinned = self.pin(&model_file(name), model)?;
        if pinned == *model { Ok(()) } else { Err(changed("model", name)) }
    }

    /// Fails unless this is what the model's endpoint said that it served when it was first asked.
    pub fn pin_server(&self, name: &str, served: &str) -> anyhow::Result<()> {
        #[derive(Serialize, Deserialize)]
        struct Server {
            served: String,
        }
        let first = self
            .pin(&format!("servers/{name}.json"), &Server { served: served.to_owned() })?
            .served;
        match first == served {
            true => Ok(()),
            false => Err(changed(
                "the server of model",
                &format!("{name}, which served {first} and now serves {served},"),
            )),
        }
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
