//! The survival forecast: of the traces that were capped and wrong at the probe top, how many will
//! ever turn right, and how many of those by each target.

mod constants;
mod lengths;
mod rates;

use std::collections::BTreeMap;

pub use constants::{Constants, LengthConstants, TurningConstants};
pub use lengths::{Lengths, Tokens};
use rates::Rates;
use thinkcap_crds::SurvivalForecast;

use crate::Summary;
use crate::stats::{Z90, estimated, expit, measured, share};

/// Right answers that turn wrong, for each right answer at the cap, where none is a guess.
const USUAL_LOSSES: f64 = 0.05;
/// The power of the share still thinking in the share still waiting to turn. It is small because a
/// trace mostly turns right well before it ends.
const HASTENING: f64 = 0.15;
/// Added to the interval on either side, so that it can hold no gain at all. Log-odds cannot.
const MARGIN: f64 = 0.03;
/// The variance of the number that turn, over a binomial's: an item's traces tend to turn together.
const DISPERSION: f64 = 1.25;
/// Added to the rate of turning right, so that a probe in which none turned has a logarithm.
const LEAST_RATE: f64 = 0.02;
/// The share of traces that are still open, to this power, is the chance that the probe has not
/// begun to show what the model can do. Any gain up to the ceiling is then possible.
const SILENCE: f64 = 12.0;

/// All that the forecast at one target reads from a probe.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    /// The share of responses that are capped and wrong.
    pub ceiling: f64,
    /// Their number.
    pub open: f64,
    /// The share that the probe leaves open, were no answer a guess.
    unresolved: f64,
    rates: Rates,
    /// From the probe top to the target.
    doublings: f64,
    still_thinking: f64,
    /// Answers that change to no net effect, for each open trace.
    churn: f64,
}

impl Outlook {
    /// `options` is how many a multiple-choice item has. Nothing comes of an empty probe.
    pub fn new(
        probe: &BTreeMap<u32, Summary>,
        lengths: &Lengths,
        options: Option<u32>,
        budget: u32,
    ) -> Option<Self> {
        let (&top, cell) = probe.last_key_value()?;
        let open = cell.capped_wrong() as f64;
        let guessed = options.map_or(0.0, |options| open / f64::from(options.max(2)));
        let losses = guessed.max(USUAL_LOSSES * (cell.cap_hits() as f64 - open));
        let ceiling = share(cell.capped_wrong(), cell.responses());
        Some(Self {
            ceiling,
            open,
            unresolved: (ceiling / (1.0 - guessed / open.max(1.0))).min(1.0),
            rates: Rates::of(probe),
            doublings: libm::log2(f64::from(budget) / f64::from(top)),
            still_thinking: lengths.still_thinking(budget),
            churn: 2.0 * losses / open.max(1.0),
        })
    }

    /// The net share of the open traces that turn right, and the ends of its 90% interval.
    pub fn turning(&self, k: &TurningConstants) -> [f64; 3] {
        let ever = k.base
            + k.per_turned * libm::log(self.rates.turned + LEAST_RATE)
            + k.per_ended_wrong * self.rates.ended_wrong.sqrt();
        let waiting = libm::exp(-libm::pow(self.doublings / k.doublings, k.shape))
            * libm::pow(self.still_thinking, HASTENING);
        let by_target = |shift: f64| expit(ever + shift) * (1.0 - waiting);
        let share = by_target(0.0);
        // How far the share itself may be off, and how far so few traces may stray from it.
        let reach = |shift: f64| {
            let middle = f64::midpoint(share, by_target(shift));
            let variance = (DISPERSION * middle * (1.0 - middle) + self.churn) / self.open.max(1.0);
            libm::hypot(by_target(shift) - share, Z90 * variance.sqrt()) + MARGIN
        };
        // The more the probe leaves open, the likelier that most of it is beyond the model.
        let low = (share - reach(-k.below - k.below_unresolved * self.unresolved)).max(-self.churn);
        let high = (share + reach(k.above)).min(1.0);
        let silence = libm::pow(self.unresolved, SILENCE);
        [share, low - silence * low.max(0.0), high + silence * (1.0 - high)]
    }

    pub fn forecast(&self, constants: &TurningConstants) -> SurvivalForecast {
        // Rounding must not lift a figure above the ceiling.
        let most = measured(self.ceiling);
        let gain = |share: f64| estimated(self.ceiling * share).min(most);
        let [gain, low, high] = self.turning(constants).map(gain);
        SurvivalForecast { gain, low, high }
    }
}
