//! What a purchase will cost, at the probe's own speed.

use thinkcap_crds::CostForecast;

use crate::Evidence;
use crate::forecast::{PairForecast, TargetForecast};
use crate::stats::{Z90, estimated, share, square};

/// A token costs more in a longer context, by this power of the contexts' ratio. In the study the
/// targets' tokens cost 1.8 times the probe's, in contexts about four times as long.
const SLOWING: f64 = 0.4;
/// The standard deviation of that power: from no slowing to nearly proportional is within the interval.
const SLOWING_SPREAD: f64 = 0.25;
/// The standard deviation, in logarithms, that loading, forced answers and idle tails add.
const OVERHEAD_SPREAD: f64 = 0.25;

/// GPU-hours for each thinking token that the probe sampled. A reused cell took no hours, and its
/// tokens do not count.
fn probe_speed(frozen: &PairForecast, pair: &Evidence) -> Option<f64> {
    let (mut hours, mut tokens, mut below) = (0.0, 0, 0);
    for (budget, cell) in &frozen.probe {
        if let Some(spent) = pair.gpu_hours.get(budget).filter(|&&spent| spent > 0.0) {
            hours += spent;
            tokens += cell.thinking_tokens().saturating_sub(below);
        }
        below = if frozen.paired { cell.thinking_tokens() } else { 0 };
    }
    (tokens > 0).then(|| hours / tokens as f64)
}

pub fn of(frozen: &PairForecast, target: &TargetForecast, pair: &Evidence) -> CostForecast {
    let (top_budget, top) = frozen.top();
    let again = if frozen.paired { 0 } else { top.thinking_tokens() };
    let beyond = target.tokens;
    let context = f64::from(top_budget) + share(beyond.mean, top.cap_hits()) / 2.0;
    let log_ratio = (context / (top.mean_thinking_tokens() / 2.0).max(1.0)).ln();
    let speed_doubt = Z90 * (square(SLOWING_SPREAD * log_ratio) + square(OVERHEAD_SPREAD)).sqrt();

    let slowed = |beyond: u64| again as f64 + beyond as f64 * (SLOWING * log_ratio).exp();
    let expected = slowed(beyond.mean);
    let end = |tokens: u64, side: f64| {
        let token_doubt = (slowed(tokens).max(1.0) / expected.max(1.0)).ln();
        expected * (side * token_doubt.hypot(speed_doubt)).exp()
    };
    let hours = |tokens: f64| probe_speed(frozen, pair).map(|speed| estimated(speed * tokens));
    CostForecast {
        thinking_tokens: again + beyond.mean,
        gpu_hours: hours(expected),
        low: hours(end(beyond.low, -1.0)),
        high: hours(end(beyond.high, 1.0)),
    }
}
