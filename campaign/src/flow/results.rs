//! All that finished work has reported. It can be rebuilt from the store with no GPU.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thinkcap_crds::{Budgets, CampaignSpec};

use super::{BenchmarkPin, ModelPin, ModelSize, Pair, Report, Stored, Task, Work, experiment};
use crate::{Breakage, Look, Purpose, Summary};

/// All that finished work has reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    format: u32,
    pub(super) models: BTreeMap<String, ModelPin>,
    pub(super) benchmarks: BTreeMap<String, BenchmarkPin>,
    /// The version of the graders that every cell and look here was graded by.
    pub(super) grader: Option<u32>,
    #[serde(default)]
    sizes: BTreeMap<String, ModelSize>,
    pairs: BTreeMap<String, PairResults>,
    /// The hash of the freeze that the store holds.
    pub(super) published: Option<String>,
    /// When the freeze was first made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen_at: Option<jiff::Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PairResults {
    pub cells: BTreeMap<u32, Summary>,
    pub looks: Vec<Look>,
    #[serde(rename = "holdings")]
    pub stored: Stored,
    #[serde(default, skip_serializing_if = "Outdated::is_empty")]
    pub outdated: Outdated,
    /// Why a worker stopped early.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakage: Option<Breakage>,
    /// Work whose answers wait for a slow grader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ungraded: Option<Work>,
    /// The store may hold more than is known, so tasks try with no GPU until one finds that it does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_first: bool,
}

/// What is known to be stored, and is still to be read: it was measured with an earlier version of the
/// graders, or sampled by a model's task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Outdated {
    pub cells: BTreeSet<u32>,
    /// The purpose, the traces and the budget of each look.
    pub looks: BTreeSet<(Purpose, u64, u32)>,
}

impl Look {
    pub(super) fn size(&self) -> (Purpose, u64, u32) {
        (self.purpose, self.traces(), self.budget)
    }
}

impl Outdated {
    fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.looks.is_empty()
    }
}

/// Reports that cannot be true of their task. Nothing of them is recorded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReportError {
    #[error("the workers' reports do not match the task")]
    Mismatch,
    #[error("the cell at {budget} has {found} responses, not {expected}")]
    NotWhole { budget: u32, found: u64, expected: u64 },
    #[error("{0} changed during the campaign; restore it, or apply the campaign under a new name")]
    Changed(String),
    #[error(
        "records that the store had are gone; restore them, or apply the campaign under a new name"
    )]
    Gone,
}

impl Default for Results {
    fn default() -> Self {
        let (models, benchmarks, sizes, pairs) = Default::default();
        let (grader, published, frozen_at) = Default::default();
        Self { format: 1, models, benchmarks, grader, sizes, pairs, published, frozen_at }
    }
}

impl Results {
    /// Takes in a finished task's reports, one for each shard. Doing so twice changes nothing.
    pub fn record(
        &mut self,
        spec: &CampaignSpec,
        task: &Task,
        reports: &[Report],
    ) -> Result<(), ReportError> {
        if reports.len() != task.shards as usize {
            return Err(ReportError::Mismatch);
        }
        // One shard that ends early decides for the whole task.
        for report in reports {
            match (report, task.cells()) {
                (Report::Broken { breakage, sampled }, Some((pair, _))) => {
                    let stored = Stored { sampled: *sampled, ..Stored::default() };
                    self.note_stored(pair, stored).breakage = Some(breakage.clone());
                }
                (Report::Busy { .. }, _) => {
                    task.all_cells().for_each(|(pair, _)| self.entry(pair).reads_first = true);
                }
                (Report::NewerGraders { grader }, _) => _ = self.adopt_grader(*grader),
                _ => continue,
            }
            return Ok(());
        }
        if self.record_ungraded(task, reports) {
            return Ok(());
        }
        let recorded = match (&task.work, reports) {
            (_, [Report::Unsampled]) => self.record_unsampled(spec, task),
            (
                Work::Prepare { model: name },
                [Report::Prepared { model, grader, benchmarks, size, earlier }],
            ) => {
                self.sizes.extend(size.map(|size| (name.clone(), size)));
                self.record_pins(spec, name, model, *grader, benchmarks)?;
                self.frozen_at = earlier.frozen.or(self.frozen_at);
                // A report says which cells are stored, but not which tranches.
                for pair in Pair::all(spec).filter(|pair| pair.model == *name) {
                    let known = self.entry(&pair);
                    known.reads_first |= Purpose::of(spec.purchase).is_some()
                        && known.cells.is_empty()
                        && (earlier.frozen.is_some() || known.stored.beyond);
                }
                Ok(())
            }
            (Work::Cells { pair, budgets, .. }, _) => self.record_cells(pair, budgets, reports),
            (Work::Scout { pair, budgets, .. }, _) => self.record_looks(pair, budgets, reports),
            (Work::Model { parts, .. }, _) => self.record_parts(spec, parts, reports),
            (Work::Publish { freeze }, [Report::Published]) => {
                self.published = Some(freeze.clone());
                Ok(())
            }
            _ => Err(ReportError::Mismatch),
        };
        recorded.inspect(|()| self.record_graded(task))
    }

