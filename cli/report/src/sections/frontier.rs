//! Thinking longer against voting.

use std::collections::HashMap;

use itertools::Itertools;
use thinkcap_campaign::Budget;
use thinkcap_campaign::frontier::{Frontier, PassAtK, Setting};

use super::plot::{Mark, Plot};
use super::{Block, Section, budget, tokens};
use crate::page::table::{Entry, Table};
use crate::words;

impl Section {
    pub fn of_frontier(found: &Frontier) -> Self {
        let settings = found.settings.iter().chunk_by(|setting| &setting.benchmark);
        let passes: HashMap<_, _> =
            found.pass_at_k.iter().into_group_map_by(|pass| &pass.benchmark);
        let blocks = (&settings).into_iter().map(|(benchmark, settings)| {
            block(found, benchmark, &settings.collect_vec(), &passes[benchmark])
        });
        Self {
            id: "frontier",
            title: "What to deploy",
            about: "Accuracy by the majority of several samples, against the tokens that a question costs. \
                    A setting is efficient if no other is as accurate for fewer tokens.",
            blocks: blocks.collect(),
            notes: found.notes.iter().map(|note| words::name(note)).collect(),
        }
    }
}

fn block(found: &Frontier, benchmark: &str, settings: &[&Setting], passes: &[&PassAtK]) -> Block {
    let cost = |setting: &&Setting| setting.mean_tokens.unwrap_or(0.0);
    let efficient = settings.iter().copied().filter(|setting| setting.efficient);
    // Of settings that are the same in accuracy and in cost, the first will do.
    let efficient =
        efficient.sorted_by(|a, b| cost(a).total_cmp(&cost(b))).dedup_by(|a, b| cost(a) == cost(b));
    let row = |s: &Setting| {
        [
            Entry::names(&s.model, ""),
            Entry::new(budget(s.budget)),
            Entry::new(s.votes),
            Entry::new(words::percent(s.accuracy)).note(words::interval(s.low, s.high)),
            Entry::maybe(s.mean_tokens.map(tokens)),
        ]
    };
    let columns = ["Model", "Budget", "Votes", "Accuracy", "Tokens"];
    let starred = |s: &Setting| words::points(s.accuracy) + if s.efficient { "*" } else { " " };
    let votes = settings.iter().map(|s| (&*s.model, s.budget, s.votes, starred(s)));
    let passes = passes.iter().map(|p| (&*p.model, p.budget, p.k, words::points(p.accuracy)));
    let details = [
        by_samples("Percent right by the majority of k samples; * is efficient", votes.collect()),
        by_samples("pass@k: percent of items with any of k samples right", passes.collect()),
    ];
    Block {
        heading: words::name(benchmark),
        plot: plot(settings),
        details: details.into(),
        table: Table::new("Efficient settings", "", columns, efficient.map(row)),
        sentences: found
            .accuracy
            .map(|aim| cheapest(found, benchmark, settings, aim))
            .into_iter()
            .collect(),
    }
}

/// A row for each model and budget, and a column for each doubling of k and for the highest.
fn by_samples(title: &str, figures: Vec<(&str, Budget, usize, String)>) -> Table {
    let most = figures.iter().map(|figure| figure.2).max();
    let ks =
        figures.iter().map(|figure| figure.2).filter(|&k| k.is_power_of_two() || Some(k) == most);
    let ks = ks.sorted().dedup().collect_vec();
    let row = |cell: &[(&str, Budget, usize, String)]| {
        let figure =
            |&k: &usize| Entry::maybe(cell.iter().find(|figure| figure.2 == k).map(|f| &f.3));
        let names = [Entry::names(cell[0].0, ""), Entry::new(budget(cell[0].1))];
        names.into_iter().chain(ks.iter().map(figure)).collect()
    };
    let columns = ["Model", "Budget"].map(String::from).into_iter();
    Table {
        title: title.into(),
        about: String::new(),
        columns: columns.chain(ks.iter().map(|k| format!("k={k}"))).collect(),
        rows: figures.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(row).collect(),
    }
}

fn describe(s: &Setting) -> String {
    let cost =
        s.mean_tokens.map_or_else(String::new, |mean| format!(" for {} tokens", tokens(mean)));
    let (model, votes) = (words::name(&s.model), words::several(s.votes, "vote"));
    format!(
        "{model} at {} with {votes}: {} right{cost}",
        budget(s.budget),
        words::percent(s.accuracy)
    )
}

fn cheapest(found: &Frontier, benchmark: &str, settings: &[&Setting], aim: f64) -> String {
    let best = settings.iter().rev().max_by(|a, b| a.accuracy.total_cmp(&b.accuracy));
    match (
        found.cheapest.iter().find(|setting| setting.benchmark == benchmark),
        words::setting(aim),
    ) {
        (Some(setting), aim) => {
            format!("The cheapest that reaches {aim}% is {}.", describe(setting))
        }
        (None, aim) => {
            let best = best.map_or_else(String::new, |best| {
                format!(" The most accurate is {}.", describe(best))
            });
            format!("No setting of known cost reaches {aim}%.{best}")
        }
    }
}

/// For each model, a line through its budgets at one vote, and from each budget a line of more votes.
fn plot(settings: &[&Setting]) -> Option<Plot> {
    let mark = |s: &&Setting| {
        let (x, title) = (s.mean_tokens?, describe(s));
        Some(Mark { x, y: s.accuracy, is_minor: !s.efficient, title, interval: None })
    };
    let cells = settings.chunk_by(|a, b| (&a.model, a.budget) == (&b.model, b.budget));
    let votes = cells.filter(|cell| cell.len() > 1).map(<[_]>::to_vec);
    let models = settings.chunk_by(|a, b| a.model == b.model);
    let thinking = models.map(|model| model.iter().copied().filter(|s| s.votes == 1).collect_vec());
    let line =
        |line: Vec<&Setting>| (words::name(&line[0].model), line.iter().filter_map(mark).collect());
    Plot::accuracy(
        "mean tokens a question; large points are efficient",
        thinking.chain(votes).map(line).collect(),
    )
}
