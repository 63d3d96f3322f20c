//! Reading and creating single objects.

use anyhow::Context;
use bytes::Bytes;
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode};
use thinkcap_error::permanent;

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
        Err(error) => Err(error).with_context(|| {
            format!("cannot write {path}; check that the store is reachable and has room")
        }),
    }
}

/// For a copy that is stored under its own hash, and can be made again from its source.
pub(crate) fn damaged_copy(path: &Path) -> anyhow::Error {
    permanent!(
        "{path} in the store is missing or does not match its hash; restore it, or delete it and \
         `thinkcap run` copies it again"
    )
}
