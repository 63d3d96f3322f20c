//! A model's text side: its tokenizer and its chat template.

mod escape;
mod files;
mod template;

use std::borrow::Cow;
use std::path::Path;

use anyhow::anyhow;
use escape::Escaper;
pub use files::Settings;
use template::Template;
use thinkcap_crds::Model;
use thinkcap_engine::Token;
use thinkcap_inputs::{Question, Role};
use thinkcap_store::tokenizer::{self, Tokenizer};

/// Where no file gives the size of the embedding, it may have this many rows beyond the tokenizer's.
const MOST_PADDING: usize = 4096;

/// Turns questions into ids, and ids into text.
pub struct ModelText {
    tokenizer: Tokenizer,
    pub(crate) template: Template,
    escaper: Escaper,
    pub settings: Settings,
    /// Each of these ends the model's turn.
    pub turn_ends: Vec<Token>,
    /// No id of the model's is this high.
    pub embedding_rows: usize,
}

impl ModelText {
    pub fn load(folder: &Path, model: &Model) -> anyhow::Result<Self> {
        let tokenizer = tokenizer::parse(&Self::tokenizer_file(folder)?)?;
        let settings = Settings::read(folder)?;
        let template = Template::new(&settings, model)?;
        let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let written = template.turn_end().and_then(|after| {
            let ends = added.iter().filter(|(_, token)| {
                token.special && after.trim_start().starts_with(&token.content)
            });
            ends.max_by_key(|(_, token)| token.content.len()).map(|(&id, _)| id)
        });
        Ok(Self {
            turn_ends: settings.turn_ends(&tokenizer, written)?,
            embedding_rows: settings
                .embedding_rows()
                .unwrap_or_else(|| tokenizer.get_vocab_size(true) + MOST_PADDING),
            escaper: Escaper::new(&tokenizer, &template)?,
            tokenizer,
            template,
            settings,
        })
    }

    /// The model's system message and the benchmark's are one, since most templates take no second.
    fn messages(&self, question: &Question) -> Vec<(&'static str, String)> {
        let turns = question.earlier.iter().map(|turn| (turn.role.name(), turn.content.clone()));
        let mut messages: Vec<_> = turns.chain([("user", question.prompt.clone())]).collect();
        match (&self.template.system, &mut messages[0]) {
            (Some(own), ("system", benchmarks)) => *benchmarks = format!("{own}\n\n{benchmarks}"),
            (Some(own), _) => messages.insert(0, ("system", own.clone())),
            (None, _) => {}
        }
        messages
    }

    /// Whether any message of this question holds the text of a control token.
    pub fn needs_escaping(&self, question: &Question) -> bool {
        self.messages(question)
            .iter()
            .any(|(_, text)| matches!(self.escaper.escape(text), Cow::Owned(_)))
    }

    /// Whether its template reads `thinking`, which the first release did not set.
    pub fn needs_second_switch(&self) -> bool {
        self.template.needs_second_switch()
    }

    /// The chat template over a question, and then what `suffix` adds to that: as text, and as ids.
    pub(crate) fn prompt<'a>(
        &self,
        question: &Question,
        escapes: bool,
        suffix: impl FnOnce(&str) -> &'a str,
    ) -> anyhow::Result<(String, Vec<Token>)> {
        let escapes = escapes && self.needs_escaping(question);
        let messages = self.messages(question);
        let texts: Vec<_> = messages
            .iter()
            .map(|(_, text)| if escapes { self.escaper.escape(text) } else { text.into() })
            .collect();
        let messages: Vec<_> =
            messages.iter().zip(&texts).map(|((role, _), text)| (*role, &**text)).collect();
        if question.earlier.first().is_some_and(|turn| turn.role == Role::System) {
            self.template.check_system()?;
        }
        let mut prompt = self.template.prompt(&messages)?;
        prompt += suffix(&prompt);
        if escapes {
            return Ok((
                self.escaper.restore(&prompt).into_owned(),
                self.escaper.encode(&self.tokenizer, &prompt)?,
            ));
        }
        self.encode(&prompt).map(|ids| (prompt, ids))
    }

    /// The template writes the BOS where the model wants one, so the tokenizer adds nothing.
    pub fn encode(&self, text: &str) -> anyhow::Result<Vec<Token>> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(|error| anyhow!(error))?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn decode(&self, ids: &[Token]) -> anyhow::Result<String> {
        tokenizer::decode(&self.tokenizer, ids)
    }

    /// A token as the vocabulary writes it.
    pub(crate) fn spelling(&self, id: Token) -> Option<String> {
        self.tokenizer.id_to_token(id)
    }

    pub(crate) fn vocabulary(&self) -> impl Iterator<Item = (Token, String)> {
        self.tokenizer.get_vocab(true).into_iter().map(|(spelling, id)| (id, spelling))
    }

    pub(crate) fn is_added(&self, id: Token) -> bool {
        self.tokenizer.get_added_vocabulary().get_added_tokens_decoder().contains_key(&id)
    }

    pub(crate) fn added_tokens(&self) -> impl Iterator<Item = &str> {
        self.tokenizer.get_added_vocabulary().get_vocab().keys().map(String::as_str)
    }

    /// The bytes of the model's tokenizer, for a copy in the store.
    pub fn tokenizer_file(folder: &Path) -> anyhow::Result<Vec<u8>> {
        files::read(folder, files::TOKENIZER)
    }
}
