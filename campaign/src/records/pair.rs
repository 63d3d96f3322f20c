//! The responses of one model on one benchmark.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{CellRecords, Duplicate, Record, Row};
use crate::{Budget, Effort, sha256_of};

/// A longer answer, such as a program, is kept as its hash.
const ANSWER_BYTES: usize = 200;

/// Texts, numbered in the order in which they were met.
#[derive(Debug, Default)]
pub(crate) struct Numbers(HashMap<Box<str>, u32>);

impl Numbers {
    pub fn get(&self, text: &str) -> Option<u32> {
        self.0.get(text).copied()
    }

    pub fn add(&mut self, text: &str) -> u32 {
        self.get(text).unwrap_or_else(|| {
            let number = self.0.len() as u32;
            self.0.insert(text.into(), number);
            number
        })
    }

    /// The texts, by their numbers.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = vec![""; self.0.len()];
        self.0.iter().for_each(|(text, &number)| texts[number as usize] = text);
        texts
    }
}

/// What an item's first sample was asked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Asked {
    sample: u32,
    pub prompt: Option<u32>,
    pub gold: Option<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct PairRecords {
    /// With `@` and its source, where two sources have the same pair.
    pub model: String,
    pub benchmark: String,
    pub source: String,
    pub holdout: bool,
    /// These two hold only if every row that speaks of them says so.
    pub blind: Option<bool>,
    pub paired: Option<bool>,
    pub options: Option<u32>,
    pub grader: Option<String>,
    pub settings: Option<String>,
    /// Some row does not say whether its thinking was cut.
    pub is_soft: bool,
    /// Its rows are a campaign's, in which thinking that is cut still gets an answer.
    pub is_staged: bool,
    pub tells_finished: bool,
    pub lacks_answer_tokens: bool,
    pub items: Numbers,
    /// By the items' numbers.
    pub asked: Vec<Asked>,
    pub answers: Numbers,
    /// The cells whose budgets are tokens, and those whose budgets have names.
    pub cells: BTreeMap<u32, CellRecords>,
    pub named: BTreeMap<Effort, CellRecords>,
}

impl PairRecords {
    pub fn name(&self) -> String {
        format!("{} on {}", self.model, self.benchmark)
    }

    /// The items' ids, by their numbers.
    pub fn item_ids(&self) -> Vec<&str> {
        self.items.texts()
    }

    /// Every cell, from the least thinking to the most.
    pub fn ladder(&self) -> impl Iterator<Item = (Budget, &CellRecords)> {
        let named = self.named.iter().map(|(&effort, cell)| (Budget::Named(effort), cell));
        let tokens = self.cells.iter().map(|(&tokens, cell)| (Budget::Tokens(tokens), cell));
        let is_none = |(budget, _): &(Budget, _)| *budget == Budget::Named(Effort::None);
        named.clone().filter(is_none).chain(tokens).chain(named.filter(move |cell| !is_none(cell)))
    }

    /// The cells that stand for the whole benchmark. A note names each of the others.
    pub fn whole_cells(&self, notes: &mut Vec<String>) -> Vec<(Budget, &CellRecords)> {
        let unmarked = self.ladder().filter(|(_, cell)| !cell.marked_partial);
        let most = unmarked.map(|(_, cell)| cell.items()).max().unwrap_or(0);
        let (whole, partial): (Vec<_>, Vec<_>) =
            self.ladder().partition(|(_, cell)| cell.is_whole(most));
        if !partial.is_empty() {
            let budgets = partial.iter().map(|(budget, _)| budget).join(", ");
            notes.push(format!("{} is not whole at {budgets}, which is left out", self.name()));
        }
        whole
    }

    pub fn cell(&self, budget: Budget) -> Option<&CellRecords> {
        match budget {
            Budget::Tokens(tokens) => self.cells.get(&tokens),
            Budget::Named(effort) => self.named.get(&effort),
        }
    }

    pub(super) fn cell_mut(&mut self, budget: Budget) -> &mut CellRecords {
        match budget {
            Budget::Tokens(tokens) => self.cells.entry(tokens).or_default(),
            Budget::Named(effort) => self.named.entry(effort).or_default(),
        }
    }

    /// The item's number.
    pub(super) fn add_item(&mut self, id: &str, asked: Asked) -> u32 {
        let item = self.items.add(id);
        match self.asked.get_mut(item as usize) {
            Some(known) if asked.sample < known.sample => *known = asked,
            Some(_) => {}
            None => self.asked.push(asked),
        }
        item
    }

    pub(super) fn add(&mut self, record: &Record) {
        self.holdout |= record.holdout == Some(true);
        self.blind = both(self.blind, record.blind);
        self.paired = both(self.paired, record.paired);
        self.options = self.options.or(record.options);
        self.grader = self.grader.take().or_else(|| record.grader.map(str::to_owned));
        self.settings = self.settings.take().or_else(|| record.settings.map(str::to_owned));
        self.is_soft |= record.hit_cap.is_none() || record.budget.tokens().is_none();
        self.is_staged |= record.stage.is_some();
        self.tells_finished |= record.finished.is_some();
        self.lacks_answer_tokens |=
            record.thinking_tokens.is_some() && record.answer_tokens.is_none();
        let asked =
            Asked { sample: record.sample, prompt: record.prompt_hash, gold: record.gold_hash };
        let item = self.add_item(record.item, asked);
        let answer = record.answer.map(|answer| match answer.len() > ANSWER_BYTES {
            true => self.answers.add(&format!("#{}", &sha256_of(answer.as_bytes())[..32])),
            false => self.answers.add(answer),
        });
        let cell = self.cell_mut(record.budget);
        cell.marked_partial |= record.whole == Some(false);
        cell.answers_unknown |= record.answered.is_none();
        cell.rows.push(Row {
            trace: (item, record.sample),
            thinking_tokens: record.thinking_tokens.unwrap_or(0),
            answer_tokens: record.answer_tokens.unwrap_or(0),
            answer,
            is_counted: record.thinking_tokens.is_some(),
            hit_cap: record.hit_cap == Some(true),
            correct: record.correct,
            answered: record.answered.unwrap_or(true),
            finished: record.finished.unwrap_or(true),
            origin: record.origin,
        });
    }

    pub(super) fn sort(&mut self) -> Result<(), Duplicate> {
        for cell in self.cells.values_mut().chain(self.named.values_mut()) {
            cell.rows.sort_unstable_by_key(|row| (row.trace, row.origin));
        }
        let repeats = self.ladder().flat_map(|(budget, cell)| {
            let repeats = cell.rows.iter().tuple_windows().filter(|(a, b)| a.trace == b.trace);
            repeats.map(move |(first, again)| (budget, first, again))
        });
        match repeats.min_by_key(|(.., again)| again.origin) {
            None => Ok(()),
            Some((budget, first, again)) => Err(Duplicate {
                response: format!(
                    "{}, item {:?}, sample {}, budget {budget}",
                    self.name(),
                    self.item_ids()[first.trace.0 as usize],
                    first.trace.1
                ),
                first: first.origin,
                again: again.origin,
            }),
        }
    }
}

pub(super) fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    a.into_iter().chain(b).min()
}
