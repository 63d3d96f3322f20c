use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, LocalObjectReference, Toleration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretKey;

/// How the work is run. None of it changes what is measured. `thinkcap run` ignores the fields
/// about pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(!deny_unknown_fields)]
pub struct Execution {
    /// How much one Job does. By default `Cell` on a cluster and `Model` on one machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packing: Option<Packing>,
    /// Spreads the items of each Job over this many pods.
    pub shards: u32,
    /// The most Jobs that run at once.
    pub parallelism: u32,
    /// Stops all work once this many GPU-hours are spent. Raising it resumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_gpu_hours: Option<f64>,
    /// Starts no work that could take the campaign past this many sampled thinking tokens. It also
    /// holds on a CPU and behind an endpoint. Raising it resumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_thinking_tokens: Option<u64>,
    /// What one GPU-hour costs, in any currency. Hours are then also shown as money.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_hour_price: Option<f64>,
    /// Stops all work, keeping what is done.
    pub suspend: bool,
    /// A PersistentVolumeClaim that keeps downloaded models. By default they are kept on the store's
    /// volume; with an object store, each pod downloads its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_claim_name: Option<String>,
    /// The token for gated or private models and benchmarks on the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub_token: Option<SecretKey>,
    /// The resource that stands for one GPU. By default `nvidia.com/gpu`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_resource: Option<String>,
    /// A Kueue LocalQueue. Jobs are created suspended, for Kueue to admit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_name: Option<String>,
    /// Labels that a node must have to run the campaign's pods.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// Taints that the campaign's pods tolerate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// The affinity of the campaign's pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,
    /// The PriorityClass of the campaign's pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// The RuntimeClass of the campaign's pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_class_name: Option<String>,
    /// Labels to add to the campaign's pods.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_labels: BTreeMap<String, String>,
    /// Annotations to add to the campaign's pods.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_annotations: BTreeMap<String, String>,
    /// Secrets for pulling the images, beside those in the chart's values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<LocalObjectReference>,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            packing: None,
            shards: 1,
            parallelism: 8,
            max_gpu_hours: None,
            max_thinking_tokens: None,
            gpu_hour_price: None,
            suspend: false,
            cache_claim_name: None,
            hub_token: None,
            gpu_resource: None,
            queue_name: None,
            node_selector: BTreeMap::new(),
            tolerations: Vec::new(),
            affinity: None,
            priority_class_name: None,
            runtime_class_name: None,
            pod_labels: BTreeMap::new(),
            pod_annotations: BTreeMap::new(),
            image_pull_secrets: Vec::new(),
        }
    }
}

/// `Cell` runs a Job for each cell. `Stage` runs one for each pair and stage, so the model is
/// loaded less often. `Model` samples a model's whole probe in one Job and all its purchases in
/// another, and Jobs with no GPU then read the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Packing {
    Cell,
    Stage,
    Model,
}
