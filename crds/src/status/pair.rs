use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shape;

/// What holds for one model on one benchmark, across its budgets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairFindings {
    /// The model's name.
    pub model: String,
    /// The benchmark's name.
    pub benchmark: String,
    /// The highest probe budget.
    pub probe_top: u32,
    /// The model is a holdout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holdout: bool,
    /// Reasons to read this pair's screen or curve with care.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// The frozen curve and its 90% band.
    pub curve: CurveBand,
    /// The smallest budget whose accuracy is within a point of the best one's.
    pub best_budget: u32,
    /// The weakest evidence that the best budget rests on.
    pub best_budget_basis: Basis,
}

/// `UntestedMargin`: saturation is between 86.4% and 92.8%, where the screen has not been tested.
/// `StillCapped`: the pair is Indifferent, but at least a fifth of its responses hit the cap at the
/// probe top. `AllWrong`, `AllCorrect`, `FlatProbe` and `TokensBarelyDiffer` say why the curve is
/// flat. `FallingProbe`: accuracy falls with thinking. `Unvalidated`: too few distinct probe cells
/// to hold one out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Flag {
    UntestedMargin,
    StillCapped,
    AllWrong,
    AllCorrect,
    FlatProbe,
    TokensBarelyDiffer,
    FallingProbe,
    Unvalidated,
}

/// Points along a frozen curve, from the lowest probe cell above 0 to the highest target. The four
/// lists have the same length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CurveBand {
    /// The shape that held-out validation chose.
    pub shape: Shape,
    /// Thinking tokens, rising, evenly spaced on a logarithmic axis.
    pub tokens: Vec<u32>,
    /// The curve's accuracy at each.
    pub accuracy: Vec<f64>,
    /// The low end of the 90% prediction interval at each.
    pub low: Vec<f64>,
    /// The high end of the 90% prediction interval at each.
    pub high: Vec<f64>,
}

/// Where a figure comes from, from the strongest evidence to the weakest.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Basis {
    #[default]
    Measured,
    Estimate,
    Scout,
    Survival,
    Curve,
}

impl Basis {
    pub fn is_measured(&self) -> bool {
        *self == Self::Measured
    }
}