    /// Counts the tokens of a task that was stopped, since it may never run to its end.
    pub fn record_stop(&mut self, task: &Task, sampled: &[u64]) {
        for ((pair, _), &sampled) in task.all_cells().zip(sampled) {
            self.note_stored(pair, Stored { sampled, ..Stored::default() });
        }
    }

    /// For a task that succeeded but whose reports are lost: its cells are then read back from the
    /// store by a task with no GPU. Other tasks only need to run again.
    pub fn presume_stored(&mut self, spec: &CampaignSpec, task: &Task) {
        for work in task.parts() {
            if let Work::Cells { pair, budgets, .. } = work {
                self.entry(pair).stored.budgets |= mask(&spec.budgets, budgets);
            }
        }
    }

    /// Has what was only thought to be stored planned as needing to be sampled.
    fn record_unsampled(&mut self, spec: &CampaignSpec, task: &Task) -> Result<(), ReportError> {
        let (pair, budgets) = task.cells().ok_or(ReportError::Mismatch)?;
        let known = self.entry(pair);
        let was_measured = match task.work {
            Work::Cells { .. } => {
                budgets.iter().any(|budget| known.outdated.cells.contains(budget))
            }
            _ => !known.reads_first,
        };
        if was_measured || task.grades {
            return Err(ReportError::Gone);
        }
        if let Work::Cells { .. } = task.work {
            known.stored.budgets &= !mask(&spec.budgets, budgets);
        }
        known.reads_first = false;
        Ok(())
    }

    /// Some trace of the pair is now known to go beyond the probe top.
    pub fn note_beyond(&mut self, pair: &Pair) {
        self.entry(pair).stored.beyond = true;
    }

    /// For a look whose answers are in the store, but not yet their grades by today's graders.
    pub fn regrade_look(&mut self, pair: &Pair, purpose: Purpose, budget: u32, traces: u64) {
        self.entry(pair).outdated.looks.insert((purpose, traces, budget));
    }

    /// Has every model and benchmark checked again.
    pub fn recheck(&mut self) {
        self.models.clear();
        self.pairs.values_mut().for_each(|known| known.ungraded = None);
    }

    /// Puts back which pairs were blind at the freeze, so that the same freeze can be made again
    /// after targets have run.
    pub fn recall_blindness(&mut self, spec: &CampaignSpec, was_blind: impl Fn(&Pair) -> bool) {
        for pair in Pair::all(spec) {
            self.entry(&pair).stored.beyond = !was_blind(&pair);
        }
    }

    /// The pin of a model, once it is prepared.
    pub fn model(&self, name: &str) -> Option<&ModelPin> {
        self.models.get(name)
    }

    /// The size of a task's model, unless the first release prepared it.
    pub fn size(&self, spec: &CampaignSpec, task: &Task) -> Option<ModelSize> {
        self.sizes.get(&task.model(spec)?.name).copied()
    }

    /// The thinking tokens that this campaign has sampled for a pair.
    pub fn sampled(&self, pair: &Pair) -> u64 {
        self.pair(pair).map_or(0, |known| known.stored.sampled)
    }

    pub(super) fn pair(&self, pair: &Pair) -> Option<&PairResults> {
        self.pairs.get(&pair.key())
    }

    pub(super) fn reads_first(&self, pair: &Pair) -> bool {
        self.pair(pair).is_some_and(|known| known.reads_first)
    }

    pub(super) fn is_stored(&self, spec: &CampaignSpec, pair: &Pair, budgets: &[u32]) -> bool {
        self.pair(pair).is_some_and(|known| known.stored.has(&spec.budgets, budgets))
    }

    /// What a freeze says that it rests on.
    pub fn inputs(&self, spec: &CampaignSpec) -> Value {
        json!({
            "experiment": experiment(spec), "models": self.models,
            "benchmarks": self.benchmarks, "graderVersion": self.grader,
        })
    }

    pub(super) fn entry(&mut self, pair: &Pair) -> &mut PairResults {
        self.pairs.entry(pair.key()).or_default()
    }

    /// A newer version of the graders outdates all that is measured, so that no two cells of a
    /// campaign differ in it. False if this version is itself outdated.
    fn adopt_grader(&mut self, version: u32) -> bool {
        if self.grader.is_some_and(|known| known < version) {
            for PairResults { cells, looks, outdated, .. } in self.pairs.values_mut() {
                outdated.cells.extend(std::mem::take(cells).into_keys());
                outdated.looks.extend(looks.drain(..).map(|look| look.size()));
            }
        }
        self.grader = self.grader.max(Some(version));
        self.grader == Some(version)
    }

