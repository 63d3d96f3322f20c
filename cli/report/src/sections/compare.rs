//! Each model against its baseline.

use itertools::Itertools;
use thinkcap_campaign::compare::{Compared, Comparison, Names, Saving};

use super::plot::{Mark, Plot};
use super::{Block, Section, budget, tokens};
use crate::page::table::{Entry, Style, Table};
use crate::words;

/// The most items that a sentence names.
const ITEMS_NAMED: usize = 8;

impl Section {
    pub fn of_comparisons(found: &Compared) -> Self {
        let all = found
            .comparisons
            .iter()
            .map(|c| &c.names)
            .chain(found.savings.iter().map(|s| &s.names));
        let mut by_names =
            found.comparisons.iter().into_group_map_by(|comparison| &comparison.names);
        let block = |names: &Names| {
            let saving = found.savings.iter().find(|saving| saving.names == *names);
            block(names, &by_names.remove(names).unwrap_or_default(), saving)
        };
        Self {
            id: "compare",
            title: "Which is better",
            about: "The difference in points of accuracy on the items that both have, with its 90% \
                    interval. An item flipped if most of its samples are right on one side and wrong on the other.",
            blocks: all.unique().map(block).collect(),
            notes: found.notes.iter().map(|note| words::name(note)).collect(),
        }
    }
}

fn block(names: &Names, comparisons: &[&Comparison], saving: Option<&Saving>) -> Block {
    let Names { model, baseline, benchmark, baseline_benchmark } = names;
    let heading = match baseline_benchmark {
        None => format!("{model} against {baseline} on {benchmark}"),
        Some(other) => format!("{model} on {benchmark} against {baseline} on {other}"),
    };
    let mark = |c: &&Comparison| {
        let (difference, ends) = (words::gain(c.difference), words::interval(c.low, c.high));
        let title = format!("Budget {}: {difference} points ({ends})", budget(c.budget));
        let mark =
            Mark { y: c.difference, interval: Some((c.low, c.high)), title, ..Mark::default() };
        (budget(c.budget), mark)
    };
    let columns = [
        "Budget",
        "Accuracy",
        "Baseline",
        "Difference",
        "Flipped",
        "Thinking",
        "Baseline's",
        "Verdict",
    ];
    let flips = comparisons.last().into_iter().flat_map(|highest| flips(highest));
    Block {
        heading: words::name(&heading),
        plot: (!comparisons.is_empty())
            .then(|| Plot::differences(comparisons.iter().map(mark).collect())),
        details: Vec::new(),
        table: Table::new("", "", columns, comparisons.iter().map(|c| row(c))),
        sentences: saving.map(fewer_tokens).into_iter().chain(flips).collect(),
    }
}

fn row(c: &Comparison) -> [Entry; 8] {
    let verdict = match () {
        _ if c.regression => Entry::new("regression").style(Style::Warning),
        _ if c.high < 0.0 => Entry::new("worse").style(Style::Warning),
        _ if c.low > 0.0 => Entry::new("better").style(Style::Buy),
        _ => Entry::new("unclear").style(Style::Skip),
    };
    [
        Entry::new(budget(c.budget)),
        Entry::new(words::percent(c.accuracy)),
        Entry::new(words::percent(c.baseline_accuracy)),
        Entry::new(words::gain(c.difference)).note(words::interval(c.low, c.high)),
        Entry::new(format!("+{} −{}", c.turned_right.len(), c.turned_wrong.len())),
        Entry::maybe(c.mean_thinking_tokens.map(tokens)),
        Entry::maybe(c.baseline_mean_thinking_tokens.map(tokens)),
        verdict,
    ]
}

fn fewer_tokens(found: &Saving) -> String {
    let share = found.saving.map_or_else(String::new, |saving| {
        format!(": {:.0}% {}", 100.0 * saving.abs(), if saving < 0.0 { "more" } else { "fewer" })
    });
    format!(
        "For {} right it needs {} thinking tokens, and the baseline {}{share}.",
        words::percent(found.accuracy),
        tokens(found.tokens),
        tokens(found.baseline_tokens)
    )
}

fn flips(c: &Comparison) -> impl Iterator<Item = String> {
    let sides = [("right", &c.turned_right), ("wrong", &c.turned_wrong)];
    sides.into_iter().filter(|(_, items)| !items.is_empty()).map(|(now, items)| {
        let named = items.iter().take(ITEMS_NAMED).map(|item| words::name(item)).join(", ");
        let more = items.len().checked_sub(ITEMS_NAMED).filter(|&more| more > 0);
        let more = more.map_or_else(String::new, |more| format!(" and {more} more"));
        format!("Turned {now} at {}: {named}{more}.", budget(c.budget))
    })
}
