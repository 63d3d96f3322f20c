//! Measuring whole cells.

use std::sync::Arc;

use anyhow::Context;
use thinkcap_campaign::{Design, Report};
use thinkcap_store::{PairRecords, Summaries};

use super::Worker;

impl Worker<'_> {
    /// The summaries are read back from the store, so they count only what it holds.
    pub(super) fn measure(
        &self,
        pair: &Arc<PairRecords>,
        budgets: &[u32],
    ) -> anyhow::Result<Report> {
        let (design, grader) = (Design::of(&self.assignment.spec), pair.grader_version);
        let mut found = Summaries::new(design, grader, budgets.iter().copied());
        self.sample(pair, &found.budgets(), self.all_samples(pair), &|_, _| true)?;
        if let Some(ungraded) = self.grade(pair, &found.budgets(), &|_, _| true)? {
            return Ok(ungraded);
        }
        let stored = self.read_back(pair, self.shard(), |open| found.add(pair, open))?;
        let summaries: Option<_> =
            budgets.iter().map(|budget| found.cells[budget].clone()).collect();
        let summaries =
            summaries.context("the store lacks records that were just written to it")?;
        Ok(Report::Measured { summaries, stored, grader })
    }
}
