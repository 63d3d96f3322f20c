//! What to deploy: thinking longer, set against voting among several samples.

mod cell;
mod votes;

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use crate::Budget;
use crate::records::{CellRecords, PairRecords, Records};
use crate::stats::reaches;

/// Given the records' `grader` and an item's distinct answers, gives for each the place of the first
/// that means the same.
pub type Merge<'a> = &'a dyn Fn(Option<&str>, &[&str]) -> Vec<usize>;

/// All that `frontier` finds.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Frontier {
    pub settings: Vec<Setting>,
    pub pass_at_k: Vec<PassAtK>,
    /// The accuracy that was asked for, and on each benchmark the cheapest setting that reaches it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    pub cheapest: Vec<Setting>,
    pub notes: Vec<String>,
}

/// A model at a budget, answering by the majority of so many samples.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub model: String,
    pub benchmark: String,
    pub budget: Budget,
    pub votes: usize,
    /// The mean over items, and the ends of its 90% interval.
    pub accuracy: f64,
    pub low: f64,
    pub high: f64,
    /// What one question costs over all its votes, with the answers where the records count them.
    pub mean_tokens: Option<f64>,
    pub mean_thinking_tokens: Option<f64>,
    /// On its benchmark, no setting is more accurate for the same tokens, or as accurate for fewer.
    pub efficient: bool,
}

/// The chance that any of k samples is right, which only a perfect checker could collect.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PassAtK {
    pub model: String,
    pub benchmark: String,
    pub budget: Budget,
    pub k: usize,
    pub accuracy: f64,
    pub mean_tokens: Option<f64>,
}

/// Scores every whole cell with every number of votes that its samples allow.
pub fn frontier(records: &Records, accuracy: Option<f64>, merge: Merge) -> Frontier {
    let mut found = Frontier { accuracy, ..Frontier::default() };
    let mut by_benchmark = records.pairs.iter().into_group_map_by(|pair| &pair.benchmark);
    for benchmark in records.pairs.iter().map(|pair| &pair.benchmark).unique() {
        let pairs = by_benchmark.remove(benchmark).unwrap_or_default();
        let cells = pairs.iter().map(|pair| pair.whole_cells(&mut found.notes)).collect_vec();
        let items = common_items(&pairs, &cells, &mut found.notes);
        let with_answers = pairs.iter().all(|pair| !pair.lacks_answer_tokens);
        if !with_answers {
            found
                .notes
                .push("where the records do not count answers, only thinking is a cost".into());
        }
        let first = found.settings.len();
        for (pair, cells) in pairs.into_iter().zip(cells) {
            cell::Scorer::new(pair, items.as_ref(), with_answers, merge).score(&cells, &mut found);
        }
        let settings = &mut found.settings[first..];
        mark_efficient(settings);
        if let Some(accuracy) = accuracy {
            let enough = settings.iter().filter(|s| s.efficient && reaches(s.accuracy, accuracy));
            found.cheapest.extend(enough.min_by(|a, b| by_cost(a, b)).cloned());
        }
    }
    found.notes = found.notes.into_iter().unique().collect();
    found
}

/// The items to score on, if the models were run on such different ones that their accuracies cannot
/// be set side by side.
fn common_items<'a>(
    pairs: &[&'a PairRecords],
    cells: &[Vec<(Budget, &CellRecords)>],
    notes: &mut Vec<String>,
) -> Option<HashSet<&'a str>> {
    let (first, others) = pairs.split_first().filter(|(_, others)| !others.is_empty())?;
    let mut ids = first.item_ids();
    ids.retain(|id| others.iter().all(|pair| pair.items.get(id).is_some()));
    let most = cells.iter().flatten().map(|(_, cell)| cell.items()).max()?;
    let benchmark = &first.benchmark;
    if ids.is_empty() {
        notes.push(format!(
            "the models on {benchmark} share no items, so each is scored on its own"
        ));
        return None;
    }
    (!CellRecords::are_most(ids.len(), most)).then(|| {
        notes.push(format!(
            "{benchmark} is scored on the {} items that all its models have",
            ids.len()
        ));
        ids.into_iter().collect()
    })
}

/// The cheaper first, and of two that cost the same, the more accurate and then the simpler.
fn by_cost(a: &Setting, b: &Setting) -> std::cmp::Ordering {
    let tokens = |setting: &Setting| setting.mean_tokens.unwrap_or(f64::INFINITY);
    let order = tokens(a).total_cmp(&tokens(b)).then(b.accuracy.total_cmp(&a.accuracy));
    order.then((a.votes, a.budget).cmp(&(b.votes, b.budget)))
}

fn mark_efficient(settings: &mut [Setting]) {
    let priced = settings.iter_mut().filter(|setting| setting.mean_tokens.is_some());
    let mut best = None;
    for setting in priced.sorted_by(|a, b| by_cost(a, b)) {
        let own = (setting.accuracy, setting.mean_tokens);
        setting.efficient = best.is_none_or(|best: (f64, _)| own.0 > best.0 || own == best);
        best = if setting.efficient { Some(own) } else { best };
    }
}
