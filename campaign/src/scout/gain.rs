//! What a sample of the capped traces says of the net number that turn right.

/// A beta prior on the share of a pool that turns.
pub type Prior = (f64, f64);
pub const ANY_SHARE: Prior = (1.0, 1.0);
pub const SMALL_SHARE: Prior = (0.5, 1.0);
/// It gives way after a few traces that do turn.
pub const SELDOM: Prior = (0.2, 1.0);

/// The traces that can turn one way, and what a sample of them did.
#[derive(Clone, Copy)]
pub struct Pool {
    pub size: u64,
    pub seen: u64,
    pub turned: u64,
    pub prior: Prior,
}

/// The chance that 0, 1, … of the unseen traces turn: a beta-binomial law.
fn unseen_turns(Pool { size, seen, turned, prior }: Pool) -> Vec<f64> {
    let unseen = size.saturating_sub(seen);
    let (a, b) = (prior.0 + turned as f64, prior.1 + seen.saturating_sub(turned) as f64);
    let n = unseen as f64;
    let rise = |k: usize| {
        let k = k as f64;
        (n - k) * (k + a) / ((k + 1.0) * (n - k - 1.0 + b))
    };
    // Working outward from the mean can underflow, which is harmless, but never overflow.
    let mut chances = vec![1.0; unseen as usize + 1];
    let mean = (n * a / (a + b)) as usize;
    (mean..unseen as usize).for_each(|k| chances[k + 1] = chances[k] * rise(k));
    (0..mean).rev().for_each(|k| chances[k] = chances[k + 1] / rise(k));
    let total: f64 = chances.iter().sum();
    chances.iter().map(|chance| chance / total).collect()
}

/// The law of the traces that turn right less those that turn wrong, among all that were capped.
/// It narrows to a single value as the sample uses up the population.
pub struct NetGain {
    seen: i64,
    /// The chance that at least 0, 1, … of the unseen wrong traces turn right.
    gains_from: Vec<f64>,
    losses: Vec<f64>,
}

impl NetGain {
    pub fn new(gains: Pool, losses: Pool) -> Self {
        let mut gains_from = unseen_turns(gains);
        (1..gains_from.len()).rev().for_each(|k| gains_from[k - 1] += gains_from[k]);
        let seen = gains.turned as i64 - losses.turned as i64;
        Self { seen, gains_from, losses: unseen_turns(losses) }
    }

    /// The chance that the net gain is at least so many traces.
    pub fn at_least(&self, net: i64) -> f64 {
        let enough = |lost: i64| self.gains_from.get((net - self.seen + lost).max(0) as usize);
        (0..).zip(&self.losses).map_while(|(lost, chance)| Some(chance * enough(lost)?)).sum()
    }

    /// The highest net gain that is reached with at least this chance.
    pub fn reached_with(&self, chance: f64) -> i64 {
        let mut reached = self.seen + 1 - self.losses.len() as i64;
        let mut beyond = self.seen + self.gains_from.len() as i64;
        while beyond - reached > 1 {
            let middle = reached.midpoint(beyond);
            *(if self.at_least(middle) >= chance { &mut reached } else { &mut beyond }) = middle;
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Pool = Pool { size: 0, seen: 0, turned: 0, prior: SELDOM };

    fn pool(size: u64, seen: u64, turned: u64) -> Pool {
        Pool { size, seen, turned, prior: ANY_SHARE }
    }

    #[test]
    fn with_no_sample_every_count_of_wrong_traces_is_equally_likely() {
        let gain = NetGain::new(pool(9, 0, 0), NONE);
        assert!((gain.at_least(7) - 0.3).abs() < 1e-12);
        assert_eq!(gain.at_least(10), 0.0);
    }

    #[test]
    fn a_census_leaves_no_doubt_and_counts_losses_against_the_gain() {
        let gain = NetGain::new(pool(20, 20, 7), pool(10, 10, 3));
        assert_eq!((gain.at_least(4), gain.at_least(5)), (1.0, 0.0));
        assert_eq!([0.95, 0.5, 0.05].map(|chance| gain.reached_with(chance)), [4; 3]);
    }

    #[test]
    fn a_million_traces_overflow_nothing() {
        let median = NetGain::new(pool(1_000_000, 200_000, 100_000), NONE).reached_with(0.5);
        assert!((499_990..=500_010).contains(&median), "{median}");
    }
}
