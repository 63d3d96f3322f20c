use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Amount {
    /// In thinking tokens. A shared trace counts once.
    pub thinking_tokens: u64,
    /// In GPU-hours. Absent where a probe used no GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_hours: Option<f64>,
}

/// Where the cost of measuring every cell goes. The first two parts are measured, and the others
/// are forecast.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    /// The model's name. Absent in the entry for all models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The probe.
    pub probe: Amount,
    /// The whole cells and the samples beyond the probe top.
    pub targets: Amount,
    /// What is left to pay to measure every Buy.
    pub to_buy: Amount,
    /// What is left beyond that in the pairs that have an Unsure.
    pub to_settle: Amount,
    /// What is left in the other pairs, and the Skips therefore save.
    pub saved: Amount,
}
