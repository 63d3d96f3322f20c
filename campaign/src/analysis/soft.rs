//! Records on which the study's method has no hold: soft budgets, efforts and single runs.
//!
//! A model may pass a soft budget, or stay far below it and still gain from a larger one. So
//! saturation says nothing, no forecast is made, and the advice rests on what was measured.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thinkcap_crds::{Advice, AdviceBasis, AdviceCall};

use super::floors::{self, Floor};
use crate::Budget;
use crate::findings::smallest_near_best;
use crate::records::{CellRecords, Mean, PairRecords, Row, shared};
use crate::stats::{measured, reaches, round};

/// Its lists continue those of a status, and their fields mean what they do there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SoftFindings {
    pub cells: Vec<SoftCell>,
    pub decisions: Vec<SoftDecision>,
    pub pairs: Vec<SoftPair>,
    pub floors: Vec<Floor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SoftCell {
    pub model: String,
    pub benchmark: String,
    pub budget: Budget,
    pub responses: usize,
    pub accuracy: f64,
    pub standard_error: Option<f64>,
    pub mean_thinking_tokens: Option<f64>,
    /// The share of responses that ran into their limit.
    pub cut_off_rate: Option<f64>,
}

/// One step up the ladder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SoftDecision {
    pub model: String,
    pub benchmark: String,
    pub budget: Budget,
    pub advice: Advice,
    /// The gain over the best lower budget on the items that both have, and its 90% interval.
    pub gain: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SoftPair {
    pub model: String,
    pub benchmark: String,
    /// The gain that is worth paying for.
    pub delta: f64,
    /// The highest Buy, or else the lowest budget. For a single run, the smallest cap that is sure
    /// to lose less than `delta`.
    pub advised_budget: Budget,
    /// The smallest budget within a point of the highest accuracy. A single run has none.
    pub best_budget: Option<Budget>,
}

impl PairRecords {
    /// Whether the study's method applies: its thinking was cut at each budget, and there is more
    /// to it than one run with a limit.
    pub(super) fn is_capped(&self) -> bool {
        !self.is_soft && (self.cells.len() > 1 || self.is_staged || !self.tells_finished)
    }
}

impl SoftFindings {
    /// `caps` are those at which a single run is cut. Without any they are chosen.
    pub(super) fn add(
        &mut self,
        pair: &PairRecords,
        delta: f64,
        caps: &[u32],
        notes: &mut Vec<String>,
    ) {
        let mut cells = pair.whole_cells(notes);
        let is_effort = |budget: &Budget| budget.tokens().is_none() && *budget != Budget::UNCAPPED;
        // Efforts and numbers have no order between them but that of the tokens that they take.
        if !pair.cells.is_empty() && cells.iter().any(|(budget, _)| is_effort(budget)) {
            cells.sort_by_cached_key(|(_, cell)| mean_thinking(cell).map(|tokens| tokens as u64));
        }
        let measured =
            cells.iter().map(|&(budget, cell)| soft_cell(pair, budget, cell)).collect_vec();
        let (advised_budget, best_budget) = match cells[..] {
            [] => return,
            [(budget, cell)] => {
                let floors = floors::of(pair, budget, cell, caps, notes);
                let is_enough =
                    |floor: &&Floor| !reaches(measured[0].accuracy - floor.accuracy_floor, delta);
                let cap = floors.iter().find(is_enough).map_or(budget, |floor| floor.cap.into());
                self.floors.extend(floors);
                (cap, None)
            }
            [(lowest, _), ..] => {
                notes.push(format!(
                    "{} has soft budgets, so it has no saturation and no forecast",
                    pair.name()
                ));
                let steps = steps(pair, &cells, delta);
                let highest_buy = steps.iter().rfind(|step| step.advice.call == AdviceCall::Buy);
                let advised = highest_buy.map_or(lowest, |step| step.budget);
                self.decisions.extend(steps);
                (
                    advised,
                    smallest_near_best(measured.iter().map(|cell| (cell.budget, cell.accuracy))),
                )
            }
        };
        let (model, benchmark) = (pair.model.clone(), pair.benchmark.clone());
        self.pairs.push(SoftPair { model, benchmark, delta, advised_budget, best_budget });
        self.cells.extend(measured);
    }
}

fn mean_thinking(cell: &CellRecords) -> Option<f64> {
    Row::mean_tokens(&cell.rows, |row| row.thinking_tokens)
}

fn soft_cell(pair: &PairRecords, budget: Budget, cell: &CellRecords) -> SoftCell {
    let cut_off = cell.rows.iter().map(|row| f64::from(!row.finished)).collect::<Mean>();
    SoftCell {
        model: pair.model.clone(),
        benchmark: pair.benchmark.clone(),
        budget,
        responses: cell.rows.len(),
        accuracy: measured(Row::accuracy(&cell.rows)),
        standard_error: cell
            .by_item()
            .map(Row::accuracy)
            .collect::<Mean>()
            .standard_error()
            .map(measured),
        mean_thinking_tokens: mean_thinking(cell).map(|tokens| round(tokens, 1)),
        cut_off_rate: pair.tells_finished.then(|| measured(cut_off.value())),
    }
}

/// A budget is a Buy when it, or a higher one, beats every budget below it by delta.
fn steps(pair: &PairRecords, cells: &[(Budget, &CellRecords)], delta: f64) -> Vec<SoftDecision> {
    let gain = |from: usize, to: usize| {
        let items = shared(cells[from].1, cells[to].1);
        items.map(|(lower, higher)| Row::accuracy(higher) - Row::accuracy(lower)).collect::<Mean>()
    };
    let gains =
        (0..cells.len()).map(|to| (0..to).map(|from| gain(from, to)).collect_vec()).collect_vec();
    let step = |at: usize| {
        let beats = |gains: &Vec<Mean>| gains[..at].iter().all(|gain| reaches(gain.value(), delta));
        let call = if gains[at..].iter().any(beats) { AdviceCall::Buy } else { AdviceCall::Skip };
        let least = gains[at].iter().min_by(|a, b| a.value().total_cmp(&b.value()))?;
        let (low, high) = least.interval(-1.0);
        Some(SoftDecision {
            model: pair.model.clone(),
            benchmark: pair.benchmark.clone(),
            budget: cells[at].0,
            advice: Advice { call, basis: AdviceBasis::Measured, cost_to_settle: None },
            gain: measured(least.value()),
            low,
            high,
        })
    };
    (1..cells.len()).filter_map(step).collect()
}
