use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::Value;
use thinkcap_crds::{BudgetCampaign, CampaignSpec, CampaignStatus, metadata};

use super::{ByName, Objects, Observed};
use crate::names::NamePrefix;

/// A campaign that is not yet parsed, so that one that cannot be does not break the watch on all.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = BudgetCampaign)]
pub struct RawCampaign {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

/// The campaign itself.
#[derive(Clone, Debug)]
pub struct Owner {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub prefix: NamePrefix,
    pub deleting: bool,
    pub labels: BTreeMap<String, String>,
    pub retry: Option<String>,
    pub spec: Result<CampaignSpec, String>,
    pub status: Option<CampaignStatus>,
}

impl Observed for RawCampaign {
    type Digest = Owner;

    fn digest(self) -> Option<Owner> {
        let retry = self.annotations().get(metadata::RETRY).cloned();
        let Self { metadata, spec, status } = self;
        let (name, uid) = (metadata.name?, metadata.uid?);
        Some(Owner {
            namespace: metadata.namespace?,
            prefix: NamePrefix::new(&name, &uid),
            name,
            uid,
            version: metadata.resource_version?,
            generation: metadata.generation?,
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels.unwrap_or_default(),
            retry,
            spec: serde_json::from_value(spec).map_err(|error| error.to_string()),
            status: serde_json::from_value(status).ok(),
        })
    }

    fn of_kind(objects: &mut Objects) -> &mut ByName<Owner> {
        &mut objects.owners
    }

    fn campaign(&self, _known: impl FnOnce() -> Vec<Arc<Owner>>) -> Option<String> {
        self.metadata.name.clone()
    }
}
