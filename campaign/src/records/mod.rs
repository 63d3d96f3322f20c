//! Graded responses from any harness, gathered by pair.

mod cell;
mod items;
mod join;
mod mean;
mod pair;

use std::collections::{BTreeSet, HashMap};

pub(crate) use cell::{CellRecords, Row, shared};
pub use items::{ItemCell, ItemRow, ItemTable, Only, Selection};
pub use join::Source;
pub(crate) use mean::Mean;
pub(crate) use pair::PairRecords;

use crate::Budget;

/// Where a row came from, in its reader's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub file: u32,
    pub row: u32,
}

/// The part of a campaign that a budget belonged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Probe,
    Target,
}

/// The budgets that the records give for each stage.
pub(crate) type Stages = BTreeSet<(Stage, u32)>;

/// One graded response. The optional fields are those that only an export is sure to have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    pub model: &'a str,
    pub benchmark: &'a str,
    pub item: &'a str,
    pub sample: u32,
    pub budget: Budget,
    pub thinking_tokens: Option<u32>,
    /// Absent where the budget is soft, so that nothing cuts the thinking.
    pub hit_cap: Option<bool>,
    pub correct: bool,
    pub answered: Option<bool>,
    /// False if the response ran into its limit before its answer was complete.
    pub finished: Option<bool>,
    /// What it casts its vote for.
    pub answer: Option<&'a str>,
    pub answer_tokens: Option<u32>,
    pub prompt_hash: Option<u32>,
    pub gold_hash: Option<u32>,
    pub grader: Option<&'a str>,
    /// `NAME=VALUE`, with spaces between them.
    pub settings: Option<&'a str>,
    pub whole: Option<bool>,
    pub holdout: Option<bool>,
    pub blind: Option<bool>,
    pub paired: Option<bool>,
    pub options: Option<u32>,
    pub stage: Option<Stage>,
    pub origin: Origin,
}

/// A response that is there twice.
#[derive(Debug, thiserror::Error)]
#[error("{response} is there twice; remove one row, or give it a sample number of its own")]
pub struct Duplicate {
    response: String,
    pub first: Origin,
    pub again: Origin,
}

/// Records in any order, from any number of files. [`sort`](Self::sort) them before any use.
#[derive(Debug, Default)]
pub struct Records {
    /// In the order in which they were met.
    pub(crate) pairs: Vec<PairRecords>,
    pub(crate) stages: Stages,
    numbers: HashMap<(String, String), usize>,
    /// The last row's pair, which the next row nearly always shares.
    latest: usize,
}

impl Records {
    pub fn add(&mut self, record: &Record) {
        let is_latest =
            |pair: &PairRecords| pair.model == record.model && pair.benchmark == record.benchmark;
        if !self.pairs.get(self.latest).is_some_and(is_latest) {
            let key = (record.model.to_owned(), record.benchmark.to_owned());
            self.latest = *self.numbers.entry(key).or_insert_with_key(|key| {
                let (model, benchmark) = key.clone();
                self.pairs.push(PairRecords { model, benchmark, ..PairRecords::default() });
                self.pairs.len() - 1
            });
        }
        self.pairs[self.latest].add(record);
        self.stages.extend(record.stage.zip(record.budget.tokens()));
    }

    /// Says which of a pair's cells are whole, for rows that were added before that was known.
    pub fn mark_whole(&mut self, model: &str, benchmark: &str, budgets: &[u32]) {
        let Some(&at) = self.numbers.get(&(model.into(), benchmark.into())) else { return };
        for (budget, cell) in &mut self.pairs[at].cells {
            cell.marked_partial = !budgets.contains(budget);
        }
    }

    /// Orders the rows, and refuses a response that is there twice.
    pub fn sort(&mut self) -> Result<(), Duplicate> {
        self.pairs.iter_mut().try_for_each(PairRecords::sort)
    }
}
