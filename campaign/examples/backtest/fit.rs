//! Fits the survival forecast's constants, by running the forecast itself.

use std::collections::BTreeMap;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::Statistics;
use thinkcap_campaign::Summary;
use thinkcap_campaign::survival::{
    Constants, LengthConstants, Lengths, Outlook, Tokens, TurningConstants,
};

use crate::corpus::{Kind, Sample};
use crate::data::Pair;
use crate::table::percent;

/// In thousands of tokens.
const TOPS: [u32; 4] = [1, 2, 4, 8];

/// The quantiles that the forecast and its interval's ends are fitted as. The ends are wider than a
/// 90% interval's, since all of a new model's targets tend to miss on the same side.
const LEVELS: [f64; 3] = [0.5, 0.025, 0.975];

/// One probe of one sample, and what came of it at one target.
pub struct Case {
    pub kind: Kind,
    /// In thousands of tokens.
    pub top: u32,
    pub outlook: Outlook,
    pub gain: f64,
    pub forecast_tokens: Tokens,
    pub tokens: f64,
}

pub fn cases(samples: &[Sample], constants: &LengthConstants) -> Vec<Case> {
    let at_top = |(Sample { kind, pair, options }, thousands): (&Sample, u32)| {
        let (budgets, top) = (pair.probe(thousands).into_iter(), thousands * pair.thousand());
        let probe: BTreeMap<u32, Summary> = budgets.map(|b| (b, pair.summary(b))).collect();
        let lengths = Lengths::fit(&probe, constants);
        let targets = [2 * top, 4 * top, 8 * top, 30000].into_iter();
        let targets = targets.filter(|&budget| budget <= 8 * top && pair.has(budget));
        let case = |budget| {
            Some(Case {
                kind: *kind,
                top: thousands,
                outlook: Outlook::new(&probe, &lengths, *options, budget)
                    .filter(|o| o.open > 0.0)?,
                gain: pair.gain(top, budget),
                forecast_tokens: lengths.tokens(budget),
                tokens: pair.continuation(top, budget),
            })
        };
        targets.filter_map(case).collect_vec()
    };
    samples.iter().cartesian_product(TOPS).flat_map(at_top).collect()
}

/// The logarithm of sigma, from the slope of the normal scores of the cap hits.
fn log_sigma(pair: &Pair) -> f64 {
    let budgets = (0..=6)
        .map(|doublings| (pair.thousand() / 4) << doublings)
        .filter(|&budget| pair.has(budget));
    let (logs, scores): (Vec<f64>, Vec<f64>) = budgets
        .map(|budget| (f64::from(budget).ln(), pair.mean(budget, |r| (!r.hit_cap).into())))
        .filter(|(_, ended)| (0.005..0.99).contains(ended))
        .map(|(log, ended)| (log, Normal::standard().inverse_cdf(ended)))
        .tail(4)
        .unzip();
    (logs.iter().variance() / logs.iter().covariance(scores.iter())).ln()
}

fn fit_lengths(samples: &[Sample]) -> LengthConstants {
    let whole = samples.iter().filter(|sample| sample.kind != Kind::HardestItems);
    let logs = whole.map(|sample| log_sigma(&sample.pair)).collect_vec();
    let (log_sigma, log_sigma_spread) = (rounded(logs.iter().mean()), rounded(logs.std_dev()));
    let with = |token_misfit| LengthConstants { log_sigma, log_sigma_spread, token_misfit };
    let covers = |constants: &LengthConstants| {
        let covered = cases(samples, constants).into_iter().map(|c| (c.kind, c.tokens_covered()));
        covered.into_group_map().into_values().all(|kind| percent(kind) >= 90.0)
    };
    (0..10).map(|tenths| with(f64::from(tenths) / 10.0)).find(covers).unwrap_or(with(1.0))
}

impl Case {
    pub fn tokens_covered(&self) -> bool {
        (self.forecast_tokens.low as f64..=self.forecast_tokens.high as f64).contains(&self.tokens)
    }

    /// Real forced answers make half of the weight. A case with few open traces counts for less.
    fn weight(&self) -> f64 {
        let source = match self.kind {
            Kind::Records => 4.0,
            Kind::Lengths | Kind::MultipleChoice => 1.0,
            Kind::HardestItems => 0.5,
        };
        source / (0.01 + 0.25 / self.outlook.open).sqrt()
    }

    /// The pinball loss, which is least when the three figures are those quantiles.
    fn loss(&self, constants: &TurningConstants) -> f64 {
        let turned = self.gain / self.outlook.ceiling;
        let pinball = |(figure, level): (f64, f64)| {
            f64::max(level * (turned - figure), (level - 1.0) * (turned - figure))
        };
        self.outlook.turning(constants).into_iter().zip(LEVELS).map(pinball).sum()
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}

/// Pattern search. Each parameter's step doubles when it helps, and turns back and halves when not.
/// After each round the search repeats the round's whole move, which follows a slanted valley.
fn minimise<const N: usize>(start: [f64; N], loss: impl Fn([f64; N]) -> f64) -> [f64; N] {
    let (mut best, mut steps) = ((start, loss(start)), [0.25_f64; N]);
    let improves = |best: &mut ([f64; N], f64), by: [f64; N]| {
        let tried = std::array::from_fn(|index| best.0[index] + by[index]);
        let found = loss(tried);
        (found < best.1).then(|| *best = (tried, found)).is_some()
    };
    for _ in 0..30 {
        let before = best.0;
        for index in (0..N).cycle().take(8 * N) {
            let mut by = [0.0; N];
            by[index] = steps[index];
            steps[index] *= if improves(&mut best, by) { 2.0 } else { -0.5 };
        }
        steps = steps.map(|step| if step.abs() < 1e-3 { 0.02 } else { step });
        let moved = std::array::from_fn(|index| best.0[index] - before[index]);
        while improves(&mut best, moved) {}
    }
    best.0
}

pub fn fit(samples: &[Sample]) -> Constants {
    let lengths = fit_lengths(samples);
    let cases = cases(samples, &lengths);
    let constants = |[base, per_turned, per_ended_wrong, rest @ ..]: [f64; 8]| {
        let [doublings, shape, below, above, below_unresolved] = rest.map(f64::abs);
        TurningConstants {
            base,
            per_turned,
            per_ended_wrong,
            doublings,
            shape,
            below,
            above,
            below_unresolved,
        }
    };
    let loss = |parameters| cases.iter().map(|c| c.weight() * c.loss(&constants(parameters))).sum();
    let best = minimise([2.0, 1.0, -5.0, 2.0, 1.0, 0.5, 0.5, 0.5], loss);
    Constants { lengths, turning: constants(best.map(rounded)) }
}
