//! `packing: Model`: one task samples for all of a model's pairs.
//!
//! Their figures would not fit one report, so it only says what it has stored. Tasks with no GPU then
//! read the cells and the looks from the store.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thinkcap_crds::{CampaignSpec, Packing, Purchase};

use super::plan::{fill_in_ended, tranche_work};
use super::{Campaign, Pair, Platform, Report, ReportError, Results, Stored, Task, Work};
use crate::{CappedTraces, Design, Evidence, Freeze, Look, Purpose, Summary};

/// What a model's task does for one pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairWork {
    pub work: Work,
    /// With this, the worker goes on to each purchase that the plan would make next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub then: Option<Purchasing>,
}

/// How far a pair's purchases have come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purchasing {
    purchase: Purchase,
    approved: Vec<u32>,
    /// The targets that are measured whole.
    pub cells: Vec<u32>,
    /// The purpose, the traces and the budget of each look.
    looks: Vec<(Purpose, u64, u32)>,
}

/// What a model's task has left in the store for one pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampled {
    pub stored: Stored,
    /// From [`Purchasing::traces`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<u64>,
}

pub(super) fn packing(spec: &CampaignSpec, platform: Platform) -> Packing {
    spec.execution.packing.unwrap_or(match platform {
        Platform::Cluster => Packing::Cell,
        Platform::Machine => Packing::Model,
    })
}

impl Purchasing {
    /// Takes note of work that is now in the store.
    pub fn add(&mut self, done: &Work) {
        match done {
            Work::Cells { budgets, .. } => self.cells.extend(budgets),
            Work::Scout { purpose, budgets, traces, .. } => {
                self.looks.extend(budgets.iter().map(|&budget| (*purpose, *traces, budget)));
            }
            _ => {}
        }
    }

    /// The pair's next purchase. There is none while a cell or a look cannot be read, as when its
    /// answers wait for their grades.
    pub fn next(
        &self,
        spec: &CampaignSpec,
        freeze: &Freeze,
        pair: &Pair,
        cell: impl Fn(u32) -> Option<Summary>,
        capped: &CappedTraces,
    ) -> Option<Work> {
        let budgets = spec.budgets.probe.iter().chain(&self.cells);
        let mut known = Evidence {
            model: pair.model.clone(),
            benchmark: pair.benchmark.clone(),
            cells: budgets.map(|&budget| Some((budget, cell(budget)?))).collect::<Option<_>>()?,
            approved: self.approved.clone(),
            ..Evidence::default()
        };
        fill_in_ended(&mut known.cells, &Design::of(spec), u32::MAX);
        for &(purpose, traces, budget) in &self.looks {
            capped.look(purpose, budget, traces, |_| true)?.keep_in(&mut known.looks);
        }
        let purchases = freeze.purchases(&known, self.purchase);
        let open = purchases.buy.into_iter().filter(|budget| !known.cells.contains_key(budget));
        let (budgets, pair) = (open.collect_vec(), pair.clone());
        if budgets.is_empty() {
            return Some(tranche_work(pair, purchases.tranche?, freeze));
        }
        Some(Work::Cells { pair, budgets, freeze: Some(freeze.sha256().to_owned()) })
    }

    /// At each target, how many traces the purchase's own sample has continued.
    pub fn traces(&self, targets: &[u32]) -> Vec<u64> {
        let own = || self.looks.iter().filter(|look| Some(look.0) == Purpose::of(self.purchase));
        let most = |&budget| own().filter(|look| look.2 == budget).map(|look| look.1).max();
        targets.iter().map(|budget| most(budget).unwrap_or(0)).collect()
    }
}

impl PairWork {
    /// The budgets at which it may sample.
    pub(super) fn budgets(&self, targets: &[u32]) -> Vec<u32> {
        match &self.then {
            Some(then) => targets.iter().copied().filter(|b| !then.cells.contains(b)).collect(),
            None => self.work.cells().map(|(_, budgets)| budgets.to_vec()).unwrap_or_default(),
        }
    }
}

