//! The most that a spec can ask for, before anything is known of its models.

use serde::Serialize;
use thinkcap_crds::{CampaignSpec, Packing, Purchase, Traces};

use super::pack::packing;
use super::plan::budgets_per_task;
use super::{Pair, Platform};

/// The most work for some pairs: every trace thinks to its cap, and every answer is as long as it
/// may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CostBound {
    pub cells: u64,
    /// On a cluster, and without those of tranches. Under `packing: Model` they only read.
    pub jobs: u64,
    pub thinking_tokens: u64,
    pub answer_tokens: u64,
}

impl CostBound {
    /// One pair's probe and its targets, when each cell has so many responses.
    pub fn of_pair(spec: &CampaignSpec, pair: &Pair, responses: u64) -> [Self; 2] {
        let stage = |budgets: &[u32], from: u32| {
            let thinking = match spec.traces {
                Traces::Shared => budgets.last().map_or(0, |top| top.saturating_sub(from).into()),
                Traces::Independent => budgets.iter().copied().map(u64::from).sum(),
            };
            let cells = budgets.len() as u64;
            Self {
                cells,
                jobs: cells.div_ceil(budgets_per_task(spec, Platform::Cluster) as u64),
                thinking_tokens: responses.saturating_mul(thinking),
                answer_tokens: responses
                    .saturating_mul(cells * u64::from(spec.budgets.answer_tokens)),
            }
        };
        let [probe, targets] = Self::budgets(spec, pair);
        [stage(&probe, 0), stage(&targets, spec.budgets.probe_top())]
    }

    /// A pair's probe, and the targets that it may run.
    pub fn budgets(spec: &CampaignSpec, pair: &Pair) -> [Vec<u32>; 2] {
        let targets = match spec.purchase {
            Purchase::None => spec.approved_for(&pair.model, &pair.benchmark),
            _ => spec.budgets.targets.clone(),
        };
        [spec.budgets.probe.clone(), targets]
    }

    /// One stage, from each pair's part in it.
    pub fn of_stage(spec: &CampaignSpec, pairs: &[Self]) -> Self {
        let is_packed = packing(spec, Platform::Cluster) == Packing::Model;
        let jobs = if is_packed { Self::models_at_work(spec, pairs) } else { 0 };
        pairs.iter().copied().chain([Self { jobs, ..Self::default() }]).sum()
    }

    /// How often models are loaded in one stage. Tranches that take loads of their own are left out.
    pub fn loads(spec: &CampaignSpec, platform: Platform, pairs: &[Self]) -> u64 {
        let each = budgets_per_task(spec, platform) as u64;
        let tasks = match packing(spec, platform) {
            Packing::Model => Self::models_at_work(spec, pairs),
            _ => pairs.iter().map(|pair| pair.cells.div_ceil(each)).sum(),
        };
        tasks * u64::from(spec.execution.shards)
    }

    fn models_at_work(spec: &CampaignSpec, pairs: &[Self]) -> u64 {
        let models = pairs.chunks(spec.benchmarks.len());
        models.filter(|own| own.iter().any(|pair| pair.cells > 0)).count() as u64
    }

    /// The Jobs with no GPU: one prepares each model, and one stores the freeze.
    pub fn jobs_without_gpu(spec: &CampaignSpec) -> u64 {
        spec.models.len() as u64 + 1
    }

    pub fn tokens(&self) -> u64 {
        self.thinking_tokens.saturating_add(self.answer_tokens)
    }
}

impl std::iter::Sum for CostBound {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            cells: a.cells + b.cells,
            jobs: a.jobs + b.jobs,
            thinking_tokens: a.thinking_tokens.saturating_add(b.thinking_tokens),
            answer_tokens: a.answer_tokens.saturating_add(b.answer_tokens),
        })
    }
}
