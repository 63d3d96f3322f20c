//! vLLM's `/v1/completions`.

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;
use thinkcap_engine::Token;
use thinkcap_error::Permanent;

use crate::call::{Call, seed};
use crate::events::Events;
use crate::http::Http;
use crate::models;
use crate::protocol::{End, Limits, Protocol, Tokenized};

pub struct Vllm {
    http: Http,
    model: String,
}

#[derive(Deserialize)]
struct Completion {
    /// An event with only the counts of tokens has none.
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    token_ids: Option<Vec<Token>>,
    finish_reason: Option<String>,
}

pub async fn connect(http: Http, source: &str) -> Result<(Box<dyn Protocol>, Limits)> {
    let (model, context) = models::find(&http, source).await?;
    let metrics = http.optional("metrics").await.unwrap_or_default();
    if cache_settings(&metrics, "enable_prefix_caching").any(|value| value == "False") {
        tracing::warn!(
            "vLLM has no prefix cache, so it reads each trace again at every budget: start it with --enable-prefix-caching"
        );
    }
    Ok((
        Box::new(Vllm { http, model }),
        Limits { context, cache: cache_tokens(&metrics), slots: None },
    ))
}

/// One label of the cache's settings, for each data-parallel rank.
fn cache_settings<'a>(metrics: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    let ranks = metrics.lines().filter_map(|line| line.strip_prefix("vllm:cache_config_info{"));
    ranks.filter_map(move |labels| {
        labels
            .split(',')
            .find_map(|pair| pair.strip_prefix(label)?.strip_prefix("=\"")?.split('"').next())
    })
}

fn cache_tokens(metrics: &str) -> Option<usize> {
    let numbers =
        |label| cache_settings(metrics, label).filter_map(|value| value.parse::<usize>().ok());
    // Later versions give the tokens outright, which is also right for layers with a sliding window.
    let blocks =
        numbers("block_size").zip(numbers("num_gpu_blocks")).map(|(size, count)| size * count);
    [numbers("kv_cache_size_tokens").sum(), blocks.sum()].into_iter().find(|&tokens| tokens > 0)
}

impl Protocol for Vllm {
    fn served(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(models::describe(&self.http, &self.model))
    }

    fn tokenize<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Result<Vec<Token>>> {
        let body = json!({"model": self.model, "prompt": text, "add_special_tokens": false});
        Box::pin(async move { Ok(self.http.post::<Tokenized>("tokenize", &body).await?.tokens) })
    }

    fn complete<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<End>> {
        let request = &call.request;
        // What is left out would be taken from the model's generation_config.json.
        let body = json!({
            "model": self.model,
            "prompt": request.context,
            "max_tokens": request.max_new,
            "stop_token_ids": request.stop,
            "ignore_eos": true,
            "seed": seed(request),
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "top_k": request.sampling.top_k,
            "min_p": 0.0,
            "repetition_penalty": 1.0,
            "presence_penalty": 0.0,
            "frequency_penalty": 0.0,
            "return_token_ids": true,
            "stream": true,
        });
        Box::pin(async move {
            let mut events = Events::open(&self.http, "v1/completions", &body).await?;
            loop {
                let Some(choice) = events.next::<Completion>().await?.choices.pop() else {
                    continue;
                };
                let last = match choice.finish_reason.as_deref() {
                    None => false,
                    Some("stop" | "length") => true,
                    Some(reason) => bail!("the server stopped short ({reason})"),
                };
                let Some(tokens) = choice.token_ids else {
                    bail!(Permanent(
                        "the server returns no token ids: use vLLM 0.10.2 or later".into()
                    ))
                };
                if !call.take(&tokens) || last {
                    return Ok(End::Asked);
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_the_blocks_of_all_ranks() {
        let rank = r#"vllm:cache_config_info{block_size="16",num_gpu_blocks="100",num_gpu_blocks_override="None"} 1.0"#;
        assert_eq!(cache_tokens(&format!("# HELP\n{rank}\n{rank}\n")), Some(3200));
        assert_eq!(cache_tokens(&rank.replace("100", "None")), None);
        assert_eq!(cache_tokens(&rank.replace('}', r#",kv_cache_size_tokens="900"}"#)), Some(900));
        assert_eq!(cache_tokens(""), None);
    }
}
