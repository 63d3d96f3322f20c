//! The small files beside a model's weights.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;
use thinkcap_crds::{FullSampling, Sampling};
use thinkcap_engine::Token;
use thinkcap_store::tokenizer::Tokenizer;

pub const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const TEMPLATE: &str = "chat_template.jinja";

pub fn read(folder: &Path, file: &str) -> anyhow::Result<Vec<u8>> {
    let path = folder.join(file);
    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn optional_json(folder: &Path, file: &str) -> anyhow::Result<Value> {
    if !folder.join(file).exists() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(&read(folder, file)?).with_context(|| format!("{file} is not JSON"))
}

/// What a model's files say of its chat format, its sampling and its size.
pub struct Settings {
    pub(super) template: String,
    /// `bos_token`, `eos_token` and their like, as templates name them.
    pub(super) special_tokens: BTreeMap<String, String>,
    generation: Value,
    config: Value,
}

impl Settings {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let config = optional_json(folder, TOKENIZER_CONFIG)?;
        let template = match &config["chat_template"] {
            _ if folder.join(TEMPLATE).exists() => {
                Some(String::from_utf8(read(folder, TEMPLATE)?)?)
            }
            Value::Null => optional_json(folder, "chat_template.json")?["chat_template"]
                .as_str()
                .map(str::to_owned),
            Value::Array(named) => (named.iter().find(|entry| entry["name"] == "default"))
                .and_then(|entry| entry["template"].as_str().map(str::to_owned)),
            text => text.as_str().map(str::to_owned),
        };
        let Some(template) = template else {
            bail!("it has no chat template in {TEMPLATE} or {TOKENIZER_CONFIG}; use a chat model");
        };
        let mut special_tokens = BTreeMap::new();
        for file in [&optional_json(folder, "special_tokens_map.json")?, &config] {
            for (name, token) in file.as_object().into_iter().flatten() {
                let text = token.as_str().or(token["content"].as_str());
                if let Some(text) = text.filter(|_| name.ends_with("_token")) {
                    special_tokens.insert(name.clone(), text.to_owned());
                }
            }
        }
        let (generation, config) = (
            optional_json(folder, "generation_config.json")?,
            optional_json(folder, "config.json")?,
        );
        Ok(Self { template, special_tokens, generation, config })
    }

    /// A field of `config.json`. A model that also sees images keeps it under `text_config`.
    fn config(&self, field: &str) -> &Value {
        Some(&self.config[field])
            .filter(|value| !value.is_null())
            .unwrap_or(&self.config["text_config"][field])
    }

    /// How the model's makers say to sample it. What they leave out is left neutral.
    pub fn sampling(&self) -> FullSampling {
        let (file, neutral) =
            (&self.generation, FullSampling { temperature: 1.0, top_p: 1.0, top_k: 0 });
        let given = Sampling {
            temperature: file["temperature"].as_f64(),
            top_p: file["top_p"].as_f64().filter(|&p| p > 0.0 && p <= 1.0),
            top_k: file["top_k"].as_u64().and_then(|k| k.try_into().ok()),
        };
        match file["do_sample"].as_bool() {
            Some(false) => FullSampling { temperature: 0.0, ..neutral },
            None if given == Sampling::default() => FullSampling::USUAL,
            _ => given.or(neutral),
        }
    }

    fn rope(&self) -> &Value {
        Some(self.config("rope_scaling"))
            .filter(|rope| rope.is_object())
            .unwrap_or(self.config("rope_parameters"))
    }

    /// YaRN's `attn_factor`, which not every engine applies.
    pub fn attention_factor(&self) -> Option<f64> {
        self.rope()["attn_factor"].as_f64()
    }

    /// The longest sequence that the model was made for, if its files tell.
    pub fn context_length(&self) -> Option<usize> {
        let (positions, rope) = (self.config("max_position_embeddings").as_f64()?, self.rope());
        let factor = rope["factor"].as_f64().unwrap_or(1.0);
        let scaled = match rope["rope_type"].as_str().or(rope["type"].as_str()) {
            Some("yarn") => {
                rope["original_max_position_embeddings"].as_f64().unwrap_or(positions) * factor
            }
            Some("linear" | "dynamic") => positions * factor,
            _ => positions,
        };
        Some(positions.max(scaled) as usize)
    }

    /// The rows of its embedding, if its files tell.
    pub(super) fn embedding_rows(&self) -> Option<usize> {
        self.config("vocab_size").as_u64().map(|rows| rows as usize)
    }

    /// `written` is the token that the chat template ends a reply with, which some files leave out.
    pub(super) fn turn_ends(
        &self,
        tokenizer: &Tokenizer,
        written: Option<Token>,
    ) -> anyhow::Result<Vec<Token>> {
        let ids = |ids: &Value| -> Vec<Token> {
            let ids = ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice);
            ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect()
        };
        // As in `transformers`, the generation settings overrule the model's.
        let eos = Some(ids(&self.generation["eos_token_id"])).filter(|ids| !ids.is_empty());
        let eos = eos.unwrap_or_else(|| ids(self.config("eos_token_id")));
        let named =
            self.special_tokens.get("eos_token").and_then(|text| tokenizer.token_to_id(text));
        let ids: BTreeSet<Token> = eos.into_iter().chain(named).chain(written).collect();
        if ids.is_empty() {
            bail!("nothing ends its turn; set eos_token_id in generation_config.json");
        }
        Ok(ids.into_iter().collect())
    }
}
