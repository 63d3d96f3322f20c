//! A model's files, and the digests that name its content wherever it is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use sha2::{Digest, Sha256};
use thinkcap_crds::Model;

use crate::hub::{Hub, Kind, Snapshot, is_repository};
use crate::places::{Location, stays_inside};
use crate::store::Remote;
use crate::{Places, cache, file_error};

const CONFIG: &str = "config.json";
const INDEX: &str = "model.safetensors.index.json";
/// What decides a prompt's tokens and the end of a turn.
const TOKENIZER: [&str; 6] = [
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
];
/// Servers may want these, but `tokenizer.json` holds all that they say.
const VOCABULARY: [&str; 4] = ["added_tokens.json", "merges.txt", "tokenizer.model", "vocab.json"];
/// Servers load a processor for a model that also sees images, even when it is given only text.
const PROCESSOR: [&str; 3] =
    ["preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json"];
const FILES_AT_ONCE: usize = 4;

/// A model on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFiles {
    pub folder: PathBuf,
    /// The hub commit, if it came from the hub.
    pub revision: Option<String>,
    /// Holds the tokenizer and the chat template. It is `folder`, unless the model names another.
    pub tokenizer_folder: PathBuf,
    /// The hub commit of that other one.
    pub tokenizer_revision: Option<String>,
    /// 0 unless the weights were fetched.
    pub weight_bytes: u64,
    /// Of `config.json` and the weights.
    pub weights_digest: String,
    /// Stands for those same files while none of them is touched, if they are in a folder.
    pub stamp: Option<String>,
    /// Of the tokenizer, the chat template and the end-of-turn settings.
    pub tokenizer_digest: String,
}

/// What a campaign knows of a model from before. The first two are hub commits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Revisions<'a> {
    pub model: Option<&'a str>,
    pub tokenizer: Option<&'a str>,
    /// The stamp that its folder had when it was hashed, and the digest of the weights then.
    pub hashed: Option<(&'a str, &'a str)>,
}

/// Finds a model in a folder, in an object store or on the hub. Without `weights` only its small
/// files are fetched, and the digests are the same.
pub async fn fetch_model(
    spec: &Model,
    pinned: Revisions<'_>,
    weights: bool,
    places: &Places,
) -> Result<ModelFiles> {
    fetch_from(&Hub::from_env(), spec, pinned, weights, places).await
}

pub(crate) async fn fetch_from(
    hub: &Hub,
    spec: &Model,
    pinned: Revisions<'_>,
    weights: bool,
    places: &Places,
) -> Result<ModelFiles> {
    let fetch = async {
        let origin = Origin::find(hub, spec, pinned.model, places).await?;
        let names = origin.fetch_small_files().await?;
        let elsewhere = spec.tokenizer.clone().map(|source| Model { source, ..Model::default() });
        let elsewhere = match &elsewhere {
            Some(spec) => Some(Origin::find(hub, spec, pinned.tokenizer, places).await?),
            None => None,
        };
        let (text, text_names) = match &elsewhere {
            Some(other) => (other, other.fetch_small_files().await?),
            None => (&origin, names.clone()),
        };
        if !text_names.contains("tokenizer.json") {
            return Err(permanent!(
                "{} has no tokenizer.json; set `tokenizer` to a hub id or a folder that has one, such \
                 as the model that it was made from",
                spec.tokenizer.as_ref().unwrap_or(&spec.source)
            ));
        }
        let mut large = weight_files(spec, &names, &origin.folder())?;
        let mut weight_bytes = 0;
        if weights {
            for file in for_each(&large, |name| origin.fetch(name)).await? {
                weight_bytes += file.metadata().map_err(|error| file_error(&file, error))?.len();
            }
        }
        large.extend(among(&names, &[CONFIG]));
        let stamp = origin.stamp(&large)?;
        let weights_digest = match pinned.hashed {
            Some((then, digest)) if stamp.as_deref() == Some(then) => digest.to_owned(),
            _ => origin.digest_all(&large, places).await?,
        };
        Ok(ModelFiles {
            folder: origin.folder(),
            revision: origin.commit(),
            tokenizer_folder: text.folder(),
            tokenizer_revision: elsewhere.as_ref().and_then(Origin::commit),
            weight_bytes,
            weights_digest,
            stamp,
            tokenizer_digest: text.digest_all(&among(&text_names, &TOKENIZER), places).await?,
        })
    };
    fetch.await.with_context(|| format!("model {}", spec.name))
}

