//! One item, and what a model is asked for it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::choices::{Choices, count_labels, letter};

/// A question with its prompt applied. Its JSON is hashed into the freeze, so its form is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    /// All of the prompt, or the part before options that are shuffled.
    prompt: String,
    /// For options that are shuffled, the right one's letter before the shuffle.
    gold: String,
    /// How many options there are to guess among.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    options: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shuffled: Vec<String>,
    /// The prompt after the shuffled options.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    after: String,
}

/// What one sample of an item is asked, and the answer to that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub prompt: String,
    pub gold: String,
}

impl Item {
    /// An item that every sample sees alike.
    pub fn new(id: String, prompt: String, gold: String) -> Self {
        Self { id, prompt, gold, options: None, shuffled: Vec::new(), after: String::new() }
    }

    /// Multiple choice whose options are part of the question's text.
    pub(super) fn with_inline_options(self) -> Self {
        Self { options: count_labels(&self.prompt), ..self }
    }

    pub(super) fn with_choices(
        id: String,
        before: String,
        choices: Choices,
        after: String,
    ) -> Self {
        let (gold, options) = (letter(choices.right).to_string(), Some(choices.texts.len() as u32));
        if choices.order_matters {
            let prompt = before + &list(&choices.texts) + &after;
            return Self { options, ..Self::new(id, prompt, gold) };
        }
        Self { id, prompt: before, gold, options, shuffled: choices.texts, after }
    }

    /// How many options it has, if it is multiple choice.
    pub fn options(&self) -> Option<u32> {
        self.options
    }

    /// Options are ordered by a hash, not by a generator that a later release could change.
    pub fn ask(&self, campaign_seed: u32, sample: u32) -> Question {
        if self.shuffled.is_empty() {
            return Question { prompt: self.prompt.clone(), gold: self.gold.clone() };
        }
        let mut order: Vec<_> = (0..self.shuffled.len()).collect();
        order.sort_by_cached_key(|option| -> [u8; 32] {
            Sha256::digest(format!("options/1 {campaign_seed} {sample} {option} {}", self.id))
                .into()
        });
        let options = list(order.iter().map(|&option| &self.shuffled[option]));
        let right = order.iter().position(|&option| self.gold.starts_with(letter(option)));
        Question {
            prompt: format!("{}{options}{}", self.prompt, self.after),
            gold: right.map(letter).into_iter().collect(),
        }
    }
}

fn list<'a>(options: impl IntoIterator<Item = &'a String>) -> String {
    let lines = options.into_iter().enumerate().map(|(at, text)| format!("{}) {text}", letter(at)));
    lines.collect::<Vec<_>>().join("\n")
}
