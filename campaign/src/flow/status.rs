//! A campaign's status, from all that is known of it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use thinkcap_crds::{
    AdviceCall, CampaignStatus, Cell, CellState, Decision, FreezeRef, FullSampling, MeasuredModel,
    Model, Phase, Purchase, Traces, Usage, condition,
};

use super::conditions::{Milestones, conditions};
use super::plan::pair_of;
use super::{Campaign, Hold, Plan, Task, Work};
use crate::stats::measured;
use crate::{Evidence, Purpose};

/// Raise it when the same records would give another status. A status of an earlier version that
/// `thinkcap run` stored is then rebuilt from them.
pub const STATUS_VERSION: u32 = 3;

/// What only the operator or `thinkcap run` can see.
#[derive(Clone, Debug)]
pub struct Activity {
    pub now: Time,
    pub generation: Option<i64>,
    /// The ConfigMap that holds the freeze.
    pub config_map: Option<String>,
    pub running: Vec<Task>,
    pub problems: Vec<Problem>,
}

impl Activity {
    /// Nothing runs and nothing is wrong.
    pub fn idle(now: jiff::Timestamp) -> Self {
        let (running, problems) = Default::default();
        Self { now: Time(now), generation: None, config_map: None, running, problems }
    }
}

/// Something that keeps work from going on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The task that it concerns, unless it concerns the whole campaign.
    pub task: Option<Task>,
    /// The task has failed and waits for a retry. Otherwise it may yet heal.
    pub failed: bool,
    /// One word in UpperCamelCase.
    pub reason: String,
    /// The cause and the remedy.
    pub message: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.task {
            Some(task) => write!(f, "{task}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl Campaign<'_> {
    /// The status that goes with a plan. Times carry over from `previous`, so the status of a
    /// campaign in which nothing has changed equals the one before.
    pub fn status(
        &self,
        plan: &Plan,
        activity: &Activity,
        previous: Option<&CampaignStatus>,
    ) -> CampaignStatus {
        let pairs = self.evidence();
        let cells: Vec<Cell> = pairs.iter().flat_map(|pair| self.cells(pair, activity)).collect();
        let count = |state| cells.iter().filter(|cell| cell.state == state).count();
        let (complete, wanted) =
            (count(CellState::Complete), cells.len() - count(CellState::Skipped));
        let findings = self.freeze.map(|freeze| freeze.findings(&pairs)).unwrap_or_default();

        let freeze = previous.and_then(|status| status.freeze.clone()).or_else(|| {
            Some(FreezeRef {
                sha256: self.freeze?.sha256().to_owned(),
                frozen_at: Some(self.results.frozen_at.map_or(activity.now.clone(), Time)),
                config_map: activity.config_map.clone(),
            })
        });
        let was_frozen = previous.is_some_and(|status| status.holds(condition::FORECAST_FROZEN));
        let probe = &self.spec.budgets.probe;
        let could_pay = |target: &Decision| {
            target.measured_gain.is_none()
                && target.advice.is_some_and(|a| a.call != AdviceCall::Skip)
        };
        let is_unapproved = self.spec.purchase == Purchase::None && self.spec.approved.is_empty();
        let milestones = Milestones {
            probed: pairs.iter().all(|pair| probe.iter().all(|b| pair.cells.contains_key(b))),
            frozen: self.is_published() || (was_frozen && self.frozen_in_status),
            decided: matches!(plan, Plan::Done),
            needs_approval: is_unapproved && findings.decisions.iter().any(could_pay),
            cancelled: previous.and_then(|previous| self.cancellation(&cells, activity, previous)),
        };
        CampaignStatus {
            observed_generation: activity.generation,
            phase: phase(plan, activity, &milestones),
            progress: format!("{complete}/{wanted}"),
            verdict: findings.verdict(),
            conditions: conditions(&milestones, plan, activity, previous),
            freeze,
            models: self.spec.models.iter().filter_map(|model| self.measured(model)).collect(),
            cells,
            findings,
            usage: self.usage(&pairs),
        }
    }

    fn measured(&self, model: &Model) -> Option<MeasuredModel> {
        let pin = self.results.models.get(&model.name)?;
        Some(MeasuredModel {
            name: model.name.clone(),
            source: model.source.clone(),
            revision: pin.revision.clone(),
            weights: pin.weights.clone(),
            engine: model.engine,
            sampling: pin.sampling.unwrap_or(model.sampling.or(FullSampling::USUAL)),
        })
    }

    /// Says so if the last edit of the spec took back targets that were being bought. Applying the
    /// manifest again after `thinkcap buy` is such an edit.
    fn cancellation(
        &self,
        cells: &[Cell],
        activity: &Activity,
        previous: &CampaignStatus,
    ) -> Option<String> {
        if previous.observed_generation == activity.generation {
            let said =
                previous.conditions.iter().find(|c| c.type_ == condition::PURCHASE_CANCELLED);
            return Some(said?.message.clone());
        }
        let is_dropped = |(before, now): &(&Cell, &Cell)| {
            matches!(before.state, CellState::Pending | CellState::Running)
                && now.state == CellState::Skipped
        };
        let (dropped, purchase) =
            (previous.cells.iter().zip(cells).filter(is_dropped).count(), self.spec.purchase);
        // A purchase that samples also drops targets by itself.
        let by_edit = previous.freeze.is_some() && Purpose::of(purchase).is_none();
        (by_edit && dropped > 0).then(|| {
            format!(
                "an edit that left purchase at {purchase:?} stopped {dropped} unfinished target(s), \
                 whose work is kept; if the manifest was only applied again, set purchase or \
                 approved in it"
            )
        })
    }

    fn cells(&self, known: &Evidence, activity: &Activity) -> Vec<Cell> {
        let pair = pair_of(known);
        let breakage = self.results.pair(&pair).and_then(|results| results.breakage.as_ref());
        let wanted = match self.freeze {
            Some(freeze) => freeze.purchases(known, self.spec.purchase).budgets(),
            None if self.spec.purchase == Purchase::None => known.approved.clone(),
            None => self.spec.budgets.targets.clone(),
        };
        let cell = |budget: u32| {
            let has_cell =
                |task: &Task| task.all_cells().any(|(p, b)| *p == pair && b.contains(&budget));
            let mut failed = activity.problems.iter().filter(|t| t.failed).flat_map(|t| &t.task);
            let skipped = budget > self.spec.budgets.probe_top() && !wanted.contains(&budget);
            let summary = known.cells.get(&budget);
            let mut cell = Cell {
                model: pair.model.clone(),
                benchmark: pair.benchmark.clone(),
                budget,
                state: match () {
                    () if summary.is_some() => CellState::Complete,
                    () if skipped => CellState::Skipped,
                    () if failed.any(has_cell) => CellState::Failed,
                    () if activity.running.iter().any(has_cell) => CellState::Running,
                    () => CellState::Pending,
                },
                gpu_hours: known
                    .gpu_hours
                    .get(&budget)
                    .copied()
                    .or(summary.map(|_| 0.0))
                    .map(measured),
                ..Cell::default()
            };
            if let Some(summary) = summary {
                summary.fill(&mut cell);
            } else if let Some(breakage) = breakage.filter(|breakage| breakage.budget == budget) {
                cell.state = CellState::Failed;
                breakage.defects.fill(&mut cell);
            }
            cell
        };
        self.spec.budgets.all().map(cell).collect()
    }

    fn usage(&self, pairs: &[Evidence]) -> Usage {
        let (gpu_hours, gpu_hour_price) =
            (measured(self.spend.gpu_hours()), self.spec.execution.gpu_hour_price);
        let cost = gpu_hour_price.map(|price| measured(price * gpu_hours));
        let mut usage = Usage { gpu_hours, gpu_hour_price, cost, ..Usage::default() };
        for pair in pairs {
            let sampled = self.results.sampled(&pair_of(pair));
            let thinking = || pair.cells.values().map(|cell| cell.thinking_tokens());
            let in_cells: u64 = thinking().sum();
            // What a sample continued above the highest measured cell is in none of them.
            let distinct = match self.spec.traces {
                Traces::Shared => thinking().max().unwrap_or(0),
                Traces::Independent => in_cells,
            };
            usage.generated_thinking_tokens += sampled;
            usage.accepted_draft_tokens +=
                self.results.pair(&pair_of(pair)).map_or(0, |known| known.stored.accepted);
            usage.reused_thinking_tokens += in_cells - sampled.min(distinct);
        }
        usage
    }
}

fn phase(plan: &Plan, activity: &Activity, milestones: &Milestones) -> Phase {
    let scouts = |task: &Task| task.parts().any(|work| matches!(work, Work::Scout { .. }));
    match plan {
        Plan::Done => Phase::Complete,
        Plan::Hold(Hold::Suspended | Hold::SpendLimit | Hold::TokenLimit { .. }) => {
            Phase::Suspended
        }
        Plan::Hold(Hold::Stalled { .. }) => Phase::Stalled,
        _ if !activity.problems.is_empty() => Phase::Stalled,
        _ if !milestones.frozen => Phase::Probing,
        _ if plan.tasks().iter().any(scouts) => Phase::Scouting,
        _ => Phase::Buying,
    }
}
