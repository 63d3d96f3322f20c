//! Accuracy against realized thinking tokens, as positions in a picture.

use itertools::{Itertools, izip};
use serde::Serialize;
use thinkcap_crds::{Basis, Cell, Decision, Shape};

use super::pair::Pair;
use super::table::Entry;
use crate::words;

/// The plot's edges, within the `viewBox` of `chart.html`.
const LEFT: f64 = 38.0;
const RIGHT: f64 = 346.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 190.0;
pub const PLOT: [f64; 4] = [LEFT, TOP, RIGHT, BOTTOM];
const MOST_TICKS: usize = 8;

#[derive(Serialize)]
pub struct Chart {
    names: Entry,
    shape: Option<&'static str>,
    plot: [f64; 4],
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, u32)>,
    /// Where the probe ends.
    probe_edge: Option<f64>,
    /// SVG point lists.
    curve: String,
    band: String,
    probes: Vec<Point>,
    targets: Vec<Target>,
    /// Each target that is known from a sample, at its budget, with the ends of its interval.
    samples: Vec<(Point, f64, f64)>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    title: String,
}

#[derive(Serialize)]
struct Target {
    forecast: Point,
    measured: Option<Point>,
}

/// A logarithmic axis, between two exponents of two.
pub struct Axis(f64, f64);

impl Axis {
    pub fn over(tokens: impl Iterator<Item = f64>) -> Option<Self> {
        let (low, high) = tokens.map(exponent).minmax().into_option()?;
        let margin = ((high - low) * 0.04).max(0.15);
        Some(Self(low - margin, high.max(low + 1.0) + margin))
    }

    pub fn x(&self, tokens: f64) -> f64 {
        tenths(LEFT + (RIGHT - LEFT) * (exponent(tokens) - self.0) / (self.1 - self.0))
    }

    pub fn ticks(&self) -> Vec<(f64, String)> {
        let exponents = (self.0.ceil() as u32..=self.1.floor().min(40.0) as u32).collect_vec();
        let step = exponents.len().div_ceil(MOST_TICKS).max(1);
        let tick = |&exponent: &u32| {
            let tokens = 1_u64 << exponent;
            (
                self.x(tokens as f64),
                match exponent {
                    ..10 => tokens.to_string(),
                    10..20 => format!("{}k", tokens >> 10),
                    _ => format!("{}M", tokens >> 20),
                },
            )
        };
        exponents.iter().rev().step_by(step).map(tick).collect()
    }

    fn measured(&self, cell: &Cell) -> Option<Point> {
        let (tokens, accuracy) = (cell.mean_thinking_tokens?, cell.accuracy?);
        let title = format!(
            "Budget {}: {} right, thinking for {} tokens on average",
            words::budget(cell.budget),
            words::percent(accuracy),
            words::count(tokens.round() as u64)
        );
        Some(Point { x: self.x(tokens), y: y(accuracy), title })
    }

    fn sampled(&self, target: &Decision) -> Option<(Point, f64, f64)> {
        let expected =
            target.expected.filter(|e| matches!(e.basis, Basis::Estimate | Basis::Scout))?;
        let (low, high) = expected.low.zip(expected.high)?;
        let (budget, accuracy) = (words::budget(target.budget), words::percent(expected.accuracy));
        let title =
            format!("Budget {budget}: about {accuracy} right ({})", words::interval(low, high));
        Some((
            Point { x: self.x(target.budget.into()), y: y(expected.accuracy), title },
            y(low),
            y(high),
        ))
    }

    fn line(&self, tokens: &[u32], accuracies: &[f64]) -> Vec<String> {
        izip!(tokens, accuracies)
            .map(|(&tokens, &accuracy)| format!("{},{}", self.x(tokens.into()), y(accuracy)))
            .collect()
    }
}

fn exponent(tokens: f64) -> f64 {
    tokens.max(1.0).log2()
}

fn y(accuracy: f64) -> f64 {
    tenths(BOTTOM - (BOTTOM - TOP) * accuracy.clamp(0.0, 1.0))
}

pub fn tenths(position: f64) -> f64 {
    (position * 10.0).round() / 10.0
}

impl Chart {
    /// `None` while nothing above budget 0, which has no place on the axis, is measured.
    pub fn new(pair: &Pair) -> Option<Self> {
        let thinks = |cell: &&&Cell| cell.budget > 0;
        let realized = pair
            .cells
            .iter()
            .filter(thinks)
            .filter_map(|cell| cell.mean_thinking_tokens)
            .collect_vec();
        realized.first()?;
        let frozen = pair.findings.map(|found| found.curve.clone()).unwrap_or_default();
        let budgets = pair
            .cells
            .iter()
            .filter(thinks)
            .map(|cell| cell.budget)
            .chain(frozen.tokens.iter().copied());
        let axis = Axis::over(budgets.map(f64::from).chain(realized))?;
        let targets = pair.decisions.iter().map(|decision| {
            let (budget, curve) = (words::budget(decision.budget), decision.curve);
            let ends = words::interval(curve.low, curve.high);
            let title =
                format!("Budget {budget}: forecast {} ({ends})", words::percent(curve.accuracy));
            Target {
                forecast: Point { x: axis.x(decision.budget.into()), y: y(curve.accuracy), title },
                measured: pair.cell(decision.budget).and_then(|cell| axis.measured(cell)),
            }
        });
        let (low, high) =
            (axis.line(&frozen.tokens, &frozen.low), axis.line(&frozen.tokens, &frozen.high));
        Some(Self {
            names: pair.names(),
            shape: pair.decisions.first().map(|decision| shape(decision.curve.shape)),
            plot: PLOT,
            x_ticks: axis.ticks(),
            y_ticks: (0..=100)
                .step_by(25)
                .map(|percent| (y(f64::from(percent) / 100.0), percent))
                .collect(),
            probe_edge: pair.probe_top().map(|top| axis.x(top.into())),
            curve: axis.line(&frozen.tokens, &frozen.accuracy).join(" "),
            band: low.iter().chain(high.iter().rev()).join(" "),
            probes: pair
                .probe()
                .iter()
                .filter(thinks)
                .filter_map(|cell| axis.measured(cell))
                .collect(),
            targets: targets.collect(),
            samples: pair.decisions.iter().filter_map(|target| axis.sampled(target)).collect(),
        })
    }
}

fn shape(shape: Shape) -> &'static str {
    match shape {
        Shape::LogLinear => "log-linear",
        Shape::Logistic => "logistic",
        Shape::PowerLaw => "power law",
        Shape::Hyperbolic => "hyperbolic",
        Shape::Flat => "flat",
    }
}
