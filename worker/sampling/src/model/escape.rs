//! Keeps the text of a control token, such as `<|im_end|>`, from acting as one in a question.
//!
//! Each such text is swapped for a stand-in before the template sees it. The stretches of the prompt
//! that hold stand-ins are then encoded, with their own text back, by a tokenizer that has no added
//! tokens.

use std::borrow::Cow;
use std::sync::OnceLock;

use anyhow::anyhow;
use regex::{Captures, Regex};
use thinkcap_engine::Token;
use tokenizers::Tokenizer;

use super::template::Template;

/// Unicode sets this character aside for a program's own use. A stand-in is the hex digits of its
/// text between two of them.
const MARK: char = '\u{fdd0}';

pub(super) struct Escaper {
    /// Matches each control token's text, and the mark itself.
    control: Regex,
    stand_in: Regex,
    plain: OnceLock<Tokenizer>,
}

impl Escaper {
    /// Some tokenizers also add ordinary text, such as runs of spaces or `<b>`. That is left alone.
    pub fn new(tokenizer: &Tokenizer, template: &Template) -> anyhow::Result<Self> {
        let is_marker = |text: &str| {
            text.starts_with(['<', '[', '◁'])
                && (text.contains(['|', '｜'])
                    || text.to_lowercase().contains("think")
                    || template.mentions(text))
        };
        let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder().values();
        let control = added.filter(|token| {
            !token.content.trim().is_empty() && (token.special || is_marker(&token.content))
        });
        let texts: Vec<_> =
            control.map(|token| regex::escape(&token.content)).chain([MARK.into()]).collect();
        let stand_in = Regex::new(&format!("{MARK}([0-9a-f]+){MARK}"))?;
        Ok(Self { control: Regex::new(&texts.join("|"))?, stand_in, plain: OnceLock::new() })
    }

    pub fn escape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.control
            .replace_all(text, |found: &Captures| format!("{MARK}{}{MARK}", hex::encode(&found[0])))
    }

    pub fn restore<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.stand_in.replace_all(text, |found: &Captures| {
            String::from_utf8_lossy(&hex::decode(&found[1]).unwrap_or_default()).into_owned()
        })
    }

    /// The ids of a prompt that holds stand-ins.
    pub fn encode(&self, tokenizer: &Tokenizer, prompt: &str) -> anyhow::Result<Vec<Token>> {
        let plain = self.plain.get_or_init(|| {
            let mut plain = Tokenizer::new(tokenizer.get_model().clone());
            let _ = plain.with_normalizer(tokenizer.get_normalizer().cloned());
            plain.with_pre_tokenizer(tokenizer.get_pre_tokenizer().cloned());
            plain
        });
        let whole = tokenizer.encode(prompt, false).map_err(|error| anyhow!(error))?;
        let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let tokens: Vec<_> = whole.get_ids().iter().zip(whole.get_offsets()).collect();
        let (mut ids, mut from) = (Vec::new(), 0);
        let mut runs =
            tokens.chunk_by(|a, b| !added.contains_key(a.0) && !added.contains_key(b.0)).peekable();
        while let Some(run) = runs.next() {
            let is_added = added.contains_key(run[0].0);
            let to = if is_added {
                run[0].1.1
            } else {
                runs.peek().map_or(prompt.len(), |next| next[0].1.0)
            };
            let text = &prompt[std::mem::replace(&mut from, to)..to];
            if text.contains(MARK) {
                let encoded = plain
                    .encode_fast(&*self.restore(text), false)
                    .map_err(|error| anyhow!(error))?;
                ids.extend(encoded.get_ids());
            } else {
                ids.extend(run.iter().map(|(id, _)| **id));
            }
        }
        Ok(ids)
    }
}
