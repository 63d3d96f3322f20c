//! llama.cpp's `/completion`.

mod left_out;

use std::collections::hash_map::{Entry, HashMap};

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use thinkcap_engine::{Request, Token};
use thinkcap_error::Permanent;
use tokio::sync::Mutex;

use crate::call::{Call, seed};
use crate::events::Events;
use crate::http::Http;
use crate::protocol::{CacheFull, End, Limits, Protocol, Tokenized};

/// A reply parser that reads nothing. The server's own fails the whole call unless the text is valid
/// UTF-8, and a call may start or end inside a character.
const NO_PARSER: &str = r#"{"parsers":[{"type":"epsilon"}],"rules":{},"root":0}"#;

/// For ids that a stream left out: how many new tokens are asked for unstreamed, and the most that
/// are sampled again before them.
const UNSTREAMED_TOKENS: u32 = 16;
const MOST_REPEATED: usize = 128;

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

/// An event of a stream, or a whole reply.
#[derive(Deserialize)]
struct Completion {
    #[serde(default)]
    content: String,
    #[serde(default)]
    tokens: Vec<Token>,
    /// How many tokens the call has sampled so far.
    tokens_predicted: usize,
    /// An event that has this is a sign of life while the context is read, and its token is made up.
    prompt_progress: Option<IgnoredAny>,
    /// Only the last event has these.
    stop_type: Option<String>,
    #[serde(default)]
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

    async fn body(&self, request: &Request, stream: bool) -> Result<Value> {
        let Request { context, max_new, stop, sampling, .. } = request;
        let stop = self.spell(stop).await?;
        Ok(json!({
            "prompt": context,
            "n_predict": max_new,
            "stop": stop,
            // A control token has no text to stop on unless it is preserved.
            "preserved_tokens": stop,
            "ignore_eos": false,
            "seed": seed(request),
            // Only these, in this order. By default there are more, and temperature comes last.
            "samplers": ["temperature", "top_k", "top_p"],
            "temperature": sampling.temperature,
            "top_k": sampling.top_k,
            "top_p": sampling.top_p,
            "dynatemp_range": 0.0,
            "mirostat": 0,
            "chat_parser": NO_PARSER,
            "cache_prompt": true,
            "return_tokens": true,
            "stream": stream,
            "return_progress": stream,
            "response_fields": ["tokens", "tokens_predicted", "stop_type", "truncated"],
        }))
    }

    async fn stream(&self, call: &mut Call) -> Result<End> {
        let body = self.body(&call.request, true).await?;
        let mut events = Events::open(&self.http, "completion", &body).await?;
        // Text that may begin a stop string is held back, and comes with that of a later token.
        let (mut seen, mut text_is_held) = (0, false);
        loop {
            let event: Completion = events.next().await?;
            if event.prompt_progress.is_some() {
                continue;
            }
            let (end, new) = (event.end()?, event.tokens_predicted.saturating_sub(seen));
            let tokens = match event.tokens.len().checked_sub(new) {
                Some(first) => Some(event.tokens[first..].to_vec()),
                None if text_is_held => None,
                None => left_out::recover(&self.http, &event.content, &event.tokens, new).await?,
            };
            let Some(tokens) = tokens else { break };
            if !call.take(&tokens) || end.is_some() {
                return Ok(end.unwrap_or(End::Asked));
            }
            (seen, text_is_held) = (event.tokens_predicted, event.content.is_empty());
        }
        drop(events);
        if seen <= MOST_REPEATED
            && let Some(end) = self.sample_unstreamed(call, seen).await?
        {
            return Ok(end);
        }
        Ok(self.sample_unstreamed(call, 0).await?.unwrap_or(End::Early))
    }

    /// Gets past ids that a stream left out, with a reply that is not streamed and so has them all.
    /// Going back over the `seen` tokens of that stream gives its seed, and so the very same draws.
    async fn sample_unstreamed(&self, call: &mut Call, seen: usize) -> Result<Option<End>> {
        let mut request = call.request.clone();
        let known = request.context.split_off(request.context.len() - seen);
        request.max_new = seen as u32 + request.max_new.min(UNSTREAMED_TOKENS);
        let body = self.body(&request, false).await?;
        let reply: Completion = Events::open(&self.http, "completion", &body).await?.next().await?;
        let end = reply.end()?.filter(|_| reply.tokens.len() < request.max_new as usize);
        if reply.tokens.len() != reply.tokens_predicted {
            bail!(Permanent(
                "the server does not return the ids of all its tokens: use a later llama.cpp"
                    .into()
            ));
        }
        // A server that rounds differently in another batch may have drawn others.
        Ok(reply.tokens.strip_prefix(&known[..]).map(|new| {
            call.take(new);
            end.unwrap_or(End::Early)
        }))
    }
}

impl Protocol for Llamacpp {
    fn served(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(async move {
            let props: Value = serde_json::from_str(&self.http.optional("props").await?).ok()?;
            let name = |field: &str| props[field].as_str().unwrap_or_default().to_owned();
            Some(format!("{} ({})", name("model_alias"), name("model_path")))
        })
    }

    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>> {
        let body = json!({"content": text, "add_special": false, "parse_special": true});
        Box::pin(async move { Ok(self.http.post::<Tokenized>("tokenize", &body).await?.tokens) })
    }

    fn complete<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<End>> {
        Box::pin(async move {
            // By default its slots share one context, and nothing but this error tells.
            let is_full =
                |error: &_| format!("{error:#}").contains("Context size has been exceeded");
            self.stream(call)
                .await
                .map_err(|error| if is_full(&error) { CacheFull.into() } else { error })
        })
    }
}

impl Completion {
    /// Why the call ends, if this is its last event.
    fn end(&self) -> Result<Option<End>> {
        if self.truncated {
            bail!(Permanent(
                "the server's context is full: raise --ctx-size, which --parallel divides".into()
            ));
        }
        // A `word` may be our closing marker spelled out in other tokens, which closes nothing.
        let early =
            |kind: &str| if matches!(kind, "eos" | "word") { End::Early } else { End::Asked };
        Ok(self.stop_type.as_deref().map(early))
    }
}
