//! The API server, the Job controller, the garbage collector, the kubelets and the users.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rand::seq::IteratorRandom;
use rand::{Rng, RngExt};
use thinkcap_campaign::{Freeze, Task, Work, retries};
use thinkcap_crds::{CampaignSpec, condition};
use thinkcap_operator::cause::Reason;
use thinkcap_operator::decide::{StateWrite, Write};
use thinkcap_operator::job::{JobBuilder, config_hash};
use thinkcap_operator::names::NamePrefix;
use thinkcap_operator::observe::{
    ConfigMapState, JobEnd, JobState, Objects, Origin, Outcome, Owner, PodState,
};
use thinkcap_operator::settings::Settings;
use thinkcap_tests::Pretend;

use crate::operator::Reconcile;
use crate::promises::Promises;

const NAME: &str = "campaign";
const UID: &str = "uid";

pub struct Cluster {
    pub objects: Objects,
    /// Every state so far, the present one last.
    pub past: Vec<Objects>,
    /// Counts changes. It is the clock too, in seconds.
    pub version: u64,
    pub promises: Promises,
    spec: CampaignSpec,
    pub store: Pretend,
    /// The time in the freeze's ConfigMap.
    frozen_at: Option<Timestamp>,
    /// What the Job controller knows of each Job that ever was, by uid.
    runs: BTreeMap<String, Run>,
}

struct Run {
    task: Task,
    succeeded: BTreeSet<u32>,
    failures: u32,
    permanent: bool,
    deadline: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Succeeds,
    LosesItsSummary,
    IsPreempted,
    EvictsItself,
    Hangs,
    Fails,
    CannotRun,
}

/// A pod is named after its Job's uid.
fn job_uid(pod: &PodState) -> &str {
    pod.name.split_once('/').unwrap().0
}

impl Cluster {
    pub fn new(spec: &CampaignSpec) -> Self {
        Self::on(spec, Pretend::new(12, 1))
    }

    /// The campaign applied to a new cluster, with only its store left of this one.
    pub fn restored(&self) -> Self {
        Self::on(&self.spec, self.store.clone())
    }

    fn on(spec: &CampaignSpec, store: Pretend) -> Self {
        let owner = Owner {
            namespace: "default".into(),
            name: NAME.into(),
            uid: UID.into(),
            version: "0".into(),
            generation: 1,
            prefix: NamePrefix::new(NAME, UID),
            deleting: false,
            labels: BTreeMap::new(),
            retry: None,
            spec: Ok(spec.clone()),
            status: None,
        };
        let objects =
            Objects { owners: [(NAME.into(), owner.into())].into(), ..Objects::default() };
        let (promises, runs) = Default::default();
        let (spec, frozen_at) = (spec.clone(), None);
        Self {
            past: vec![objects.clone()],
            objects,
            version: 0,
            promises,
            spec,
            store,
            runs,
            frozen_at,
        }
    }

