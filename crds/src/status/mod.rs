//! What a campaign reports. Accuracies, gains and rates are fractions.

mod cell;
mod decision;
mod findings;
mod pair;
mod score;

pub use cell::*;
pub use decision::*;
pub use findings::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
pub use pair::*;
use schemars::JsonSchema;
pub use score::*;
use serde::{Deserialize, Serialize};

/// The types of a campaign's conditions.
pub mod condition {
    pub const PROBE_COMPLETE: &str = "ProbeComplete";
    pub const FORECAST_FROZEN: &str = "ForecastFrozen";
    pub const DECIDED: &str = "Decided";
    pub const READY: &str = "Ready";
    pub const RECONCILING: &str = "Reconciling";
    pub const STALLED: &str = "Stalled";
}

/// How far a campaign has come, and what it has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CampaignStatus {
    /// The generation of the spec that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The campaign's state in one word.
    pub phase: Phase,
    /// Measured cells out of those that the campaign means to run, such as `12/20`.
    #[serde(default)]
    pub progress: String,
    /// The calls that purchases follow, such as `3 Buy, 3 Skip`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// ProbeComplete, ForecastFrozen, Decided, Ready, Reconciling and Stalled.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The frozen forecasts. Once set, it never changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub freeze: Option<FreezeRef>,
    /// Each pair at each budget.
    #[serde(default)]
    pub cells: Vec<Cell>,
    #[serde(flatten)]
    pub findings: Findings,
    /// What this campaign really sampled. Reused records count for nothing.
    #[serde(default)]
    pub usage: Usage,
}

impl CampaignStatus {
    /// Whether the condition of this type is true.
    pub fn holds(&self, type_: &str) -> bool {
        self.conditions.iter().any(|c| c.type_ == type_ && c.status == "True")
    }

    /// Leaves out all that is computed from measured GPU time, which records cannot show.
    pub fn without_spend(mut self) -> Self {
        self.usage.gpu_hours = 0.0;
        self.cells.iter_mut().for_each(|cell| cell.gpu_hours = None);
        self.findings.probe_costs.iter_mut().for_each(|cost| cost.gpu_hours = None);
        for cost in self.findings.decisions.iter_mut().flat_map(|decision| &mut decision.cost) {
            *cost =
                CostForecast { thinking_tokens: cost.thinking_tokens, ..CostForecast::default() };
        }
        self
    }
}

/// The campaign's state in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Probing,
    Scouting,
    Buying,
    Complete,
    Suspended,
    Stalled,
}

/// Identifies the frozen forecasts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FreezeRef {
    /// The SHA-256 of the freeze document.
    pub sha256: String,
    /// When it was frozen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen_at: Option<Time>,
    /// The immutable ConfigMap that holds the document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
}

/// What a campaign has spent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// GPU-hours of every attempt, failed and preempted ones too.
    pub gpu_hours: f64,
    /// Thinking tokens that this campaign sampled.
    pub generated_thinking_tokens: u64,
    /// Thinking tokens of measured cells that came from a lower budget or an earlier campaign.
    pub reused_thinking_tokens: u64,
}
