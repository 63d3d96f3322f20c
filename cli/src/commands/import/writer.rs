//! A log's responses as rows of CSV.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use thinkcap_campaign::Budget;
use thinkcap_inputs::logs::{Response, Tokens};
use thinkcap_store::records::Key;

use crate::records::conditions::{gold_hash, text_hash};
use crate::records::spreadsheet::guarded;

/// What the rows of one log have in common.
pub struct Names {
    pub model: String,
    pub benchmark: String,
    pub item_prefix: String,
    pub budget: Budget,
    /// The budget is the limit on the whole response, which no response can pass.
    pub is_cap: bool,
    pub max_tokens: Option<u32>,
    pub harness: &'static str,
    pub settings: String,
}

/// What was written of one log.
#[derive(Default)]
pub struct Tally {
    pub metric: String,
    pub responses: u64,
    pub right: u64,
    /// Its first item was in an earlier log too.
    pub repeats: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    model: &'a str,
    benchmark: &'a str,
    item: &'a str,
    sample: u32,
    budget: Budget,
    thinking_tokens: Option<u32>,
    hit_cap: Option<u8>,
    correct: u8,
    answered: Option<u8>,
    finished: Option<u8>,
    extracted: Option<&'a str>,
    answer_tokens: Option<u32>,
    prompt_hash: Option<u32>,
    gold_hash: Option<u32>,
    grader: &'a str,
    settings: &'a str,
}

pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
    /// How many samples each item has so far, under a hash of its names and its budget.
    samples: HashMap<u64, u32>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { csv: csv::Writer::from_writer(out), samples: HashMap::new() }
    }

    pub fn write(&mut self, names: &Names, response: Response, tally: &mut Tally) -> Result<()> {
        let item = format!("{}{}", names.item_prefix, response.item);
        let parts = [&names.model, &names.benchmark, &names.budget.to_string(), &item];
        let samples =
            self.samples.entry(Key::of(&parts.map(|p| p.as_bytes())).0 as u64).or_default();
        let sample = std::mem::replace(samples, *samples + 1);
        let (finished, tokens) = (has_finished(names, &response), response.tokens.thinking);
        // The calls of a whole conversation may add up to more than the limit on each.
        let is_within = names.is_cap && tokens.is_some() && tokens <= names.max_tokens;
        self.csv.serialize(Row {
            model: &guarded(&names.model),
            benchmark: &guarded(&names.benchmark),
            item: &guarded(&item),
            sample,
            budget: names.budget,
            thinking_tokens: tokens,
            hit_cap: finished.filter(|_| is_within).map(|finished| u8::from(!finished)),
            correct: response.correct.into(),
            answered: response.answered.map(u8::from),
            finished: finished.map(u8::from),
            extracted: response.extracted.as_deref().map(guarded).as_deref(),
            answer_tokens: response.tokens.answer,
            prompt_hash: response.prompt.as_deref().map(text_hash),
            gold_hash: response.gold.as_deref().map(gold_hash),
            grader: &format!("{} {}", names.harness, response.metric),
            settings: &names.settings,
        })?;
        tally.repeats |= tally.responses == 0 && sample > 0;
        tally.responses += 1;
        tally.right += u64::from(response.correct);
        tally.metric = response.metric;
        Ok(())
    }

    pub fn close(mut self) -> Result<()> {
        Ok(self.csv.flush()?)
    }
}

/// Where a log does not say, a length that reaches the limit does. A shorter one shows a response
/// to be whole only if the log counted it.
fn has_finished(names: &Names, response: &Response) -> Option<bool> {
    let Tokens { thinking, answer, is_exact } = response.tokens;
    let length = thinking.map(|thinking| thinking.saturating_add(answer.unwrap_or(0)));
    response.finished.or(match (length, names.max_tokens) {
        (Some(length), Some(limit)) if length >= limit => Some(false),
        (Some(_), Some(_)) => is_exact.then_some(true),
        (Some(length), None) if length > 0 && names.budget == length.into() => Some(false),
        _ => None,
    })
}
