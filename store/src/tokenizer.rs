//! The store's copy of a model's tokenizer, so that thinking can be read without the model.

use anyhow::anyhow;
use object_store::path::Path;
use thinkcap_campaign::sha256_of;
pub use tokenizers::Tokenizer;

use crate::objects::damaged_copy;
use crate::{CampaignStore, Token};

pub fn parse(bytes: &[u8]) -> anyhow::Result<Tokenizer> {
    let unreadable = |error| anyhow!("tokenizer.json cannot be read: {error}");
    let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(unreadable)?;
    // Settings left over from training would cut or pad a prompt in silence.
    tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
    Ok(tokenizer)
}

/// Ids that the tokenizer does not know, which a padded embedding can give, have no text.
pub fn decode(tokenizer: &Tokenizer, ids: &[Token]) -> anyhow::Result<String> {
    tokenizer.decode(ids, false).map_err(|error| anyhow!(error))
}

fn path(sha256: &str) -> Path {
    Path::from(format!("tokenizers/{sha256}.json"))
}

impl CampaignStore {
    /// Stores the bytes of a `tokenizer.json` under their hash.
    pub fn keep_tokenizer(&self, bytes: Vec<u8>) -> anyhow::Result<()> {
        self.create(&path(&sha256_of(&bytes)), bytes).map(drop)
    }

    pub(crate) fn tokenizer(&self, sha256: &str) -> anyhow::Result<Tokenizer> {
        let path = path(sha256);
        let bytes = self.bytes(&path)?.filter(|bytes| sha256_of(bytes) == sha256);
        parse(&bytes.ok_or_else(|| damaged_copy(&path))?)
    }
}
