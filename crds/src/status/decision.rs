use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Advice, Amount, Estimate, Expected};

/// Whether one target budget is worth buying for one pair.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// The model's name.
    pub model: String,
    /// The benchmark's name.
    pub benchmark: String,
    /// The target budget, in tokens.
    pub budget: u32,
    /// What to do about it. Absent in a status that an earlier release saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
    /// Its accuracy by the strongest evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Expected>,
    /// Mean thinking tokens at the probe top, over that budget.
    pub saturation: f64,
    /// Whether the pair used up its allowance at the probe top.
    pub screen: Screen,
    /// No token beyond the probe top was in the store before the freeze. Absent for records that do
    /// not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blind: Option<bool>,
    /// The frozen curve at this budget.
    pub curve: CurveForecast,
    /// The share of responses that hit the cap at the probe top and were wrong. No gain can exceed
    /// it. Absent with independent traces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<f64>,
    /// The frozen survival forecast. Absent with independent traces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub survival: Option<SurvivalForecast>,
    /// What the scout has found so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scout: Option<ScoutEstimate>,
    /// What `purchase: Estimate` has found so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// What buying this target alone was forecast to cost, from the probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<CostForecast>,
    /// What it did cost beyond the probe, once the whole cell is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_cost: Option<Amount>,
    /// Until then, the forecast of what is left to pay for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remaining_cost: Option<Amount>,
    /// The gain in accuracy over the probe top, once the whole cell is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_gain: Option<f64>,
    /// The low end of where that gain would lie, 9 times in 10, on other items like these. Absent
    /// with one item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_low: Option<f64>,
    /// The high end of that range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_high: Option<f64>,
    /// Each rule's call at each delta, on the study's question: the gain over the probe top.
    pub calls: Vec<RuleCall>,
}

impl Decision {
    /// A rule's call at the first delta, which purchases follow.
    pub fn call(&self, rule: Rule) -> Option<&RuleCall> {
        self.calls.iter().find(|call| call.rule == rule)
    }
}

/// Whether a pair used up its allowance at the probe top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Screen {
    Hungry,
    #[default]
    Indifferent,
}

/// The frozen curve at one target's cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CurveForecast {
    /// The shape that held-out validation chose.
    pub shape: Shape,
    /// The forecast accuracy.
    pub accuracy: f64,
    /// The low end of the accuracy's 90% prediction interval.
    pub low: f64,
    /// The high end of the accuracy's 90% prediction interval.
    pub high: f64,
    /// The forecast accuracy less the measured accuracy at the probe top.
    pub gain: f64,
}

/// How accuracy grows with thinking tokens. `Flat` stands in where no curve can be fitted, and the
/// pair's flags say why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Shape {
    LogLinear,
    Logistic,
    PowerLaw,
    Hyperbolic,
    #[default]
    Flat,
}

/// The gain that is forecast from how many capped traces will end, and how many will turn right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SurvivalForecast {
    /// The forecast gain over the probe top.
    pub gain: f64,
    /// The low end of the gain's 90% interval.
    pub low: f64,
    /// The high end of the gain's 90% interval.
    pub high: f64,
}

/// The gain that is estimated from a random sample of continued traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoutEstimate {
    /// The estimated gain over the probe top.
    pub gain: f64,
    /// The low end of the gain's 90% interval.
    pub low: f64,
    /// The high end of the gain's 90% interval.
    pub high: f64,
    /// Tokens that the scout sampled beyond the probe top, up to this budget.
    pub thinking_tokens: u64,
    /// The capped traces that it continued. With none, the ceiling settled the call, and the gain
    /// is the survival forecast.
    pub traces: u64,
}

/// What one target is forecast to cost. Shared traces are paid for beyond the probe top only, and
/// a higher target's cost includes the lower ones' thinking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostForecast {
    /// The thinking tokens to be sampled.
    pub thinking_tokens: u64,
    /// GPU-hours, at the probe's own speed. Absent where the probe used no GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_hours: Option<f64>,
    /// The low end of the GPU-hours' 90% interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    /// The high end of the GPU-hours' 90% interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
}

/// One rule's call at one delta.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleCall {
    /// What made the call.
    pub rule: Rule,
    /// The gain that is worth paying for.
    pub delta: f64,
    /// Whether to buy.
    pub call: Call,
    /// How the call turned out, once that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// `Rule` is the screen and the curve together, and `CurveOnly` the curve alone. `Survival` is the
/// survival forecast, and `Scout` a sample of continued traces.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Rule {
    Rule,
    CurveOnly,
    Survival,
    Scout,
}

/// Whether to buy a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Call {
    Buy,
    Skip,
}

/// An `OverPromise` is a Buy that gained less than delta. An `UnderPromise` is a Skip that would
/// have gained at least delta.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Outcome {
    CorrectBuy,
    OverPromise,
    CorrectSkip,
    UnderPromise,
}
