//! The containers of a worker's pod, and their volumes.

use serde_json::{Value, json};
use thinkcap_campaign::{HANG_SECONDS, Work};
use thinkcap_crds::{Judge, Model, SecretKey, metadata};

use super::JobBuilder;
use crate::names;
use crate::settings::Server;

const STORE: &str = "/store";
const CACHE: &str = "/cache";
const INPUTS: &str = "/etc/thinkcap";
const MODEL_LINK: &str = "/tmp/model";
const SERVER_PORT: u16 = 8000;
const METRICS_PORT: u16 = 9090;
/// The room for a prompt where the first release prepared the model, and so did not report its size.
const PROMPT_TOKENS: u32 = 2048;

/// The keys that are taken from a store's Secret. Any other, such as `LD_PRELOAD`, would let the
/// campaign's author choose what runs.
const STORE_KEYS: [&str; 18] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ALLOW_HTTP",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
    "AZURE_STORAGE_ACCOUNT_NAME",
    "AZURE_STORAGE_ACCOUNT_KEY",
    "AZURE_STORAGE_SAS_KEY",
    "AZURE_STORAGE_ENDPOINT",
    "AZURE_CLIENT_ID",
    "AZURE_CLIENT_SECRET",
    "AZURE_TENANT_ID",
    "AZURE_ALLOW_HTTP",
];

/// Keeps Kubernetes from expanding `$(NAME)` in a spec's text.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

fn variable(name: &str, value: impl ToString) -> Value {
    json!({"name": name, "value": literal(&value.to_string())})
}

fn secret(name: &str, secret: &str, key: &str, optional: bool) -> Value {
    let from = json!({"name": secret, "key": key, "optional": optional});
    json!({"name": name, "valueFrom": {"secretKeyRef": from}})
}

/// The user has no entry in the image's /etc/passwd, and the root is read-only.
fn home() -> [Value; 2] {
    [variable("HOME", "/tmp"), variable("USER", "thinkcap")]
}