/// The folder of a model's small files, which is all that its format and its size are read from.
pub async fn fetch_model_settings(spec: &Model, places: &Places) -> Result<PathBuf> {
    let hub = Hub::from_env();
    let origin = Origin::find(&hub, spec, None, places).await?;
    origin.fetch_small_files().await.map(|_| origin.folder())
}

fn among(names: &BTreeSet<String>, usual: &[&str]) -> BTreeSet<String> {
    names.iter().filter(|name| usual.contains(&name.as_str())).cloned().collect()
}

async fn for_each<'a, T, F: Future<Output = Result<T>>>(
    names: &'a BTreeSet<String>,
    work: impl Fn(&'a str) -> F,
) -> Result<Vec<T>> {
    let tasks: Vec<_> = names.iter().map(|name| work(name)).collect();
    stream::iter(tasks).buffered(FILES_AT_ONCE).try_collect().await
}

/// The files that an engine loads, leaving out other copies of the same weights.
fn weight_files(spec: &Model, names: &BTreeSet<String>, folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let source = &spec.source;
    let named =
        |is_it: &dyn Fn(&str) -> bool| names.iter().filter(|name| is_it(name)).cloned().collect();
    let mut files: BTreeSet<String> = named(&|name| name == "model.safetensors");
    if let Some(gguf) = &spec.gguf {
        let stem = gguf.split_once("-00001-of-").map(|(stem, _)| format!("{stem}-0"));
        files = named(&|name| {
            name.ends_with(".gguf") && stem.as_ref().is_some_and(|stem| name.starts_with(stem))
        });
        files.insert(gguf.clone());
    } else if names.contains(INDEX) {
        let index: Index = serde_json::from_slice(&std::fs::read(folder.join(INDEX))?)
            .map_err(|error| permanent!("{INDEX} of {source} is damaged: {error}"))?;
        files.extend(index.weight_map.into_values());
    } else if files.is_empty() {
        files = named(&|name| name.ends_with(".safetensors") && !name.contains('/'));
    }
    if spec.endpoint.is_some() && spec.gguf.is_none() && files.is_disjoint(names) {
        // The server has the weights, so a folder with only the tokenizer will do.
        return Ok(BTreeSet::new());
    }
    if files.is_empty() {
        return Err(permanent!("{source} has no .safetensors weights; save it in that format"));
    }
    let config = spec.gguf.is_none().then_some(CONFIG);
    match files.iter().map(String::as_str).chain(config).find(|name| !names.contains(*name)) {
        Some(missing) => Err(permanent!("{source} has no {missing}; check the name, or add it")),
        None => Ok(files),
    }
}

enum Origin<'a> {
    Folder { folder: PathBuf, gguf: Option<&'a str>, places: &'a Places },
    Store { remote: Remote, objects: Vec<ObjectMeta>, folder: PathBuf },
    Hub(Snapshot<'a>),
}

impl<'a> Origin<'a> {
    /// A folder of that name comes before the hub, unless the model was pinned there.
    async fn find(
        hub: &'a Hub,
        spec: &'a Model,
        pinned: Option<&str>,
        places: &'a Places,
    ) -> Result<Self> {
        let on_hub = |id| async move {
            let revision = pinned.or(spec.revision.as_deref());
            hub.snapshot(Kind::Model, id, revision, &places.cache).await.map(Self::Hub)
        };
        let id = spec.source.strip_prefix("hf://").unwrap_or(&spec.source);
        if is_repository(id) && (pinned.is_some() || id != spec.source) {
            return on_hub(id).await;
        }
        let looked_in = match places.locate(&spec.source)? {
            Location::Path(folder) if folder.is_dir() => {
                return Ok(Self::Folder { folder, gguf: spec.gguf.as_deref(), places });
            }
            Location::Path(path) => path.display().to_string(),
            Location::Url(url) => {
                let remote = Remote::open(url.clone())?;
                let objects = remote.list().await?;
                if !objects.is_empty() {
                    let folder = remote.folder_for(&objects, &places.cache);
                    return Ok(Self::Store { remote, objects, folder });
                }
                url.to_string()
            }
        };
        if !is_repository(id) {
            return Err(permanent!("{looked_in} is no folder; give one, or a hub id (owner/name)"));
        }
        on_hub(id).await.with_context(|| format!("there is no folder {looked_in}"))
    }

