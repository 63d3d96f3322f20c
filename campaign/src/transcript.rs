//! One trace as the model met it.

use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub model: String,
    pub benchmark: String,
    pub item: String,
    pub sample: u32,
    /// All that came before the first thinking token, or else only the question.
    pub prompt: String,
    pub prompt_is_exact: bool,
    pub gold: String,
    /// By rising budget.
    pub steps: Vec<TranscriptStep>,
}

/// A stretch of thinking, and the answer that was given at its end.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TranscriptStep {
    /// Several, once the thinking has ended by itself.
    pub budgets: Vec<u32>,
    /// What was thought since the step before.
    pub thinking: String,
    /// Counted from the start of the trace.
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    /// What thinkcap put between the thinking and the answer.
    pub inserted: String,
    /// What the model wrote from there on, with its own close if it ended its thinking.
    pub answer: String,
    /// False if the answer ran into `answerTokens`.
    pub finished: bool,
    pub extracted: Option<String>,
    pub correct: bool,
}
