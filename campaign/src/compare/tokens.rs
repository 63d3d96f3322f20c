//! How many fewer tokens one side needs for the other's accuracy.

use serde::Serialize;

use super::Names;
use super::sides::Sides;
use crate::Budget;
use crate::findings::smallest_near_best;
use crate::records::{Mean, PairRecords, Row};
use crate::stats::{measured, reaches, round};

/// What each side needs for the highest accuracy that both reach, to within a point.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Saving {
    #[serde(flatten)]
    pub names: Names,
    pub accuracy: f64,
    /// Mean thinking tokens.
    pub tokens: f64,
    pub baseline_tokens: f64,
    /// The share of the baseline's tokens that the model does without. Below 0 it needs more.
    pub saving: Option<f64>,
}

#[derive(Clone, Copy)]
struct Point {
    budget: Budget,
    tokens: f64,
    accuracy: f64,
}

/// Each side's accuracy on the shared items, by rising mean thinking tokens.
pub(super) struct Curves([Vec<Point>; 2]);

impl Curves {
    pub fn new(sides: &Sides) -> Self {
        let shared = sides.shared.iter();
        Self([
            curve(sides.model, shared.clone().map(|item| item.1)),
            curve(sides.baseline, shared.map(|item| item.2)),
        ])
    }

    /// What the model needs for the accuracy that the baseline has at this budget.
    pub fn to_match(&self, budget: Budget) -> Option<f64> {
        needed(&self.0[0], self.0[1].iter().find(|point| point.budget == budget)?.accuracy)
    }

    /// `None` unless a side has several budgets to choose from.
    pub fn saving(&self, names: Names) -> Option<Saving> {
        // The last tenth of a point may cost a flat curve many times the tokens, and is only noise.
        let best =
            |curve: &Vec<Point>| smallest_near_best(curve.iter().map(|p| (p.accuracy, p.accuracy)));
        let accuracy = best(&self.0[0])?.min(best(&self.0[1])?);
        let (tokens, baseline_tokens) =
            (needed(&self.0[0], accuracy)?, needed(&self.0[1], accuracy)?);
        let saving = (baseline_tokens > 0.0).then(|| measured(1.0 - tokens / baseline_tokens));
        (accuracy > 0.0 && self.0.iter().any(|curve| curve.len() > 1)).then(|| Saving {
            names,
            accuracy: measured(accuracy),
            tokens,
            baseline_tokens,
            saving,
        })
    }
}

fn curve(pair: &PairRecords, items: impl Iterator<Item = u32> + Clone) -> Vec<Point> {
    let cells = pair.whole_cells(&mut Vec::new()).into_iter();
    let points = cells.filter_map(|(budget, cell)| {
        let items = items.clone().map(|item| cell.of_item(item)).filter(|rows| !rows.is_empty());
        let tokens = items.clone().filter_map(|rows| Row::mean_tokens(rows, |r| r.thinking_tokens));
        let accuracy = items.map(Row::accuracy).collect::<Mean>().value();
        Some(Point { budget, tokens: tokens.collect::<Mean>().known()?, accuracy })
    });
    let mut points: Vec<_> = points.collect();
    points.sort_by(|a, b| a.tokens.total_cmp(&b.tokens));
    points
}

/// Where the curve first reaches an accuracy. The line between two budgets is straight, since
/// giving some questions the one budget and the rest the other achieves it.
fn needed(curve: &[Point], accuracy: f64) -> Option<f64> {
    let at = curve.iter().position(|point| reaches(point.accuracy, accuracy))?;
    let (above, below) = (curve[at], at.checked_sub(1).map(|below| curve[below]));
    let spare = below.map_or(0.0, |below| {
        (above.tokens - below.tokens) * (above.accuracy - accuracy)
            / (above.accuracy - below.accuracy)
    });
    Some(round(above.tokens - spare, 1))
}
