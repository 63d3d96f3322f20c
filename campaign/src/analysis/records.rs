//! Graded responses from any harness, gathered by pair.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::AnalysisError;
use crate::{Response, Summary};

/// Where a row came from, in its reader's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub file: u32,
    pub row: u64,
}

/// The part of a campaign that a budget belonged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Probe,
    Target,
}

/// One graded response. The optional fields are those that only an export is sure to have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    pub model: &'a str,
    pub benchmark: &'a str,
    pub item: &'a str,
    pub sample: u32,
    pub budget: u32,
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    pub correct: bool,
    pub answered: Option<bool>,
    pub whole: Option<bool>,
    pub holdout: Option<bool>,
    pub blind: Option<bool>,
    pub paired: Option<bool>,
    pub options: Option<u32>,
    pub stage: Option<Stage>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The item's place in [`PairRecords::items`], and the sample.
    pub trace: (u32, u32),
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    pub correct: bool,
    answered: bool,
    origin: Origin,
}

impl Row {
    pub fn response(&self, budget: u32) -> Response {
        Response {
            sample: self.trace.1,
            thinking_tokens: self.thinking_tokens,
            hit_cap: self.hit_cap,
            correct: self.correct,
            answered: self.answered,
            faithful: !self.hit_cap || self.thinking_tokens == budget,
            digest: 0,
        }
    }
}

/// One cell's rows, ordered by trace once all are read.
#[derive(Debug, Default)]
pub(super) struct CellRecords {
    pub rows: Vec<Row>,
    pub marked_partial: bool,
    pub answers_unknown: bool,
}

impl CellRecords {
    pub fn by_item(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.trace.0 == b.trace.0)
    }

    pub fn items(&self) -> usize {
        self.by_item().count()
    }

    pub fn find(&self, trace: (u32, u32)) -> Option<&Row> {
        self.rows.binary_search_by_key(&trace, |row| row.trace).ok().map(|at| &self.rows[at])
    }

    /// The summary of this cell, made with the lower cell that it is compared with.
    pub fn summary(&self, budget: u32, lower: Option<&Self>) -> Summary {
        let responses = |rows: &[Row]| rows.iter().map(|row| row.response(budget)).collect_vec();
        let mut below = lower.into_iter().flat_map(Self::by_item).peekable();
        let mut summary = Summary::default();
        for rows in self.by_item() {
            let item = rows[0].trace.0;
            while below.next_if(|other| other[0].trace.0 < item).is_some() {}
            let same_item = below.next_if(|other| other[0].trace.0 == item).unwrap_or_default();
            summary.add_item(&responses(rows), &[&responses(same_item)]);
        }
        summary
    }
}

#[derive(Debug, Default)]
pub(super) struct PairRecords {
    pub model: String,
    pub benchmark: String,
    pub holdout: bool,
    /// These two hold only if every row that speaks of them says so.
    pub blind: Option<bool>,
    pub paired: Option<bool>,
    pub options: Option<u32>,
    /// Each item's number, in the order in which they were met.
    pub items: HashMap<String, u32>,
    pub cells: BTreeMap<u32, CellRecords>,
}

impl PairRecords {
    pub fn name(&self) -> String {
        format!("{} on {}", self.model, self.benchmark)
    }

    /// The items' ids, by their numbers.
    pub fn item_ids(&self) -> Vec<&str> {
        let ordered = self.items.iter().sorted_by_key(|&(_, number)| number);
        ordered.map(|(id, _)| id.as_str()).collect()
    }

    fn add(&mut self, record: &Record) {
        let both = |a: Option<bool>, b: Option<bool>| a.into_iter().chain(b).min();
        self.holdout |= record.holdout == Some(true);
        self.blind = both(self.blind, record.blind);
        self.paired = both(self.paired, record.paired);
        self.options = self.options.or(record.options);
        let item = self.items.get(record.item).copied().unwrap_or_else(|| {
            let number = self.items.len() as u32;
            self.items.insert(record.item.to_owned(), number);
            number
        });
        let cell = self.cells.entry(record.budget).or_default();
        cell.marked_partial |= record.whole == Some(false);
        cell.answers_unknown |= record.answered.is_none();
        cell.rows.push(Row {
            trace: (item, record.sample),
            thinking_tokens: record.thinking_tokens,
            hit_cap: record.hit_cap,
            correct: record.correct,
            answered: record.answered.unwrap_or(true),
            origin: record.origin,
        });
    }

    fn sort(&mut self) -> Result<(), AnalysisError> {
        for cell in self.cells.values_mut() {
            cell.rows.sort_unstable_by_key(|row| (row.trace, row.origin));
        }
        let repeats = self.cells.iter().flat_map(|(&budget, cell)| {
            let repeats = cell.rows.iter().tuple_windows().filter(|(a, b)| a.trace == b.trace);
            repeats.map(move |(first, again)| (budget, first, again))
        });
        match repeats.min_by_key(|(.., again)| again.origin) {
            None => Ok(()),
            Some((budget, first, again)) => Err(AnalysisError::Duplicate {
                response: format!(
                    "{}, item {:?}, sample {}, budget {budget}",
                    self.name(),
                    self.item_ids()[first.trace.0 as usize],
                    first.trace.1
                ),
                first: first.origin,
                again: again.origin,
            }),
        }
    }
}

/// Records in any order, from any number of files.
#[derive(Debug, Default)]
pub struct Records {
    /// In the order in which they were met.
    pub(super) pairs: Vec<PairRecords>,
    pub(super) stages: BTreeSet<(Stage, u32)>,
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
        self.stages.extend(record.stage.map(|stage| (stage, record.budget)));
    }

    /// Orders the rows, and refuses a response that is there twice.
    pub(super) fn sort(&mut self) -> Result<(), AnalysisError> {
        self.pairs.iter_mut().try_for_each(PairRecords::sort)
    }
}
