//! The Job that carries out a task. Images, commands and the service account come from the
//! settings alone.

mod containers;
mod resources;

use std::collections::BTreeMap;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::PodSecurityContext;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;
use serde_json::{Value, json};
use thinkcap_campaign::{Assignment, ModelSize, Task, Work, exit_code, hash_json, retries};
use thinkcap_crds::{Benchmark, BudgetCampaign, CampaignSpec, Execution, Judge, Model, metadata};

use crate::names;
use crate::observe::Owner;
use crate::settings::{Server, Settings};

const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";
/// Time for a worker to save its unfinished traces.
const GRACE_SECONDS: u32 = 90;

/// All that a Job is made from.
#[derive(Clone, Copy)]
pub struct JobBuilder<'a> {
    pub owner: &'a Owner,
    pub spec: &'a CampaignSpec,
    pub settings: &'a Settings,
    pub task: &'a Task,
    /// Of the task's model, once that is known.
    pub size: Option<ModelSize>,
}

/// The resource that stands for one GPU.
pub fn gpu_resource(spec: &CampaignSpec) -> &str {
    spec.execution.gpu_resource.as_deref().unwrap_or("nvidia.com/gpu")
}

/// A hash of all that a person can change to help a task: its model and judges, its pod's fields, the chart's
/// values and the retry annotation. Work that is stuck or has failed starts afresh when it changes.
pub fn config_hash(order: JobBuilder) -> String {
    let JobBuilder { owner, spec, settings, task, size: _ } = order;
    let placement = Execution {
        packing: None,
        shards: 0,
        parallelism: 0,
        max_gpu_hours: None,
        suspend: false,
        ..spec.execution.clone()
    };
    let campaign = (task.model(spec), &spec.store, placement, &owner.retry);
    let hash = hash_json(&(campaign, &settings.worker, order.server()));
    order.judges().fold(hash, |hash, judge| hash_json(&(hash, judge)))[..16].to_owned()
}

/// The metadata of an object that is deleted with its campaign.
pub fn owned_by(owner: &Owner, name: String) -> ObjectMeta {
    let labels = [
        (metadata::MANAGED_BY, metadata::MANAGER),
        (metadata::CAMPAIGN, &owner.name),
        (names::OWNER, &owner.uid),
    ];
    ObjectMeta {
        name: Some(name),
        namespace: Some(owner.namespace.clone()),
        labels: Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into()),
        owner_references: Some(vec![OwnerReference {
            api_version: BudgetCampaign::api_version(&()).into(),
            kind: BudgetCampaign::kind(&()).into(),
            name: owner.name.clone(),
            uid: owner.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }]),
        ..ObjectMeta::default()
    }
}

