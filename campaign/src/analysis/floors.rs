//! What a cap would have done to a run that had none.

use serde::{Deserialize, Serialize};

use crate::Budget;
use crate::records::{CellRecords, Mean, PairRecords, Row};
use crate::stats::{measured, round};

/// The usual lowest cap, and the fewest caps that are chosen.
const LOWEST: u32 = 512;
const FEWEST: u32 = 4;

/// One run under one cap.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Floor {
    pub model: String,
    pub benchmark: String,
    pub cap: u32,
    /// The share of responses that are longer, or that never finished.
    pub cap_hit_rate: f64,
    /// The accuracy if all of those were wrong. A forced answer would get some of them right.
    pub accuracy_floor: f64,
    pub mean_thinking_tokens: f64,
}

/// The run at each of these caps, or else at doublings up to its longest response that finished.
pub(super) fn of(
    pair: &PairRecords,
    budget: Budget,
    cell: &CellRecords,
    caps: &[u32],
    notes: &mut Vec<String>,
) -> Vec<Floor> {
    let ends = |row: &Row| row.is_counted && row.finished;
    let longest = cell.rows.iter().filter(|row| ends(row)).map(|row| row.thinking_tokens).max();
    let Some(longest) = longest.filter(|&longest| longest > 0) else {
        let name = pair.name();
        notes.push(format!(
            "{name} has one budget and no counts of finished thinking, so it has no floors"
        ));
        return Vec::new();
    };
    let top = longest.checked_next_power_of_two().unwrap_or(longest);
    let halvings = (0..).map_while(|at| Some((at, top.checked_shr(at).filter(|&cap| cap > 0)?)));
    let mut chosen: Vec<_> = halvings
        .take_while(|&(at, cap)| at < FEWEST || cap >= LOWEST)
        .map(|(_, cap)| cap)
        .collect();
    // The run's own limit says nothing of larger ones.
    chosen.retain(|&cap| pair.is_soft || Budget::Tokens(cap) <= budget);
    chosen.reverse();
    let floor = |&cap: &u32| {
        let fits = |row: &Row| ends(row) && row.thinking_tokens <= cap;
        let share = |holds: &dyn Fn(&Row) -> bool| {
            measured(cell.rows.iter().map(|row| f64::from(holds(row))).collect::<Mean>().value())
        };
        let tokens = Row::mean_tokens(&cell.rows, |row| row.thinking_tokens.min(cap));
        Floor {
            model: pair.model.clone(),
            benchmark: pair.benchmark.clone(),
            cap,
            cap_hit_rate: share(&|row| !fits(row)),
            accuracy_floor: share(&|row| fits(row) && row.correct),
            mean_thinking_tokens: round(tokens.unwrap_or(0.0), 1),
        }
    };
    if caps.is_empty() { &chosen } else { caps }.iter().map(floor).collect()
}
