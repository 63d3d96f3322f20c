//! The small files beside a model's weights.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;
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

/// What a model's files say about its chat format.
pub struct Settings {
    pub template: String,
    /// `bos_token`, `eos_token` and their like, as templates name them.
    pub special_tokens: BTreeMap<String, String>,
    eos_ids: Vec<Token>,
}

impl Settings {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let config = optional_json(folder, TOKENIZER_CONFIG)?;
        let template = match &config["chat_template"] {
            _ if folder.join(TEMPLATE).exists() => {
                Some(String::from_utf8(read(folder, TEMPLATE)?)?)
            }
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
        let mut eos_ids = Vec::new();
        for file in ["generation_config.json", "config.json"] {
            // As in `transformers`, the generation settings overrule the model's.
            if eos_ids.is_empty() {
                let ids = optional_json(folder, file)?["eos_token_id"].clone();
                let ids = ids.as_array().cloned().unwrap_or(vec![ids]);
                eos_ids.extend(ids.iter().filter_map(|id| Token::try_from(id.as_u64()?).ok()));
            }
        }
        Ok(Self { template, special_tokens, eos_ids })
    }

    pub fn turn_ends(&self, tokenizer: &Tokenizer) -> anyhow::Result<Vec<Token>> {
        let named =
            self.special_tokens.get("eos_token").and_then(|text| tokenizer.token_to_id(text));
        let ids: BTreeSet<Token> = self.eos_ids.iter().copied().chain(named).collect();
        if ids.is_empty() {
            bail!("nothing ends its turn; set eos_token_id in generation_config.json");
        }
        Ok(ids.into_iter().collect())
    }
}
