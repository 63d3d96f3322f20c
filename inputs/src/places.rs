//! Where a source's text leads.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use url::Url;

use crate::store::{is_url, parse_url};

/// Where inputs are looked for and kept.
#[derive(Clone, Debug)]
pub struct Places {
    /// The folder or store URL that relative sources are resolved against.
    pub base: String,
    /// Holds downloads and digests. Processes may share it.
    pub cache: PathBuf,
    /// A path may not leave `base`, so that a campaign cannot read its pod's other files.
    pub confined: bool,
}

pub(crate) enum Location {
    Path(PathBuf),
    Url(Url),
}

impl Places {
    /// For a manifest in this folder. The cache is `THINKCAP_CACHE`, or `thinkcap` in the user's.
    pub fn local(folder: &Path) -> Self {
        let set = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let caches = set("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let usual = caches.unwrap_or_else(std::env::temp_dir).join("thinkcap");
        let cache = set("THINKCAP_CACHE").unwrap_or(usual);
        Self { base: folder.display().to_string(), cache, confined: false }
    }

    pub(crate) fn locate(&self, source: &str) -> Result<Location> {
        if is_url(source) {
            return Ok(Location::Url(parse_url(source)?));
        }
        if is_url(&self.base) {
            if !stays_inside(source) {
                return Err(leaves_store(source.as_ref()));
            }
            let mut url = parse_url(&self.base)?;
            if let Ok(mut segments) = url.path_segments_mut() {
                segments.pop_if_empty().extend(source.split('/').filter(|part| !part.is_empty()));
            }
            return Ok(Location::Url(url));
        }
        if self.confined && !stays_inside(source) {
            return Err(leaves_store(source.as_ref()));
        }
        let home = std::env::home_dir().filter(|_| !self.confined);
        let path = match source.strip_prefix("~/").zip(home) {
            Some((inside, home)) => home.join(inside),
            None => Path::new(&self.base).join(source),
        };
        self.admit(&path)?;
        Ok(Location::Path(path))
    }

    /// Refuses a link that leads out of a confined base.
    pub(crate) fn admit(&self, path: &Path) -> Result<()> {
        if self.confined
            && let Ok(real) = path.canonicalize()
            && !real.starts_with(Path::new(&self.base).canonicalize()?)
        {
            return Err(leaves_store(path));
        }
        Ok(())
    }
}

/// Whether the path is relative and never goes up.
pub(crate) fn stays_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn leaves_store(path: &Path) -> anyhow::Error {
    permanent!("{} is outside the store; copy it there, and give its relative path", path.display())
}