impl JobBuilder<'_> {
    /// `deadline` is in seconds.
    pub fn job(self, serial: u64, deadline: Option<i64>) -> serde_json::Result<Job> {
        let Self { owner, spec, task, .. } = self;
        let mut meta = owned_by(owner, owner.prefix.job(task, serial));
        let labels = meta.labels.get_or_insert_default();
        labels.extend(self.labels(serial));
        let template = self.template(labels.clone())?;
        let queue = spec.execution.queue_name.as_ref();
        labels.extend(queue.map(|queue| (QUEUE_LABEL.to_owned(), queue.clone())));
        meta.annotations = Some([(names::CONFIG_HASH.to_owned(), config_hash(self))].into());
        serde_json::from_value(json!({
            "metadata": meta,
            "spec": {
                "suspend": queue.is_some(),
                "completionMode": if task.shards > 1 { "Indexed" } else { "NonIndexed" },
                "completions": task.shards,
                "parallelism": task.shards,
                "activeDeadlineSeconds": deadline,
                "backoffLimit": retries(task),
                "podFailurePolicy": {"rules": self.failure_rules()},
                "template": template,
            },
        }))
    }

    fn model(&self) -> Option<&Model> {
        self.task.model(self.spec)
    }

    /// The judges that the task asks, with their benchmarks' names. Preparing tries each of them.
    fn judges(&self) -> impl Iterator<Item = (&str, &Judge)> {
        let is_asked = |benchmark: &&Benchmark| match self.task.cells() {
            Some((pair, _)) => self.task.grades && pair.benchmark == benchmark.name,
            None => matches!(self.task.work, Work::Prepare { .. }),
        };
        let benchmarks = self.spec.benchmarks.iter().filter(is_asked);
        benchmarks.filter_map(|benchmark| Some((&*benchmark.name, benchmark.judge.as_ref()?)))
    }

    /// The server that runs beside the worker, if one does.
    fn server(&self) -> Option<&Server> {
        let model = self.model().filter(|model| self.task.samples && model.endpoint.is_none())?;
        self.settings.engines.server(model.engine)
    }

    fn labels(self, serial: u64) -> impl Iterator<Item = (String, String)> {
        let cells = self.task.cells();
        [
            (names::SERIAL, Some(serial.to_string())),
            (metadata::TASK, Some(self.task.id())),
            (metadata::STAGE, Some(self.task.stage().to_owned())),
            (metadata::MODEL, self.model().map(|model| model.name.clone())),
            (metadata::BENCHMARK, cells.map(|(pair, _)| pair.benchmark.clone())),
            (metadata::BUDGET, cells.and_then(|(_, budgets)| budgets.last()).map(u32::to_string)),
        ]
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
    }

    /// What cannot heal is not retried, and an interruption uses up no retry. A server's exit code
    /// means neither.
    fn failure_rules(self) -> Vec<Value> {
        let ours = [Some(names::WORKER), self.server().map(|_| names::FETCH)];
        let on_exit = |action: &'static str, code: u8| {
            ours.into_iter().flatten().map(move |container| {
                let codes = json!({"containerName": container, "operator": "In", "values": [code]});
                json!({"action": action, "onExitCodes": codes})
            })
        };
        let on_condition = |action: &str, type_: &str| json!({"action": action, "onPodConditions": [{"type": type_, "status": "True"}]});
        on_exit("FailJob", exit_code::PERMANENT)
            .chain([
                on_condition("FailJob", names::SERVER_DEAD),
                on_condition("Ignore", "DisruptionTarget"),
            ])
            .chain(on_exit("Ignore", exit_code::INTERRUPTED))
            .collect()
    }

    fn template(self, ours: BTreeMap<String, String>) -> serde_json::Result<Value> {
        let Self { owner, spec, settings: Settings { worker, .. }, task, .. } = self;
        let execution = &spec.execution;
        let mut labels = execution.pod_labels.clone();
        labels.extend(self.settings.chosen_labels(owner));
        labels.extend(ours);
        let mut annotations = execution.pod_annotations.clone();
        let assignment = serde_json::to_string(&Assignment::new(&owner.name, spec, task))?;
        annotations.insert(names::ASSIGNMENT.to_owned(), assignment);
        annotations.insert(names::GPUS.to_owned(), task.gpus(spec).to_string());
        let restricted = PodSecurityContext {
            run_as_non_root: Some(true),
            seccomp_profile: match &worker.pod_security_context.seccomp_profile {
                Some(profile) => Some(profile.clone()),
                None => serde_json::from_value(json!({"type": "RuntimeDefault"}))?,
            },
            ..worker.pod_security_context.clone()
        };
        let pull_secrets = [&worker.image_pull_secrets[..], &execution.image_pull_secrets].concat();
        Ok(json!({
            "metadata": {
                "labels": labels,
                "annotations": annotations,
                "finalizers": [names::FINALIZER],
            },
            "spec": {
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": GRACE_SECONDS,
                // A container's first process ignores a signal that comes before it has a handler.
                "shareProcessNamespace": true,
                "serviceAccountName": worker.service_account_name,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "securityContext": restricted,
                "imagePullSecrets": pull_secrets,
                "nodeSelector": execution.node_selector,
                "tolerations": execution.tolerations,
                "affinity": execution.affinity,
                "priorityClassName": execution.priority_class_name,
                "runtimeClassName": execution.runtime_class_name,
                "initContainers": self.init_containers(),
                "containers": [self.worker()],
                "volumes": self.volumes(),
            },
        }))
    }
}
