//! Drafts: guesses of a sequence's next tokens, which one step checks together.
//!
//! The step draws a token after each drafted one, as it would have with no draft, and a drafted
//! token is kept only if it is the one that was drawn. So drafts change the time and never the text.

mod counts;
mod predictor;

use std::collections::BinaryHeap;
use std::str::FromStr;

use anyhow::Result;
use thinkcap_engine::Token;

use self::predictor::LONGEST_CONTEXT;
pub use self::predictor::{Predictor, Source};
use crate::batch::Costs;

const LONGEST_DRAFT: usize = 15;

/// How long drafts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drafts {
    /// Each is as long as is expected to give the step more tokens a second.
    Auto,
    /// This many tokens, wherever there is a guess and the step has room.
    Fixed(usize),
}

impl Drafts {
    pub const OFF: Self = Self::Fixed(0);
}

impl FromStr for Drafts {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            _ => text.parse().map(Self::Fixed).or(Err("give a number of tokens, or `auto`")),
        }
    }
}

/// A sequence's part in a step, before drafts.
pub struct Part<'a> {
    pub source: Source,
    /// Up to the last token that the step reads.
    pub text: &'a [Token],
    pub rows: usize,
    /// The longest draft that it can use.
    pub room: usize,
}

pub struct Drafter {
    pub predictor: Predictor,
    drafts: Drafts,
    costs: Costs,
}

impl Drafter {
    pub fn new(drafts: Drafts, costs: Costs, context_length: usize) -> Result<Self> {
        Ok(Self { predictor: Predictor::new(context_length)?, drafts, costs })
    }

    /// A draft for each part, of at most `spare_rows` tokens in all. The tokens that are likeliest
    /// to be kept get those rows.
    pub fn draft(&mut self, parts: &[Part], spare_rows: usize) -> Vec<Vec<Token>> {
        let Self { predictor, drafts: length, costs } = self;
        let longest = if let Drafts::Fixed(tokens) = *length { tokens } else { LONGEST_DRAFT };
        // The next token of a draft, by the chance that it and all before it are kept. The bits of
        // a chance are ordered as the chance is.
        let mut next = |index: usize, draft: &[Token], chance: f32| {
            let Part { source, text, room, .. } = parts[index];
            if draft.len() >= room.min(longest) {
                return None;
            }
            let text = [&text[text.len().saturating_sub(LONGEST_CONTEXT)..], draft].concat();
            let (token, own) = predictor.guess(source, &text)?;
            Some(((chance * own).to_bits(), index, token))
        };
        let mut offers: BinaryHeap<_> =
            (0..parts.len()).filter_map(|i| next(i, &[], 1.0)).collect();

        let mut drafts = vec![Vec::new(); parts.len()];
        let mut rows: usize = parts.iter().map(|part| part.rows).sum();
        let attention = parts.iter().map(|part| costs.attention(part.text.len(), part.rows));
        let (mut tokens, mut time) = (rows as f32, costs.weights(rows) + attention.sum::<f32>());
        let most_rows = rows + spare_rows;
        while rows < most_rows
            && let Some((chance, index, token)) = offers.pop()
        {
            let (chance, context) = (f32::from_bits(chance), parts[index].text.len());
            let own_rows = parts[index].rows + drafts[index].len();
            let delay = costs.weights(rows + 1) - costs.weights(rows)
                + costs.attention(context, own_rows + 1)
                - costs.attention(context, own_rows);
            if *length == Drafts::Auto && chance * time <= tokens * delay {
                continue;
            }
            (rows, tokens, time) = (rows + 1, tokens + chance, time + delay);
            drafts[index].push(token);
            offers.extend(next(index, &drafts[index], chance));
        }
        drafts
    }
}