    fn names(&self) -> Result<BTreeSet<String>> {
        Ok(match self {
            Self::Folder { folder, gguf, .. } => {
                let entries = folder.read_dir().map_err(|error| file_error(folder, error))?;
                let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
                let nested = gguf.filter(|name| stays_inside(name)).map(str::to_owned);
                let is_file =
                    |name: &String| !name.starts_with("._") && folder.join(name).is_file();
                names.chain(nested).filter(is_file).collect()
            }
            Self::Store { objects, .. } => objects
                .iter()
                .filter_map(|object| object.location.filename())
                .map(str::to_owned)
                .collect(),
            Self::Hub(snapshot) => snapshot.files.iter().map(|file| file.path.clone()).collect(),
        })
    }

    /// Fetches all but the weights, and gives the names of all its files.
    async fn fetch_small_files(&self) -> Result<BTreeSet<String>> {
        let names = self.names()?;
        let small =
            among(&names, &[&[CONFIG, INDEX][..], &TOKENIZER, &VOCABULARY, &PROCESSOR].concat());
        for_each(&small, |name| self.fetch(name)).await?;
        Ok(names)
    }

    fn commit(&self) -> Option<String> {
        match self {
            Self::Hub(snapshot) => Some(snapshot.commit.clone()),
            _ => None,
        }
    }

    fn folder(&self) -> PathBuf {
        match self {
            Self::Folder { folder, .. } | Self::Store { folder, .. } => folder.clone(),
            Self::Hub(snapshot) => snapshot.folder.clone(),
        }
    }

    async fn fetch(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder { folder, places, .. } => {
                let file = folder.join(name);
                places.admit(&file).map(|()| file)
            }
            Self::Store { remote, objects, folder } => {
                remote.fetch(object(objects, name)?, folder).await
            }
            Self::Hub(snapshot) => snapshot.fetch(snapshot.entry(name)?).await,
        }
    }

    async fn digest(&self, name: &str, cache: &Path) -> Result<String> {
        match self {
            Self::Store { remote, objects, folder } => {
                remote.digest(object(objects, name)?, &folder.join(name), cache).await
            }
            Self::Hub(snapshot) if let Some(listed) = snapshot.entry(name)?.sha256() => {
                Ok(listed.to_owned())
            }
            _ => cache::digest(&self.fetch(name).await?, cache).await,
        }
    }

    /// Any write or replacement moves a file's change time, which no tool can set back. Unlike its
    /// path and its inode, that time is the same wherever a volume is mounted.
    fn stamp(&self, names: &BTreeSet<String>) -> Result<Option<String>> {
        let Self::Folder { folder, .. } = self else { return Ok(None) };
        let mut hash = Sha256::new();
        for name in names {
            let file = folder.join(name);
            let stat = file.metadata().map_err(|error| file_error(&file, error))?;
            let times = [stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec()];
            hash.update(format!("{name} {} {times:?}\n", stat.len()));
        }
        Ok(Some(hex::encode(hash.finalize())))
    }

    /// The SHA-256 of what `sha256sum` prints for these files.
    async fn digest_all(&self, names: &BTreeSet<String>, places: &Places) -> Result<String> {
        let digests = for_each(names, |name| self.digest(name, &places.cache)).await?;
        let lines = digests.iter().zip(names).map(|(digest, name)| format!("{digest}  {name}\n"));
        Ok(hex::encode(Sha256::digest(lines.collect::<String>())))
    }
}

fn object<'a>(objects: &'a [ObjectMeta], name: &str) -> Result<&'a ObjectMeta> {
    let found = objects.iter().find(|object| object.location.filename() == Some(name));
    found.with_context(|| format!("{name} is not listed"))
}
