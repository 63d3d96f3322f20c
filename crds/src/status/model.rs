use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{EngineKind, FullSampling};

/// Exactly which model was measured, and how it was sampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MeasuredModel {
    /// Its name in the spec.
    pub name: String,
    /// Its hub id or its folder.
    pub source: String,
    /// The hub commit that the campaign is pinned to. A folder has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The digest of its weights.
    pub weights: String,
    /// What sampled it.
    pub engine: EngineKind,
    /// The settings that were used, wherever they came from.
    pub sampling: FullSampling,
}