    /// The store only grows, so an old report that arrives late takes nothing back.
    pub(super) fn note_stored(&mut self, pair: &Pair, new: Stored) -> &mut PairResults {
        let known = self.entry(pair);
        known.stored.budgets |= new.budgets;
        known.stored.beyond |= new.beyond;
        known.stored.sampled = known.stored.sampled.max(new.sampled);
        known.stored.accepted = known.stored.accepted.max(new.accepted);
        known
    }

    fn record_pins(
        &mut self,
        spec: &CampaignSpec,
        name: &str,
        model: &ModelPin,
        grader: u32,
        benchmarks: &[(BenchmarkPin, Stored)],
    ) -> Result<(), ReportError> {
        if benchmarks.len() != spec.benchmarks.len() {
            return Err(ReportError::Mismatch);
        }
        let named = || spec.benchmarks.iter().map(|benchmark| &benchmark.name).zip(benchmarks);
        let moved = named()
            .find(|(name, (pin, _))| self.benchmarks.get(*name).is_some_and(|old| old != pin));
        if let Some((name, _)) = moved {
            return Err(ReportError::Changed(format!("benchmark {name}")));
        } else if self.models.get(name).is_some_and(|old| old != model) {
            return Err(ReportError::Changed(format!("model {name}")));
        }
        self.adopt_grader(grader);
        if self.models.insert(name.to_owned(), model.clone()).is_some() {
            return Ok(());
        }
        for (benchmark, (pin, stored)) in named() {
            self.benchmarks.insert(benchmark.clone(), pin.clone());
            let known = self.entry(&Pair { model: name.to_owned(), benchmark: benchmark.clone() });
            known.stored = *stored;
        }
        Ok(())
    }

    fn record_cells(
        &mut self,
        pair: &Pair,
        budgets: &[u32],
        reports: &[Report],
    ) -> Result<(), ReportError> {
        let (summaries, stored, grader) =
            add_up(budgets, reports, Summary::merge, |report| match report {
                Report::Measured { summaries, stored, grader } => {
                    Some((summaries, *stored, *grader))
                }
                _ => None,
            })?;
        let pin = self.benchmarks.get(&pair.benchmark).ok_or(ReportError::Mismatch)?;
        let expected = pin.items * u64::from(pin.seeds);
        for (&budget, summary) in budgets.iter().zip(&summaries) {
            if summary.responses() != expected {
                return Err(ReportError::NotWhole { budget, found: summary.responses(), expected });
            }
        }
        let is_current = self.adopt_grader(grader);
        let known = self.note_stored(pair, stored);
        for (&budget, summary) in budgets.iter().zip(summaries) {
            if is_current {
                known.outdated.cells.remove(&budget);
                known.cells.entry(budget).or_insert(summary);
            } else {
                known.outdated.cells.insert(budget);
            }
        }
        Ok(())
    }

    fn record_looks(
        &mut self,
        pair: &Pair,
        budgets: &[u32],
        reports: &[Report],
    ) -> Result<(), ReportError> {
        let (looks, stored, grader) =
            add_up(budgets, reports, Look::merge, |report| match report {
                Report::Scouted { looks, stored, grader } => Some((looks, *stored, *grader)),
                _ => None,
            })?;
        let is_current = self.adopt_grader(grader);
        let known = self.note_stored(pair, stored);
        for look in looks {
            let size = look.size();
            if !is_current {
                known.outdated.looks.insert(size);
                continue;
            }
            known.outdated.looks.remove(&size);
            look.keep_in(&mut known.looks);
        }
        Ok(())
    }
}

/// Adds up the shards' figures for each budget. All must have one version of the graders.
fn add_up<T: Clone>(
    budgets: &[u32],
    reports: &[Report],
    merge: fn(&mut T, &T),
    parts: impl Fn(&Report) -> Option<(&Vec<T>, Stored, u32)>,
) -> Result<(Vec<T>, Stored, u32), ReportError> {
    let parts = |report| parts(report).filter(|(figures, ..)| figures.len() == budgets.len());
    let mut shards = reports.iter().map(parts);
    let (first, mut stored, grader) = shards.next().flatten().ok_or(ReportError::Mismatch)?;
    let mut totals = first.clone();
    for shard in shards {
        let (figures, more, _) =
            shard.filter(|shard| shard.2 == grader).ok_or(ReportError::Mismatch)?;
        totals.iter_mut().zip(figures).for_each(|(total, figure)| merge(total, figure));
        stored.merge(more);
    }
    Ok((totals, stored, grader))
}

fn mask(all: &Budgets, budgets: &[u32]) -> u32 {
    Stored::mask(all, |budget| budgets.contains(&budget))
}
