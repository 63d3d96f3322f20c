//! What `show` says of items and transcripts, on a terminal and on its page alike.

use itertools::Itertools;
use thinkcap_campaign::records::ItemTable;
use thinkcap_campaign::{Transcript, TranscriptStep};

use crate::words::{self, count};

/// A model's text with its lines and tabs, and all else that is no plain character spelled out.
pub fn text(text: &str) -> String {
    text.split('\n').map(|line| line.split('\t').map(words::name).join("\t")).join("\n")
}

/// How many of a pair's items there are, and how many are left out.
pub fn extent(table: &ItemTable, shown: usize) -> String {
    let all = words::several(table.total, "item");
    let selected = count(table.selected as u64);
    let found = if table.selected < table.total { format!("{selected} of {all}") } else { all };
    match shown < table.selected {
        true => format!("{found}, of which the first {} are shown", count(shown as u64)),
        false => found,
    }
}

pub fn title(Transcript { model, benchmark, item, sample, .. }: &Transcript) -> String {
    words::name(&format!("{model} on {benchmark}, item {item}, sample {sample}"))
}

pub fn prompt_label(transcript: &Transcript) -> &'static str {
    match transcript.prompt_is_exact {
        true => "Given",
        false => "Asked (the store lacks the text with its template until the next `thinkcap run`)",
    }
}

pub fn thinking_label(step: &TranscriptStep, transcript: &Transcript) -> &'static str {
    let first = transcript.steps.iter().find(|step| !step.thinking.is_empty());
    if first.is_some_and(|first| std::ptr::eq(first, step)) {
        "Thinking"
    } else {
        "Thinking goes on"
    }
}

/// Where the step's thinking stops, and why.
pub fn ending(step: &TranscriptStep) -> String {
    let budgets = step.budgets.iter().map(|&budget| words::budget(budget)).collect_vec();
    let name =
        format!("Budget{} {}", if budgets.len() > 1 { "s" } else { "" }, words::list(&budgets));
    match step.hit_cap {
        true => format!("{name}: cut here"),
        false => format!(
            "{name}: it stopped thinking after {}",
            words::several(step.thinking_tokens as usize, "token")
        ),
    }
}

pub fn grade(step: &TranscriptStep) -> &'static str {
    match (step.correct, step.extracted.is_some(), step.finished) {
        (true, _, true) => "right",
        (true, _, false) => "right, cut off",
        (false, _, false) => "wrong, cut off",
        (false, true, true) => "wrong",
        (false, false, true) => "no answer",
    }
}
