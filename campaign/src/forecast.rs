//! All that the probe says of one pair: what a freeze holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thinkcap_crds::{Call, CurveBand, CurveForecast, Flag, Rule, Screen, SurvivalForecast};

use crate::curve::Curve;
use crate::estimate::Interval;
use crate::stats::{Z90, measured, reaches, share};
use crate::survival::{Constants, Lengths, Outlook, Tokens};
use crate::{Design, Evidence, FreezeError, Summary, rule};

/// The study saw no saturation between these two, so its screen is untested there.
const UNTESTED_MARGIN: (f64, f64) = (0.864, 0.928);
/// An Indifferent pair with this share of cap hits at the probe top is flagged.
const OFTEN_CAPPED: f64 = 0.2;
/// One step's part of a gain may be this many times its forecast part, or as many times less.
const STEP_DOUBT: f64 = 1.25;

/// A pair's probe, forecasts and calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairForecast {
    pub model: String,
    pub benchmark: String,
    pub holdout: bool,
    pub blind: bool,
    /// Every budget is cut from the same traces.
    pub paired: bool,
    pub options: Option<u32>,
    pub probe: BTreeMap<u32, Summary>,
    pub saturation: f64,
    pub screen: Screen,
    pub flags: Vec<Flag>,
    pub curve: CurveBand,
    pub targets: Vec<TargetForecast>,
}

/// The forecasts and calls at one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetForecast {
    pub budget: u32,
    pub curve: CurveForecast,
    pub survival: Option<SurvivalForecast>,
    pub tokens: Tokens,
    /// Each rule's call at each of the design's deltas.
    pub calls: BTreeMap<Rule, Vec<Call>>,
}

impl PairForecast {
    /// Reads the pair's probe cells, and nothing above them.
    pub fn make(
        design: &Design,
        pair: &Evidence,
        constants: &Constants,
    ) -> Result<Self, FreezeError> {
        let cell = |&budget: &u32| match pair.cells.get(&budget) {
            Some(summary) if summary.responses() > 0 => Ok((budget, summary.clone())),
            _ => Err(FreezeError::MissingCell {
                model: pair.model.clone(),
                benchmark: pair.benchmark.clone(),
                budget,
            }),
        };
        let probe: BTreeMap<_, _> = design.probe.iter().map(cell).collect::<Result<_, _>>()?;
        let (&top_budget, top) = probe.range(1..).next_back().ok_or(FreezeError::NoProbe)?;

        let saturation = top.mean_thinking_tokens() / f64::from(top_budget);
        let screen = rule::screen(saturation, design.saturation);
        let curve = Curve::fit(&probe);
        let lengths = Lengths::fit(&probe, &constants.lengths);
        let target = |&budget: &u32| {
            let curve = curve.forecast(budget);
            let outlook = Outlook::new(&probe, &lengths, pair.options, budget);
            let survival =
                outlook.filter(|_| design.paired).map(|o| o.forecast(&constants.turning));
            let calls = rule::calls(&design.deltas, screen, &curve, survival.as_ref());
            TargetForecast { budget, curve, survival, tokens: lengths.tokens(budget), calls }
        };
        Ok(Self {
            model: pair.model.clone(),
            benchmark: pair.benchmark.clone(),
            holdout: pair.holdout,
            blind: pair.blind == Some(true),
            paired: design.paired,
            options: pair.options,
            saturation: measured(saturation),
            screen,
            flags: screen_flags(saturation, screen, top).chain(curve.flags.clone()).collect(),
            curve: curve.band(design.targets.last().copied().unwrap_or(top_budget)),
            targets: design.targets.iter().map(target).collect(),
            probe,
        })
    }

    /// The probe top's budget and cell.
    pub fn top(&self) -> (u32, &Summary) {
        let (budget, cell) = self.probe.last_key_value().expect("a frozen pair has a probe");
        (*budget, cell)
    }

    /// The cell at the probe top, and at each target if it is whole.
    pub(crate) fn whole_cells<'a>(&'a self, known: &'a Evidence) -> Vec<Option<&'a Summary>> {
        let targets = self.targets.iter().map(|target| known.cells.get(&target.budget));
        [Some(self.top().1)].into_iter().chain(targets).collect()
    }

    /// The frozen gain between two budgets, numbered from the probe top. It is the survival
    /// forecast's, or with independent traces the curve's.
    pub(crate) fn forecast_gain(&self, from: usize, to: usize) -> Interval {
        let over_top = |budget: usize| {
            let TargetForecast { survival, curve, .. } = self.targets[budget - 1];
            let at_top = curve.accuracy - curve.gain;
            let curve =
                Interval { gain: curve.gain, low: curve.low - at_top, high: curve.high - at_top };
            survival.map_or(curve, |SurvivalForecast { gain, low, high }| Interval {
                gain,
                low,
                high,
            })
        };
        let whole = over_top(to);
        if from == 0 {
            return whole;
        }
        let gain = whole.gain - over_top(from).gain;
        let part = if whole.gain > 0.0 { (gain / whole.gain).clamp(0.0, 1.0) } else { 1.0 };
        // Few traces turn in one step, and their number varies by chance.
        let chance = Z90 * (gain.abs() / self.top().1.responses() as f64).sqrt();
        let reach = |end: f64| libm::hypot(end - gain, chance);
        let (low, high) = (whole.low * part / STEP_DOUBT, whole.high * part * STEP_DOUBT);
        Interval { gain, low: gain - reach(low), high: gain + reach(high) }
    }

    /// The most that any budget can gain, if the traces are shared.
    pub fn ceiling(&self) -> Option<f64> {
        let (_, top) = self.top();
        self.paired.then(|| share(top.capped_wrong(), top.responses()))
    }
}

fn screen_flags(saturation: f64, screen: Screen, top: &Summary) -> impl Iterator<Item = Flag> {
    let (low, high) = UNTESTED_MARGIN;
    let untested = !reaches(low, saturation) && !reaches(saturation, high);
    let capped = screen == Screen::Indifferent
        && reaches(share(top.cap_hits(), top.responses()), OFTEN_CAPPED);
    untested.then_some(Flag::UntestedMargin).into_iter().chain(capped.then_some(Flag::StillCapped))
}