impl JobBuilder<'_> {
    pub(super) fn worker(self) -> Value {
        let hang_seconds = self.settings.hang_seconds.unwrap_or(HANG_SECONDS);
        let mut args = vec![format!("--metrics=0.0.0.0:{METRICS_PORT}")];
        args.push(format!("--gpus={}", self.task.gpus(self.spec)));
        let mut env = vec![variable("THINKCAP_HANG_SECONDS", hang_seconds)];
        if let Work::Publish { .. } = self.task.work {
            args.push(format!("--freeze={INPUTS}/{}", metadata::FREEZE_KEY));
        }
        if self.server().is_some() {
            args.push(format!("--server=http://127.0.0.1:{SERVER_PORT}"));
        }
        if let Some(model) = self.remote()
            && let Some(SecretKey { name, key }) = &model.api_key
        {
            env.push(secret(&model.key_variable(), name, key, false));
        }
        for (benchmark, judge) in self.judges() {
            let variable = Judge::key_variable(benchmark);
            env.extend(
                judge
                    .api_key
                    .as_ref()
                    .map(|SecretKey { name, key }| secret(&variable, name, key, false)),
            );
        }
        if self.remote().is_some_and(|model| model.ca.is_some()) {
            env.push(variable("THINKCAP_CA_FILE", format!("{INPUTS}/ca.pem")));
        }
        let mut worker = self.worker_image(names::WORKER, args, env);
        worker["ports"] = json!([{"name": "metrics", "containerPort": METRICS_PORT}]);
        // Readiness serves only to show afterwards that the worker had stopped answering.
        let period = (hang_seconds / 15).max(1);
        let probe = |failures: u32| {
            json!({
                "httpGet": {"path": "/healthz", "port": "metrics"},
                "periodSeconds": period,
                "timeoutSeconds": period,
                "failureThreshold": failures,
            })
        };
        (worker["readinessProbe"], worker["livenessProbe"]) = (probe(2), probe(9));
        worker["livenessProbe"]["terminationGracePeriodSeconds"] = json!(period);
        if self.task.samples && self.server().is_none() {
            worker["resources"] = json!(self.model_resources());
            if self.task.gpus(self.spec) > 0 {
                worker["image"] = json!(self.settings.worker.cuda_image);
            }
        }
        worker
    }

    /// A server is a native sidecar. It starts once the pinned model has been fetched.
    pub(super) fn init_containers(self) -> Vec<Value> {
        let Some((server, model)) = self.server().zip(self.model()) else { return Vec::new() };
        let link = vec![format!("--link-model={MODEL_LINK}")];
        vec![self.worker_image(names::FETCH, link, Vec::new()), self.sidecar(server, model)]
    }

    pub(super) fn volumes(self) -> Vec<Value> {
        let claim = |name: &str, claim: &String| json!({"name": name, "persistentVolumeClaim": {"claimName": claim}});
        let assignment = format!("metadata.annotations['{}']", names::ASSIGNMENT);
        let assignment =
            json!([{"path": "assignment.json", "fieldRef": {"fieldPath": assignment}}]);
        let mut inputs = vec![json!({"downwardAPI": {"items": assignment}})];
        if let Work::Publish { .. } = self.task.work {
            inputs.push(json!({"configMap": {"name": self.owner.prefix.freeze()}}));
        }
        if let Some(SecretKey { name, key }) = self.remote().and_then(|model| model.ca.as_ref()) {
            inputs
                .push(json!({"secret": {"name": name, "items": [{"key": key, "path": "ca.pem"}]}}));
        }
        let mut volumes = vec![
            json!({"name": "inputs", "projected": {"sources": inputs}}),
            json!({"name": "tmp", "emptyDir": {}}),
        ];
        volumes.extend(self.store_claim().map(|name| claim("store", name)));
        volumes.extend(self.cache_claim().map(|name| claim("cache", name)));
        if self.server().is_some() {
            volumes.push(json!({"name": "shm", "emptyDir": {"medium": "Memory"}}));
        }
        volumes.extend(self.settings.worker.volumes.iter().map(|volume| json!(volume)));
        volumes
    }

    /// The model, if this task samples it through an endpoint.
    fn remote(&self) -> Option<&Model> {
        self.model().filter(|model| model.endpoint.is_some())
    }

    pub(super) fn store_claim(&self) -> Option<&String> {
        self.spec.store.as_ref()?.claim_name.as_ref()
    }

    /// A pod cannot mount one claim twice.
    pub(super) fn cache_claim(&self) -> Option<&String> {
        let claim = self.spec.execution.cache_claim_name.as_ref();
        claim.filter(|_| claim != self.store_claim())
    }

    fn mounts(self, read_only: bool) -> Vec<Value> {
        let mount = |name, path| json!({"name": name, "mountPath": path, "readOnly": read_only});
        let mut mounts = vec![json!({"name": "tmp", "mountPath": "/tmp"})];
        mounts.extend(self.store_claim().map(|_| mount("store", STORE)));
        mounts.extend(self.cache_claim().map(|_| mount("cache", CACHE)));
        mounts.extend(self.settings.worker.volume_mounts.iter().map(|mount| json!(mount)));
        mounts
    }

    fn container(self, name: &str, image: &str, env: Vec<Value>, mounts: Vec<Value>) -> Value {
        json!({
            "name": name,
            "image": image,
            "imagePullPolicy": self.settings.worker.image_pull_policy,
            "env": env,
            "volumeMounts": mounts,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        })
    }

    fn worker_image(self, name: &str, more_args: Vec<String>, more_env: Vec<Value>) -> Value {
        let (worker, store) = (&self.settings.worker, self.spec.store.as_ref());
        let cache = match (self.cache_claim(), self.store_claim()) {
            (Some(_), _) => CACHE.to_owned(),
            (None, Some(_)) => format!("{STORE}/cache"),
            (None, None) => "/tmp/cache".to_owned(),
        };
        let mut args = vec![
            format!("--assignment={INPUTS}/assignment.json"),
            format!("--store={}", literal(store.and_then(|s| s.url.as_deref()).unwrap_or(STORE))),
            format!("--cache={cache}"),
            "--report=/dev/termination-log".to_owned(),
            "--confined".to_owned(),
        ];
        args.extend(more_args);

        let store_secret = store.and_then(|store| store.secret_name.as_ref());
        let hub_token = self.spec.execution.hub_token.as_ref();
        let env = (home().into_iter().chain([variable("THINKCAP_LOG", "json")]))
            .chain(worker.env.iter().map(|variable| json!(variable)))
            .chain(
                store_secret
                    .into_iter()
                    .flat_map(|name| STORE_KEYS.map(|key| secret(key, name, key, true))),
            )
            .chain(hub_token.map(|SecretKey { name, key }| secret("HF_TOKEN", name, key, false)))
            .chain(more_env);
        let mut mounts = self.mounts(false);
        mounts.push(json!({"name": "inputs", "mountPath": INPUTS, "readOnly": true}));

        let mut container = self.container(name, &worker.image, env.collect(), mounts);
        container["command"] = json!(["/usr/local/bin/thinkcap-worker"]);
        container["args"] = json!(args);
        container["resources"] = json!(worker.resources);
        // Each key is optional, so this is what makes the kubelet report a missing Secret.
        let required = |name| json!([{"prefix": "UNUSED_", "secretRef": {"name": name}}]);
        container["envFrom"] = json!(store_secret.map(required));
        container
    }

    fn sidecar(self, server: &Server, model: &Model) -> Value {
        let budgets = &self.spec.budgets;
        let guessed = budgets.all().max().unwrap_or(0) + budgets.answer_tokens + PROMPT_TOKENS;
        let longest = self.size.map_or(guessed, |size| size.context);
        let (context, slots) = (model.context_length.unwrap_or(longest), server.slots.unwrap_or(1));
        let file = model.gguf.as_ref().map(|file| format!("/{file}")).unwrap_or_default();
        let env = home().into_iter().chain([
            variable("THINKCAP_MODEL", format!("{MODEL_LINK}{file}")),
            variable("THINKCAP_PORT", SERVER_PORT),
            variable("THINKCAP_GPUS", self.task.gpus(self.spec).max(1)),
            variable("THINKCAP_CONTEXT", context),
            variable("THINKCAP_SLOTS", slots),
            variable("THINKCAP_SLOTS_CONTEXT", u64::from(context) * u64::from(slots)),
        ]);
        let env = env.chain(server.env.iter().map(|variable| json!(variable)));
        let mut mounts = self.mounts(true);
        mounts.push(json!({"name": "shm", "mountPath": "/dev/shm"}));
        let mut container = self.container(names::SERVER, &server.image, env.collect(), mounts);
        container["securityContext"]["runAsGroup"] = json!(server.run_as_group);
        container["securityContext"]["readOnlyRootFilesystem"] = json!(!server.writable_root);
        container["restartPolicy"] = json!("Always");
        container["command"] = json!(server.command);
        container["args"] = json!(server.args);
        container["resources"] = json!(self.model_resources());
        container
    }
}
