//! Ids that come twice, and questions that come twice with different golds.

use std::collections::HashMap;

use anyhow::Result;
use thinkcap_crds::Benchmark;
use thinkcap_graders::{GoldKind, Grader, aliases, gold_kind, grade};

use super::Item;
use crate::table::{Place, Row, excerpt};

/// BIG-Bench Hard and BBEH ask a few questions twice, with different words as their golds. So one
/// such pair in this many rows is only warned of. Numbers that differ are always refused.
const ROWS_FOR_A_CONFLICT: usize = 200;

pub(super) struct Repeats {
    ids: HashMap<String, Place>,
    /// By the hash of what is asked.
    golds: HashMap<[u8; 32], (String, Place)>,
    conflicts_left: usize,
    is_published: bool,
}

impl Repeats {
    pub fn new(spec: &Benchmark, rows: usize) -> Self {
        let (conflicts_left, is_published) = (rows / ROWS_FOR_A_CONFLICT, spec.is_published());
        Self { ids: HashMap::new(), golds: HashMap::new(), conflicts_left, is_published }
    }

    pub fn add(&mut self, item: &Item, row: &Row) -> Result<()> {
        if let Some(first) = self.ids.insert(item.id.clone(), row.place()) {
            return Err(row.error(format!(
                "the id {} is also that of {first}; make ids distinct, or set fields.id to another \
                 column, or to \"\" for positions",
                excerpt(&item.id)
            )));
        }
        let (asked, gold) = item.unshuffled();
        let (other, first) = self.golds.entry(asked).or_insert((gold.to_owned(), row.place()));
        // Two sets of tests may both be right.
        if other == gold || item.task().is_some() || agree(other, gold) {
            return Ok(());
        }
        let conflict = row.error(format!(
            "its answer is {}, but {first} has the same question and the answer {}; remove one, list \
             both as aliases, or name the column that tells them apart in `prompt`",
            excerpt(gold),
            excerpt(other)
        ));
        let is_words = matches!(gold_kind(gold), GoldKind::Words | GoldKind::Letter);
        if !self.is_published {
            match self.conflicts_left.checked_sub(1).filter(|_| is_words) {
                Some(left) => self.conflicts_left = left,
                None => return Err(conflict),
            }
        }
        tracing::warn!("{conflict}");
        Ok(())
    }
}

fn agree(first: &str, second: &str) -> bool {
    let answers = aliases(second).unwrap_or_else(|| vec![second.to_owned()]);
    answers.iter().any(|answer| grade(Grader::Text, first, &format!("\\boxed{{{answer}}}")).correct)
}
