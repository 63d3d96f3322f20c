//! What the chart's values decide, and no campaign can.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    EnvVar, LocalObjectReference, PodSecurityContext, ResourceRequirements, Volume, VolumeMount,
};
use serde::{Deserialize, Serialize};
use thinkcap_crds::EngineKind;

use crate::observe::Owner;

/// The chart's `values.yaml` describes each field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub worker: Worker,
    pub engines: Engines,
    pub job_history: usize,
    #[serde(default)]
    pub campaign_labels: Vec<String>,
    #[serde(default)]
    pub hang_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Worker {
    pub image: String,
    pub cuda_image: String,
    pub image_pull_policy: Option<String>,
    pub image_pull_secrets: Vec<LocalObjectReference>,
    pub service_account_name: String,
    pub env: Vec<EnvVar>,
    pub resources: ResourceRequirements,
    pub pod_security_context: PodSecurityContext,
    pub volumes: Vec<Volume>,
    pub volume_mounts: Vec<VolumeMount>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Engines {
    pub vllm: Server,
    pub sglang: Server,
    pub llamacpp: Server,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Server {
    pub image: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub env: Vec<EnvVar>,
    pub slots: Option<u32>,
    pub run_as_group: Option<i64>,
    pub writable_root: bool,
}

impl Settings {
    /// Those of a campaign's labels that go on its pods and its spend.
    pub fn chosen_labels(&self, owner: &Owner) -> BTreeMap<String, String> {
        let mut labels = owner.labels.clone();
        labels.retain(|key, _| self.campaign_labels.contains(key));
        labels
    }
}

impl Engines {
    pub fn server(&self, engine: EngineKind) -> Option<&Server> {
        match engine {
            EngineKind::Torch => None,
            EngineKind::Vllm => Some(&self.vllm),
            EngineKind::Sglang => Some(&self.sglang),
            EngineKind::Llamacpp => Some(&self.llamacpp),
        }
    }
}