    pub fn owner(&self) -> &Owner {
        self.objects.owner().unwrap()
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.version as i64).unwrap()
    }

    fn change(&mut self, change: impl FnOnce(&mut Objects, String)) {
        self.version += 1;
        change(&mut self.objects, self.version.to_string());
        self.objects.pods.retain(|_, pod| pod.held || pod.deleted.is_none() || pod.end.is_none());
        self.past.push(self.objects.clone());
    }

    fn change_owner(&mut self, change: impl FnOnce(&mut Owner)) {
        let before = self.objects.owner().unwrap().clone();
        self.change(|objects, version| {
            let owner = Arc::make_mut(objects.owners.get_mut(NAME).unwrap());
            owner.version = version;
            change(owner);
        });
        if let Some(status) = &self.objects.owner().unwrap().status {
            self.promises.on_status(&before, status);
        }
    }

    fn change_pod(&mut self, name: &str, change: impl FnOnce(&mut PodState)) {
        self.change(|objects, _| objects.pods.get_mut(name).map(Arc::make_mut).map_or((), change));
    }

    fn edit_spec(&mut self, edit: impl FnOnce(&mut CampaignSpec)) {
        self.change_owner(|owner| {
            owner.generation += 1;
            edit(owner.spec.as_mut().unwrap());
        });
    }

    fn delete_pod(&mut self, name: &str) {
        // No kubelet here is ever lost.
        self.change_pod(name, |pod| pod.deleted = Some(Timestamp::MAX));
    }

    fn put_config_map(
        &mut self,
        name: String,
        over: Option<&String>,
        mut record: ConfigMapState,
    ) -> bool {
        let matches = self.objects.config_maps.get(&name).map(|record| &record.version) == over;
        if matches {
            self.change(|objects, version| {
                record.version = version;
                objects.config_maps.insert(name, record.into());
            });
        }
        matches
    }

    pub fn write_state(&mut self, write: &StateWrite, decided_at: u64) -> bool {
        let record = ConfigMapState {
            version: String::new(),
            state: Some(write.state.clone()),
            freeze: None,
        };
        let stored = self.put_config_map(self.owner().prefix.state(), write.over.as_ref(), record);
        if stored {
            self.promises.on_state(&self.past[self.past.len() - 2], &write.state, decided_at);
        }
        stored
    }

    pub fn create_freeze(&mut self, (freeze, at): &(Arc<Freeze>, Timestamp)) -> bool {
        self.frozen_at.get_or_insert(*at);
        self.promises.on_freeze(freeze.sha256());
        let record =
            ConfigMapState { version: String::new(), state: None, freeze: Some(freeze.clone()) };
        self.put_config_map(self.owner().prefix.freeze(), None, record)
    }

    pub fn write(&mut self, write: &Write, from: &Reconcile) {
        let seen = from.seen.owner().unwrap();
        match write {
            Write::CreateJob { serial, task, deadline, .. } => {
                self.create_job(seen, *serial, task, *deadline, from.made_at)
            }
            Write::Status(status) if seen.version == self.owner().version => {
                self.change_owner(|owner| owner.status = Some((**status).clone()));
            }
            Write::Status(_) => {}
            Write::DeleteJob(job) => self.change(|all, _| all.jobs.retain(|_, j| j.uid != job.uid)),
            Write::DeletePod(pod) => self.delete_pod(&pod.name),
            Write::GiveUp(_) => unreachable!("these pods have no server"),
            Write::Release(pod) => self.change_pod(&pod.name, |pod| pod.held = false),
        }
    }

    fn create_job(
        &mut self,
        owner: &Owner,
        serial: u64,
        task: &Task,
        deadline: Option<i64>,
        decided_at: u64,
    ) {
        let name = owner.prefix.job(task, serial);
        if self.objects.jobs.contains_key(&name) {
            return;
        }
        let spec = owner.spec.as_ref().unwrap();
        let job = JobState {
            uid: format!("job-{}", self.version),
            origin: Origin { owner: UID.into(), serial },
            config_hash: config_hash(JobBuilder {
                owner,
                spec,
                settings: &Settings::default(),
                task,
                size: None,
            }),
            since: self.now(),
            suspended: false,
            deleting: false,
            failing: false,
            has_failures: false,
            end: None,
            name: name.clone(),
        };
        let published = self.store.published.as_deref();
        self.promises.on_job(&job, task, published, decided_at, self.version);
        let is_limited = spec.execution.max_gpu_hours.is_some() && task.gpus(spec) > 0;
        assert_eq!(deadline.is_some(), is_limited, "the deadline of {task}");
        let deadline = deadline.map(|seconds| self.now() + SignedDuration::from_secs(seconds));
        let (task, succeeded) = (task.clone(), BTreeSet::new());
        let run = Run { task, succeeded, failures: 0, permanent: false, deadline };
        self.runs.insert(job.uid.clone(), run);
        self.change(|objects, _| drop(objects.jobs.insert(name, job.into())));
    }

    /// Moves one Job or one pod on.
    pub fn step(&mut self, rng: &mut impl Rng) {
        if rng.random_bool(0.4) {
            let jobs = self.objects.jobs.values().filter(|job| job.end.is_none());
            jobs.choose(rng).cloned().into_iter().for_each(|job| self.sync_job(&job));
        } else if let Some(pod) = self.restless_pods().choose(rng) {
            let fate = match rng.random_range(0..20) {
                0 => Fate::LosesItsSummary,
                1 => Fate::CannotRun,
                2 => Fate::Fails,
                3 => Fate::Hangs,
                4..8 => Fate::IsPreempted,
                _ => Fate::Succeeds,
            };
            self.sync_pod(&pod, fate);
        }
    }

    /// Takes every Job to its end, and says whether anything changed.
    pub fn run_out(&mut self) -> bool {
        let before = self.version;
        loop {
            let pod = self.restless_pods().next();
            match (pod, self.objects.jobs.values().find(|job| job.end.is_none()).cloned()) {
                (Some(pod), _) => self.sync_pod(&pod, Fate::Succeeds),
                (None, Some(job)) => self.sync_job(&job),
                (None, None) => return self.version > before,
            }
        }
    }

    /// Moves each Job or pod on once, on a cluster where every pod with a GPU brings about its own
    /// eviction. Says whether anything changed.
    pub fn evict_all(&mut self) -> bool {
        let before = self.version;
        for pod in self.restless_pods().collect::<Vec<_>>() {
            self.sync_pod(&pod, if pod.gpus > 0 { Fate::EvictsItself } else { Fate::Succeeds });
        }
        let jobs = self.objects.jobs.values().filter(|job| job.end.is_none());
        jobs.cloned().collect::<Vec<_>>().iter().for_each(|job| self.sync_job(job));
        self.version > before
    }

    fn is_orphan(&self, pod: &PodState) -> bool {
        pod.deleted.is_none() && self.objects.jobs.values().all(|job| job.uid != job_uid(pod))
    }

    fn restless_pods(&self) -> impl Iterator<Item = Arc<PodState>> {
        self.objects.pods.values().filter(|pod| pod.end.is_none() || self.is_orphan(pod)).cloned()
    }

    fn sync_job(&mut self, job: &JobState) {
        let run = &self.runs[&job.uid];
        let live = self.objects.pods.values().filter(|p| job_uid(p) == job.uid && p.end.is_none());
        let live: Vec<_> = live.cloned().collect();
        let end = match () {
            () if run.permanent => Some(JobEnd::Failed("a rule of the failure policy".into())),
            () if run.failures > retries(&run.task) => Some(JobEnd::OutOfRetries),
            () if run.succeeded.len() == run.task.shards as usize => Some(JobEnd::Complete),
            () => run.deadline.filter(|&at| at <= self.now()).map(|_| JobEnd::OutOfTime),
        };
        let idle =
            |shard: &u32| !run.succeeded.contains(shard) && live.iter().all(|p| p.shard != *shard);
        match (end, live.first(), (0..run.task.shards).find(idle)) {
            (Some(_), Some(pod), _) => self.delete_pod(&pod.name),
            (Some(end), None, _) => {
                let ended =
                    JobState { end: Some(end), has_failures: run.failures > 0, ..job.clone() };
                self.change(|objects, _| drop(objects.jobs.insert(job.name.clone(), ended.into())));
            }
            (None, _, Some(shard)) => {
                let name = format!("{}/{}", job.uid, self.version);
                let pod = PodState {
                    name: name.clone(),
                    uid: name.clone(),
                    origin: job.origin.clone(),
                    shard,
                    gpus: run.task.gpus(&self.spec),
                    held: true,
                    created: self.now(),
                    scheduled: Some(self.now()),
                    admitted: Some(self.now()),
                    started: Some(self.now()),
                    deleted: None,
                    end: None,
                    blocker: None,
                    crash: None,
                    server_dead: false,
                };
                self.change(|objects, _| drop(objects.pods.insert(name, pod.into())));
            }
            (None, _, None) => {}
        }
    }

    fn sync_pod(&mut self, pod: &PodState, fate: Fate) {
        if self.is_orphan(pod) {
            return self.delete_pod(&pod.name);
        }
        let (now, run) = (self.now(), self.runs.get_mut(job_uid(pod)).unwrap());
        let failed = |reason: Reason| Outcome::Failed {
            cause: reason.because("so"),
            permanent: fate == Fate::CannotRun,
        };
        let outcome = match fate {
            Fate::Succeeds | Fate::LosesItsSummary
                if pod.deleted.is_none() || self.version.is_multiple_of(4) =>
            {
                let report = self.store.work(&self.spec, &run.task, pod.shard);
                if let Work::Publish { .. } = run.task.work {
                    self.store.frozen_at = self.store.frozen_at.or(self.frozen_at);
                }
                Outcome::Succeeded(Some(report.into()).filter(|_| fate == Fate::Succeeds))
            }
            Fate::Fails => failed(Reason::WorkerFailed),
            Fate::CannotRun => failed(Reason::CannotRun),
            Fate::Hangs => failed(Reason::WorkerHung),
            _ => Outcome::Interrupted {
                sampled: Vec::new(),
                progressed: fate != Fate::EvictsItself,
                cause: Reason::Interrupted.because("so"),
            },
        };
        match &outcome {
            Outcome::Succeeded(_) => drop(run.succeeded.insert(pod.shard)),
            Outcome::Failed { permanent, .. } => {
                (run.failures, run.permanent) = (run.failures + 1, run.permanent || *permanent);
            }
            // One that is deleted before its worker starts has no exit code to be excused by.
            Outcome::Interrupted { .. } => {
                run.failures +=
                    u32::from(self.version.is_multiple_of(2) && fate != Fate::EvictsItself)
            }
        }
        self.store.spend.charge(&run.task, pod.gpu_seconds(now));
        self.promises.on_pod_end(job_uid(pod), pod, &outcome, now);
        self.change_pod(&pod.name, |pod| pod.end = Some((now, outcome)));
    }

    /// Does something that a person might.
    pub fn meddle(&mut self, may_lose_state: bool, rng: &mut impl Rng) {
        let prefix = self.owner().prefix.clone();
        match rng.random_range(0..11) {
            0..3 => {
                let job = self.objects.jobs.keys().choose(rng).cloned().unwrap_or_default();
                self.change(|objects, _| drop(objects.jobs.remove(&job)));
            }
            3 => {
                self.delete_pod(&self.objects.pods.keys().choose(rng).cloned().unwrap_or_default())
            }
            4 => self.edit_spec(|spec| spec.execution.suspend = rng.random_bool(0.3)),
            5 => self.edit_spec(|spec| {
                spec.execution.max_gpu_hours = Some(rng.random_range(0.0..200.0) / 3600.0);
            }),
            6 => self.change_owner(|owner| owner.retry = Some(owner.version.clone())),
            7 => self.change_owner(|owner| {
                let conditions = owner.status.iter_mut().flat_map(|status| &mut status.conditions);
                for frozen in conditions.filter(|c| c.type_ == condition::FORECAST_FROZEN) {
                    frozen.status = "True".into();
                }
            }),
            8 => self.change(|objects, _| drop(objects.config_maps.remove(&prefix.freeze()))),
            9 => self.store.has_rival = true,
            _ if may_lose_state => {
                self.promises.on_lost_state();
                self.change(|objects, _| drop(objects.config_maps.remove(&prefix.state())));
            }
            _ => {}
        }
    }

    /// Resumes, lifts the limit and retries.
    pub fn answer_every_stall(&mut self) {
        let spec = self.spec.clone();
        self.edit_spec(|edited| *edited = spec);
        self.change_owner(|owner| owner.retry = Some(owner.version.clone()));
    }
}
