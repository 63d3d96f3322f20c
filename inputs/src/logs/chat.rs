//! A model's reply as Inspect logs it. evalscope has the same form.

use anyhow::Result;
use serde::Deserialize;

use super::tokens::Said;
use super::{Response, Sink};

#[derive(Default, Deserialize)]
pub struct Output {
    #[serde(default)]
    choices: Vec<Choice>,
    pub usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    stop_reason: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Usage {
    output_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
}

#[derive(Deserialize)]
pub struct Message {
    #[serde(default)]
    role: String,
    source: Option<String>,
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    reasoning: Option<String>,
    /// The reasoning is encrypted.
    redacted: Option<bool>,
}

impl Message {
    /// The model wrote it in this run, so it is no example in the prompt.
    pub fn is_generated(&self) -> bool {
        self.role == "assistant" && self.source.as_deref() == Some("generate")
    }

    fn text(&self) -> String {
        match &self.content {
            Some(Content::Text(text)) => text.clone(),
            Some(Content::Parts(parts)) => parts.iter().filter_map(|p| p.text.as_deref()).collect(),
            None => String::new(),
        }
    }

    fn reasoning(&self) -> String {
        let Some(Content::Parts(parts)) = &self.content else { return String::new() };
        let readable = parts.iter().filter(|part| part.redacted != Some(true));
        readable.filter_map(|part| part.reasoning.as_deref()).collect()
    }
}

/// All that the model was told before its first reply.
pub fn prompt(messages: &[Message]) -> Option<String> {
    let told = messages.iter().take_while(|message| !message.is_generated());
    let texts: Vec<_> = told.map(Message::text).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

impl Output {
    /// A response that has its length and its ending, and no grade yet.
    pub fn measure(&self, sink: &mut Sink) -> Result<Response> {
        let (choice, usage) = (self.choices.first(), self.usage.unwrap_or_default());
        let text = choice.map(|choice| choice.message.text());
        let thinking = choice.map(|choice| choice.message.reasoning());
        let tokens = sink.tokens(&Said {
            thinking_tokens: usage.reasoning_tokens,
            output_tokens: usage.output_tokens,
            thinking: thinking.as_deref(),
            text: text.as_deref(),
        })?;
        let finished = choice.and_then(|choice| has_finished(choice.stop_reason.as_deref()?));
        Ok(Response { tokens, finished, ..Response::default() })
    }
}

/// From the reason that a server gave for stopping.
pub fn has_finished(reason: &str) -> Option<bool> {
    (reason != "unknown").then(|| !["length", "max_tokens", "model_length"].contains(&reason))
}
