//! How an item's thinking, answers and grades are named, held and stored.

mod item;
mod key;
mod log;
pub mod segment;

use crate::Token;
pub use item::ItemRecords;
pub use key::Key;
pub use log::Log;
use serde::{Deserialize, Serialize};

/// One line of a segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// Sampled thinking, from `offset` on. A trace that ended has the token that ended it last.
    Stretch {
        trace: Key,
        offset: usize,
        ids: Vec<Token>,
    },
    /// An answer so far.
    #[serde(rename = "draft")]
    PartialAnswer {
        answer: Key,
        ids: Vec<Token>,
    },
    Answer(Answer),
    Grade(Grade),
}

/// What the model said once its thinking had ended or been cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub key: Key,
    pub trace: Key,
    pub sample: u32,
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    /// The hash of the ids between the prompt and the answer, as the engine was given them.
    pub context: Key,
    pub ids: Vec<Token>,
    /// What is graded: the inserted text that leads into the answer, and the answer.
    pub text: String,
}

/// One version of one grader's verdict on an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub key: Key,
    pub extracted: Option<String>,
    pub correct: bool,
}
