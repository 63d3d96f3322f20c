//! Items and transcripts as plain text.

use itertools::Itertools;
use thinkcap_campaign::Transcript;
use thinkcap_campaign::records::{ItemCell, ItemTable};

use super::{ABSENT, Table, harmless, paragraph};
use crate::items;

/// For each item and budget, how many samples are right.
pub fn items(tables: &[ItemTable]) -> String {
    let grid = |table: &ItemTable| {
        let extent = items::extent(table, table.items.len());
        let title = format!("{} on {}: {extent}", table.model, table.benchmark);
        let budgets = table.budgets.iter().map(|budget| budget.to_string().to_uppercase());
        let header = ["ITEM".into()].into_iter().chain(budgets).chain(["SAMPLES".into()]);
        let mut grid =
            Table::new(format!("{}. Samples right at each budget", harmless(&title)), header);
        let cell = |&ItemCell { right, responses }: &ItemCell| match responses {
            0 => ABSENT.to_owned(),
            _ => format!("{right}/{responses}"),
        };
        for row in &table.items {
            let samples = match row.samples.len() {
                0 => ABSENT.to_owned(),
                1..=6 => row.samples.iter().join(","),
                _ => format!("{},…", row.samples[..5].iter().join(",")),
            };
            let cells = row.cells.iter().map(cell);
            grid.row(&[], [harmless(row.item)].into_iter().chain(cells).chain([samples]));
        }
        grid.render().unwrap_or_else(|| paragraph(&harmless(&title)))
    };
    tables.iter().map(grid).join("\n\n")
}

/// Each line of a text starts with a bar, so that a model's words cannot pass for a heading.
fn quoted(label: &str, text: &str) -> String {
    let lines = items::text(text).split('\n').map(|line| format!("| {line}\n")).join("");
    if text.is_empty() { String::new() } else { format!("{label}\n{lines}") }
}

pub fn transcripts(transcripts: &[Transcript]) -> String {
    let mut out = String::new();
    for (at, transcript) in transcripts.iter().enumerate() {
        out += &format!("=== {}\n", items::title(transcript));
        match at.checked_sub(1).is_some_and(|last| transcripts[last].prompt == transcript.prompt) {
            true => out += "Given the same text\n",
            false => out += &quoted(items::prompt_label(transcript), &transcript.prompt),
        }
        out += &format!("Gold: {}\n", harmless(&transcript.gold));
        for step in &transcript.steps {
            let extracted =
                step.extracted.as_deref().map(|found| format!("Extracted: {}\n", harmless(found)));
            out.extend([
                quoted(&format!("\n{}", items::thinking_label(step, transcript)), &step.thinking),
                format!("--- {}\n", items::ending(step)),
                quoted("Inserted", &step.inserted),
                quoted("Answer", &step.answer),
                extracted.unwrap_or_default(),
                format!("Grade: {}\n", items::grade(step)),
            ]);
        }
        out += "\n";
    }
    out
}
