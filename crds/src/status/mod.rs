//! What a campaign reports. Accuracies, gains and rates are fractions.

mod advice;
mod cell;
mod cost;
mod decision;
mod findings;
mod model;
mod pair;
mod score;

pub use advice::*;
pub use cell::*;
pub use cost::*;
pub use decision::*;
pub use findings::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
pub use model::*;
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
    pub const AWAITING_APPROVAL: &str = "AwaitingApproval";
    /// Present only while it holds.
    pub const PURCHASE_CANCELLED: &str = "PurchaseCancelled";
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
    /// How many targets have each advice, such as `3 Buy, 2 Skip, 1 Unsure`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// ProbeComplete, ForecastFrozen, Decided, Ready, Reconciling, Stalled and AwaitingApproval.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The frozen forecasts. Once set, it never changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub freeze: Option<FreezeRef>,
    /// The models that have been prepared, in the order of the spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<MeasuredModel>,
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
        (self.usage.gpu_hours, self.usage.gpu_hour_price, self.usage.cost) = (0.0, None, None);
        let of_targets = self.findings.decisions.iter_mut().flat_map(|target| {
            let to_settle =
                target.advice.as_mut().and_then(|advice| advice.cost_to_settle.as_mut());
            [target.measured_cost.as_mut(), target.remaining_cost.as_mut(), to_settle]
        });
        let totals = self.findings.costs.iter_mut().flat_map(|costs| {
            let Costs { model: _, probe, targets, to_buy, to_settle, saved } = costs;
            [probe, targets, to_buy, to_settle, saved]
        });
        of_targets.flatten().chain(totals).for_each(|amount| amount.gpu_hours = None);
        self.cells.iter_mut().for_each(|cell| cell.gpu_hours = None);
        self.findings.probe_costs.iter_mut().for_each(|cost| cost.gpu_hours = None);
        for cost in self.findings.decisions.iter_mut().flat_map(|decision| &mut decision.cost) {
            *cost =
                CostForecast { thinking_tokens: cost.thinking_tokens, ..CostForecast::default() };
        }
        self
    }
}

/// The campaign's state in one word. It is `Scouting` while the scout or an estimate takes a sample.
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
    /// `execution.gpuHourPrice`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_hour_price: Option<f64>,
    /// The GPU-hours at that price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Thinking tokens that this campaign sampled.
    pub generated_thinking_tokens: u64,
    /// Thinking tokens of measured cells that came from a lower budget or an earlier campaign.
    pub reused_thinking_tokens: u64,
    /// Tokens that the embedded engine drafted and kept, and so took no step of their own.
    pub accepted_draft_tokens: u64,
}
