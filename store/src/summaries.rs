//! Summaries of whole cells, from the records.

use std::collections::BTreeMap;

use itertools::Itertools;
use thinkcap_campaign::{Design, Response, Summary};

use crate::{OpenItem, PairRecords};

/// Summaries of some budgets, built up item by item from what the store holds.
pub struct Summaries {
    design: Design,
    grader_version: u32,
    /// `None` once the cell is seen not to be whole.
    pub cells: BTreeMap<u32, Option<Summary>>,
}

impl Summaries {
    /// Only the stored grades of this version of the graders count.
    pub fn new(
        design: Design,
        grader_version: u32,
        budgets: impl IntoIterator<Item = u32>,
    ) -> Self {
        let summaries = budgets.into_iter().map(|budget| (budget, Some(Summary::default())));
        Self { design, grader_version, cells: summaries.collect() }
    }

    /// The summarised budgets and those that they are compared with, rising.
    pub fn budgets(&self) -> Vec<u32> {
        let compared = self.cells.keys().flat_map(|&budget| self.design.compared_with(budget));
        compared.chain(self.cells.keys().copied()).sorted().dedup().collect()
    }

    pub fn add(&mut self, pair: &PairRecords, open: &OpenItem) {
        let whole = |budget| {
            let responses = pair
                .samples()
                .map(|sample| pair.response_by(self.grader_version, open, sample, budget));
            Some((budget, responses.collect::<Option<Vec<Response>>>()?))
        };
        let cells: BTreeMap<u32, _> = self.budgets().into_iter().filter_map(whole).collect();
        for (budget, slot) in &mut self.cells {
            let lower = self.design.compared_with(*budget);
            let lower: Option<Vec<&[Response]>> =
                lower.iter().map(|b| Some(&cells.get(b)?[..])).collect();
            match (slot.as_mut(), cells.get(budget), lower) {
                (Some(summary), Some(own), Some(lower)) => {
                    summary.add_item(own, &lower);
                    own.iter().for_each(|response| {
                        pair.count_defects(open, *budget, response, summary.defects_mut())
                    });
                }
                _ => *slot = None,
            }
        }
    }
}
