//! Recorded thinking, in Qwen's token ids.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde::Deserialize;
use thinkcap_engine::Token;

pub const CLOSE: Token = 151_668;
/// `<think>` and a new line as ordinary text, with which the records begin.
const OPENING: [Token; 3] = [13_708, 766, 397];

/// `\boxed{`, the first of the ten digits, and `}` with the end of the turn.
const BOX_OPENS: [Token; 3] = [59, 79_075, 90];
const ZERO: Token = 15;
const BOX_CLOSES: [Token; 2] = [92, 151_645];

/// What follows a context that asks for an answer. A forced close has opened the box already.
pub fn answer(context: &[Token], number: u64) -> Vec<Token> {
    let opens = if context.ends_with(&BOX_OPENS[1..]) { &[][..] } else { &BOX_OPENS };
    let digits = [100, 10, 1].map(|unit| ZERO + (number / unit % 10) as Token);
    [opens, &digits, &BOX_CLOSES].concat()
}

#[derive(Clone, Deserialize)]
pub struct Trace {
    /// The question alone.
    pub prompt: Vec<Token>,
    /// It ends with the close.
    pub thinking: Vec<Token>,
}

impl Trace {
    /// A question's first and last tokens may merge with the chat template's.
    pub fn is_asked_by(&self, prompt: &[Token]) -> bool {
        let middle = &self.prompt[1..self.prompt.len() - 1];
        prompt.windows(middle.len()).any(|window| window == middle)
    }
}

pub fn read(file: &Path) -> Result<Vec<Trace>> {
    let text = GzDecoder::new(File::open(file).with_context(|| file.display().to_string())?);
    let traces = serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter();
    traces
        .map(|trace| {
            let Trace { prompt, thinking } = trace?;
            let thinking =
                [thinking.strip_prefix(&OPENING).unwrap_or(&thinking), &[CLOSE]].concat();
            Ok(Trace { prompt, thinking })
        })
        .collect()
}
