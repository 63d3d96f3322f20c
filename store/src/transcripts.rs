//! Items as the model met them.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use thinkcap_campaign::records::Selection;
use thinkcap_campaign::{Transcript, TranscriptStep};

use crate::tokenizer::{Tokenizer, decode};
use crate::{OpenItem, PairRecords, Row};

impl PairRecords {
    /// Passes on the transcripts of each of these items that the pair has, until `take` gives false.
    /// No other item's records are read. An item's samples are narrowed by `keeps`.
    pub fn transcripts(
        &self,
        ids: &[&str],
        selection: &Selection,
        keeps: impl Fn(&str, u32) -> bool,
        mut take: impl FnMut(Vec<Transcript>) -> bool,
    ) -> Result<()> {
        let mut wanted: HashMap<&str, Vec<_>> = ids.iter().map(|&id| (id, Vec::new())).collect();
        let items = (0..).zip(self.items.iter()?);
        let items = items.map(|(position, item)| item.map(|item| (position, item)));
        let items: Vec<_> = items
            .filter_ok(|(_, item)| wanted.contains_key(&*item.id))
            .take(ids.len())
            .try_collect()?;
        if items.is_empty() {
            return Ok(());
        }
        for prompt in self.store.prompts(&self.names)?.into_iter().flatten() {
            let prompt = prompt?;
            if let Some(prompts) = wanted.get_mut(&*prompt.item) {
                prompts.push(prompt);
            }
        }
        let tokenizer = self.tokenizer()?;
        for (position, item) in items {
            let open = self.store.runtime.block_on(self.read_item(position, item))?;
            let (id, mut rows) = (&*open.item.id, self.rows(&open));
            rows.retain(|row| {
                selection.has_budget(row.budget.into()) && keeps(id, row.answer.sample)
            });
            // With independent traces, each budget has a transcript of its own.
            let traces = rows.chunk_by(|a, b| a.answer.trace == b.answer.trace).map(|rows| {
                let sample = rows[0].answer.sample;
                let exact = wanted[id].iter().find(|p| p.sample.is_none_or(|own| own == sample));
                anyhow::Ok(Transcript {
                    model: self.names.model.clone(),
                    benchmark: self.names.benchmark.clone(),
                    item: id.to_owned(),
                    sample,
                    prompt: exact.map_or_else(
                        || rows[0].question.whole().into(),
                        |exact| exact.text.clone(),
                    ),
                    prompt_is_exact: exact.is_some(),
                    gold: rows[0].question.gold.clone(),
                    steps: self.steps(&open, rows, &tokenizer)?,
                })
            });
            if !take(traces.try_collect()?) {
                break;
            }
        }
        Ok(())
    }

    /// `rows` are one trace at rising budgets.
    fn steps(
        &self,
        open: &OpenItem,
        rows: &[Row],
        tokenizer: &Tokenizer,
    ) -> Result<Vec<TranscriptStep>> {
        let (trace, markers) = (open.records.trace(rows[0].answer.trace), &self.model.markers);
        let thinking = decode(tokenizer, rows[rows.len() - 1].thinking)?;
        let mut shown = 0;
        let step = |same: &[Row]| {
            let Row { answer, correct, extracted, finished, .. } = &same[0];
            // A cut may fall inside a character, which then goes to the next step.
            let cut = common_start(&thinking, &decode(tokenizer, same[0].thinking)?).max(shown);
            let is_forced = self.is_forced(answer);
            let own_close = if is_forced { &[] } else { &trace[same[0].thinking.len()..] };
            Ok(TranscriptStep {
                budgets: same.iter().map(|row| row.budget).collect(),
                thinking: thinking[std::mem::replace(&mut shown, cut)..cut].to_owned(),
                thinking_tokens: answer.thinking_tokens,
                hit_cap: answer.hit_cap,
                inserted: decode(tokenizer, if is_forced { &markers.forced } else { &[] })?,
                answer: decode(tokenizer, &[own_close, &answer.ids].concat())?,
                finished: *finished,
                extracted: extracted.map(str::to_owned),
                correct: *correct,
            })
        };
        rows.chunk_by(|a, b| a.answer.key == b.answer.key).map(step).collect()
    }
}

/// The bytes of the whole characters with which both texts start.
fn common_start(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}
