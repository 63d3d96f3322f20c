//! Reading and creating single objects.

use std::io::{self, BufRead, BufReader, Write};

use anyhow::Context;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use thinkcap_error::permanent;

use crate::CampaignStore;

/// An object's bytes, or `None` if there is no such object.
pub(crate) async fn read(store: &dyn ObjectStore, path: &Path) -> anyhow::Result<Option<Bytes>> {
    match async { store.get(path).await?.bytes().await }.await {
        Err(Error::NotFound { .. }) => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {path} from the store")),
    }
}

/// Creates an object unless it exists, and returns the bytes that it holds either way.
pub(crate) async fn create(
    store: &dyn ObjectStore,
    path: &Path,
    bytes: Bytes,
) -> anyhow::Result<Bytes> {
    match store.put_opts(path, bytes.clone().into(), PutMode::Create.into()).await {
        Ok(_) => Ok(bytes),
        Err(Error::AlreadyExists { .. }) => read(store, path)
            .await?
            .with_context(|| format!("{path} is being written by another worker")),
        Err(error) => Err(unwritten(path, error)),
    }
}

/// Names the cause of a failed write, and its remedy.
pub(crate) fn unwritten(path: &Path, error: Error) -> anyhow::Error {
    if let Error::PermissionDenied { .. } | Error::Unauthenticated { .. } = error {
        // The store's own words repeat the access key.
        return permanent!(
            "cannot write {path}: the store refuses its credentials, or they may only read; correct them"
        );
    }
    let error = anyhow::Error::new(error);
    let code = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    let cause = match code {
        Some(libc::EACCES) => {
            // SAFETY: `geteuid` takes no pointers, and cannot fail.
            let user = unsafe { libc::geteuid() };
            format!(
                "user {user} may not write to the store's folder; run `chown -R {user}` on it, or on \
                 a cluster give the chart's worker.podSecurityContext its owner"
            )
        }
        Some(libc::EROFS) => "the store is read-only; mount it for writing".into(),
        Some(libc::EPERM | libc::EOPNOTSUPP | libc::ENOSYS | libc::EMLINK) => {
            "the store's file system has no hard links, which keep two workers from overwriting \
             each other; use a disk or NFS, or for a mounted bucket give its s3://, gs:// or az:// URL"
                .into()
        }
        Some(libc::ENOSPC | libc::EDQUOT) => {
            return error.context(format!("cannot write {path}: the store is full; make room"));
        }
        _ => return error.context(format!("cannot write {path}; check that the store is reachable")),
    };
    permanent!("cannot write {path}: {cause}")
}

/// For a copy that is stored under its own hash, and can be made again from its source.
pub(crate) fn damaged_copy(path: &Path) -> anyhow::Error {
    permanent!(
        "{path} in the store is missing or does not match its hash; restore it, or delete it and \
         `thinkcap run` copies it again"
    )
}

impl CampaignStore {
    /// Fails unless objects can be created in the store, and only once.
    pub fn check(&self) -> anyhow::Result<()> {
        let path = Path::from(format!("leases/check-{}", jiff::Timestamp::now().as_nanosecond()));
        self.create(&path, "first")?;
        let kept = self.create(&path, "second")?;
        let _ = self.runtime.block_on(self.objects.delete(&path));
        anyhow::ensure!(
            kept == "first",
            permanent!(
                "the store ignores conditional writes, which keep two workers from overwriting each \
                 other; upgrade it, or use a folder"
            )
        );
        Ok(())
    }

    /// Copies a large file to the store, unless the object exists.
    pub(crate) fn upload(&self, path: &Path, file: &NamedTempFile) -> anyhow::Result<()> {
        let upload = async {
            if self.objects.head(path).await.is_err() {
                let mut object =
                    object_store::buffered::BufWriter::new(self.objects.clone(), path.clone());
                tokio::io::copy(&mut tokio::fs::File::open(file.path()).await?, &mut object)
                    .await?;
                tokio::io::AsyncWriteExt::shutdown(&mut object).await?;
            }
            anyhow::Ok(())
        };
        self.runtime.block_on(upload).with_context(|| format!("cannot write {path} to the store"))
    }

    /// Copies a large object to the local disk, and gives its SHA-256 too. `None` if there is none.
    pub(crate) fn download(&self, path: &Path) -> anyhow::Result<Option<(NamedTempFile, String)>> {
        let download = async {
            let mut chunks = match self.objects.get(path).await {
                Err(Error::NotFound { .. }) => return Ok(None),
                object => object?.into_stream(),
            };
            let (mut file, mut hash) = (NamedTempFile::new()?, Sha256::new());
            while let Some(chunk) = chunks.try_next().await? {
                hash.update(&chunk);
                file.write_all(&chunk)?;
            }
            anyhow::Ok(Some((file, hex::encode(hash.finalize()))))
        };
        self.runtime
            .block_on(download)
            .with_context(|| format!("cannot read {path} from the store"))
    }
}

pub(crate) fn json_lines<T: DeserializeOwned>(
    file: &NamedTempFile,
) -> anyhow::Result<impl Iterator<Item = anyhow::Result<T>> + use<T>> {
    Ok(BufReader::new(file.reopen()?).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_with_no_hard_links_is_named_and_not_tried_again() {
        for code in [libc::EPERM, libc::EOPNOTSUPP, libc::ENOSYS] {
            let source = Box::new(io::Error::from_raw_os_error(code));
            let error = unwritten(&"a".into(), Error::Generic { store: "LocalFileSystem", source });
            assert!(
                thinkcap_error::is_permanent(&error) && error.to_string().contains("hard links")
            );
        }
    }
}
