//! Each item's grades at each budget, and the items that are worth a look.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{CellRecords, PairRecords, Records, Row};
use crate::Budget;

/// What one of an item's samples must have done for the item to be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Only {
    /// Wrong at one budget, and right at the next.
    TurnedRight,
    /// Right at one budget, and wrong at the next.
    TurnedWrong,
    /// Wrong at its highest budget.
    Wrong,
    /// Its thinking was cut at its highest budget.
    Capped,
    /// It ran into its limit before its answer was complete.
    CutOff,
    /// The grader found no answer.
    NoAnswer,
}

impl Only {
    /// `trace` is one sample at rising budgets.
    fn holds(self, trace: &[&Row]) -> bool {
        let turns = |right| {
            trace.iter().tuple_windows().any(|(a, b)| a.correct != right && b.correct == right)
        };
        match self {
            Self::TurnedRight => turns(true),
            Self::TurnedWrong => turns(false),
            Self::Wrong => trace.last().is_some_and(|row| !row.correct),
            Self::Capped => trace.last().is_some_and(|row| row.hit_cap),
            Self::CutOff => trace.iter().any(|row| !row.finished),
            Self::NoAnswer => trace.iter().any(|row| !row.answered),
        }
    }
}

/// Which responses to look at. What is not given is not narrowed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    pub model: Option<String>,
    pub benchmark: Option<String>,
    pub budgets: Vec<Budget>,
    pub sample: Option<u32>,
    pub only: Option<Only>,
}

impl Selection {
    pub fn has_pair(&self, model: &str, benchmark: &str) -> bool {
        self.model.as_ref().is_none_or(|wanted| wanted == model)
            && self.benchmark.as_ref().is_none_or(|wanted| wanted == benchmark)
    }

    pub fn has_budget(&self, budget: Budget) -> bool {
        self.budgets.is_empty() || self.budgets.contains(&budget)
    }

    pub fn has_sample(&self, sample: u32) -> bool {
        self.sample.is_none_or(|wanted| wanted == sample)
    }
}

/// One pair's items.
#[derive(Debug, Serialize)]
pub struct ItemTable<'a> {
    pub model: &'a str,
    pub benchmark: &'a str,
    pub budgets: Vec<Budget>,
    /// All of the pair's items, and those that the selection has, listed or not.
    pub total: usize,
    pub selected: usize,
    pub items: Vec<ItemRow<'a>>,
}

#[derive(Debug, Serialize)]
pub struct ItemRow<'a> {
    pub item: &'a str,
    /// One for each of the table's budgets.
    pub cells: Box<[ItemCell]>,
    /// Those that the filter found.
    #[serde(skip_serializing_if = "<[u32]>::is_empty")]
    pub samples: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ItemCell {
    pub right: u32,
    pub responses: u32,
}

impl Records {
    /// The selected pairs, each with no more than so many of its items.
    pub fn items(&self, selection: &Selection, limit: usize) -> Vec<ItemTable<'_>> {
        let pairs = self.pairs.iter().filter(|p| selection.has_pair(&p.model, &p.benchmark));
        let tables = pairs.map(|pair| table(pair, selection, limit));
        tables.filter(|table| !table.budgets.is_empty()).collect()
    }
}

fn table<'a>(pair: &'a PairRecords, selection: &Selection, limit: usize) -> ItemTable<'a> {
    let (budgets, cells): (Vec<_>, Vec<&CellRecords>) =
        pair.ladder().filter(|(budget, _)| selection.has_budget(*budget)).unzip();
    let ids = pair.item_ids();
    let row = |(item, id): (u32, &&'a str)| {
        let rows = |cell: &'a CellRecords| {
            cell.of_item(item).iter().filter(|row| selection.has_sample(row.trace.1))
        };
        let mut samples = Vec::new();
        if let Some(only) = selection.only {
            // The sort is stable, so each sample's budgets stay in order.
            let all =
                cells.iter().copied().flat_map(rows).sorted_by_key(|row| row.trace).collect_vec();
            let traces = all.chunk_by(|a, b| a.trace == b.trace).filter(|trace| only.holds(trace));
            samples.extend(traces.map(|trace| trace[0].trace.1));
            samples.first()?;
        }
        let count = |&cell: &&'a CellRecords| ItemCell {
            right: rows(cell).filter(|row| row.correct).count() as u32,
            responses: rows(cell).count() as u32,
        };
        let cells: Box<[_]> = cells.iter().map(count).collect();
        let has_responses = cells.iter().any(|cell| cell.responses > 0);
        has_responses.then(|| ItemRow { item: id, cells, samples: samples.into() })
    };
    let mut rows = (0..).zip(&ids).filter_map(row);
    let items = rows.by_ref().take(limit).collect_vec();
    let selected = items.len() + rows.count();
    ItemTable {
        model: &pair.model,
        benchmark: &pair.benchmark,
        budgets,
        total: ids.len(),
        selected,
        items,
    }
}
