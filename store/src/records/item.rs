//! One item's records in memory, with a note of what the store does not have yet.

use std::collections::BTreeMap;

use crate::Token;

use super::{Answer, Grade, Key, Record};

/// A run of ids, of which the first `saved` are in the store.
#[derive(Default)]
struct Run {
    ids: Vec<Token>,
    saved: usize,
}

/// One item's records.
#[derive(Default)]
pub struct ItemRecords {
    traces: BTreeMap<Key, Run>,
    partial_answers: BTreeMap<Key, Run>,
    answers: BTreeMap<Key, Answer>,
    grades: BTreeMap<Key, Grade>,
    /// Answers and grades that the store does not have.
    unsaved: Vec<Record>,
}

impl ItemRecords {
    /// Takes in a record from the store.
    pub fn load(&mut self, record: Record) -> Result<(), String> {
        match record {
            Record::Stretch { trace, offset, ids } => {
                let run = self.traces.entry(trace).or_default();
                if offset != run.ids.len() {
                    return Err(format!("a stretch starts at {offset}, not {}", run.ids.len()));
                }
                run.ids.extend(ids);
                run.saved = run.ids.len();
            }
            Record::PartialAnswer { answer, ids } => {
                self.partial_answers.insert(answer, Run { saved: ids.len(), ids });
            }
            Record::Answer(answer) => {
                self.partial_answers.remove(&answer.key);
                self.answers.entry(answer.key).or_insert(answer);
            }
            Record::Grade(grade) => _ = self.grades.entry(grade.key).or_insert(grade),
        }
        Ok(())
    }

    pub fn trace(&self, key: Key) -> &[Token] {
        self.traces.get(&key).map_or(&[], |run| &run.ids)
    }

    pub fn partial_answer(&self, key: Key) -> &[Token] {
        self.partial_answers.get(&key).map_or(&[], |run| &run.ids)
    }

    pub fn answer(&self, key: Key) -> Option<&Answer> {
        self.answers.get(&key)
    }

    pub fn grade(&self, key: Key) -> Option<&Grade> {
        self.grades.get(&key)
    }

    /// Every trace, whichever campaign sampled it.
    pub(crate) fn traces(&self) -> impl Iterator<Item = &[Token]> {
        self.traces.values().map(|run| &run.ids[..])
    }

    pub fn extend_trace(&mut self, key: Key, ids: &[Token]) {
        self.traces.entry(key).or_default().ids.extend(ids);
    }

    pub fn extend_partial_answer(&mut self, key: Key, id: Token) {
        self.partial_answers.entry(key).or_default().ids.push(id);
    }

    pub fn add_answer(&mut self, answer: Answer) {
        self.partial_answers.remove(&answer.key);
        self.answers.insert(answer.key, answer.clone());
        self.unsaved.push(Record::Answer(answer));
    }

    pub fn add_grade(&mut self, grade: Grade) {
        self.grades.insert(grade.key, grade.clone());
        self.unsaved.push(Record::Grade(grade));
    }

    /// Everything that the store does not have, finished or not. It counts as saved from now on.
    pub fn take_unsaved(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        for (&trace, run) in self.traces.iter_mut().filter(|(_, run)| run.saved < run.ids.len()) {
            let offset = std::mem::replace(&mut run.saved, run.ids.len());
            records.push(Record::Stretch { trace, offset, ids: run.ids[offset..].to_vec() });
        }
        for (&answer, run) in
            self.partial_answers.iter_mut().filter(|(_, run)| run.saved < run.ids.len())
        {
            run.saved = run.ids.len();
            records.push(Record::PartialAnswer { answer, ids: run.ids.clone() });
        }
        records.append(&mut self.unsaved);
        records
    }

    /// After a lost write, `self` is what the store holds. It wins wherever the two differ, and
    /// whatever of `ours` carries on from it is kept, to be written again.
    pub fn carry_on(&mut self, mut ours: Self) {
        ours.traces.retain(|&key, run| {
            let stored = self.trace(key);
            let Some(more) = run.ids.strip_prefix(stored) else {
                return stored.starts_with(&run.ids);
            };
            self.extend_trace(key, more);
            true
        });
        for answer in ours.answers.into_values() {
            let agrees = answer.thinking_tokens == 0 && answer.hit_cap
                || ours.traces.contains_key(&answer.trace);
            if agrees && self.answer(answer.key).is_none() {
                self.add_answer(answer);
            }
        }
    }
}
