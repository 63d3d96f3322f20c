//! The GPU time of a tranche, modelled from the freeze alone, so that the records can replay a plan.
//!
//! A decoding step reads the weights and every running trace's cache once. Time is counted in reads
//! of one token's cache. A tranche ends with its longest trace, so each one adds steps that are
//! nearly empty and still read the weights.

use itertools::Itertools;

use crate::forecast::PairForecast;
use crate::stats::square;

/// Reading Qwen3-8B's weights takes as long as reading the cache of so many tokens.
pub const WEIGHT_TOKENS: f64 = 15.1e9 / 147_456.0;
/// The tokens of cache that an H100 holds beside those weights.
pub const CACHE_TOKENS: f64 = 400_000.0;
/// A lower probe top is a small model's on a CPU, where a nearly empty step costs next to nothing.
const LOWEST_GPU_PROBE: u32 = 1000;
/// The share of a whole campaign's time that the empty steps of extra tranches may add.
const SLACK: f64 = 0.04;

/// One pair's GPU time.
pub struct TimeModel {
    capped: f64,
    probe: f64,
    /// For each target: a mean capped trace's time since the budget below, in full steps.
    per_trace: Vec<f64>,
    /// For each target: the weights' reads in one trace's steps since the probe top.
    idle: Vec<f64>,
}

impl TimeModel {
    pub fn of(pair: &PairForecast) -> Self {
        let (top_budget, top) = pair.top();
        let weights = if top_budget < LOWEST_GPU_PROBE { 0.0 } else { WEIGHT_TOKENS };
        let per_token = |context: f64| context * (1.0 + weights / CACHE_TOKENS);
        let (capped, top_budget) = (top.cap_hits().max(1) as f64, f64::from(top_budget));
        let targets = pair.targets.iter().map(|t| (f64::from(t.budget), t.tokens.mean as f64));
        let ladder = [(top_budget, 0.0)].into_iter().chain(targets).collect_vec();
        // Traces end all along a step of the ladder, so more of its tokens lie in its lower half.
        let step = |(from, to): (&(f64, f64), &(f64, f64))| {
            (to.1 - from.1).max(0.0) / capped * per_token((from.0 * to.0).sqrt())
        };
        let probe_tokens = top.responses() as f64 * square(top.mean_thinking_tokens());
        Self {
            capped,
            probe: per_token(probe_tokens / 2.0) + weights * top_budget,
            per_trace: ladder.iter().tuple_windows().map(step).collect(),
            idle: ladder[1..].iter().map(|&(budget, _)| weights * (budget - top_budget)).collect(),
        }
    }

    /// One tranche, which takes so many more traces through each target up to its last.
    pub fn tranche(&self, traces: &[u64]) -> f64 {
        let busy = traces.iter().zip(&self.per_trace).map(|(&traces, time)| traces as f64 * time);
        busy.sum::<f64>() + self.idle[traces.len() - 1]
    }

    /// How many traces can be taken through so many targets in the time that a tranche idles.
    pub fn idle_traces(&self, targets: usize) -> f64 {
        self.idle[targets - 1] / self.per_trace[..targets].iter().sum::<f64>().max(1.0)
    }

    /// How many tranches may come before a last one that brings the sample to so many traces,
    /// without the campaign taking longer than buying every target would.
    pub fn spare_tranches(&self, traces: u64) -> usize {
        let idle = self.idle.last().copied().unwrap_or(0.0);
        let per_trace: f64 = self.per_trace.iter().sum();
        let unsampled = (self.capped - traces as f64) * per_trace;
        let all = self.probe + self.capped * per_trace + idle;
        if idle > 0.0 { ((SLACK * all + unsampled) / idle) as usize } else { usize::MAX }
    }
}
