//! A whole cell's gain, estimated from nested samples of its capped traces.
//!
//! A higher target may have fewer traces than a lower one. Each step of the ladder is estimated from
//! all the traces that took it, and the steps are added up.

use itertools::Itertools;

use crate::Look;
use crate::sample::{Stratum, StratumLook};
use crate::stats::{Z90, square};

/// What a stratum is taken to be like before it is seen.
#[derive(Clone, Copy)]
struct Prior {
    /// So many made-up traces, with this variance, join the sampled ones. Without them a sample in
    /// which nothing changed would claim to be exact.
    traces: f64,
    variance: f64,
    /// How far the interval leans to the side on which changes that were not sampled would lie.
    lean: f64,
}

/// The variance of a change from wrong to right is never above this.
pub const MOST_VARIANCE: f64 = 0.25;

const WRONG: Prior = Prior { traces: 1.0, variance: MOST_VARIANCE, lean: 0.7 };
/// A right answer seldom turns wrong, unless it may have been a guess.
const RIGHT: Prior = Prior { traces: 6.0, variance: 1.0 / 60.0, lean: -0.2 };
const GUESSED: Prior = Prior { lean: -WRONG.lean, ..WRONG };

/// The share of a stratum's variance between items that stays in an even sample, when there are so
/// many items for each sampled trace. All of it stays with one trace an item. With more, only the
/// rounding of each item's number of traces is left.
pub fn between_items(items_a_trace: f64) -> f64 {
    let share = items_a_trace.min(1.0);
    share * (square(share) * share).max(1.0 / 6.0)
}

/// A gain with its 90% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub gain: f64,
    pub low: f64,
    pub high: f64,
}

/// The looks at the lowest targets. Budgets are numbered from the probe top, which is 0.
pub struct Samples<'a> {
    pub looks: Vec<&'a Look>,
    pub responses: f64,
    pub multiple_choice: bool,
}

impl Samples<'_> {
    /// The traces that each look has of each stratum.
    pub fn sizes(&self) -> Vec<[f64; 3]> {
        let of = |look: &&Look| look.strata.each_ref().map(|stratum| stratum.traces as f64);
        self.looks.iter().map(of).collect()
    }

    /// The strata of a look that have any traces, each with its share of all responses.
    fn strata(&self, budget: usize) -> impl Iterator<Item = (usize, &StratumLook, Prior, f64)> {
        let right = if self.multiple_choice { GUESSED } else { RIGHT };
        let all = Stratum::ALL.into_iter().zip(&self.looks[budget - 1].strata);
        all.filter(|(_, seen)| seen.traces > 0).map(move |(stratum, seen)| {
            let prior = if stratum == Stratum::Right { right } else { WRONG };
            (stratum as usize, seen, prior, seen.size as f64 / self.responses)
        })
    }

    /// Half the width of the interval of the gain between two budgets, were the looks of these sizes.
    pub fn half_width(&self, from: usize, to: usize, sizes: &[[f64; 3]]) -> f64 {
        let mut variance = 0.0;
        for (index, seen, prior, weight) in self.strata(to) {
            let (traces, items) = (seen.traces as f64, seen.items as f64);
            let taking_each_step = sizes[from..to].iter().map(|size| size[index].max(1.0));
            let counts = [seen.size as f64].into_iter().chain(taking_each_step);
            // Each time that the sample thins, the rest of the way is known from fewer traces.
            for ((more, fewer), turns) in counts.tuple_windows().zip(&seen.turns[from..]) {
                let total = (turns.squares(seen.traces) + prior.traces * prior.variance)
                    / (traces - 1.0 + prior.traces);
                // Changes that all go one way have a largest possible variance.
                let total = if turns.gained.min(turns.lost) == 0 {
                    total.min(MOST_VARIANCE)
                } else {
                    total
                };
                let within = (turns.squares_within_items() + total) / (traces - items + 1.0);
                let within = within.min(total);
                let each = within + (total - within) * between_items(items / fewer);
                variance += square(weight) * (1.0 / fewer - 1.0 / more).max(0.0) * each;
            }
        }
        // However little the sample shows, it may have just missed a change, which would have stood
        // for this many traces.
        let capped: u64 = self.looks[0].strata.iter().map(|stratum| stratum.size).sum();
        let missed = capped as f64 / sizes[to - 1].iter().sum::<f64>();
        let least = (Z90 * (missed * (missed - 1.0)).max(0.0).sqrt()).max(1.0) / self.responses;
        if variance > 0.0 { (Z90 * variance.sqrt()).max(least) } else { 0.0 }
    }

    /// The gain between two budgets, once there is a look at the higher.
    pub fn gain(&self, from: usize, to: usize) -> Option<Interval> {
        self.looks.get(to - 1)?;
        let mean = |seen: &StratumLook, since: usize| seen.turns[since].net() / seen.traces as f64;
        let step =
            |to| self.strata(to).map(move |(_, seen, _, weight)| weight * mean(seen, to - 1));
        let gain: f64 = (from + 1..=to).flat_map(step).sum();
        // As in Wilson's interval, a rare change is likelier to have been missed than overcounted.
        let lean = self.strata(to).map(|(_, seen, prior, weight)| {
            let unseen = 1.0 / seen.traces as f64 - 1.0 / seen.size as f64;
            weight * unseen * prior.lean * (1.0 - 2.0 * mean(seen, from).abs())
        });
        let half = self.half_width(from, to, &self.sizes());
        let centre = gain + lean.sum::<f64>().clamp(-half, half);
        Some(Interval { gain, low: centre - half, high: centre + half })
    }
}
