use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use thinkcap_campaign::Freeze;
use thinkcap_crds::metadata;

use super::{ByName, Objects, Observed};
use crate::names;
use crate::state::OperatorState;

/// A ConfigMap, and what could be read from it.
#[derive(Clone, Debug)]
pub struct ConfigMapState {
    pub version: String,
    pub state: Option<OperatorState>,
    pub freeze: Option<Arc<Freeze>>,
}

impl Observed for ConfigMap {
    type Digest = ConfigMapState;

    fn digest(self) -> Option<ConfigMapState> {
        let freeze = || {
            let document = self.data.as_ref()?.get(metadata::FREEZE_KEY)?;
            Freeze::open(document.as_bytes(), self.annotations().get(names::SHA256)?).ok()
        };
        let version = self.resource_version()?;
        Some(ConfigMapState {
            version,
            state: OperatorState::read(&self),
            freeze: freeze().map(Arc::new),
        })
    }

    fn of_kind(objects: &mut Objects) -> &mut ByName<ConfigMapState> {
        &mut objects.config_maps
    }
}
