use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One model on one benchmark at one thinking budget. The figures are absent until it is measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cell {
    /// The model's name.
    pub model: String,
    /// The benchmark's name.
    pub benchmark: String,
    /// The thinking budget, in tokens.
    pub budget: u32,
    /// How far the cell has come.
    pub state: CellState,
    /// Items times seeds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub responses: Option<u64>,
    /// The share of responses that are right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// The standard error of the accuracy, with an item's seeds counted as one cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<f64>,
    /// The mean number of thinking tokens that were really sampled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_thinking_tokens: Option<f64>,
    /// The share of responses whose close was forced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap_hit_rate: Option<f64>,
    /// The share of responses whose stored ids show that the cap was exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap_fidelity: Option<f64>,
    /// The share of responses in which the grader found no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_answer_rate: Option<f64>,
    /// The share of answers that were cut off at `answerTokens`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_off_rate: Option<f64>,
    /// The share of responses whose turn ended while they were still thinking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unclosed_rate: Option<f64>,
    /// GPU-hours spent on this cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_hours: Option<f64>,
}

/// `Pending` waits its turn or the freeze. `Skipped` is a target that is not bought. `Partial` has
/// some of its records, and no figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CellState {
    #[default]
    Pending,
    Running,
    Complete,
    Skipped,
    Partial,
    Failed,
}
