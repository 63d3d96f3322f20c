//! One campaign whose objects a test writes by hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, Pod};
use serde_json::{Value, json};
use thinkcap_campaign::{Task, Work};
use thinkcap_crds::{CampaignStatus, condition};
use thinkcap_operator::decide::{Decision, View, Write, decide};
use thinkcap_operator::job::JobBuilder;
use thinkcap_operator::observe::{Objects, Observed, Owner, RawCampaign};
use thinkcap_operator::settings::Settings;
use thinkcap_operator::state::OperatorState;
use thinkcap_tests::{Pretend, grid, merged, repo};

pub struct Stage {
    pub view: View,
    pub settings: Settings,
    /// The Jobs that were created, as JSON. The uid of each is its name.
    pub jobs: Vec<Value>,
}

pub fn time(second: i64) -> String {
    Timestamp::from_second(second).unwrap().to_string()
}

/// A container's status.
pub fn container(name: &str, state: Value) -> Value {
    json!({"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state})
}

/// A pod that was admitted at second 0, and whose worker is in this state.
pub fn placed(phase: &str, worker: Value) -> Value {
    json!({
        "spec": {"nodeName": "node"},
        "status": {"phase": phase, "startTime": time(0), "containerStatuses": [container("worker", worker)]},
    })
}

pub fn running() -> Value {
    placed("Running", json!({"running": {"startedAt": time(0)}}))
}

impl Stage {
    /// A campaign of one pair whose spec has `spec` merged over it.
    pub fn new(spec: Value) -> Self {
        let spec = merged(grid(&["m".into()], &["b".into()], &[16, 32], &[64]), spec);
        let metadata = json!({
            "name": "a.".repeat(31) + "z", "namespace": "evals", "generation": 1, "resourceVersion": "1",
            "uid": "0123abcd-0000-4000-8000-000000000000",
        });
        let values = std::fs::read_to_string(repo("charts/thinkcap/values.yaml")).unwrap();
        let values = merged(serde_saphyr::from_str(&values).unwrap(), json!({"jobHistory": 9}));
        let view = View {
            objects: Objects::default(),
            fresh: true,
            refusals: BTreeMap::new(),
            now: Timestamp::UNIX_EPOCH,
        };
        let mut stage =
            Self { view, settings: serde_json::from_value(values).unwrap(), jobs: Vec::new() };
        stage.put::<RawCampaign>(json!({"metadata": metadata, "spec": spec}));
        stage
    }

    /// The same once its models, which have 8B weights, are prepared, with the first probe Jobs just created.
    pub fn probing(spec: Value) -> Self {
        let mut stage = Self::new(spec);
        let (spec, mut state) = (stage.owner().spec.clone().unwrap(), OperatorState::default());
        for model in &spec.models {
            let mut pretend = Pretend::new(8, 1);
            pretend.weight_bytes = 16_381_470_720;
            let task = Task {
                work: Work::Prepare { model: model.name.clone() },
                samples: false,
                grades: false,
                shards: 1,
            };
            state.results.record(&spec, &task, &[pretend.work(&spec, &task, 0)]).unwrap();
        }
        stage.put_state(&state);
        stage.reconcile(0);
        stage
    }

    pub fn owner(&self) -> &Owner {
        self.view.objects.owner().unwrap()
    }

    pub fn status(&self) -> &CampaignStatus {
        self.owner().status.as_ref().unwrap()
    }

    pub fn put<K: Observed>(&mut self, object: Value) {
        self.view.objects.insert::<K>(serde_json::from_value(object).unwrap());
    }

    fn put_state(&mut self, state: &OperatorState) {
        let mut config_map = state.config_map(self.owner()).unwrap();
        config_map.metadata.resource_version = Some("1".into());
        self.view.objects.insert(config_map);
    }

    /// Gives a Job a pod, created at second 0, with `fields` merged over it. Its uid is its name.
    pub fn put_pod(&mut self, job: usize, name: &str, fields: Value) {
        let metadata =
            json!({"metadata": {"name": name, "uid": name, "creationTimestamp": time(0)}});
        let pod = merged(self.jobs[job]["spec"]["template"].clone(), metadata);
        self.put::<Pod>(merged(pod, fields));
    }

    pub fn put_event(&mut self, about: &str, reason: &str, message: &str) {
        let metadata = json!({"name": reason, "creationTimestamp": time(1)});
        let about = json!({"uid": about});
        self.put::<Event>(json!({"metadata": metadata, "involvedObject": about, "reason": reason, "message": message}));
    }

    /// Decides at this second, and stores the state, the new Jobs and the status.
    pub fn reconcile(&mut self, second: i64) -> Decision {
        self.view.now = Timestamp::from_second(second).unwrap();
        let decision = decide(&self.view, &self.settings).unwrap();
        decision.state.iter().for_each(|write| self.put_state(&write.state));
        for write in &decision.writes {
            match write {
                Write::CreateJob { serial, task, size, deadline } => {
                    let (owner, settings) = (self.owner(), &self.settings);
                    let order = JobBuilder {
                        owner,
                        spec: owner.spec.as_ref().unwrap(),
                        settings,
                        task,
                        size: *size,
                    };
                    let mut job = json!(order.job(*serial, *deadline).unwrap());
                    job["metadata"]["uid"] = job["metadata"]["name"].clone();
                    job["metadata"]["creationTimestamp"] = json!(time(second));
                    self.put::<k8s_openapi::api::batch::v1::Job>(job.clone());
                    self.jobs.push(job);
                }
                Write::Status(status) => {
                    let owner = self.view.objects.owners.values_mut().next().unwrap();
                    Arc::make_mut(owner).status = Some((**status).clone());
                }
                _ => {}
            }
        }
        decision
    }

    /// Reconciles only when the operator itself asks to, until `holds` or second 600. Gives the
    /// second and the decision at which it held.
    pub fn run_until(&mut self, holds: impl Fn(&Self) -> bool) -> Option<(i64, Decision)> {
        let mut second = self.view.now.as_second();
        while second <= 600 {
            let decision = self.reconcile(second);
            if holds(self) {
                return Some((second, decision));
            }
            second += decision.again_in?.as_secs();
        }
        None
    }

    /// The reason of the stall, if there is one.
    pub fn stall(&self) -> Option<&str> {
        let stalled = self.status().conditions.iter().find(|c| c.type_ == condition::STALLED)?;
        (stalled.status == "True").then_some(&stalled.reason)
    }
}
