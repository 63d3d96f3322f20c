//! The scout: continue a random sample of the capped traces until the advice is clear.

mod gain;
mod population;

use population::Population;
use thinkcap_crds::{Call, ScoutEstimate};

use crate::forecast::PairForecast;
use crate::sample::TimeModel;
use crate::{Look, Purpose, Tranche};

/// One pair's scout, as far as its looks have come. Budgets are numbered from the probe top.
pub struct Scout<'a> {
    pair: &'a PairForecast,
    population: Population,
    looks: &'a [Look],
}

impl<'a> Scout<'a> {
    pub fn new(pair: &'a PairForecast, looks: &'a [Look]) -> Self {
        Self { pair, population: Population::of(pair.top().1, pair.options.is_some()), looks }
    }

    pub fn look(&self, target: usize) -> Option<&'a Look> {
        Look::latest(self.looks, Purpose::Scout, self.pair.targets[target - 1].budget)
    }

    /// Whether the gain between two budgets reaches delta, if the sample makes that clear.
    pub fn reaches(&self, from: usize, to: usize, delta: f64) -> Option<bool> {
        self.population.reaches(self.look(to)?, from, delta)
    }

    /// The call on a target's gain over the probe top, if the ceiling or the sample makes it clear.
    pub fn call(&self, target: usize, delta: f64) -> Option<Call> {
        match crate::rule::can_pay(self.pair.ceiling(), delta) {
            true => self.reaches(0, target, delta).map(crate::rule::buy_if),
            false => Some(Call::Skip),
        }
    }

    /// The tranche that learns more of this target. It stops there.
    pub fn tranche(&self, target: usize) -> Option<Tranche> {
        // Tranches that stopped lower have used up their looks too.
        let seen = (1..=target).filter_map(|lower| self.look(lower)).map(Look::traces).max();
        let own = self.look(target).map_or(0, Look::traces);
        let seen = seen.unwrap_or(0).min(self.population.size().saturating_sub(1)).max(own);
        let spare = TimeModel::of(self.pair).spare_tranches(self.population.size());
        Some(Tranche {
            purpose: Purpose::Scout,
            budgets: self.pair.targets[..target].iter().map(|target| target.budget).collect(),
            traces: self.population.look_sizes(spare).into_iter().find(|&traces| traces > seen)?,
        })
    }

    /// A target's gain over the probe top, once there is a look at it.
    pub fn estimate(&self, target: usize) -> Option<ScoutEstimate> {
        self.population.estimate(self.look(target)?)
    }
}
