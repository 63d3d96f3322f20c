//! The records of several campaigns and files as one set, in which two runs of a pair stay apart.

use std::collections::HashMap;

use super::pair::both;
use super::{PairRecords, Records, Row};

/// A campaign or a file, with its records sorted.
pub struct Source {
    pub name: String,
    pub records: Records,
    pub is_campaign: bool,
}

impl Records {
    /// Files may each hold a part of one run, such as a budget or a sample. A campaign, or a file
    /// that has a response again, is another run, and then each is named `MODEL@SOURCE`.
    pub fn join(sources: Vec<Source>) -> Self {
        let mut joined = Self::default();
        // The places of each pair's runs, and whether each is a campaign's.
        let mut runs = HashMap::<_, Vec<(usize, bool)>>::new();
        for Source { name, records, is_campaign } in sources {
            joined.stages.extend(records.stages);
            for pair in records.pairs {
                let earlier = runs.entry((pair.model.clone(), pair.benchmark.clone())).or_default();
                let is_part = |&&(at, of_campaign): &&(usize, bool)| {
                    !is_campaign && !of_campaign && joined.pairs[at].goes_with(&pair)
                };
                match earlier.iter().find(is_part) {
                    Some(&(at, _)) => joined.pairs[at].absorb(&pair),
                    None => {
                        earlier.push((joined.pairs.len(), is_campaign));
                        joined.pairs.push(PairRecords { source: name.clone(), ..pair });
                    }
                }
            }
        }
        for (at, _) in runs.into_values().filter(|runs| runs.len() > 1).flatten() {
            let pair = &mut joined.pairs[at];
            pair.model = format!("{}@{}", pair.model, pair.source);
        }
        joined
    }
}

impl PairRecords {
    /// The model's name in its own source.
    pub fn own_model(&self) -> &str {
        let bare = self.model.strip_suffix(&self.source).and_then(|rest| rest.strip_suffix('@'));
        bare.unwrap_or(&self.model)
    }

    /// Whether the two were made alike, and have no response in common.
    fn goes_with(&self, other: &Self) -> bool {
        let items: Vec<_> = other.item_ids().into_iter().map(|id| self.items.get(id)).collect();
        let overlaps = other.ladder().any(|(budget, theirs)| {
            let Some(ours) = self.cell(budget) else { return false };
            theirs.rows.iter().any(|&Row { trace: (item, sample), .. }| {
                items[item as usize].is_some_and(|item| ours.find((item, sample)).is_some())
            })
        });
        !overlaps && self.grader == other.grader
    }

    fn absorb(&mut self, other: &Self) {
        self.holdout |= other.holdout;
        self.blind = both(self.blind, other.blind);
        self.paired = both(self.paired, other.paired);
        self.is_soft |= other.is_soft;
        self.tells_finished |= other.tells_finished;
        self.lacks_answer_tokens |= other.lacks_answer_tokens;
        let ids = other.item_ids().into_iter().zip(&other.asked);
        let items: Vec<_> = ids.map(|(id, &asked)| self.add_item(id, asked)).collect();
        let answers: Vec<_> = other.answers.texts().iter().map(|a| self.answers.add(a)).collect();
        for (budget, theirs) in other.ladder() {
            let ours = self.cell_mut(budget);
            ours.marked_partial |= theirs.marked_partial;
            ours.answers_unknown |= theirs.answers_unknown;
            ours.rows.extend(theirs.rows.iter().map(|row| Row {
                trace: (items[row.trace.0 as usize], row.trace.1),
                answer: row.answer.map(|answer| answers[answer as usize]),
                ..*row
            }));
            ours.rows.sort_by_key(|row| row.trace);
        }
    }
}
