//! llama.cpp's `/completion`.

use std::collections::hash_map::{Entry, HashMap};

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;
use thinkcap_engine::Token;
use thinkcap_error::Permanent;
use tokio::sync::Mutex;

use crate::http::Http;
use crate::protocol::{CacheFull, Chunk, Limits, Protocol, Reply, Tokenized};

/// A reply parser that reads nothing. The server's own fails the whole call unless the text is valid
/// UTF-8, and a chunk may start or end inside a character.
const NO_PARSER: &str = r#"{"parsers":[{"type":"epsilon"}],"rules":{},"root":0}"#;

pub struct Llamacpp {
    http: Http,
    /// The text of each stop token, since the server stops only on strings.
    spellings: Mutex<HashMap<Token, String>>,
}

#[derive(Deserialize)]
struct Props {
    default_generation_settings: SlotSettings,
    total_slots: usize,
}

#[derive(Deserialize)]
struct SlotSettings {
    n_ctx: usize,
}

#[derive(Deserialize)]
struct Detokenized {
    content: String,
}

#[derive(Deserialize)]
struct Completion {
    #[serde(default)]
    tokens: Vec<Token>,
    tokens_predicted: usize,
    stop_type: String,
    truncated: bool,
}

pub async fn connect(http: Http) -> Result<(Box<dyn Protocol>, Limits)> {
    let props: Props = http.get("props").await?;
    // A sequence that fills its slot to the last token is reported as truncated.
    let context = props.default_generation_settings.n_ctx.saturating_sub(1);
    let limits = Limits { context, cache: None, slots: Some(props.total_slots.max(1)) };
    Ok((Box::new(Llamacpp { http, spellings: Mutex::default() }), limits))
}

impl Llamacpp {
    async fn spell(&self, tokens: &[Token]) -> Result<Vec<String>> {
        let mut known = self.spellings.lock().await;
        for &token in tokens {
            if let Entry::Vacant(entry) = known.entry(token) {
                let text: Detokenized =
                    self.http.post("detokenize", &json!({"tokens": [token]})).await?;
                entry.insert(text.content);
            }
        }
        Ok(tokens
            .iter()
            .map(|token| known[token].clone())
            .filter(|text| !text.is_empty())
            .collect())
    }
}

impl Protocol for Llamacpp {
    fn served(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(async move {
            let props: serde_json::Value =
                serde_json::from_str(&self.http.optional("props").await?).ok()?;
            let name = |field: &str| props[field].as_str().unwrap_or_default().to_owned();
            Some(format!("{} ({})", name("model_alias"), name("model_path")))
        })
    }

    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>> {
        let body = json!({"content": text, "add_special": false, "parse_special": true});
        Box::pin(async move { Ok(self.http.post::<Tokenized>("tokenize", &body).await?.tokens) })
    }

    fn complete<'a>(&'a self, chunk: &'a Chunk) -> BoxFuture<'a, Result<Reply>> {
        Box::pin(async move {
            let stop = self.spell(&chunk.stop).await?;
            let body = json!({
                "prompt": chunk.context,
                "n_predict": chunk.max_new,
                "stop": stop,
                // A control token has no text to stop on unless it is preserved.
                "preserved_tokens": stop,
                "ignore_eos": false,
                "seed": chunk.seed,
                // Only these, in this order. By default there are more, and temperature comes last.
                "samplers": ["temperature", "top_k", "top_p"],
                "temperature": chunk.sampling.temperature,
                "top_k": chunk.sampling.top_k,
                "top_p": chunk.sampling.top_p,
                "dynatemp_range": 0.0,
                "mirostat": 0,
                "chat_parser": NO_PARSER,
                "cache_prompt": true,
                "return_tokens": true,
                "response_fields": ["tokens", "tokens_predicted", "stop_type", "truncated"],
            });
            match self.http.post::<Completion>("completion", &body).await {
                Ok(completion) => completion.reply(),
                // By default its slots share one context, and nothing but this error tells.
                Err(error) if format!("{error:#}").contains("Context size has been exceeded") => {
                    bail!(CacheFull)
                }
                Err(error) => Err(error),
            }
        })
    }
}

impl Completion {
    fn reply(self) -> Result<Reply> {
        if self.truncated {
            bail!(Permanent(
                "the server's context is full: raise --ctx-size, which --parallel divides".into()
            ));
        }
        if self.tokens.len() != self.tokens_predicted {
            bail!(Permanent(
                "the server does not return the ids of all its tokens: use a later llama.cpp"
                    .into()
            ));
        }
        // A `word` may be our closing marker spelled out in other tokens, which closes nothing.
        Ok(Reply {
            tokens: self.tokens,
            ends_in_its_stop: matches!(self.stop_type.as_str(), "eos" | "word"),
        })
    }
}
