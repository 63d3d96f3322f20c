use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretKey;

/// A model, and how it is sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Model {
    /// Names the model in results.
    pub name: String,
    /// A hub id, or a folder. A folder is relative to the manifest, or on a cluster to the store.
    pub source: String,
    /// The hub revision. It is resolved once and then pinned. By default `main`. With an `endpoint`
    /// it is also part of the model's identity, and for a folder it may be any text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// What samples the tokens.
    #[serde(default)]
    pub engine: EngineKind,
    /// For `llamacpp`: the GGUF file inside `source` that holds the weights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gguf: Option<String>,
    /// A hub id or a folder with the tokenizer and the chat template, if `source` lacks them, as
    /// repositories of GGUF files often do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<String>,
    /// The system message. By default there is none, or the chat template's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// Variables of the chat template, such as `reasoning_effort: high`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub template_args: BTreeMap<String, serde_json::Value>,
    /// How thinking opens and closes. By default it is found from the model's files.
    #[serde(default)]
    pub thinking: Thinking,
    /// How tokens are drawn. What is unset follows the model's `generation_config.json`.
    #[serde(default, skip_serializing_if = "Sampling::is_unset")]
    pub sampling: Sampling,
    /// Scores this model's calls apart as well, as a model that the rule was not built on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holdout: bool,
    /// The address of a running server, used instead of starting one in the pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The endpoint's API key. `thinkcap run` reads `THINKCAP_API_KEY_<MODEL>` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key: Option<SecretKey>,
    /// The endpoint's private CA, as PEM. `thinkcap run` reads the file `THINKCAP_CA_FILE` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<SecretKey>,
    /// GPUs for each worker; 0 runs on the CPU. By default a pod asks for one, and `thinkcap run`
    /// uses one if it sees one. With an `endpoint` no GPU is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    /// CPU and memory of the container that holds the model. By default they follow the size of its
    /// weights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
    /// The context, in tokens, of the server that is started in the pod. By default just enough
    /// for the longest prompt, the largest budget and `answerTokens`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_length: Option<u32>,
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// The name of a model's or a benchmark's own form of an environment variable.
pub(crate) fn variable_for(variable: &str, name: &str) -> String {
    format!("{variable}_{}", name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

impl Model {
    /// The environment variable that holds its endpoint's key.
    pub fn key_variable(&self) -> String {
        variable_for("THINKCAP_API_KEY", &self.name)
    }

    /// Its endpoint without a closing `/` or `/v1`, so that two ways to write one are equal.
    pub fn address(&self) -> Option<&str> {
        Some(self.endpoint.as_ref()?.trim().trim_end_matches('/').trim_end_matches("/v1"))
    }
}

/// `torch` is embedded in the worker. `vllm`, `sglang` and `llamacpp` are servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    #[default]
    Torch,
    Vllm,
    Sglang,
    Llamacpp,
}

/// How thinking opens and closes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Thinking {
    /// Whether the model has thinking markers of its own.
    #[serde(default)]
    pub style: ThinkingStyle,
    /// Opens the thinking, unless the chat template already has. By default the
    /// model's own opener; for `Prompted`, nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<String>,
    /// The text that closes `Native` thinking, of one token or several. By default the model's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub close: Option<String>,
    /// Inserted at the cap. It should lead straight to the answer, so that thinking cannot go on in
    /// it. By default the closing marker and `The final answer is \boxed{`. For `Prompted` it starts
    /// the reply to the question that follows the thinking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forced_close: Option<String>,
}

/// A `Native` model thinks between markers. A `Prompted` model has none: it thinks until its turn
/// ends, and is then asked for the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ThinkingStyle {
    #[default]
    Native,
    Prompted,
}

/// How tokens are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Sampling {
    /// Divides the logits. 0 always takes the likeliest token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// Keeps the likeliest tokens that together have this probability. 1 keeps all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// Keeps this many of the likeliest tokens. 0 keeps all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub top_k: Option<u32>,
}

impl Sampling {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    /// Fills in what is unset.
    pub fn or(self, rest: FullSampling) -> FullSampling {
        FullSampling {
            temperature: self.temperature.unwrap_or(rest.temperature),
            top_p: self.top_p.unwrap_or(rest.top_p),
            top_k: self.top_k.unwrap_or(rest.top_k),
        }
    }
}

/// [`Sampling`] with nothing left unset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FullSampling {
    /// What the logits were divided by.
    pub temperature: f64,
    /// The probability of the likeliest tokens that were kept.
    pub top_p: f64,
    /// How many of the likeliest tokens were kept. 0 kept all.
    pub top_k: u32,
}

impl FullSampling {
    /// For a model whose files say nothing of sampling.
    pub const USUAL: Self = Self { temperature: 0.6, top_p: 0.95, top_k: 20 };
}
