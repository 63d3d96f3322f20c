use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, Basis};

/// Whether this step up the ladder pays. A target is a Buy when it, or a higher target, beats the
/// best of all lower budgets from the probe top on by the first delta.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    /// `Unsure` when the evidence at hand cannot tell.
    pub call: AdviceCall,
    /// The weakest evidence that the call needs. For `Unsure`, the evidence at hand.
    pub basis: AdviceBasis,
    /// For `Unsure`: the forecast cost of measuring the pair's other targets, beyond its Buys. That
    /// settles every `Unsure` of the pair, and a sample may do so for less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_to_settle: Option<Amount>,
}

/// Whether a step up the ladder pays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AdviceCall {
    Buy,
    Skip,
    Unsure,
}

/// What advice rests on, from the strongest evidence to the weakest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum AdviceBasis {
    Measured,
    Ceiling,
    Scout,
    Estimate,
    Forecast,
}

/// A target's accuracy on these items and seeds, by the strongest evidence on it. It never counts
/// on more thinking from a trace that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Expected {
    /// The accuracy of the whole cell.
    pub accuracy: f64,
    /// That less the accuracy at the probe top.
    pub gain: f64,
    /// The low end of the accuracy's 90% interval. Absent where there is no doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    /// The high end of the accuracy's 90% interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    /// Where it comes from. Absent when it is measured.
    #[serde(default, skip_serializing_if = "Basis::is_measured")]
    pub basis: Basis,
}

/// The accuracy of a whole cell, estimated from a sample of its capped traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    /// The estimated accuracy.
    pub accuracy: f64,
    /// The low end of its 90% interval.
    pub low: f64,
    /// The high end of its 90% interval.
    pub high: f64,
    /// Tokens that were sampled beyond the probe top, up to this budget.
    pub thinking_tokens: u64,
    /// The capped traces that were continued to this budget as a sample. With none, the cell is
    /// whole, or so few traces are capped that the interval is certain.
    pub traces: u64,
}
