//! One item, and what a model is asked for it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use thinkcap_graders::code::Task;

use super::choices::{Choices, count_labels, letter};

/// A question with its prompt applied. Its JSON is hashed into the freeze, so its form is fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    /// All of the prompt, or the part before options that are shuffled.
    prompt: String,
    /// For options that are shuffled, the right one's letter before the shuffle. For code, the hash
    /// of its tests.
    gold: String,
    /// How many options there are to guess among.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    options: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shuffled: Vec<String>,
    /// The prompt after the shuffled options.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    after: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Turn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    task: Option<Arc<Task>>,
}

/// One message of a chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub role: Role,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "developer")]
    System,
    #[serde(alias = "human")]
    User,
    Assistant,
}

impl Role {
    /// As chat templates spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// What one sample of an item is asked, and the answer to that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// The turns before the prompt. Only the first may be a system message.
    pub earlier: Vec<Turn>,
    /// The user's last turn.
    pub prompt: String,
    pub gold: String,
}

impl Question {
    /// All that is asked, as one text: the prompt itself, unless turns come before it. Records are
    /// keyed by it, so its form is fixed.
    pub fn whole(&self) -> Cow<'_, str> {
        if self.earlier.is_empty() {
            return self.prompt.as_str().into();
        }
        let turns = self.earlier.iter().map(|turn| (turn.role, &turn.content));
        json!(turns.chain([(Role::User, &self.prompt)]).collect::<Vec<_>>()).to_string().into()
    }
}

impl Item {
    /// An item that every sample sees alike.
    pub fn new(id: String, prompt: String, gold: String) -> Self {
        let (options, shuffled, after, earlier, task) = Default::default();
        Self { id, prompt, gold, options, shuffled, after, earlier, task }
    }

    pub(super) fn with_tests(id: String, prompt: String, task: Task) -> Self {
        let hash = Sha256::digest(serde_json::to_vec(&task).expect("a task is plain data"));
        let gold = format!("tests {}", hex::encode(&hash[..16]));
        Self { task: Some(task.into()), ..Self::new(id, prompt, gold) }
    }

    /// The same item, asked after these turns.
    pub(super) fn after(self, earlier: Vec<Turn>) -> Self {
        Self { earlier, ..self }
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
        Self { options, shuffled: choices.texts, after, ..Self::new(id, before, gold) }
    }

    /// How many options it has, if it is multiple choice.
    pub fn options(&self) -> Option<u32> {
        self.options
    }

    /// What a program is tested with, if it asks for one.
    pub fn task(&self) -> Option<&Task> {
        self.task.as_deref()
    }

    /// The hash of what it asks, and its gold. Neither depends on the order of its options.
    pub(super) fn unshuffled(&self) -> ([u8; 32], &str) {
        let mut options: Vec<_> = self.shuffled.iter().collect();
        options.sort_unstable();
        let asked = json!([self.earlier, self.prompt, options, self.after]).to_string();
        let right = (0..self.shuffled.len()).find(|&option| self.gold.starts_with(letter(option)));
        (Sha256::digest(asked).into(), right.map_or(&self.gold, |option| &self.shuffled[option]))
    }

    pub fn ask(&self, campaign_seed: u32, sample: u32) -> Question {
        let earlier = self.earlier.clone();
        if self.shuffled.is_empty() {
            return Question { earlier, prompt: self.prompt.clone(), gold: self.gold.clone() };
        }
        let order = self.order(campaign_seed, sample);
        let options = list(order.iter().map(|&option| &self.shuffled[option]));
        let right = order.iter().position(|&option| self.gold.starts_with(letter(option)));
        Question {
            earlier,
            prompt: format!("{}{options}{}", self.prompt, self.after),
            gold: right.map(letter).into_iter().collect(),
        }
    }

    /// Options are ordered by a hash, not by a generator that a later release could change.
    fn order(&self, campaign_seed: u32, sample: u32) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.shuffled.len()).collect();
        order.sort_by_cached_key(|option| -> [u8; 32] {
            Sha256::digest(format!("options/1 {campaign_seed} {sample} {option} {}", self.id))
                .into()
        });
        order
    }

    /// Which of the shuffled options a sample's letter stands for. The number is the same in every
    /// sample.
    pub fn option_named(&self, campaign_seed: u32, sample: u32, answer: &str) -> Option<u32> {
        let mut order = self.order(campaign_seed, sample).into_iter().enumerate();
        order.find(|&(at, _)| answer.starts_with(letter(at))).map(|(_, option)| option as u32)
    }
}

fn list<'a>(options: impl IntoIterator<Item = &'a String>) -> String {
    let lines = options.into_iter().enumerate().map(|(at, text)| format!("{}) {text}", letter(at)));
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_names_the_option_that_its_own_sample_listed_under_it() {
        let shuffled = ["red", "green", "blue"].map(String::from).to_vec();
        let item =
            Item { shuffled: shuffled.clone(), ..Item::new("7".into(), "".into(), "A".into()) };
        for (sample, letter) in (0..8).flat_map(|sample| ["A", "B", "C"].map(|l| (sample, l))) {
            let option = &shuffled[item.option_named(3, sample, letter).unwrap() as usize];
            assert!(item.ask(3, sample).prompt.contains(&format!("{letter}) {option}")));
        }
        assert_eq!(item.option_named(3, 0, "D"), None);
    }
}
