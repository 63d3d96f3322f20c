//! What a worker says while it runs and when it ends. Its report fits a pod's termination message.

use serde::{Deserialize, Serialize};
use thinkcap_crds::{Budgets, FullSampling};

use super::{Pair, Sampled};
use crate::{Breakage, Freeze, Look, Summary};

/// The exit codes of a worker, beside 0.
pub mod exit_code {
    /// Running the same assignment again may succeed.
    pub const RETRY: u8 = 1;
    /// Running it again cannot.
    pub const PERMANENT: u8 = 2;
    /// It was told to stop, and saved all of its work.
    pub const INTERRUPTED: u8 = 143;
}

/// The first release's workers did not say which version of the graders they had.
fn first_released_grader() -> u32 {
    2
}

/// The first release's tasks had one pair, and its workers gave one number.
fn one_or_more<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<u64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Numbers {
        One(u64),
        More(Vec<u64>),
    }
    Ok(match Numbers::deserialize(from)? {
        Numbers::One(number) => vec![number],
        Numbers::More(numbers) => numbers,
    })
}

/// What one worker did. `grader` is its version of the graders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    /// `benchmarks` is in the order of the spec.
    Prepared {
        model: ModelPin,
        grader: u32,
        benchmarks: Vec<(BenchmarkPin, Stored)>,
        #[serde(default)]
        size: Option<ModelSize>,
        #[serde(default)]
        earlier: Earlier,
    },
    /// `summaries` is in the order of the task's budgets.
    Measured {
        summaries: Vec<Summary>,
        #[serde(rename = "holdings")]
        stored: Stored,
        #[serde(default = "first_released_grader")]
        grader: u32,
    },
    Scouted {
        looks: Vec<Look>,
        #[serde(rename = "holdings")]
        stored: Stored,
        #[serde(default = "first_released_grader")]
        grader: u32,
    },
    Published,
    /// The answers are stored, and wait for a task that runs their programs or asks their judge.
    Ungraded {
        stored: Stored,
    },
    /// It sampled nothing, because another campaign is sampling the same traces.
    Busy {
        campaign: String,
    },
    /// It has no GPU, and the store lacks something that it was to read.
    Unsampled,
    /// It did nothing, because its graders are newer than those that the probe was graded by.
    NewerGraders {
        grader: u32,
    },
    /// It stopped early, because its responses show that the measurement is broken.
    Broken {
        breakage: Breakage,
        sampled: u64,
    },
    /// Of a model's task, in the order of its parts. It stopped early if one of them is `broken`.
    Sampled {
        pairs: Vec<Sampled>,
        broken: Option<(usize, Breakage)>,
    },
    /// It was told to stop. `sampled` is as in [`Stored`] for each whole pair of the task, and empty if
    /// unchanged.
    Stopped {
        #[serde(deserialize_with = "one_or_more")]
        sampled: Vec<u64>,
    },
    /// Names the cause and the remedy. The exit code says whether to try again.
    Failed {
        message: String,
    },
}

/// What the store remembers of an earlier campaign of this name and experiment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    pub frozen: Option<jiff::Timestamp>,
    /// The model's GPU-seconds, on the probe and on the targets.
    pub spent: [u32; 2],
}

/// Exactly which model a campaign measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub weights: String,
    pub tokenizer: String,
    /// The hub commit of the model's `tokenizer`, if that is another repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokenizer_revision: Option<String>,
    /// What the server at its endpoint says that it serves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<String>,
    /// Absent in a campaign that the first release began, which sampled as its experiment says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampling: Option<FullSampling>,
}

/// What the pods that sample a model are sized by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelSize {
    /// The tokens that a server must hold for one sample.
    pub context: u32,
    pub weight_bytes: u64,
}

/// Exactly which items a campaign asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BenchmarkPin {
    pub sha256: String,
    pub items: u64,
    pub seeds: u32,
    /// How many choices a multiple-choice item has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<u32>,
}

/// What the store holds for a pair, or for one shard of it. It is written as a list, so that twenty fit
/// a report, and read as a list or by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "(u32, bool, u64, u64)")]
pub struct Stored {
    /// Bit `i` is set when the campaign's `i`th budget needs no more sampling.
    #[serde(rename = "stored")]
    pub budgets: u32,
    /// Some trace goes beyond the probe top.
    pub beyond: bool,
    /// The thinking tokens that this campaign sampled.
    pub sampled: u64,
    /// The draft tokens that its engines accepted.
    #[serde(default)]
    pub accepted: u64,
}

impl From<Stored> for (u32, bool, u64, u64) {
    fn from(Stored { budgets, beyond, sampled, accepted }: Stored) -> Self {
        (budgets, beyond, sampled, accepted)
    }
}

impl Stored {
    /// The starting value to merge items into.
    pub const OF_NO_ITEMS: Self =
        Self { budgets: u32::MAX, beyond: false, sampled: 0, accepted: 0 };

    /// The value of `budgets` in which the budgets that pass the test are set.
    pub fn mask(budgets: &Budgets, is_stored: impl Fn(u32) -> bool) -> u32 {
        budgets.all().enumerate().map(|(bit, budget)| u32::from(is_stored(budget)) << bit).sum()
    }

    /// Whether none of these budgets needs more sampling.
    pub(super) fn has(self, all: &Budgets, budgets: &[u32]) -> bool {
        let wanted = Self::mask(all, |budget| budgets.contains(&budget));
        self.budgets & wanted == wanted
    }

    /// Once there is a freeze, it says whether the pair was blind, whatever has been sampled since.
    pub fn as_of(self, freeze: Option<&Freeze>, pair: &Pair) -> Self {
        let beyond =
            freeze.map_or(self.beyond, |freeze| !freeze.blind(&pair.model, &pair.benchmark));
        Self { beyond, ..self }
    }

    /// Adds what is stored for other items.
    pub fn merge(&mut self, other: Self) {
        self.budgets &= other.budgets;
        self.beyond |= other.beyond;
        self.sampled += other.sampled;
        self.accepted += other.accepted;
    }
}

/// How far a running worker has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// A model is loaded, so there may be work to save.
    pub loaded: bool,
    /// The GPUs that the worker's own engine uses.
    pub gpus: u32,
    /// The traces that the assignment covers.
    pub traces: u64,
    /// Those that need nothing more.
    pub traces_done: u64,
    /// Answers that this worker took.
    pub answers: u64,
    /// Those whose close was forced.
    pub cap_hits: u64,
    pub thinking_tokens: u64,
    pub answer_tokens: u64,
}

/// What a model's files say that a first manifest should allow for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelTraits {
    /// It thinks between markers of its own.
    pub thinks: bool,
    pub context_length: Option<usize>,
    /// The embedded engine cannot run it.
    pub needs_server: bool,
}
