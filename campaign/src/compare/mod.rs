//! Whether one model, prompt or campaign is better than another, on the items that both have.

mod conditions;
mod sides;
mod tokens;

use itertools::Itertools;
use serde::Serialize;
pub use sides::Baseline;
use sides::Sides;
use statrs::distribution::{ContinuousCDF, StudentsT};
use tokens::Curves;
pub use tokens::Saving;

use crate::Budget;
use crate::records::{CellRecords, Mean, Records, Row};
use crate::stats::{measured, round};

/// The chance of any false regression, over all the comparisons.
const FALSE_ALARMS: f64 = 0.05;

/// All that `compare` finds.
#[derive(Debug, Default, Serialize)]
pub struct Compared {
    pub comparisons: Vec<Comparison>,
    pub savings: Vec<Saving>,
    /// How the sides were asked or graded differently, and what was left out.
    pub notes: Vec<String>,
}

/// The two sides of a comparison.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Names {
    pub model: String,
    pub baseline: String,
    pub benchmark: String,
    /// Where it is another benchmark, such as the same items with another prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_benchmark: Option<String>,
}

/// The two sides at one budget. Each shared item counts once, however many samples it has.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    #[serde(flatten)]
    pub names: Names,
    pub budget: Budget,
    /// Where each side has only one budget, and they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_budget: Option<Budget>,
    pub items: u64,
    pub accuracy: f64,
    pub baseline_accuracy: f64,
    /// The model's accuracy less the baseline's, and the ends of its 90% interval.
    pub difference: f64,
    pub low: f64,
    pub high: f64,
    pub standard_error: Option<f64>,
    /// The model is worse by more than the margin, allowing for the number of comparisons.
    pub regression: bool,
    pub mean_thinking_tokens: Option<f64>,
    pub baseline_mean_thinking_tokens: Option<f64>,
    /// The mean thinking tokens with which the model reaches the baseline's accuracy here.
    pub tokens_to_match: Option<f64>,
    /// The items that most of one side's samples got right, and most of the other's wrong.
    pub turned_right: Vec<String>,
    pub turned_wrong: Vec<String>,
}

/// Why nothing can be compared.
#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error("no source has the baseline {asked:?}; choose it from {known}")]
    NoSuchBaseline { asked: String, known: String },
    #[error("nothing can be compared: {0}")]
    Nothing(String),
}

/// Holds each pair against its baseline. A loss within `margin` is no regression.
pub fn compare(
    records: &Records,
    baseline: &Baseline,
    margin: f64,
) -> Result<Compared, CompareError> {
    let mut found = Compared::default();
    for sides in sides::all(records, baseline, &mut found.notes)? {
        let curves = Curves::new(&sides);
        let cells = sides.cells(&mut found.notes);
        let comparisons = cells.into_iter().filter_map(|cells| at_budget(&sides, &curves, cells));
        found.comparisons.extend(comparisons);
        found.savings.extend(curves.saving(sides.names()));
        found.notes.extend(conditions::differences(&sides));
    }
    if found.comparisons.is_empty() && found.savings.is_empty() {
        let pairs = records.pairs.iter().take(8).map(|pair| pair.name()).join(", ");
        found.notes.push(format!(
            "give two models or two runs on one benchmark, or --baseline-benchmark for two prompts. The sources have {pairs}"
        ));
        return Err(CompareError::Nothing(found.notes.join("; ")));
    }
    let level = 1.0 - FALSE_ALARMS / found.comparisons.len() as f64;
    for comparison in &mut found.comparisons {
        let t = StudentsT::new(0.0, 1.0, comparison.items as f64 - 1.0).ok();
        let room = t.zip(comparison.standard_error).map(|(t, error)| t.inverse_cdf(level) * error);
        comparison.regression = room.is_some_and(|room| comparison.difference + room < -margin);
    }
    found.notes = found.notes.into_iter().unique().collect();
    Ok(found)
}

/// `None` if the two cells share no item.
fn at_budget(
    sides: &Sides,
    curves: &Curves,
    cells: [(Budget, &CellRecords); 2],
) -> Option<Comparison> {
    let [(budget, ours), (baseline_budget, theirs)] = cells;
    let [mut accuracy, mut tokens] = [[Mean::default(); 2]; 2];
    let (mut difference, mut turned_right, mut turned_wrong) = (Mean::default(), vec![], vec![]);
    for &(id, item, their_item) in &sides.shared {
        let samples = [ours.of_item(item), theirs.of_item(their_item)];
        if samples.iter().any(|samples| samples.is_empty()) {
            continue;
        }
        let [now, before] = samples.map(Row::accuracy);
        difference.add(now - before);
        for (side, samples) in samples.into_iter().enumerate() {
            accuracy[side].add([now, before][side]);
            Row::mean_tokens(samples, |row| row.thinking_tokens).inspect(|&t| tokens[side].add(t));
        }
        if now > 0.5 && before < 0.5 {
            turned_right.push(id.to_owned());
        } else if now < 0.5 && before > 0.5 {
            turned_wrong.push(id.to_owned());
        }
    }
    let (low, high) = difference.interval(-1.0);
    let [mean_thinking_tokens, baseline_mean_thinking_tokens] =
        tokens.map(|tokens| tokens.known().map(|tokens| round(tokens, 1)));
    Some(Comparison {
        names: sides.names(),
        budget,
        baseline_budget: Some(baseline_budget).filter(|&theirs| theirs != budget),
        items: difference.count,
        accuracy: measured(accuracy[0].value()),
        baseline_accuracy: measured(accuracy[1].value()),
        difference: measured(difference.known()?),
        low,
        high,
        standard_error: difference.standard_error().map(measured),
        regression: false,
        mean_thinking_tokens,
        baseline_mean_thinking_tokens,
        tokens_to_match: curves.to_match(baseline_budget),
        turned_right,
        turned_wrong,
    })
}
