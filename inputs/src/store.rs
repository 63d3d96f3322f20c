//! Opening a store, and copying users' files out of one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use url::Url;

use crate::{cache, file_error};

type Key = object_store::path::Path;

/// Opens a folder, which is created if need be, or an `s3://`, `gs://` or `az://` URL, whose
/// settings come from the environment.
pub fn open_store(location: &str) -> Result<Arc<dyn ObjectStore>> {
    if is_url(location) {
        let (store, prefix) = connect(&parse_url(location)?)?;
        return Ok(Arc::new(PrefixStore::new(store, prefix)));
    }
    std::fs::create_dir_all(location).map_err(|error| file_error(location.as_ref(), error))?;
    Ok(Arc::new(LocalFileSystem::new_with_prefix(location)?.with_fsync(true)))
}

pub(crate) fn is_url(location: &str) -> bool {
    location.contains("://")
}

/// The text is never echoed, since a URL that is refused may hold a credential.
pub(crate) fn parse_url(location: &str) -> Result<Url> {
    let url = Url::parse(location).ok();
    let url = url.filter(|url| ["s3", "gs", "az"].contains(&url.scheme()) && url.has_host());
    let url = url.ok_or_else(|| permanent!("a URL must be s3://, gs:// or az://, and a bucket"))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(permanent!("credentials do not belong in a URL; put them in the environment"));
    }
    Ok(url)
}

/// Makes `ring` the process's TLS provider, unless it already has one.
#[allow(deprecated, reason = "the other provider needs CMake and a long build")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn connect(url: &Url) -> Result<(Box<dyn ObjectStore>, Key)> {
    install_tls();
    let prefix = match url.scheme() {
        "s3" => "AWS_",
        "gs" => "GOOGLE_",
        _ => "AZURE_",
    };
    // Names such as TOKEN are settings too, but in an environment they mean other things.
    let settings = std::env::vars_os()
        .filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(key, _)| key.starts_with(prefix));
    object_store::parse_url_opts(url, settings)
        .map_err(|error| permanent!("{url}: {error}; check the {prefix}* settings"))
}

/// A file or a folder in an object store.
pub(crate) struct Remote {
    url: Url,
    store: Box<dyn ObjectStore>,
    key: Key,
}

impl Remote {
    pub fn open(url: Url) -> Result<Self> {
        let (store, key) = connect(&url)?;
        Ok(Self { url, store, key })
    }

    /// The files directly inside it, as a folder.
    pub async fn list(&self) -> Result<Vec<ObjectMeta>> {
        let listed = self.store.list_with_delimiter(Some(&self.key)).await;
        Ok(listed.map_err(|error| self.explain(error))?.objects)
    }

    /// Copies it, as a file, into the cache.
    pub async fn fetch_file(&self, cache: &Path) -> Result<PathBuf> {
        let object = self.store.head(&self.key).await.map_err(|error| self.explain(error))?;
        self.fetch(&object, &self.folder_for(std::slice::from_ref(&object), cache)).await
    }

    /// Where this version of these objects is cached.
    pub fn folder_for(&self, objects: &[ObjectMeta], cache: &Path) -> PathBuf {
        cache.join("objects").join(hex::encode(&Sha256::digest(self.version(objects))[..16]))
    }

    pub async fn fetch(&self, object: &ObjectMeta, folder: &Path) -> Result<PathBuf> {
        let file = folder.join(object.location.filename().unwrap_or("object"));
        if let Some(download) = cache::Download::begin(&file).await? {
            let mut partial = tokio::fs::File::create(download.partial()).await?;
            self.read(object, &mut partial, |_| {}).await?;
            download.finish().await?;
        }
        Ok(file)
    }

    /// The object's SHA-256, read from `copy` if that is there, and only once for each version.
    pub async fn digest(&self, object: &ObjectMeta, copy: &Path, cache: &Path) -> Result<String> {
        let compute = async {
            if copy.exists() {
                return cache::sha256(copy).await;
            }
            let mut hash = Sha256::new();
            self.read(object, &mut tokio::io::sink(), |bytes| hash.update(bytes)).await?;
            Ok(hex::encode(hash.finalize()))
        };
        cache::memoized(cache, &self.version(std::slice::from_ref(object)), compute).await
    }

    async fn read(
        &self,
        object: &ObjectMeta,
        out: &mut (impl AsyncWrite + Unpin),
        mut see: impl FnMut(&[u8]),
    ) -> Result<()> {
        // A client's timeout covers a whole request, so a large object is read in parts.
        const PART: u64 = 32 << 20;
        for start in (0..object.size).step_by(PART as usize) {
            let options = GetOptions::new()
                .with_if_match(object.e_tag.clone())
                .with_range(Some(start..object.size.min(start + PART)));
            let reply = self.store.get_opts(&object.location, options).await;
            let mut chunks = reply.map_err(|error| self.explain(error))?.into_stream();
            while let Some(chunk) = chunks.try_next().await.map_err(|error| self.explain(error))? {
                see(&chunk);
                out.write_all(&chunk).await?;
            }
        }
        Ok(out.flush().await?)
    }

    fn version(&self, objects: &[ObjectMeta]) -> String {
        let versions = objects.iter().map(|object| {
            let ObjectMeta { location, size, last_modified, e_tag, .. } = object;
            format!("\n{location} {size} {} {e_tag:?}", last_modified.timestamp())
        });
        self.url.to_string() + &versions.collect::<String>()
    }

    /// The store's own words are left out of a refusal, because they repeat the access key.
    fn explain(&self, error: object_store::Error) -> anyhow::Error {
        use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
        match error {
            NotFound { .. } => permanent!("{} does not exist; check the path", self.url),
            PermissionDenied { .. } | Unauthenticated { .. } => {
                permanent!("{} may not be read; check the store's credentials", self.url)
            }
            error => anyhow::Error::new(error).context(self.url.to_string()),
        }
    }
}
