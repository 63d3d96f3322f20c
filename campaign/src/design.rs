//! The part of an experiment that the science reads, and all that is known of a pair.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thinkcap_crds::{CampaignSpec, RuleSettings, Traces};

use crate::{Look, Purpose, Summary};

/// The budgets and the rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// Rising.
    pub probe: Vec<u32>,
    /// Rising, and all above the probe top.
    pub targets: Vec<u32>,
    /// Every budget is cut from the same traces.
    pub paired: bool,
    pub saturation: f64,
    /// Purchases follow the first.
    pub deltas: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
}

impl Design {
    pub fn of(spec: &CampaignSpec) -> Self {
        Self {
            probe: spec.budgets.probe.clone(),
            targets: spec.budgets.targets.clone(),
            paired: spec.traces == Traces::Shared,
            saturation: spec.rule.saturation,
            deltas: spec.rule.deltas.clone(),
            precision: spec.rule.precision,
        }
    }

    /// The delta that advice and purchases follow.
    pub fn delta(&self) -> f64 {
        self.deltas.first().copied().unwrap_or(1.0)
    }

    pub fn precision(&self) -> f64 {
        self.precision.unwrap_or(RuleSettings::PRECISION)
    }

    pub fn probe_top(&self) -> u32 {
        self.probe.last().copied().unwrap_or(0)
    }

    /// The lower cells that a cell's summary is made with: the nearest probe budget below it.
    pub fn compared_with(&self, budget: u32) -> Vec<u32> {
        self.probe.iter().copied().rfind(|&lower| lower < budget).into_iter().collect()
    }
}

/// All that is known of a pair.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub model: String,
    pub benchmark: String,
    pub holdout: bool,
    /// No token beyond the probe top was in the store before the freeze, if that is known.
    pub blind: Option<bool>,
    /// How many options a multiple-choice item has.
    pub options: Option<u32>,
    /// Whole cells only, by budget.
    pub cells: BTreeMap<u32, Summary>,
    /// The samples that were asked for, even if they need no trace.
    pub sampling: Vec<Purpose>,
    /// What they have shown.
    pub looks: Vec<Look>,
    /// The targets that are bought whatever the purchase.
    pub approved: Vec<u32>,
    /// By budget.
    pub gpu_hours: BTreeMap<u32, f64>,
}
