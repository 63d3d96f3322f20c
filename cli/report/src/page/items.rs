//! The page of `show`: a grid of items by budgets, with each transcript one click away.

use itertools::Itertools;
use serde::Serialize;
use thinkcap_campaign::records::ItemTable;
use thinkcap_campaign::{Transcript, TranscriptStep};

use super::table::Entry;
use crate::{items, words};

#[derive(Serialize)]
struct Page {
    name: String,
    version: &'static str,
    grids: Vec<Grid>,
    traces: Vec<Trace>,
}

#[derive(Serialize)]
struct Grid {
    names: Entry,
    extent: String,
    budgets: Vec<String>,
    /// An item, and its squares at each budget.
    rows: Vec<(String, Vec<Vec<Square>>)>,
}

/// One response, which links to a step of a trace by their places.
#[derive(Serialize)]
struct Square {
    trace: usize,
    step: usize,
    class: String,
    label: String,
}

#[derive(Serialize)]
struct Trace {
    title: String,
    /// The places of its grid and of its row there.
    row: (usize, usize),
    prompt_label: &'static str,
    prompt: String,
    gold: String,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    thinking_label: &'static str,
    thinking: String,
    ending: String,
    inserted: String,
    answer: String,
    extracted: Option<String>,
    grade: &'static str,
    correct: bool,
}

/// Each pair comes with the transcripts of those of its items that the page has room for.
pub fn items_page(name: &str, pairs: Vec<(ItemTable, Vec<Vec<Transcript>>)>) -> String {
    let (mut grids, mut traces) = (Vec::new(), Vec::new());
    for (table, shown) in pairs {
        let budgets = table.budgets.iter().filter_map(|budget| budget.tokens()).collect_vec();
        let mut grid = Grid {
            names: Entry::names(table.model, table.benchmark),
            extent: items::extent(&table, shown.len()),
            budgets: budgets.iter().map(|&budget| words::budget(budget)).collect(),
            rows: Vec::new(),
        };
        for transcripts in shown {
            let Some(item) = transcripts.first().map(|first| words::name(&first.item)) else {
                continue;
            };
            let squares = |&budget: &u32| {
                let each = (traces.len()..).zip(&transcripts);
                each.filter_map(|(trace, transcript)| square(trace, transcript, budget)).collect()
            };
            let (row, squares) =
                ((grids.len(), grid.rows.len()), budgets.iter().map(squares).collect());
            grid.rows.push((item, squares));
            traces.extend(transcripts.into_iter().map(|transcript| trace(&transcript, row)));
        }
        grids.push(grid);
    }
    let page = Page { name: words::name(name), version: env!("CARGO_PKG_VERSION"), grids, traces };
    super::render("items.html", page)
}

fn square(trace: usize, transcript: &Transcript, budget: u32) -> Option<Square> {
    let (at, step) =
        transcript.steps.iter().find_position(|step| step.budgets.contains(&budget))?;
    let grade = match step {
        TranscriptStep { correct: true, .. } => "right",
        TranscriptStep { extracted: Some(_), finished: true, .. } => "wrong",
        _ => "blank",
    };
    Some(Square {
        trace,
        step: at,
        class: format!("{grade}{}", if step.hit_cap { " capped" } else { "" }),
        label: format!("Sample {}: {}", transcript.sample, items::grade(step)),
    })
}

fn trace(transcript: &Transcript, row: (usize, usize)) -> Trace {
    let step = |step: &TranscriptStep| Step {
        thinking_label: items::thinking_label(step, transcript),
        thinking: items::text(&step.thinking),
        ending: items::ending(step),
        inserted: items::text(&step.inserted),
        answer: items::text(&step.answer),
        extracted: step.extracted.as_deref().map(words::name),
        grade: items::grade(step),
        correct: step.correct,
    };
    Trace {
        title: items::title(transcript),
        row,
        prompt_label: items::prompt_label(transcript),
        prompt: items::text(&transcript.prompt),
        gold: words::name(&transcript.gold),
        steps: transcript.steps.iter().map(step).collect(),
    }
}
