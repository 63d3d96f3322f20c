//! Repositories on the hub, pinned to a commit and cached.

mod client;
mod download;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::cache::{self, is_hex};
use crate::places::stays_inside;
pub(crate) use client::Hub;
use thinkcap_error::is_permanent;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Model,
    Dataset,
}

/// Whether the text has the form `owner/name`.
pub(crate) fn is_repository(id: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    id.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

/// A line of the hub's listing.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    r#type: String,
    pub path: String,
    #[serde(default)]
    size: u64,
    /// Git's hash of the file, or of its pointer if it is large.
    oid: String,
    lfs: Option<Large>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Large {
    oid: String,
}

impl Entry {
    /// The hub lists it for large files, and masks it where the token may not read them.
    pub fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|large| &*large.oid).filter(|oid| is_hex(oid, 64))
    }
}

/// One commit of one repository.
pub(crate) struct Snapshot<'a> {
    repository: Repository<'a>,
    pub commit: String,
    pub files: Vec<Entry>,
    /// Where its files are cached.
    pub folder: PathBuf,
}

struct Repository<'a> {
    hub: &'a Hub,
    kind: Kind,
    id: &'a str,
    /// Holds `refs/REVISION`, `listings/COMMIT` and `files/COMMIT/`.
    cache: PathBuf,
}

impl Kind {
    fn plural(self) -> &'static str {
        match self {
            Self::Model => "models",
            Self::Dataset => "datasets",
        }
    }
}

impl Hub {
    /// Touches no network for a commit that has been seen before.
    pub async fn snapshot<'a>(
        &'a self,
        kind: Kind,
        id: &'a str,
        revision: Option<&str>,
        cache: &Path,
    ) -> Result<Snapshot<'a>> {
        let cache = cache.join("hub-v1").join(kind.plural()).join(id);
        let repository = Repository { hub: self, kind, id, cache };
        let revision = revision.unwrap_or("main");
        let place = || format!("{id} at {revision} on the hub");
        let commit = repository.resolve(revision).await.with_context(place)?;
        let files = repository.listing(&commit).await.with_context(place)?;
        let folder = repository.cache.join("files").join(&commit);
        Ok(Snapshot { repository, commit, files, folder })
    }
}

impl Repository<'_> {
    fn api(&self, verb: &str, revision: &str) -> Result<Url> {
        let start = ["api", self.kind.plural()].into_iter();
        self.hub.url(start.chain(self.id.split('/')).chain([verb, revision]))
    }

    async fn resolve(&self, revision: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        if is_hex(revision, 40) {
            return Ok(revision.to_owned());
        }
        let url = self.api("revision", revision)?;
        let ask = || async {
            let reply = self.hub.get(&url, 0).await?.json::<Revision>().await;
            let commit = reply.map_err(reqwest::Error::without_url)?.sha;
            anyhow::ensure!(is_hex(&commit, 40), "the hub named no commit");
            Ok(commit)
        };
        let memo = self.cache.join("refs").join(hex::encode(revision));
        let known = std::fs::read_to_string(&memo).ok().filter(|commit| is_hex(commit, 40));
        let commit = match &known {
            None => self.hub.retrying(ask).await?,
            Some(known) => match ask().await {
                Err(error) if self.hub.offline || !is_permanent(&error) => {
                    tracing::warn!(
                        "the hub is out of reach; using the cached {} at {known}",
                        self.id
                    );
                    known.clone()
                }
                answer => answer?,
            },
        };
        if known.as_ref() != Some(&commit) {
            cache::write(&memo, &commit).map_err(|error| crate::file_error(&memo, error))?;
        }
        Ok(commit)
    }

    async fn listing(&self, commit: &str) -> Result<Vec<Entry>> {
        let memo = self.cache.join("listings").join(commit);
        if let Some(files) =
            std::fs::read(&memo).ok().and_then(|text| serde_json::from_slice(&text).ok())
        {
            return Ok(files);
        }
        let mut first = self.api("tree", commit)?;
        first.set_query(Some("recursive=true"));
        let (mut files, mut next) = (Vec::new(), Some(first));
        while let Some(url) = next {
            let (entries, following) = self.hub.retrying(|| self.page(&url)).await?;
            files.extend(
                entries.into_iter().filter(|e| e.r#type == "file" && stays_inside(&e.path)),
            );
            next = following;
        }
        if files.iter().any(|file| file.lfs.is_some() && file.sha256().is_none()) {
            return Err(permanent!("it is gated; accept its terms, and give a token (HF_TOKEN)"));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let text = serde_json::to_string(&files)?;
        cache::write(&memo, &text).map_err(|error| crate::file_error(&memo, error))?;
        Ok(files)
    }

    async fn page(&self, url: &Url) -> Result<(Vec<Entry>, Option<Url>)> {
        let response = self.hub.get(url, 0).await?;
        let links = response.headers().get("link").and_then(|links| links.to_str().ok());
        let link = links.and_then(|links| links.split(',').find(|link| link.contains("\"next\"")));
        // Only the cursor is taken: a mirror's link may name the hub, and the token must stay here.
        let next = link.and_then(|link| {
            let mut next = url.clone();
            next.set_query(Some(link.split_once('?')?.1.split_once('>')?.0));
            Some(next).filter(|next| next != url)
        });
        Ok((response.json().await.map_err(reqwest::Error::without_url)?, next))
    }
}
