//! The exact text that a model is given for each item, so that it can be shown without the model's
//! chat template. Nothing is computed from it.

use std::io::{BufWriter, Write};

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use thinkcap_campaign::Pair;

use crate::CampaignStore;
use crate::objects::json_lines;

/// All that comes before the first thinking token.
#[derive(Serialize, Deserialize)]
pub struct Prompt {
    pub item: String,
    /// Absent when all of the item's samples are asked alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<u32>,
    pub text: String,
}

/// A pair's prompts on the local disk, so that memory does not grow with them.
pub struct PromptWriter(BufWriter<NamedTempFile>);

impl PromptWriter {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self(BufWriter::new(NamedTempFile::new()?)))
    }

    pub fn add(&mut self, prompt: &Prompt) -> anyhow::Result<()> {
        serde_json::to_writer(&mut self.0, prompt)?;
        Ok(writeln!(self.0)?)
    }
}

impl CampaignStore {
    fn prompts_path(&self, Pair { model, benchmark }: &Pair) -> Path {
        self.path(&format!("prompts-v1/{model}/{benchmark}.jsonl"))
    }

    pub fn keep_prompts(&self, pair: &Pair, prompts: PromptWriter) -> anyhow::Result<()> {
        self.upload(&self.prompts_path(pair), &prompts.0.into_inner()?)
    }

    /// In the order of the items. `None` if only the first release has prepared the pair.
    pub fn prompts(
        &self,
        pair: &Pair,
    ) -> anyhow::Result<Option<impl Iterator<Item = anyhow::Result<Prompt>> + use<>>> {
        self.download(&self.prompts_path(pair))?.map(|(file, _)| json_lines(&file)).transpose()
    }
}
