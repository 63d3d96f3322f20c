//! The responses of one pair at one budget.

use itertools::{EitherOrBoth, Itertools};

use super::{Mean, Origin};
use crate::{Response, Summary};

/// A cell that lacks more than a tenth of the items is another benchmark, or unfinished.
const FEWEST_ITEMS: f64 = 0.9;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// The item's number in its pair, and the sample.
    pub trace: (u32, u32),
    /// 0 unless `is_counted`.
    pub thinking_tokens: u32,
    pub answer_tokens: u32,
    /// The answer's number in its pair.
    pub answer: Option<u32>,
    pub is_counted: bool,
    pub hit_cap: bool,
    pub correct: bool,
    pub answered: bool,
    pub finished: bool,
    pub origin: Origin,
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

    /// The share of an item's samples that are right.
    pub fn accuracy(samples: &[Self]) -> f64 {
        samples.iter().filter(|row| row.correct).count() as f64 / samples.len() as f64
    }

    /// The mean over those of an item's samples whose tokens were counted.
    pub fn mean_tokens(samples: &[Self], tokens: impl Fn(&Self) -> u32) -> Option<f64> {
        let counted = samples.iter().filter(|row| row.is_counted);
        counted.map(|row| f64::from(tokens(row))).collect::<Mean>().known()
    }
}

/// One cell's rows, ordered by trace once all are read.
#[derive(Debug, Default)]
pub(crate) struct CellRecords {
    pub rows: Vec<Row>,
    pub marked_partial: bool,
    pub answers_unknown: bool,
}

impl CellRecords {
    pub fn by_item(&self) -> impl Iterator<Item = &[Row]> + Clone {
        self.rows.chunk_by(|a, b| a.trace.0 == b.trace.0)
    }

    pub fn items(&self) -> usize {
        self.by_item().count()
    }

    /// Whether it stands for a benchmark of so many items.
    pub fn is_whole(&self, items: usize) -> bool {
        !self.marked_partial && Self::are_most(self.items(), items)
    }

    /// Whether so many items can stand for all.
    pub fn are_most(items: usize, all: usize) -> bool {
        items as f64 >= FEWEST_ITEMS * all as f64
    }

    /// An item's samples, which may be none.
    pub fn of_item(&self, item: u32) -> &[Row] {
        let rest = &self.rows[self.rows.partition_point(|row| row.trace.0 < item)..];
        &rest[..rest.iter().take_while(|row| row.trace.0 == item).count()]
    }

    pub fn find(&self, trace: (u32, u32)) -> Option<&Row> {
        self.rows.binary_search_by_key(&trace, |row| row.trace).ok().map(|at| &self.rows[at])
    }

    /// The summary of this cell, made with the lower cell that it is compared with.
    pub fn summary(&self, budget: u32, lower: Option<&Self>) -> Summary {
        let responses = |rows: &[Row]| rows.iter().map(|row| row.response(budget)).collect_vec();
        let mut summary = Summary::default();
        for rows in self.by_item() {
            let same_item = lower.map_or(&[][..], |lower| lower.of_item(rows[0].trace.0));
            summary.add_item(&responses(rows), &[&responses(same_item)]);
        }
        summary
    }
}

/// The samples of each item that two cells of one pair both have.
pub(crate) fn shared<'a>(
    a: &'a CellRecords,
    b: &'a CellRecords,
) -> impl Iterator<Item = (&'a [Row], &'a [Row])> {
    let items = a.by_item().merge_join_by(b.by_item(), |a, b| a[0].trace.0.cmp(&b[0].trace.0));
    items.filter_map(EitherOrBoth::both)
}
