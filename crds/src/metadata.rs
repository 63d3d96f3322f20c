//! The labels and annotations that people and other programs may rely on.

/// Has the value [`MANAGER`] on everything that the operator makes.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "thinkcap";

/// The campaign's name, on its Jobs, pods and ConfigMaps.
pub const CAMPAIGN: &str = "thinkcap.dev/campaign";
/// `prepare`, `probe`, `freeze`, `scout`, `estimate`, `target` or `grade`.
pub const STAGE: &str = "thinkcap.dev/stage";
pub const MODEL: &str = "thinkcap.dev/model";
pub const BENCHMARK: &str = "thinkcap.dev/benchmark";
/// The highest budget that the Job measures.
pub const BUDGET: &str = "thinkcap.dev/budget";
/// The same on every Job that does the same work.
pub const TASK: &str = "thinkcap.dev/task";

/// A new value of this annotation on a campaign runs its failed work again.
pub const RETRY: &str = "thinkcap.dev/retry";
/// The key of the document in the ConfigMap that `status.freeze.configMap` names.
pub const FREEZE_KEY: &str = "freeze.json";
/// The key of the time at which it was made.
pub const FROZEN_AT_KEY: &str = "frozenAt";
