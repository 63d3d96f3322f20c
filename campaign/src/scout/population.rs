//! How many capped traces each look takes, and when a look is clear.

use itertools::Itertools;
use thinkcap_crds::ScoutEstimate;

use super::gain::{ANY_SHARE, NetGain, Pool, Prior, SELDOM, SMALL_SHARE};
use crate::stats::{estimated, reaches, share};
use crate::{Look, Summary};

/// The first tranche is at least a twelfth of the capped traces, within these bounds.
const FIRST_TRANCHE: (u64, u64) = (15, 512);
/// The chance of being wrong that one look may leave. It is small because there are several looks.
const DOUBT: f64 = 0.015;
/// The same for a Buy once a third of the traces are seen. Waiting costs a Buy nothing, since the
/// scout's traces are part of the purchase.
const LATE_BUY_DOUBT: f64 = 0.0015;

/// The traces that hit the cap at the probe top.
pub struct Population {
    responses: u64,
    wrong: u64,
    right: u64,
    losing: Prior,
}

impl Population {
    /// A right answer seldom turns wrong, unless it may have been a guess.
    pub fn of(top: &Summary, multiple_choice: bool) -> Self {
        let losing = if multiple_choice { ANY_SHARE } else { SELDOM };
        let wrong = top.capped_wrong();
        Self {
            responses: top.responses(),
            wrong,
            right: top.cap_hits().saturating_sub(wrong),
            losing,
        }
    }

    pub fn size(&self) -> u64 {
        self.wrong + self.right
    }

    /// The size of the sample at each look, when at most `spare` looks may come before the one that
    /// takes every trace. With time to spare the sample grows by half, until it passes half of them.
    pub fn look_sizes(&self, spare: usize) -> Vec<u64> {
        let ((fewest, most), size) = (FIRST_TRANCHE, self.size());
        let grown = |&traces: &u64| (2 * traces <= size).then(|| traces + traces.div_ceil(2));
        let sizes = std::iter::successors(Some((size / 12).clamp(fewest, most)), grown);
        let mut sizes = sizes.take_while(|traces| traces + fewest / 2 < size).collect_vec();
        if spare < sizes.len() {
            sizes = (1..=spare).map(|look| sizes[look * sizes.len() / (spare + 1)]).collect();
        }
        sizes.push(size);
        sizes
    }

    /// The fewest traces that make a gain of delta.
    fn needed(&self, delta: f64) -> u64 {
        let below = (delta * self.responses as f64) as u64;
        below + u64::from(!reaches(share(below, self.responses), delta))
    }

    /// Only at the probe top is it known how many traces are wrong. Above it, any trace may turn
    /// either way.
    fn net_gain(&self, look: &Look, from: usize) -> Option<NetGain> {
        let (turns, traces) = (look.turns(from)?, look.traces());
        let pool = |size, seen, turned, prior| Pool { size, seen, turned, prior };
        Some(match from {
            0 => NetGain::new(
                pool(self.wrong, look.wrong(), turns.gained, ANY_SHARE),
                pool(self.right, traces - look.wrong(), turns.lost, self.losing),
            ),
            _ => NetGain::new(
                pool(self.size(), traces, turns.gained, SMALL_SHARE),
                pool(self.size(), traces, turns.lost, self.losing),
            ),
        })
    }

    /// Whether the gain since a lower budget reaches delta, if this look makes it clear.
    pub fn reaches(&self, look: &Look, from: usize, delta: f64) -> Option<bool> {
        let pays = self.net_gain(look, from)?.at_least(self.needed(delta) as i64);
        let buy_doubt = if 3 * look.traces() <= self.size() { DOUBT } else { LATE_BUY_DOUBT };
        if pays >= 1.0 - buy_doubt { Some(true) } else { (pays <= DOUBT).then_some(false) }
    }

    pub fn estimate(&self, look: &Look) -> Option<ScoutEstimate> {
        let net = self.net_gain(look, 0)?;
        let [gain, low, high] = [0.5, 0.95, 0.05]
            .map(|chance| estimated(net.reached_with(chance) as f64 / self.responses as f64));
        let (thinking_tokens, traces) = (look.thinking_tokens, look.traces());
        Some(ScoutEstimate { gain, low, high, thinking_tokens, traces })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looks(wrong: u64, spare: usize) -> Vec<u64> {
        Population { responses: wrong, wrong, right: 0, losing: SELDOM }.look_sizes(spare)
    }

    #[test]
    fn tranches_grow_by_half_and_the_last_takes_the_rest() {
        assert_eq!(looks(20, 9), [20]);
        assert_eq!(looks(93, 9), [15, 23, 35, 53, 93]);
        assert_eq!(looks(480, 9), [40, 60, 90, 135, 203, 305, 480]);
    }

    #[test]
    fn with_less_time_to_spare_there_are_fewer_looks() {
        assert_eq!(looks(480, 2), [90, 203, 480]);
        assert_eq!(looks(480, 1), [135, 480]);
        assert_eq!(looks(480, 0), [480]);
    }
}
