//! A campaign's manifest on this machine.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use thinkcap_crds::{BudgetCampaign, CampaignSpec, MANIFEST_BYTES, parse_manifest};
use thinkcap_store::CampaignStore;

use crate::exit::Exit;
use crate::local::Store;

/// A valid campaign, and the folder that its relative sources start from.
#[derive(Clone)]
pub struct Manifest {
    pub name: String,
    pub namespace: Option<String>,
    pub spec: CampaignSpec,
    pub folder: PathBuf,
    /// The store that it was read from, if it has no file.
    pub store: Option<String>,
}

impl Manifest {
    pub fn read(file: &Path) -> Result<Self> {
        let read = || anyhow::Ok(parse_manifest(&read_text(file, MANIFEST_BYTES)?)?);
        let campaign =
            read().map_err(|error| Exit::BadInput.error(format!("{}: {error}", file.display())))?;
        let mut folder = std::path::absolute(file)?;
        // A pipe has no folder of its own.
        if !file.is_file() || file.starts_with("/dev") {
            folder = std::env::current_dir()?;
        } else {
            folder.pop();
        }
        Ok(Self::of(campaign, folder))
    }

    /// Its folder in the store that it was read from, or else in this one.
    pub fn open(&self, store: &Store) -> Result<CampaignStore> {
        match &self.store {
            Some(own) => Store::at(own.clone()).open(self),
            None => store.open(self),
        }
    }

    pub fn of(BudgetCampaign { metadata, spec, .. }: BudgetCampaign, folder: PathBuf) -> Self {
        Self {
            name: metadata.name.unwrap_or_default(),
            namespace: metadata.namespace,
            spec,
            folder,
            store: None,
        }
    }
}

/// Windows PowerShell writes UTF-16.
pub fn read_text(file: &Path, most_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    let text = encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(file)?);
    text.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(
        bytes.len() <= most_bytes,
        "it is over {} KiB; is it the right file?",
        most_bytes >> 10
    );
    String::from_utf8(bytes).map_err(|_| anyhow::anyhow!("it is not UTF-8 text; save it as that"))
}
