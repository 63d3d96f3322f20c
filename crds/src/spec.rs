use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Benchmark, CampaignStatus, Execution, Model};

/// Runs a cheap probe of each model on each benchmark, freezes forecasts for the expensive
/// thinking budgets, and then runs those that `purchase` allows.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "thinkcap.dev",
    version = "v1alpha1",
    kind = "BudgetCampaign",
    shortname = "bc",
    namespaced,
    status = "CampaignStatus",
    derive = "PartialEq"
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct CampaignSpec {
    /// The models to measure. Each is paired with every benchmark.
    pub models: Vec<Model>,
    /// The benchmarks to measure them on.
    pub benchmarks: Vec<Benchmark>,
    /// The thinking budgets, in tokens.
    #[serde(default)]
    pub budgets: Budgets,
    /// Seeds all sampling, and the order of multiple-choice options.
    #[serde(default)]
    pub seed: u32,
    /// Whether the budgets of a pair share their thinking.
    #[serde(default)]
    pub traces: Traces,
    /// The thresholds of the buy rule.
    #[serde(default)]
    pub rule: RuleSettings,
    /// Which targets to run after the freeze. It can be changed later.
    pub purchase: Purchase,
    /// Targets that are bought in full, whatever `purchase` says. It can be changed later.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<Approval>,
    /// Where records are kept. Needed on a cluster; `thinkcap run` has `--store`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<Store>,
    /// How the work is run. It can be changed later.
    #[serde(default)]
    pub execution: Execution,
}

impl CampaignSpec {
    /// A pair's approved targets, rising.
    pub fn approved_for(&self, model: &str, benchmark: &str) -> Vec<u32> {
        let own =
            self.approved.iter().filter(|cell| cell.model == model && cell.benchmark == benchmark);
        let is_approved = |budget: &u32| own.clone().any(|cell| cell.budget == *budget);
        self.budgets.targets.iter().copied().filter(is_approved).collect()
    }
}

impl Model {
    /// The GPUs that a pod which samples it holds. An endpoint's are somebody else's.
    pub fn gpus_held(&self) -> u32 {
        if self.endpoint.is_some() { 0 } else { self.gpus.unwrap_or(1) }
    }
}

/// The thinking budgets, in tokens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(!deny_unknown_fields)]
pub struct Budgets {
    /// The cheap budgets, rising. The last is the probe top.
    pub probe: Vec<u32>,
    /// The expensive budgets that are forecast, rising, all above the probe top.
    pub targets: Vec<u32>,
    /// The most tokens that an answer may take once thinking has ended.
    pub answer_tokens: u32,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            probe: vec![0, 512, 1024, 2048, 4096],
            targets: vec![8192, 16384, 32768],
            answer_tokens: 4096,
        }
    }
}

impl Budgets {
    /// The highest probe budget.
    pub fn probe_top(&self) -> u32 {
        self.probe.last().copied().unwrap_or(0)
    }

    /// The probe budgets and then the targets.
    pub fn all(&self) -> impl Iterator<Item = u32> + Clone + '_ {
        self.probe.iter().chain(&self.targets).copied()
    }
}

/// `Shared` samples each trace once and answers it at every budget. `Independent` samples every
/// cell afresh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Traces {
    #[default]
    Shared,
    Independent,
}

/// The thresholds of the buy rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(!deny_unknown_fields)]
pub struct RuleSettings {
    /// A pair is Hungry when its mean thinking at the probe top is at least this share of that budget.
    pub saturation: f64,
    /// The gains worth paying for, as fractions: 0.02 is two points. Purchases follow the first.
    pub deltas: Vec<f64>,
    /// Half the width of the 90% interval that `purchase: Estimate` aims for. By default 0.03, which
    /// is three points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
}

impl RuleSettings {
    pub const PRECISION: f64 = 0.03;
}

impl Default for RuleSettings {
    fn default() -> Self {
        Self { saturation: 0.9, deltas: vec![0.02, 0.05], precision: None }
    }
}

/// `None` stops at the frozen calls. `Rule` runs the targets that the study's rule says to buy.
/// `Scout` continues a random few traces first, and runs the targets that they show to be a Buy.
/// `Estimate` continues a sample of the traces until each target's accuracy is known to
/// `rule.precision`, and buys nothing more. `All` runs every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Purchase {
    None,
    Rule,
    Scout,
    Estimate,
    All,
}

/// One target cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Approval {
    /// The name of one of `models`.
    pub model: String,
    /// The name of one of `benchmarks`.
    pub benchmark: String,
    /// One of `budgets.targets`.
    pub budget: u32,
}

/// Where records are kept: give either `claimName` or `url`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Store {
    /// A PersistentVolumeClaim, which must be ReadWriteMany if pods run on several nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim_name: Option<String>,
    /// An object store: `s3://bucket/prefix`, `gs://…` or `az://…`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// A Secret whose keys are the store's settings, such as `AWS_ACCESS_KEY_ID`. Without it the
    /// pod's service account is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
}

/// One key of a Secret in the campaign's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct SecretKey {
    /// The Secret's name.
    pub name: String,
    /// The key inside it.
    pub key: String,
}
