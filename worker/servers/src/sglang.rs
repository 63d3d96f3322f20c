//! SGLang's `/generate`.

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use thinkcap_engine::Token;
use thinkcap_error::Permanent;

use crate::call::{Call, seed};
use crate::events::Events;
use crate::http::Http;
use crate::models;
use crate::protocol::{End, Limits, Protocol, Tokenized};

/// Tokens between events that repeat all tokens so far, which would otherwise swamp the connection.
const LONG_INTERVAL: u32 = 16;

pub struct Sglang {
    http: Http,
    model: String,
    /// Each event has only the new tokens, and not all so far.
    incremental: bool,
}

#[derive(Default, Deserialize)]
struct ServerInfo {
    max_total_num_tokens: Option<usize>,
    /// A few tokens below the model's context, or below the cache if that is smaller.
    max_req_input_len: Option<usize>,
    incremental_streaming_output: Option<bool>,
}

#[derive(Deserialize)]
struct Generation {
    output_ids: Option<Vec<Token>>,
    meta_info: MetaInfo,
}

#[derive(Deserialize)]
struct MetaInfo {
    prompt_tokens: usize,
    completion_tokens: usize,
    finish_reason: Option<FinishReason>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum FinishReason {
    Stop { matched: Value },
    Length,
    Abort { message: Option<String> },
}

pub async fn connect(http: Http, source: &str) -> Result<(Box<dyn Protocol>, Limits)> {
    let (model, context) = models::find(&http, source).await?;
    let info = http.optional("server_info").await.and_then(|text| serde_json::from_str(&text).ok());
    let ServerInfo { max_total_num_tokens: cache, max_req_input_len, incremental_streaming_output } =
        info.unwrap_or_default();
    let context = context.min(max_req_input_len.unwrap_or(context));
    let incremental = incremental_streaming_output == Some(true);
    if !incremental {
        tracing::warn!(
            "SGLang repeats all tokens in each event: start it with --incremental-streaming-output"
        );
    }
    Ok((Box::new(Sglang { http, model, incremental }), Limits { context, cache, slots: None }))
}

impl Protocol for Sglang {
    fn served(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(models::describe(&self.http, &self.model))
    }

    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>> {
        let body = json!({"prompt": text, "add_special_tokens": false});
        Box::pin(async move { Ok(self.http.post::<Tokenized>("v1/tokenize", &body).await?.tokens) })
    }

    fn complete<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<End>> {
        let request = &call.request;
        let top_k =
            if request.sampling.top_k == 0 { -1 } else { i64::from(request.sampling.top_k) };
        // Its `ignore_eos` would turn off our stop tokens too.
        let body = json!({
            "input_ids": request.context,
            "stream": true,
            "sampling_params": {
                "stream_interval": if self.incremental { 1 } else { LONG_INTERVAL },
                "max_new_tokens": request.max_new,
                "stop_token_ids": request.stop,
                "no_stop_trim": true,
                "sampling_seed": seed(request),
                "temperature": request.sampling.temperature,
                "top_p": request.sampling.top_p,
                "top_k": top_k,
                "min_p": 0.0,
                "repetition_penalty": 1.0,
                "presence_penalty": 0.0,
                "frequency_penalty": 0.0,
            },
        });
        Box::pin(async move {
            let prompt = call.request.context.len();
            let mut events = Events::open(&self.http, "generate", &body).await?;
            loop {
                let seen = call.request.context.len() - prompt;
                let (tokens, end) = events.next::<Generation>().await?.news(prompt, seen)?;
                if !call.take(&tokens) || end.is_some() {
                    return Ok(end.unwrap_or(End::Asked));
                }
            }
        })
    }
}

impl Generation {
    /// The tokens after the first `seen`, and why the stream ends if it does.
    fn news(self, prompt: usize, seen: usize) -> Result<(Vec<Token>, Option<End>)> {
        let MetaInfo { prompt_tokens, completion_tokens, finish_reason } = self.meta_info;
        let ids = self.output_ids.unwrap_or_default();
        let end = match finish_reason {
            None => None,
            Some(FinishReason::Stop { matched })
                if ids.last().is_some_and(|&last| matched == last) =>
            {
                Some(End::Early)
            }
            Some(FinishReason::Abort { message }) => {
                bail!("the server stopped short ({})", message.unwrap_or_default())
            }
            Some(_) => Some(End::Asked),
        };
        if prompt_tokens < prompt {
            bail!(Permanent(
                "the server cut the prompt: start it with a longer --context-length".into()
            ));
        }
        // Before the new tokens there may be those so far, and in some versions the prompt's end.
        let Some(first) = ids.len().checked_sub(completion_tokens.saturating_sub(seen)) else {
            bail!(Permanent(
                "the server does not return the ids of all its tokens: use a later SGLang".into()
            ));
        };
        Ok((ids[first..].to_vec(), end))
    }
}
