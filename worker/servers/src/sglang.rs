//! SGLang's `/generate`.

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use thinkcap_engine::Token;
use thinkcap_error::Permanent;

use crate::http::Http;
use crate::models;
use crate::protocol::{Chunk, Limits, Protocol, Reply, Tokenized};

pub struct Sglang {
    http: Http,
    model: String,
}

#[derive(Default, Deserialize)]
struct ServerInfo {
    max_total_num_tokens: Option<usize>,
    /// A few tokens below the model's context, or below the cache if that is smaller.
    max_req_input_len: Option<usize>,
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
    finish_reason: FinishReason,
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
    let ServerInfo { max_total_num_tokens: cache, max_req_input_len } = info.unwrap_or_default();
    let context = context.min(max_req_input_len.unwrap_or(context));
    Ok((Box::new(Sglang { http, model }), Limits { context, cache, slots: None }))
}

impl Protocol for Sglang {
    fn served(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(models::describe(&self.http, &self.model))
    }

    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>> {
        let body = json!({"prompt": text, "add_special_tokens": false});
        Box::pin(async move { Ok(self.http.post::<Tokenized>("v1/tokenize", &body).await?.tokens) })
    }

    fn complete<'a>(&'a self, chunk: &'a Chunk) -> BoxFuture<'a, Result<Reply>> {
        let top_k = if chunk.sampling.top_k == 0 { -1 } else { i64::from(chunk.sampling.top_k) };
        // Its `ignore_eos` would turn off our stop tokens too.
        let body = json!({
            "input_ids": chunk.context,
            "sampling_params": {
                "max_new_tokens": chunk.max_new,
                "stop_token_ids": chunk.stop,
                "no_stop_trim": true,
                "sampling_seed": chunk.seed,
                "temperature": chunk.sampling.temperature,
                "top_p": chunk.sampling.top_p,
                "top_k": top_k,
                "min_p": 0.0,
                "repetition_penalty": 1.0,
                "presence_penalty": 0.0,
                "frequency_penalty": 0.0,
            },
        });
        Box::pin(async move { self.http.post::<Generation>("generate", &body).await?.reply(chunk) })
    }
}

impl Generation {
    fn reply(self, chunk: &Chunk) -> Result<Reply> {
        let MetaInfo { prompt_tokens, completion_tokens, finish_reason } = self.meta_info;
        let matched = match finish_reason {
            FinishReason::Stop { matched } => matched.as_u64(),
            FinishReason::Length => None,
            FinishReason::Abort { message } => {
                bail!("the server stopped short ({})", message.unwrap_or_default())
            }
        };
        if prompt_tokens < chunk.context.len() {
            bail!(Permanent(
                "the server cut the prompt: start it with a longer --context-length".into()
            ));
        }
        // Some versions put the end of the prompt before the output.
        let Some(tokens) = self
            .output_ids
            .and_then(|ids| Some(ids[ids.len().checked_sub(completion_tokens)?..].to_vec()))
        else {
            bail!(Permanent(
                "the server does not return the ids of all its tokens: use a later SGLang".into()
            ));
        };
        Ok(Reply {
            ends_in_its_stop: matched.is_some()
                && matched == tokens.last().map(|&last| last.into()),
            tokens,
        })
    }
}
