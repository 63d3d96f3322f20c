//! How a model's thinking opens, ends, is forced and is answered.

use anyhow::bail;
use thinkcap_crds::{Thinking, ThinkingStyle};
use thinkcap_engine::Token;
use thinkcap_store::Markers;

use crate::ModelText;
use crate::cap::{Cut, End};

const OPEN: &str = "<think>\n";
const CLOSE: &str = "</think>";
const LEAD: &str = r"The final answer is \boxed{";
/// What a Prompted model is asked once its thinking has ended.
const FOLLOW_UP: &str = "Now give only the final answer.";

/// How a model's thinking opens, ends, is forced and is answered.
pub struct ThinkingFormat {
    /// Added to a prompt that does not end with it.
    pub open: String,
    /// The part that the store keeps, to read records with.
    pub markers: Markers,
}

impl ThinkingFormat {
    /// From the manifest and the model's files.
    pub fn find(thinking: &Thinking, text: &ModelText) -> anyhow::Result<Self> {
        let (close, inserted, lead) = if thinking.style == ThinkingStyle::Native {
            let marker = thinking.close.as_deref().unwrap_or(CLOSE);
            let [close] = text.encode(marker)?[..] else {
                bail!(
                    "{marker:?} is not one token of its tokenizer; set thinking.close to the token \
                     that closes its thinking, or thinking.style to Prompted if it has none"
                );
            };
            let forced = thinking.forced_close.clone().unwrap_or(format!("\n{marker}\n\n{LEAD}"));
            let Some((_, lead)) = forced.rsplit_once(marker) else {
                bail!("thinking.forcedClose does not close the thinking; put {marker:?} in it");
            };
            let lead = lead.to_owned();
            (Some(close), forced, lead)
        } else {
            let lead = thinking.forced_close.as_deref().unwrap_or(LEAD);
            (None, text.template.after_reply(FOLLOW_UP)? + lead, lead.to_owned())
        };
        let (turn_ends, forced) = (text.turn_ends.clone(), text.encode(&inserted)?);
        Ok(Self::pinned(thinking, Markers { close, turn_ends, forced, lead }))
    }

    /// The format that a campaign began with. It needs none of the model's files.
    pub fn pinned(thinking: &Thinking, markers: Markers) -> Self {
        let usual = if thinking.style == ThinkingStyle::Native { OPEN } else { "" };
        Self { open: thinking.open.as_deref().unwrap_or(usual).to_owned(), markers }
    }

    /// The text before the first thinking token.
    pub fn prompt_text(&self, text: &ModelText, question: &str) -> anyhow::Result<String> {
        let mut prompt = text.template.prompt(question)?;
        if !prompt.trim_end().ends_with(self.open.trim_end()) {
            prompt += &self.open;
        }
        Ok(prompt)
    }

    pub fn prompt(&self, text: &ModelText, question: &str) -> anyhow::Result<Vec<Token>> {
        text.encode(&self.prompt_text(text, question)?)
    }

    /// How sampling this token ends the thinking, if it does.
    pub(crate) fn end(&self, id: Token) -> Option<End> {
        match (self.markers.close, self.markers.turn_ends.contains(&id)) {
            (Some(close), _) if close == id => Some(End::Close),
            (Some(_), true) => Some(End::Unclosed),
            (None, true) => Some(End::Turn),
            (_, false) => None,
        }
    }

    /// The ids between the prompt and the answer.
    pub(crate) fn context(&self, cut: Cut, trace: &[Token]) -> Vec<Token> {
        let (thinking, rest) = trace.split_at(cut.thinking_tokens as usize);
        [thinking, if cut.is_forced() { &self.markers.forced } else { rest }].concat()
    }

    /// The inserted text that starts the answer.
    pub(crate) fn lead(&self, cut: Cut) -> &str {
        if cut.is_forced() { &self.markers.lead } else { "" }
    }

    /// Whether the inserted text opens a box, whose closing ends the answer.
    pub(crate) fn ends_with_box(&self, cut: Cut) -> bool {
        let lead = self.lead(cut);
        lead.contains(r"\boxed{") && !thinkcap_graders::box_closes(lead)
    }
}
