//! What follows when a worker fails. The operator and `thinkcap run` both ask here.

use thinkcap_crds::CampaignSpec;

use super::{Results, Task};

const RETRIES_PER_SHARD: u32 = 3;

/// How many of a task's workers may fail before it is given up. An interruption is no failure.
pub fn retries(task: &Task) -> u32 {
    RETRIES_PER_SHARD * task.shards
}

/// What to do about a task whose worker failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFailure {
    /// Run the worker again.
    Retry,
    /// Drop the task. The next plan has another in its place.
    Replan,
    /// Stall until a person acts.
    GiveUp,
}

impl Results {
    /// `failures` counts this one. `permanent` means that a worker said a retry cannot help.
    pub fn record_failure(
        &mut self,
        spec: &CampaignSpec,
        task: &Task,
        failures: u32,
        permanent: bool,
    ) -> AfterFailure {
        match permanent {
            true if self.doubt_stored(spec, task) => AfterFailure::Replan,
            false if failures <= retries(task) => AfterFailure::Retry,
            _ => AfterFailure::GiveUp,
        }
    }
}
