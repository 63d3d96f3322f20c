//! A cache that many processes share: each file is fetched once, and appears whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::file_error;

/// The sole right to write one file. The system takes it back from a process that dies.
pub(crate) struct Download {
    file: PathBuf,
    _lock: File,
}

impl Download {
    /// Waits for any other writer. `None` means that the file is there.
    pub async fn begin(file: &Path) -> Result<Option<Self>> {
        if file.exists() {
            return Ok(None);
        }
        let path = beside(file, "lock");
        let lock = spawn_blocking(move || {
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let lock = File::options().create(true).append(true).open(path)?;
            lock.lock().map(|()| lock)
        });
        let lock = lock.await?.map_err(|error| file_error(file, error))?;
        Ok((!file.exists()).then(|| Self { file: file.to_owned(), _lock: lock }))
    }

    /// Where to write. It may hold what an earlier writer got.
    pub fn partial(&self) -> PathBuf {
        beside(&self.file, "partial")
    }

    pub async fn finish(self) -> Result<()> {
        tokio::fs::File::open(self.partial()).await?.sync_all().await?;
        Ok(tokio::fs::rename(self.partial(), &self.file).await?)
    }
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    file.with_file_name(format!(".{}.{suffix}", file.file_name().unwrap_or_default().display()))
}

/// Replaces a small file in one step.
pub(crate) fn write(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    // With the usual permissions, since other users may share the cache.
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

/// Feeds a file to a hash, off the runtime's threads.
pub(crate) async fn hash<H: Digest + Send + 'static>(file: &Path, mut hash: H) -> Result<String> {
    let path = file.to_owned();
    let hashed = spawn_blocking(move || {
        let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 20]);
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        Ok(hex::encode(hash.finalize()))
    });
    hashed.await?.map_err(|error| file_error(file, error))
}

pub(crate) async fn sha256(file: &Path) -> Result<String> {
    hash(file, Sha256::new()).await
}

/// A file's SHA-256. That of a large file is remembered until its size, time or inode changes.
pub(crate) async fn digest(file: &Path, cache: &Path) -> Result<String> {
    let stat = file.metadata().map_err(|error| file_error(file, error))?;
    if stat.len() < 32 << 20 {
        return sha256(file).await;
    }
    let version = (file.canonicalize()?, stat.len(), stat.mtime(), stat.mtime_nsec(), stat.ino());
    memoized(cache, &format!("{version:?}"), sha256(file)).await
}

pub(crate) async fn memoized(
    cache: &Path,
    version: &str,
    compute: impl Future<Output = Result<String>>,
) -> Result<String> {
    let memo = cache.join("digests-v1").join(hex::encode(Sha256::digest(version)));
    if let Some(digest) = std::fs::read_to_string(&memo).ok().filter(|text| is_hex(text, 64)) {
        return Ok(digest);
    }
    let digest = compute.await?;
    if let Err(error) = write(&memo, &digest) {
        tracing::debug!(%error, "the cache cannot keep a digest");
    }
    Ok(digest)
}

pub(crate) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
