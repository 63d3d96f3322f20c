//! One pair's cells, scored with each number of votes.

use std::collections::HashSet;

use itertools::Itertools;

use super::votes::{Group, majority, pass};
use super::{Frontier, Merge, PassAtK, Setting};
use crate::Budget;
use crate::records::{CellRecords, Mean, PairRecords, Row};
use crate::stats::{measured, round};

/// Every number of votes up to this is scored, and then these.
const EVERY_UP_TO: usize = 16;
const BEYOND: [usize; 2] = [32, 64];

pub(super) struct Scorer<'a> {
    pair: &'a PairRecords,
    answers: Vec<&'a str>,
    /// By the items' numbers.
    is_scored: Vec<bool>,
    with_answers: bool,
    merge: Merge<'a>,
}

impl<'a> Scorer<'a> {
    /// Without `items`, all are scored. `with_answers` counts the answers' tokens as a cost.
    pub fn new(
        pair: &'a PairRecords,
        items: Option<&HashSet<&str>>,
        with_answers: bool,
        merge: Merge<'a>,
    ) -> Self {
        let is_scored = |id| items.is_none_or(|items| items.contains(id));
        let is_scored = pair.item_ids().into_iter().map(is_scored).collect();
        Self { pair, answers: pair.answers.texts(), is_scored, with_answers, merge }
    }

    pub fn score(&self, cells: &[(Budget, &CellRecords)], found: &mut Frontier) {
        let (name, obstacle) = (self.pair.name(), self.obstacle_to_voting(cells));
        for &(budget, cell) in cells {
            let items = cell.by_item().filter(|rows| self.is_scored[rows[0].trace.0 as usize]);
            let Some(samples) = items.clone().map(<[Row]>::len).min() else { continue };
            let ks = (1..=EVERY_UP_TO).chain(BEYOND).filter(|&k| k <= samples).collect_vec();
            let (mut votes, mut passes) =
                (vec![Mean::default(); ks.len()], vec![Mean::default(); ks.len()]);
            for rows in items.clone() {
                let right = rows.iter().filter(|row| row.correct).count();
                add(&mut passes, pass(rows.len(), right, &ks));
                match obstacle {
                    // An item with no right answer, or with one sample, needs no count.
                    None if right > 0 && samples > 1 => {
                        add(&mut votes, majority(rows.len(), &self.groups(rows), &ks))
                    }
                    None => add(&mut votes, vec![Row::accuracy(rows); ks.len()]),
                    Some(_) => votes[0].add(Row::accuracy(rows)),
                }
            }
            let mean = |tokens: &dyn Fn(&Row) -> u32| {
                items
                    .clone()
                    .filter_map(|rows| Row::mean_tokens(rows, tokens))
                    .collect::<Mean>()
                    .known()
            };
            let answer = |row: &Row| if self.with_answers { row.answer_tokens } else { 0 };
            let thinking = mean(&|row| row.thinking_tokens);
            let all = mean(&|row| row.thinking_tokens.saturating_add(answer(row)));
            for (&k, (vote, pass)) in ks.iter().zip(votes.iter().zip(&passes)) {
                let (model, benchmark) = (self.pair.model.clone(), self.pair.benchmark.clone());
                let times = |tokens: f64| round(tokens * k as f64, 3);
                let ((low, high), mean_tokens) = (vote.interval(0.0), all.map(times));
                found.settings.extend(vote.known().map(|accuracy| Setting {
                    model: model.clone(),
                    benchmark: benchmark.clone(),
                    budget,
                    votes: k,
                    accuracy: measured(accuracy),
                    low,
                    high,
                    mean_tokens,
                    mean_thinking_tokens: thinking.map(times),
                    efficient: false,
                }));
                let accuracy = measured(pass.value());
                found.pass_at_k.push(PassAtK {
                    model,
                    benchmark,
                    budget,
                    k,
                    accuracy,
                    mean_tokens,
                });
            }
            found.notes.extend(obstacle.filter(|_| samples > 1).map(str::to_owned));
            if all.is_none() {
                found.notes.push(format!("{name} has no token counts, so it cannot be efficient"));
            }
        }
    }

    fn obstacle_to_voting(&self, cells: &[(Budget, &CellRecords)]) -> Option<&'static str> {
        let is_letter = |answer: &&str| answer.len() == 1 && answer.starts_with(char::is_uppercase);
        let has_two_right =
            |rows: &[Row]| !rows.iter().filter(|r| r.correct).map(|r| r.answer).all_equal();
        let mut items = cells.iter().flat_map(|(_, cell)| cell.by_item());
        if self.answers.is_empty() && items.clone().flatten().any(|row| row.correct) {
            Some("records with no extracted answers have pass@k, and no votes")
        } else if !self.answers.is_empty()
            && self.answers.iter().all(is_letter)
            && items.any(has_two_right)
        {
            Some(
                "where options were shuffled between samples, votes need the column `option`, which `export` writes",
            )
        } else {
            None
        }
    }

    /// An item's samples, grouped by what they answered.
    fn groups(&self, rows: &[Row]) -> Vec<Group> {
        let distinct =
            rows.iter().filter_map(|row| row.answer).sorted_unstable().dedup().collect_vec();
        let texts = distinct.iter().map(|&answer| self.answers[answer as usize]).collect_vec();
        let firsts = if texts.len() > 1 {
            (self.merge)(self.pair.grader.as_deref(), &texts)
        } else {
            vec![0]
        };
        let mut groups = vec![Group::default(); distinct.len()];
        for row in rows {
            match row.answer.and_then(|answer| distinct.binary_search(&answer).ok()) {
                Some(at) => {
                    groups[firsts[at]].size += 1;
                    groups[firsts[at]].right += usize::from(row.correct);
                }
                // It gave an answer, though the records do not have it.
                None if row.correct => groups.push(Group { size: 1, right: 1 }),
                None => {}
            }
        }
        groups.retain(|group| group.size > 0);
        groups
    }
}

fn add(means: &mut [Mean], values: Vec<f64>) {
    means.iter_mut().zip(values).for_each(|(mean, value)| mean.add(value));
}
