//! `purchase: Estimate`: continue a sample of the capped traces until each target's accuracy is
//! known to the wanted precision.

mod interval;
mod plan;

pub use interval::Interval;
use interval::Samples;
use thinkcap_crds::Estimate;

use crate::forecast::PairForecast;
use crate::stats::{estimated, reaches, share};
use crate::{Evidence, Look, Purpose, Summary};

/// How densely each stratum is sampled, beside the others: the more its outcomes vary, the denser.
/// With many seeds only the variance within items counts, and the items that were never solved have
/// the least of that.
pub fn sampling_rates(responses: u64, items: u64) -> [f64; 3] {
    if responses >= 8 * items { [1.0, 1.8, 0.7] } else { [1.0, 0.9, 0.4] }
}

/// One pair's estimate, as far as its looks have come. Budgets are numbered from the probe top.
pub struct Estimator<'a> {
    pair: &'a PairForecast,
    /// The cells that are whole.
    cells: Vec<Option<&'a Summary>>,
    samples: Samples<'a>,
}

impl<'a> Estimator<'a> {
    pub fn new(pair: &'a PairForecast, known: &'a Evidence) -> Self {
        let look = |budget| Look::latest(&known.looks, Purpose::Estimate, budget);
        let samples = Samples {
            looks: pair.targets.iter().map_while(|target| look(target.budget)).collect(),
            responses: pair.top().1.responses() as f64,
            multiple_choice: pair.options.is_some(),
        };
        Self { pair, cells: pair.whole_cells(known), samples }
    }

    /// The gain between two budgets, by the sample alone.
    pub fn gain(&self, from: usize, to: usize) -> Option<Interval> {
        self.samples.gain(from, to)
    }

    /// The whole cell that a target is estimated from: the nearest below it. A target that is whole
    /// itself is estimated from the probe top, which shows what the sample alone said of it.
    fn base(&self, target: usize) -> (usize, &'a Summary) {
        let below = (0..target).rev().find_map(|lower| Some((lower, self.cells[lower]?)));
        below.filter(|_| self.cells[target].is_none()).unwrap_or((0, self.pair.top().1))
    }

    /// Whether so few traces are capped below a target that no sample is needed.
    fn is_bounded(&self, target: usize, precision: f64) -> bool {
        let (_, base) = self.base(target);
        reaches(2.0 * precision, share(base.cap_hits(), base.responses()))
    }

    /// A target's accuracy, once it is sampled. With a `precision`, also if it needs no sample.
    pub fn estimate(&self, target: usize, precision: Option<f64>) -> Option<Estimate> {
        let ((from, base), top) = (self.base(target), self.pair.top().1);
        let (least, most) = base.gain_bounds();
        let beyond = |cell: &Summary| cell.thinking_tokens().saturating_sub(top.thinking_tokens());
        let Interval { gain, low, high } = match (self.gain(from, target), self.cells[target]) {
            (Some(sampled), _) => sampled,
            (None, Some(cell)) => {
                let gain = precision.map(|_| cell.accuracy() - base.accuracy())?;
                Interval { gain, low: gain, high: gain }
            }
            (None, None) => {
                precision.filter(|&precision| self.is_bounded(target, precision))?;
                Interval {
                    gain: self.pair.forecast_gain(from, target).gain,
                    low: least,
                    high: most,
                }
            }
        };
        let looks = self.samples.looks.get(from..target).unwrap_or_default();
        let counted_whole = self.cells[target].filter(|_| looks.is_empty()).unwrap_or(base);
        let accuracy = |gain: f64| estimated(base.accuracy() + gain.clamp(least, most));
        Some(Estimate {
            accuracy: accuracy(gain),
            low: accuracy(low),
            high: accuracy(high),
            thinking_tokens: beyond(counted_whole)
                + looks.iter().map(|l| l.step_tokens).sum::<u64>(),
            traces: looks.last().map_or(0, |look| look.traces()),
        })
    }
}
