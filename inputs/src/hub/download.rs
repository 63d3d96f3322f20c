//! Downloads that resume, and are checked against the hub's hashes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use reqwest::StatusCode;
use sha1::{Digest, Sha1};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::{Entry, Kind, Repository, Snapshot};
use crate::cache::{self, Download};

impl Snapshot<'_> {
    pub fn entry(&self, path: &str) -> Result<&Entry> {
        let found = self.files.iter().find(|file| file.path == path);
        found.with_context(|| format!("{path} is not listed"))
    }

    /// The file's place in the cache, once it is there.
    pub async fn fetch(&self, entry: &Entry) -> Result<PathBuf> {
        let file = self.folder.join(&entry.path);
        let Some(download) = Download::begin(&file).await? else { return Ok(file) };
        let Repository { hub, kind, id, .. } = self.repository;
        let prefix = matches!(kind, Kind::Dataset).then_some("datasets");
        let segments = prefix.into_iter().chain(id.split('/')).chain(["resolve", &self.commit]);
        let url = hub.url(segments.chain(entry.path.split('/')))?;
        let partial = download.partial();
        if let Some(blob) = self.blob_elsewhere(entry).filter(|_| !partial.exists()) {
            // Across file systems it is copied. If that fails too, the download goes on from there.
            if std::fs::hard_link(&blob, &partial).is_err() {
                let _ = tokio::fs::copy(blob, &partial).await;
            }
        } else if entry.size >= 10_000_000 {
            tracing::info!("downloading {} of {id} ({} MB)", entry.path, entry.size / 1_000_000);
        }
        let attempt = || async {
            // A try that gained ground is no failure: a large file may be cut many times.
            loop {
                let before = length(&partial);
                match self.complete(&url, entry.size, &partial).await {
                    Err(_) if length(&partial) > before => {}
                    result => break result?,
                }
            }
            verify(entry, &partial).await
        };
        hub.retrying(attempt).await.with_context(|| format!("{} of {id}", entry.path))?;
        download.finish().await?;
        Ok(file)
    }

    fn blob_elsewhere(&self, entry: &Entry) -> Option<PathBuf> {
        let Repository { hub, kind, id, .. } = self.repository;
        let repository = format!("{}--{}", kind.plural(), id.replace('/', "--"));
        let blob = hub.other_cache.as_ref()?.join(repository).join("blobs").join(entry.sha256()?);
        Some(blob).filter(|blob| length(blob) == entry.size)
    }

    async fn complete(&self, url: &Url, size: u64, partial: &Path) -> Result<()> {
        let mut held = length(partial);
        if held >= size && partial.exists() {
            return Ok(());
        }
        let mut file = tokio::fs::File::options().create(true).append(true).open(partial).await?;
        let mut response = self.repository.hub.get(url, held).await?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0).await?;
            held = 0;
        }
        let copied = async {
            while held <= size
                && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)?
            {
                file.write_all(&chunk).await?;
                held += chunk.len() as u64;
            }
            Ok(())
        };
        let copied = copied.await;
        file.flush().await?;
        copied
    }
}

fn length(file: &Path) -> u64 {
    file.metadata().map_or(0, |stat| stat.len())
}

async fn verify(entry: &Entry, partial: &Path) -> Result<()> {
    let is_right = match entry.sha256() {
        Some(listed) => cache::sha256(partial).await? == listed,
        None => {
            let blob = Sha1::new_with_prefix(format!("blob {}\0", entry.size));
            cache::hash(partial, blob).await? == entry.oid
        }
    };
    if !is_right {
        tokio::fs::remove_file(partial).await?;
        bail!("the download differs from the hub's hash");
    }
    Ok(())
}
