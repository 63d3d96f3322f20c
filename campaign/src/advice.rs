//! The one advice: does this step up the ladder pay?
//!
//! A target is a Buy when it, or a higher target, beats every budget below it, from the probe top
//! on, by delta. Budgets are numbered from the probe top, which is 0.

use itertools::Itertools;
use thinkcap_crds::{AdviceBasis, AdviceCall};

use crate::estimate::{Estimator, Interval};
use crate::forecast::PairForecast;
use crate::scout::Scout;
use crate::stats::reaches;
use crate::{Evidence, Purpose};

const STRONGEST_FIRST: [AdviceBasis; 5] = [
    AdviceBasis::Measured,
    AdviceBasis::Ceiling,
    AdviceBasis::Scout,
    AdviceBasis::Estimate,
    AdviceBasis::Forecast,
];

/// What the evidence says of the gain between any two of a pair's budgets.
pub struct Comparisons {
    /// For each budget and each below it: whether the gain reaches delta, by the strongest evidence
    /// that can tell.
    pays: Vec<Vec<Option<(bool, AdviceBasis)>>>,
    /// The strongest evidence on the targets that are not whole.
    at_hand: AdviceBasis,
}

fn clearly_reaches(Interval { low, high, .. }: Interval, delta: f64) -> Option<bool> {
    (reaches(low, delta) == reaches(high, delta)).then(|| reaches(low, delta))
}

impl Comparisons {
    pub fn new(pair: &PairForecast, known: &Evidence, delta: f64) -> Self {
        let cells = pair.whole_cells(known);
        let (scout, estimator) = (Scout::new(pair, &known.looks), Estimator::new(pair, known));
        let at_hand = match known.looks.iter().map(|look| look.purpose).max() {
            Some(Purpose::Estimate) => AdviceBasis::Estimate,
            Some(Purpose::Scout) => AdviceBasis::Scout,
            None => AdviceBasis::Forecast,
        };
        let gain = |from: usize, to: usize| Some(cells[to]?.accuracy() - cells[from]?.accuracy());
        // The curve is never enough. The survival forecast gives way to any sample, and to a whole
        // cell that has proved it wrong.
        let trusted = pair.paired
            && known.looks.is_empty()
            && (1..cells.len()).all(|to| {
                let Interval { low, high, .. } = pair.forecast_gain(0, to);
                gain(0, to).is_none_or(|gain| (low..=high).contains(&gain))
            });
        let by = |basis, from: usize, to: usize| match basis {
            AdviceBasis::Measured => gain(from, to).map(|gain| reaches(gain, delta)),
            AdviceBasis::Ceiling => {
                let (_, most) = cells[from]?.gain_bounds();
                (!reaches(most, delta)).then_some(false)
            }
            AdviceBasis::Scout => scout.reaches(from, to, delta),
            AdviceBasis::Estimate => clearly_reaches(estimator.gain(from, to)?, delta),
            AdviceBasis::Forecast => {
                clearly_reaches(pair.forecast_gain(from, to), delta).filter(|_| trusted)
            }
        };
        let strongest = |from, to| {
            STRONGEST_FIRST.into_iter().find_map(|basis| Some((by(basis, from, to)?, basis)))
        };
        let below = |to| (0..to).map(|from| strongest(from, to)).collect();
        Self { pays: (0..cells.len()).map(below).collect(), at_hand }
    }

    /// Whether one budget beats all those below a target, by evidence no weaker than this.
    fn beats(&self, budget: usize, target: usize, weakest: AdviceBasis) -> Option<bool> {
        let known = self.pays[budget][..target].iter().flatten();
        let pays =
            known.filter(|(_, basis)| *basis <= weakest).map(|(pays, _)| *pays).collect_vec();
        if pays.contains(&false) { Some(false) } else { (pays.len() == target).then_some(true) }
    }

    /// The advice on a target, by evidence no weaker than this.
    pub fn call(&self, target: usize, weakest: AdviceBasis) -> AdviceCall {
        let beats =
            (target..self.pays.len()).map(|to| self.beats(to, target, weakest)).collect_vec();
        match (beats.contains(&Some(true)), beats.contains(&None)) {
            (true, _) => AdviceCall::Buy,
            (false, true) => AdviceCall::Unsure,
            (false, false) => AdviceCall::Skip,
        }
    }

    /// The advice on a target, with the weakest evidence that it needs.
    pub fn advice(&self, target: usize) -> (AdviceCall, AdviceBasis) {
        let mut calls = STRONGEST_FIRST.into_iter().map(|basis| (self.call(target, basis), basis));
        calls
            .find(|(call, _)| *call != AdviceCall::Unsure)
            .unwrap_or((AdviceCall::Unsure, self.at_hand))
    }

    /// The targets that could settle the highest Unsure, rising, by evidence no weaker than this.
    pub fn open(&self, weakest: AdviceBasis) -> Vec<usize> {
        let budgets = self.pays.len();
        let unsure = (1..budgets).rfind(|&target| self.call(target, weakest) == AdviceCall::Unsure);
        let open =
            |target| (target..budgets).filter(move |&to| self.beats(to, target, weakest).is_none());
        unsure.into_iter().flat_map(open).collect()
    }
}