impl Campaign<'_> {
    /// One target at a time lets a limit cut off the least useful, unless packing is asked for.
    pub(super) fn buys_singly(&self) -> bool {
        let execution = &self.spec.execution;
        let is_limited =
            execution.max_gpu_hours.is_some() || execution.max_thinking_tokens.is_some();
        is_limited && execution.packing.is_none()
    }

    pub(super) fn packs(&self, is_purchase: bool) -> bool {
        packing(self.spec, self.platform) == Packing::Model && !(is_purchase && self.buys_singly())
    }

    /// Joins each model's tasks that sample, in the place of the first of them. They wait for its
    /// tasks that only read, which may bring more to sample.
    pub(super) fn pack(&self, tasks: Vec<Task>) -> Vec<Task> {
        let is_packed = |task: &Task| task.samples && self.packs(task.gate().is_some());
        if !tasks.iter().any(is_packed) {
            return tasks;
        }
        let pairs = self.evidence();
        let model_of = |task: &Task| task.cells().map(|(pair, _)| pair.model.clone());
        let join = |first: &Task| {
            let model = model_of(first)?;
            let own = tasks.iter().filter(|task| model_of(task).as_ref() == Some(&model));
            let own = own.sorted_by_key(|task| task.cells().map(|(pair, _)| pair)).collect_vec();
            let shards = own.iter().map(|task| task.shards).max()?;
            let parts = own.iter().map(|task| self.part(task, &pairs, shards)).collect();
            let work = Work::Model { model, parts };
            own.into_iter().all(is_packed).then_some(Task { work, shards, ..first.clone() })
        };
        let joined = tasks.iter().unique_by(|&task| match is_packed(task) {
            true => Ok(model_of(task)),
            false => Err(task.id()),
        });
        joined
            .filter_map(|task| if is_packed(task) { join(task) } else { Some(task.clone()) })
            .collect()
    }

    /// Shards cannot wait for each other's traces, and a limit on tokens is kept by the plan. So with
    /// either, each round of tranches is a task.
    fn part(&self, task: &Task, pairs: &[Evidence], shards: u32) -> PairWork {
        let spec = self.spec;
        let goes_on = task.gate().is_some()
            && Purpose::of(spec.purchase).is_some()
            && shards == 1
            && spec.execution.max_thinking_tokens.is_none();
        let known = task.cells().and_then(|(pair, _)| pair.share_of(spec, pairs, 1).first());
        let then = known.filter(|_| goes_on).map(|known| Purchasing {
            purchase: spec.purchase,
            approved: known.approved.clone(),
            cells: spec
                .budgets
                .targets
                .iter()
                .copied()
                .filter(|b| known.cells.contains_key(b))
                .collect(),
            looks: known.looks.iter().map(Look::size).collect(),
        });
        PairWork { work: task.work.clone(), then }
    }
}

impl Results {
    /// Notes what is stored, so that the plan has it read and never sampled again.
    pub(super) fn record_parts(
        &mut self,
        spec: &CampaignSpec,
        parts: &[PairWork],
        reports: &[Report],
    ) -> Result<(), ReportError> {
        let mut all =
            vec![Sampled { stored: Stored::OF_NO_ITEMS, traces: Vec::new() }; parts.len()];
        let mut first_broken = None;
        for report in reports {
            let Report::Sampled { pairs, broken } = report else {
                return Err(ReportError::Mismatch);
            };
            if pairs.len() != parts.len() {
                return Err(ReportError::Mismatch);
            }
            for (total, shard) in all.iter_mut().zip(pairs) {
                total.stored.merge(shard.stored);
                total.traces.clone_from(&shard.traces);
            }
            first_broken = first_broken.or(broken.as_ref());
        }
        // Otherwise the same task would be planned again for ever.
        let is_stored = |(part, sampled): (&PairWork, &Sampled)| match &part.work {
            Work::Cells { budgets, .. } => sampled.stored.has(&spec.budgets, budgets),
            _ => true,
        };
        if first_broken.is_none() && !parts.iter().zip(&all).all(is_stored) {
            return Err(ReportError::Mismatch);
        }
        for (index, (part, sampled)) in parts.iter().zip(all).enumerate() {
            let Some((pair, _)) = part.work.cells() else { continue };
            let known = self.note_stored(pair, sampled.stored);
            if let Some((at, breakage)) = first_broken {
                known.breakage = (*at == index).then(|| breakage.clone()).or(known.breakage.take());
                continue;
            }
            let is_new = |&(purpose, traces, budget): &(Purpose, u64, u32)| {
                Look::latest(&known.looks, purpose, budget).map_or(0, Look::traces) < traces
            };
            let looks = looks_of(part, &sampled.traces, &spec.budgets.targets);
            let new = looks.into_iter().filter(is_new).collect_vec();
            known.outdated.looks.extend(new);
            if let Work::Cells { budgets, .. } = &part.work {
                known.outdated.cells.extend(budgets);
            }
        }
        Ok(())
    }
}

/// The sizes of the largest looks that a finished part has stored.
fn looks_of(part: &PairWork, traces: &[u64], targets: &[u32]) -> Vec<(Purpose, u64, u32)> {
    match (part.then.as_ref().and_then(|then| Purpose::of(then.purchase)), &part.work) {
        (Some(purpose), _) => traces.iter().zip(targets).map(|(&n, &b)| (purpose, n, b)).collect(),
        (None, Work::Scout { purpose, budgets, traces, .. }) => {
            budgets.iter().map(|&budget| (*purpose, *traces, budget)).collect()
        }
        (None, _) => Vec::new(),
    }
}
