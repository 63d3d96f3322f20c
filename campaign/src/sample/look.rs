//! What a sample of the capped traces did by one target, in integers that add up across shards.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Purpose;
use crate::Response;

/// Sums of squares are kept as whole numbers of this fraction, so that shards add up exactly.
const SPREAD_UNITS: f64 = 16.0;

/// Capped traces that tend to fare alike, by what the probe top showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stratum {
    /// Wrong, as was every other response to its item.
    Unsolved,
    /// Wrong, though another response to its item was right.
    Solved,
    Right,
}

impl Stratum {
    pub const ALL: [Self; 3] = [Self::Unsolved, Self::Solved, Self::Right];
}

/// How answers changed between a lower budget and a look's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Turns {
    /// From wrong to right.
    pub gained: u64,
    /// From right to wrong.
    pub lost: u64,
    spread: u64,
}

impl Turns {
    /// Of one item's traces, each with its grade before and after.
    fn of_item(grades: impl Iterator<Item = (bool, bool)>) -> Self {
        let (mut traces, mut gained, mut lost) = (0, 0, 0);
        for (before, after) in grades {
            traces += 1;
            gained += u64::from(after && !before);
            lost += u64::from(before && !after);
        }
        let turns = Self { gained, lost, spread: 0 };
        Self { spread: (turns.squares(traces) * SPREAD_UNITS).round() as u64, ..turns }
    }

    pub fn net(self) -> f64 {
        self.gained as f64 - self.lost as f64
    }

    /// The sum of squares of so many traces' changes about their mean.
    pub fn squares(self, traces: u64) -> f64 {
        (self.gained + self.lost) as f64 - self.net() * self.net() / traces.max(1) as f64
    }

    /// The sum of squares of the changes about the mean of each one's item.
    pub fn squares_within_items(self) -> f64 {
        self.spread as f64 / SPREAD_UNITS
    }

    fn add(&mut self, other: Self) {
        self.gained += other.gained;
        self.lost += other.lost;
        self.spread += other.spread;
    }
}

// Lists keep eight targets within a worker's report, where named fields would not.
impl From<[u64; 3]> for Turns {
    fn from([gained, lost, spread]: [u64; 3]) -> Self {
        Self { gained, lost, spread }
    }
}

impl From<Turns> for [u64; 3] {
    fn from(turns: Turns) -> Self {
        [turns.gained, turns.lost, turns.spread]
    }
}

/// One stratum's part of a look.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StratumList", into = "StratumList")]
pub struct StratumLook {
    /// All of its traces, sampled or not.
    pub size: u64,
    pub traces: u64,
    /// The items that the sampled traces belong to.
    pub items: u64,
    /// Since the probe top, and since each lower target.
    pub turns: Vec<Turns>,
}

type StratumList = (u64, u64, u64, Vec<Turns>);

impl From<StratumList> for StratumLook {
    fn from((size, traces, items, turns): StratumList) -> Self {
        Self { size, traces, items, turns }
    }
}

impl From<StratumLook> for StratumList {
    fn from(stratum: StratumLook) -> Self {
        (stratum.size, stratum.traces, stratum.items, stratum.turns)
    }
}

/// What the first so many capped traces did by one target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "StoredLook")]
pub struct Look {
    #[serde(skip_serializing_if = "Purpose::is_scout")]
    pub purpose: Purpose,
    pub budget: u32,
    /// Beyond the probe top, up to this budget.
    pub(crate) thinking_tokens: u64,
    /// The part of them that lies beyond the target below.
    pub(crate) step_tokens: u64,
    /// In the order of [`Stratum::ALL`].
    pub(crate) strata: [StratumLook; 3],
}

impl Look {
    /// A look at no traces yet, which compares them with so many lower budgets.
    pub(super) fn new(purpose: Purpose, budget: u32, lower_budgets: usize) -> Self {
        let turns = vec![Turns::default(); lower_budgets];
        let strata =
            Stratum::ALL.map(|_| StratumLook { turns: turns.clone(), ..Default::default() });
        Self { purpose, budget, thinking_tokens: 0, step_tokens: 0, strata }
    }

