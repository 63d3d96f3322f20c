//! A model's text side: its tokenizer and its chat template.

mod files;
mod template;

use std::path::Path;

use anyhow::anyhow;
use template::Template;
use thinkcap_crds::{Thinking, ThinkingStyle};
use thinkcap_engine::Token;
use thinkcap_store::tokenizer::{self, Tokenizer};

/// Turns text into ids, and ids into text.
pub struct ModelText {
    tokenizer: Tokenizer,
    pub(crate) template: Template,
    /// Each of these ends the model's turn.
    pub turn_ends: Vec<Token>,
}

impl ModelText {
    pub fn load(folder: &Path, thinking: &Thinking) -> anyhow::Result<Self> {
        let tokenizer = tokenizer::parse(&Self::tokenizer_file(folder)?)?;
        let settings = files::Settings::read(folder)?;
        let turn_ends = settings.turn_ends(&tokenizer)?;
        let template = Template::new(settings, thinking.style == ThinkingStyle::Native)?;
        Ok(Self { tokenizer, template, turn_ends })
    }

    /// The template writes the BOS where the model wants one, so the tokenizer adds nothing.
    pub fn encode(&self, text: &str) -> anyhow::Result<Vec<Token>> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(|error| anyhow!(error))?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn decode(&self, ids: &[Token]) -> anyhow::Result<String> {
        tokenizer::decode(&self.tokenizer, ids)
    }

    /// The bytes of the model's tokenizer, for a copy in the store.
    pub fn tokenizer_file(folder: &Path) -> anyhow::Result<Vec<u8>> {
        files::read(folder, files::TOKENIZER)
    }
}
