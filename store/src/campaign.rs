//! A campaign's own folder in the store: its documents and its freeze.

use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use thinkcap_campaign::{Freeze, campaign_folder, sha256_of};
use thinkcap_crds::CampaignSpec;
use thinkcap_error::permanent;
use tokio::runtime::Handle;

use crate::objects::{create, read, unwritten};

const FORMAT: u32 = 1;
pub(crate) const FREEZE: &str = "freeze.json";
pub(crate) const FREEZE_HASH: &str = "freeze.sha256";
pub(crate) const REWRITE_HASH: &str = "write it again with `sha256sum freeze.json > freeze.sha256`, or delete it and `thinkcap run` does";

/// Wraps a small stored document.
#[derive(Serialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    value: T,
}

/// A campaign's own folder in the store.
#[derive(Clone)]
pub struct CampaignStore {
    pub objects: Arc<dyn ObjectStore>,
    pub runtime: Handle,
    pub name: String,
}

impl CampaignStore {
    pub fn new(
        objects: Arc<dyn ObjectStore>,
        runtime: Handle,
        name: &str,
        spec: &CampaignSpec,
    ) -> Self {
        Self { objects, runtime, name: campaign_folder(name, spec) }
    }

    /// Where one of the campaign's files is, inside the store.
    pub fn path(&self, file: &str) -> Path {
        Path::from(format!("campaigns/{}/{file}", self.name))
    }

    pub(crate) fn bytes(&self, path: &Path) -> anyhow::Result<Option<Bytes>> {
        self.runtime.block_on(read(&*self.objects, path))
    }

    pub(crate) fn create(&self, path: &Path, bytes: impl Into<Bytes>) -> anyhow::Result<Bytes> {
        self.runtime.block_on(create(&*self.objects, path, bytes.into()))
    }

    /// Reads one of the campaign's documents.
    pub(crate) fn get<T: DeserializeOwned>(&self, file: &str) -> anyhow::Result<Option<T>> {
        let path = self.path(file);
        self.bytes(&path)?.map(|bytes| parse(&path, &bytes)).transpose()
    }

    /// Reads every document in one of the campaign's subfolders.
    pub(crate) fn get_all<T: DeserializeOwned>(&self, subfolder: &str) -> anyhow::Result<Vec<T>> {
        let listing = self.objects.list(Some(&self.path(subfolder))).try_collect::<Vec<_>>();
        let files = self.runtime.block_on(listing).context("cannot list the store")?;
        let names = files.iter().filter_map(|file| file.location.filename());
        names.filter_map(|name| self.get(&format!("{subfolder}/{name}")).transpose()).collect()
    }

    /// Writes a document that changes as the campaign goes on.
    pub(crate) fn put<T: Serialize>(&self, file: &str, value: &T) -> anyhow::Result<()> {
        let (path, bytes) = (self.path(file), to_bytes(value)?);
        let written = self.runtime.block_on(self.objects.put(&path, bytes.into()));
        written.map(drop).map_err(|error| unwritten(&path, error))
    }

    /// Writes a document unless it exists, and returns the one that stands.
    pub(crate) fn pin<T: Serialize + DeserializeOwned>(
        &self,
        file: &str,
        value: &T,
    ) -> anyhow::Result<T> {
        let path = self.path(file);
        parse(&path, &self.create(&path, to_bytes(value)?)?)
    }

    /// The stored freeze, checked against the hash that is stored beside it. That hash is written
    /// second, so a freeze may lack it.
    pub fn freeze(&self) -> anyhow::Result<Option<Freeze>> {
        let sha256 = match self.published()? {
            None => self.bytes(&self.path(FREEZE))?.map(|bytes| sha256_of(&bytes)),
            published => published,
        };
        sha256.map(|sha256| self.freeze_with_hash(&sha256)).transpose()
    }

    /// The hash that is stored beside the freeze.
    pub(crate) fn published(&self) -> anyhow::Result<Option<String>> {
        let path = self.path(FREEZE_HASH);
        let Some(line) = self.bytes(&path)? else { return Ok(None) };
        let line = String::from_utf8_lossy(&line);
        match line.strip_suffix(&format!("  {FREEZE}\n")) {
            Some(sha256) => Ok(Some(sha256.to_owned())),
            None => Err(permanent!("{path} in the store is damaged; {REWRITE_HASH}")),
        }
    }

    /// The stored freeze, which must have this hash.
    pub fn freeze_with_hash(&self, sha256: &str) -> anyhow::Result<Freeze> {
        let path = self.path(FREEZE);
        let differs = |why: &dyn std::fmt::Display| {
            permanent!("{path} in the store is not the freeze {sha256}: {why}; restore it")
        };
        let bytes = self.bytes(&path)?.ok_or_else(|| differs(&"it is missing"))?;
        Freeze::open(&bytes, sha256).map_err(|error| differs(&error))
    }

    /// Stores the freeze, with its hash beside it in the form that `sha256sum --check` reads.
    pub fn publish(&self, freeze: &Freeze) -> anyhow::Result<()> {
        let line = format!("{}  {FREEZE}\n", freeze.sha256());
        for (file, bytes) in [(FREEZE, freeze.bytes()), (FREEZE_HASH, line.as_bytes())] {
            let path = self.path(file);
            if self.create(&path, bytes.to_vec())? != bytes {
                return Err(permanent!(
                    "{path} in the store belongs to another freeze, and a campaign has only one; \
                     apply the campaign under a new name, which reuses its records"
                ));
            }
        }
        Ok(())
    }

    /// The version of the graders that the campaign last worked with, if that is newer than the one
    /// that it began with.
    pub(crate) fn upgraded_graders(&self) -> anyhow::Result<Option<u32>> {
        Ok(self.get_all("graders")?.iter().map(|used: &Graders| used.version).max())
    }

    /// From now on the campaign is read with the grades of today's graders.
    pub(crate) fn upgrade_graders(&self) -> anyhow::Result<()> {
        let version = thinkcap_graders::VERSION;
        self.pin(&format!("graders/{version}.json"), &Graders { version }).map(drop)
    }
}

#[derive(Serialize, Deserialize)]
struct Graders {
    version: u32,
}

fn to_bytes<T: Serialize>(value: &T) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { format: FORMAT, value })
}

fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let damaged = |error| permanent!("{path} in the store is damaged ({error}); restore it");
    match serde_json::from_slice(bytes).map_err(damaged)? {
        Header { format: FORMAT } => serde_json::from_slice(bytes).map_err(damaged),
        _ => Err(permanent!("{path} in the store needs a newer thinkcap")),
    }
}