    /// Adds one item's traces in one stratum. Each sampled trace has its responses from the probe
    /// top to this look's budget. `below` is the budget next below that.
    pub(super) fn add(
        &mut self,
        stratum: Stratum,
        size: u64,
        below: u32,
        sampled: &[Vec<Response>],
    ) {
        let own = &mut self.strata[stratum as usize];
        let last = own.turns.len();
        own.size += size;
        own.traces += sampled.len() as u64;
        own.items += u64::from(!sampled.is_empty());
        for (lower, turns) in own.turns.iter_mut().enumerate() {
            turns.add(Turns::of_item(
                sampled.iter().map(|at| (at[lower].correct, at[last].correct)),
            ));
        }
        for at in sampled {
            let since = |tokens: u32| u64::from(at[last].thinking_tokens.saturating_sub(tokens));
            self.thinking_tokens += since(at[0].thinking_tokens);
            self.step_tokens += since(below);
        }
    }

    /// Adds another shard's part of the same look.
    pub fn merge(&mut self, other: &Self) {
        self.thinking_tokens += other.thinking_tokens;
        self.step_tokens += other.step_tokens;
        for (own, other) in self.strata.iter_mut().zip(&other.strata) {
            own.size += other.size;
            own.traces += other.traces;
            own.items += other.items;
            own.turns.truncate(other.turns.len());
            own.turns.iter_mut().zip(&other.turns).for_each(|(own, other)| own.add(*other));
        }
    }

    pub fn traces(&self) -> u64 {
        self.strata.iter().map(|stratum| stratum.traces).sum()
    }

    /// Whether the first release reported it, which did not count the strata.
    pub(crate) fn lacks_strata(&self) -> bool {
        self.strata.iter().all(|stratum| stratum.size == 0)
    }

    /// Those that were wrong at the probe top.
    pub(crate) fn wrong(&self) -> u64 {
        self.traces() - self.strata[Stratum::Right as usize].traces
    }

    /// The turns of all strata since a lower budget, where the probe top is 0.
    pub(crate) fn turns(&self, lower: usize) -> Option<Turns> {
        self.strata.iter().try_fold(Turns::default(), |mut sum, stratum| {
            sum.add(*stratum.turns.get(lower)?);
            Some(sum)
        })
    }

    /// The largest look at a target. Smaller ones say nothing that it does not.
    pub(crate) fn latest(looks: &[Self], purpose: Purpose, budget: u32) -> Option<&Self> {
        let alike = looks.iter().filter(|look| (look.purpose, look.budget) == (purpose, budget));
        alike.max_by_key(|look| look.traces())
    }

    /// Adds this look to the others, of which only the largest at each target is kept.
    pub fn keep_in(self, looks: &mut Vec<Self>) {
        let largest_first = |look: &Self| (look.purpose, look.budget, !look.traces());
        let all = [self].into_iter().chain(std::mem::take(looks)).sorted_by_key(largest_first);
        looks.extend(all.dedup_by(|a, b| (a.purpose, a.budget) == (b.purpose, b.budget)));
    }
}

/// A look in any format that has been stored. Of the first release's only the size is kept, which is
/// enough to read it from the records again.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct StoredLook {
    purpose: Purpose,
    budget: u32,
    thinking_tokens: u64,
    step_tokens: u64,
    strata: [StratumLook; 3],
    traces: u64,
}

impl From<StoredLook> for Look {
    fn from(stored: StoredLook) -> Self {
        let StoredLook { purpose, budget, thinking_tokens, step_tokens, mut strata, traces } =
            stored;
        strata[0].traces += traces;
        Self { purpose, budget, thinking_tokens, step_tokens, strata }
    }
}
