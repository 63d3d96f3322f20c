//! The campaign that a command is about: a file, a name on a cluster, or a folder in a store.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use thinkcap_crds::CampaignStatus;

use crate::cluster::{ClusterOptions, Remote};
use crate::exit::{self, Exit};
use crate::local::Store;
use crate::manifest::{Manifest, read_text};
use crate::printed::{self, Printed};
use crate::stored;

/// Far more than the status of the largest campaign.
const STATUS_BYTES: usize = 64 << 20;
const NO_STATUS: &str = "it is no status; save one with `-o json`";

#[derive(clap::Args)]
pub struct Target {
    /// A manifest, or the name of a campaign on the cluster or in the store
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub campaign: PathBuf,
    #[command(flatten)]
    pub cluster: ClusterOptions,
}

pub enum Found {
    Local(Box<Manifest>),
    Cluster(Box<Remote>),
}

impl Target {
    /// With a cluster option, a manifest stands for the campaign that it made there, as in
    /// `kubectl get -f`.
    pub async fn find(&self) -> Result<Found> {
        let remote = match self.name() {
            Some(name) => self.cluster.find(name, None).await?,
            None => {
                let manifest = Manifest::read(&self.campaign)?;
                if !self.cluster.are_given() {
                    return Ok(Found::Local(manifest.into()));
                }
                self.cluster.find(&manifest.name, manifest.namespace.as_deref()).await?
            }
        };
        Ok(Found::Cluster(remote.into()))
    }

    /// Like [`find`](Self::find), for a command that only reads. Then the campaign may also be one
    /// in the store: by its folder, or by a name that no campaign on the cluster has.
    pub async fn open(&self, store: &Store) -> Result<Found> {
        let (own, path) = (stored::split_path(&self.campaign), self.campaign.to_str());
        let (store, folder) = match &own {
            Some((store, folder)) => (store, Some(*folder)),
            None => {
                (store, path.filter(|path| !self.campaign.is_file() && stored::is_folder(path)))
            }
        };
        let local = |manifest: Manifest| Found::Local(manifest.into());
        if self.cluster.are_given() {
            return self.find().await;
        } else if let Some(manifest) = folder.map(|f| stored::find(store, f)).transpose()?.flatten()
        {
            return Ok(local(manifest));
        }
        match (self.find().await, self.name().filter(|name| Some(*name) == path)) {
            (Err(error), Some(name)) if exit::code(&error) == Exit::BadInput as u8 => {
                let absent = || {
                    format!(
                        "{error:#}
Nor is it in the store {}",
                        store.location()
                    )
                };
                stored::find(store, name)?.map(local).ok_or_else(|| Exit::BadInput.error(absent()))
            }
            (found, _) => found,
        }
    }

    /// The campaign's name and latest status. Here the file may also be a saved status.
    pub async fn status(&self, store: &Store) -> Result<(String, CampaignStatus)> {
        match self.saved_status()? {
            Some(saved) => Ok((saved.name, saved.status)),
            None => self.open(store).await?.status(store),
        }
    }

    /// What `-o json` or `kubectl get -o` printed, or the `status` inside it.
    pub fn saved_status(&self) -> Result<Option<Printed>> {
        let is_stored = stored::split_path(&self.campaign).is_some()
            || self.campaign.to_str().is_some_and(stored::is_folder);
        if is_stored || self.name().is_some() || self.cluster.are_given() {
            return Ok(None);
        }
        let read = || {
            let Some(Saved { metadata, status }) =
                Saved::parse(&read_text(&self.campaign, STATUS_BYTES)?)?
            else {
                return Ok(None);
            };
            let stem = || self.campaign.file_stem().unwrap_or_default().display().to_string();
            let (status, soft) = printed::split(status).context(NO_STATUS)?;
            anyhow::Ok(Some(Printed { name: metadata.name.unwrap_or_else(stem), status, soft }))
        };
        read().map_err(|error| {
            Exit::BadInput.error(format!("{}: {error:#}", self.campaign.display()))
        })
    }

    /// The name on the cluster, unless the argument is a file or can only be meant as one.
    fn name(&self) -> Option<&str> {
        let is_file = self.campaign.metadata().is_ok_and(|stat| !stat.is_dir());
        let text = self.campaign.to_str().filter(|_| !is_file)?;
        let kinds = ["bc/", "budgetcampaign/", "budgetcampaign.thinkcap.dev/"];
        let named = kinds.iter().find_map(|kind| text.strip_prefix(kind));
        let extension = Path::new(text).extension().unwrap_or_default().to_ascii_lowercase();
        let is_path = ["yaml", "yml", "json"].iter().any(|usual| extension == *usual);
        named.or((!is_path).then_some(text)).filter(|name| thinkcap_crds::is_name(name))
    }
}

impl Found {
    pub fn manifest(&self) -> Manifest {
        match self {
            Self::Local(manifest) => Manifest::clone(manifest),
            Self::Cluster(remote) => Manifest::of(remote.campaign.clone(), ".".into()),
        }
    }

    pub fn status(&self, store: &Store) -> Result<(String, CampaignStatus)> {
        match self {
            Self::Cluster(remote) => {
                let status = remote.campaign.status.clone();
                let missing = "the campaign has no status yet; is the operator running?";
                Ok((remote.name(), status.context(missing)?))
            }
            Self::Local(manifest) => {
                let status = tokio::task::block_in_place(|| {
                    let (store, spec) = (manifest.open(store)?, &manifest.spec);
                    match store.status(spec)? {
                        // A cluster keeps its statuses itself, so its store has only the records.
                        None if manifest.store.is_some() => {
                            store.status_from_records(spec, None).map(Some)
                        }
                        saved => Ok(saved),
                    }
                })?;
                let status = status.ok_or_else(|| {
                    let (name, store) = (&manifest.name, store.location());
                    Exit::BadInput.error(format!(
                        "{name} has not run in {store}, or its state.json is gone; give its --store or -n for a \
                         cluster, or else `thinkcap run` writes the state again"
                    ))
                })?;
                Ok((manifest.name.clone(), status))
            }
        }
    }
}

#[derive(Deserialize)]
struct Saved {
    #[serde(default)]
    metadata: kube::core::ObjectMeta,
    status: serde_json::Value,
}

impl Saved {
    /// `None` for a text that holds no status, and so may be a manifest.
    fn parse(text: &str) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Keys {
            status: Option<IgnoredAny>,
            phase: Option<IgnoredAny>,
        }
        let keys = match parse(text) {
            Err(error) if text.starts_with('{') && !text.contains("BudgetCampaign") => {
                return Err(error);
            }
            keys => keys.ok(),
        };
        Ok(match keys {
            Some(Keys { status: Some(_), .. }) => Some(parse(text)?),
            Some(Keys { phase: Some(_), .. }) => {
                Some(Self { metadata: Default::default(), status: parse(text)? })
            }
            _ => None,
        })
    }
}

/// JSON is YAML too, but its own parser is many times faster.
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).context(NO_STATUS);
    }
    serde_saphyr::from_str_with_options(text, serde_saphyr::options! { with_snippet: false })
        .context(NO_STATUS)
}
