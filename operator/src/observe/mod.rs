//! A campaign's objects, cut down to what a decision needs. Only these are kept in memory.

mod campaign;
mod config_map;
mod event;
mod job;
mod pod;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

pub use campaign::{Owner, RawCampaign};
pub use config_map::ConfigMapState;
pub use event::SeenEvent;
use jiff::Timestamp;
pub use job::{JobEnd, JobState};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::{Resource, ResourceExt};
pub use pod::{Outcome, PodState};
use serde::de::DeserializeOwned;
use thinkcap_crds::metadata;

use crate::names;

/// Objects of one kind, by name.
pub type ByName<T> = BTreeMap<String, Arc<T>>;

/// All objects that belong to a campaign of one name.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    /// Holds the campaign, if it exists.
    pub owners: ByName<Owner>,
    pub config_maps: ByName<ConfigMapState>,
    pub jobs: ByName<JobState>,
    pub pods: ByName<PodState>,
    pub events: ByName<SeenEvent>,
}

impl Objects {
    pub fn owner(&self) -> Option<&Arc<Owner>> {
        self.owners.values().next()
    }

    pub fn is_empty(&self) -> bool {
        let Self { owners, config_maps, jobs, pods, events } = self;
        owners.len() + config_maps.len() + jobs.len() + pods.len() + events.len() == 0
    }

    /// Files an object, unless it is none of ours.
    pub fn insert<K: Observed>(&mut self, object: K) {
        let name = object.name_any();
        K::of_kind(self).extend(object.digest().map(|digest| (name, Arc::new(digest))));
    }
}

/// A kind of object that the operator watches.
pub trait Observed:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + 'static
{
    type Digest: Send + Sync + 'static;

    fn digest(self) -> Option<Self::Digest>;

    fn of_kind(objects: &mut Objects) -> &mut ByName<Self::Digest>;

    /// The name of the campaign that it belongs to, given a way to list those that exist.
    fn campaign(&self, _known: impl FnOnce() -> Vec<Arc<Owner>>) -> Option<String> {
        self.labels().get(metadata::CAMPAIGN).cloned()
    }
}

/// The attempt that a Job or a pod is part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The campaign's uid.
    pub owner: String,
    pub serial: u64,
}

impl Origin {
    fn of(meta: &ObjectMeta) -> Option<Self> {
        let labels = meta.labels.as_ref()?;
        let serial = labels.get(names::SERIAL)?.parse().ok()?;
        Some(Self { owner: labels.get(names::OWNER)?.clone(), serial })
    }
}

fn time(time: &Option<Time>) -> Option<Timestamp> {
    time.as_ref().map(|time| time.0)
}

fn text(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}
