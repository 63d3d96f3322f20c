//! Findings that come from the responses themselves, and not from a status: comparisons, the frontier
//! and soft budgets. Each is worded once here, and laid out for a terminal, a page and Markdown.

mod compare;
mod frontier;
mod plot;
mod soft;

use plot::Plot;
use serde::Serialize;
use thinkcap_campaign::Budget;

use crate::page::table::Table;
use crate::words;

#[derive(Serialize)]
pub struct Section {
    pub(crate) id: &'static str,
    pub(crate) title: &'static str,
    pub(crate) about: &'static str,
    pub(crate) blocks: Vec<Block>,
    /// These, and a block's heading and sentences, may hold a user's text.
    pub(crate) notes: Vec<String>,
}

/// What is said of one pair, or of one benchmark.
#[derive(Serialize)]
pub(crate) struct Block {
    pub heading: String,
    pub plot: Option<Plot>,
    /// A page folds these away, and Markdown leaves them out.
    pub details: Vec<Table>,
    pub table: Option<Table>,
    pub sentences: Vec<String>,
}

fn budget(budget: Budget) -> String {
    budget.tokens().map_or_else(|| budget.to_string(), words::budget)
}

fn tokens(mean: f64) -> String {
    words::count(mean.round() as u64)
}
