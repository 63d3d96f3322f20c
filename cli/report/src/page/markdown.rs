//! The report as GitHub's Markdown.

use itertools::Itertools;

use super::Report;
use super::answer::Answer;
use super::table::{Entry, Style, Table};
use crate::Section;

/// GitHub takes 65,536 characters in a comment. A status has up to nine tables, and the sections
/// get what those leave.
const COMMENT_BYTES: usize = 65_000;
const TABLE_BYTES: usize = 6500;

pub fn write(report: &Report) -> String {
    let mut text =
        report.answer.as_ref().map(|answer| of_status(report, answer)).unwrap_or_default();
    for part in report.sections.iter().flat_map(parts) {
        if text.len() + part.len() > COMMENT_BYTES {
            text += "\nThe HTML report has the rest.\n";
            break;
        }
        text += &format!("\n{part}\n");
    }
    text.trim_start().to_owned()
}

fn parts(section: &Section) -> Vec<String> {
    let notes = section.notes.iter().map(|note| format!("> {}", verbatim(note)));
    let blocks = section.blocks.iter().map(|block| {
        let sentences = block.sentences.iter().map(|sentence| verbatim(sentence));
        let heading = format!("#### {}", verbatim(&block.heading));
        [heading].into_iter().chain(sentences).chain(block.table.as_ref().map(grid)).join("\n\n")
    });
    [format!("### {}\n\n{}", section.title, section.about)]
        .into_iter()
        .chain(notes)
        .chain(blocks)
        .collect()
}

fn of_status(report: &Report, answer: &Answer) -> String {
    let mut blocks = vec![
        format!("## {}", answer.headline),
        format!("Campaign {}. {}", verbatim(&report.name), answer.lead),
    ];
    let cautions = answer.cautions.iter().cloned().chain(answer.obstacle.as_deref().map(verbatim));
    blocks.extend(cautions.map(|caution| format!("> {caution}")));
    let figures = answer
        .figures
        .iter()
        .map(|f| format!("- {}: **{} {}**. {}.", f.label, f.amount, f.unit, f.note));
    blocks.push(figures.format("\n").to_string());
    blocks
        .extend(answer.table.iter().map(|table| format!("### {}\n\n{}", table.title, grid(table))));

    let screens = report.cards.iter().map(|card| {
        [
            card.names.clone(),
            Entry::new(format!("{}%", card.saturation)),
            Entry::new(format!("{:?}", card.screen)),
            Entry::new(card.remarks.join(" ")),
        ]
    });
    let screens = Table::new(
        "Did it use its allowance?",
        "",
        ["Pair", "Saturation", "Screen", "Remarks"],
        screens,
    );
    blocks.extend(
        [&report.probe_cost, &screens, &report.forecasts, &report.models]
            .into_iter()
            .flatten()
            .map(folded),
    );

    blocks.extend(report.freeze.iter().map(|freeze| {
        format!(
            "### Check it\n\n{}\n\nSHA-256 {}\n\n```sh\n{}\n```",
            freeze.about,
            verbatim(&freeze.sha256),
            freeze.command
        )
    }));
    blocks.extend(report.scores.iter().map(folded));
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

fn folded(table: &Table) -> String {
    format!("<details><summary>{}</summary>\n\n{}\n\n</details>", table.title, grid(table))
}

fn grid(table: &Table) -> String {
    let mut text = format!(
        "{}\n\n| {} |\n|{}",
        table.about,
        table.columns.join(" | "),
        "---|".repeat(table.columns.len())
    );
    for (written, row) in table.rows.iter().enumerate() {
        let line = format!("\n| {} |", row.iter().map(entry).format(" | "));
        if text.len() + line.len() > TABLE_BYTES {
            text +=
                &format!("\n\nThe HTML report has the other {} rows.", table.rows.len() - written);
            break;
        }
        text += &line;
    }
    text.trim_start().to_owned()
}

fn entry(Entry { text, note, style }: &Entry) -> String {
    match style {
        // Parsers disagree on whether a bar after two backslashes ends a cell, so they are kept apart.
        Style::Name => {
            let names =
                [text, note].into_iter().filter(|name| !name.is_empty()).map(|name| verbatim(name));
            names.format(" on ").to_string().replace("\\|", "\\ |").replace('|', "\\|")
        }
        _ => {
            let mark = if matches!(style, Style::Buy | Style::Warning) { "**" } else { "" };
            let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
            format!("{mark}{text}{mark}{note}").replace('<', "&lt;")
        }
    }
}

/// A user's text as a code span, the one place where GitHub makes no link, mention or markup of it.
fn verbatim(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) =
        ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}
