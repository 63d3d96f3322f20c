//! The decision of one reconcile: observed objects in, writes out.

mod freeze;
mod problems;
mod report;
mod settle;
mod spend;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
pub use report::NewEvent;
use thinkcap_campaign::{Freeze, ModelSize, Plan, Task, schedule};
use thinkcap_crds::{CampaignSpec, CampaignStatus, limit};

use crate::job::{JobBuilder, config_hash};
use crate::observe::{JobEnd, JobState, Objects, Origin, Owner, PodState};
use crate::settings::Settings;
use crate::state::{Attempt, OperatorState};

/// How long a write that the API server refused is left alone.
const REFUSAL_HOLDS: SignedDuration = SignedDuration::from_secs(10);

/// All that a decision is made from.
#[derive(Clone, Debug)]
pub struct View {
    pub objects: Objects,
    /// The objects were read from the API server just now, and not from a cache.
    pub fresh: bool,
    /// When and why the API server refused to store an object, by the object's name.
    pub refusals: BTreeMap<String, (Timestamp, String)>,
    /// In whole seconds, as Kubernetes keeps times.
    pub now: Timestamp,
}

/// The decision depends on something that a stale cache could get wrong.
#[derive(Debug)]
pub struct NeedsFreshView;

/// What to do. The state is written first, then the freeze, and nothing else unless both were.
#[derive(Debug, Default)]
pub struct Decision {
    pub state: Option<StateWrite>,
    /// With the time at which it was first made.
    pub freeze: Option<(Arc<Freeze>, Timestamp)>,
    /// These may be sent in any order, and any of them may fail.
    pub writes: Vec<Write>,
    /// What deserves an Event, unless it was in the last decision too.
    pub events: Vec<NewEvent>,
    /// When to decide again, if no object changes before then.
    pub again_in: Option<SignedDuration>,
    /// The campaign's GPU-seconds, and how many of them an earlier campaign of its name spent.
    pub spent: Option<[f64; 2]>,
}

#[derive(Debug)]
pub struct StateWrite {
    pub state: OperatorState,
    /// The version that it replaces. Without one the ConfigMap is created.
    pub over: Option<String>,
}

#[derive(Debug)]
pub enum Write {
    CreateJob {
        serial: u64,
        task: Task,
        size: Option<ModelSize>,
        /// In seconds.
        deadline: Option<i64>,
    },
    /// Replaces the status, if the campaign is still as it was seen.
    Status(Box<CampaignStatus>),
    DeleteJob(Arc<JobState>),
    DeletePod(Arc<PodState>),
    /// Fails a pod and its Job, and keeps their logs. The kubelet would restart its server for ever.
    GiveUp(Arc<PodState>),
    /// Takes our finalizer off.
    Release(Arc<PodState>),
}

pub fn decide(view: &View, settings: &Settings) -> Result<Decision, NeedsFreshView> {
    let owner = view.objects.owner().filter(|owner| !owner.deleting);
    let ours = |pod: &PodState| owner.is_some_and(|owner| owner.uid == pod.origin.owner);
    let orphans = view.objects.pods.values().filter(|pod| pod.held && !ours(pod));
    let orphans: Vec<_> = orphans.cloned().map(Write::Release).collect();
    if !orphans.is_empty() {
        view.confirm()?;
    }
    let mut decision = match owner.map(|owner| (owner, &owner.spec)) {
        Some((owner, Ok(spec))) => Reconcile { view, settings, owner, spec }.decide()?,
        Some((owner, Err(error))) => {
            let message =
                format!("the operator cannot read the spec: {error}; correct it, or upgrade");
            let mut decision = Decision::default();
            report::stall(owner, "InvalidSpec", message, view.now, &mut decision);
            decision
        }
        None => Decision::default(),
    };
    decision.writes.extend(orphans);
    Ok(decision)
}

impl View {
    fn confirm(&self) -> Result<(), NeedsFreshView> {
        if self.fresh { Ok(()) } else { Err(NeedsFreshView) }
    }

    /// Why an object was refused, if that was too lately to try it again.
    fn refusal(&self, name: &str) -> Option<&str> {
        let (at, why) = self.refusals.get(name)?;
        (self.now.duration_since(*at) < REFUSAL_HOLDS).then_some(why)
    }
}

/// A view of a campaign that exists and can be read.
#[derive(Clone, Copy)]
struct Reconcile<'a> {
    view: &'a View,
    settings: &'a Settings,
    owner: &'a Owner,
    spec: &'a CampaignSpec,
}

impl<'a> Reconcile<'a> {
    fn decide(self) -> Result<Decision, NeedsFreshView> {
        let record = self.view.objects.config_maps.get(&self.owner.prefix.state());
        let stored = record.and_then(|record| record.state.as_ref());
        let mut state = self.open(stored)?;
        if let Some(decision) = self.blocked(&state) {
            return Ok(decision);
        }
        let mut decision = Decision::default();
        let jobless = self.settle(&mut state, &mut decision.events)?;
        let spend = self.spend(&state);
        let gated = self.gated_plan(&mut state, &spend)?;
        self.forget_failures(&mut state, &gated.plan);
        let problems = self.problems(&state, &gated.plan);
        let stuck = |task: &Task| problems.iter().any(|t| t.task.as_ref() == Some(task));
        self.start_and_stop(&mut state, &gated.plan, &jobless, stuck, &mut decision.writes);
        self.clean_up(&state, &mut decision.writes);
        decision.again_in = self.next_look(&state);
        self.report(&state, &spend, &gated, problems, &mut decision);

        decision.freeze = gated.freeze.filter(|_| gated.is_new).zip(state.results.frozen_at);
        decision.spent = Some([spend.gpu_hours() * 3600.0, state.inherited]);
        if stored != Some(&state) {
            let over = record.map(|record| record.version.clone());
            decision.state = Some(StateWrite { state, over });
        }
        Ok(decision)
    }

    /// Reads the stored state. It is rebuilt from the status if it is missing, or if a Job exists that
    /// it never recorded, which shows that it is an old copy.
    fn open(self, stored: Option<&OperatorState>) -> Result<OperatorState, NeedsFreshView> {
        let objects = &self.view.objects;
        let origins = objects.jobs.values().map(|job| &job.origin);
        let origins = origins.chain(objects.pods.values().map(|pod| &pod.origin));
        let serial = origins.filter_map(|origin| self.serial(origin)).max().unwrap_or(0);
        let mut state = match stored.filter(|state| state.serial >= serial) {
            Some(state) => state.clone(),
            None if stored.is_none() && serial == 0 && self.owner.status.is_none() => {
                OperatorState::default()
            }
            None => {
                self.view.confirm()?;
                let status = self.owner.status.as_ref();
                // Jobs that the lost state had asked for may still appear, so their serials are skipped.
                let serial = serial.saturating_add(limit::CELLS as u64);
                OperatorState {
                    serial,
                    ..status.map(OperatorState::from_status).unwrap_or_default()
                }
            }
        };
        if self.owner.generation < state.generation {
            self.view.confirm()?;
        }
        state.generation = self.owner.generation;
        Ok(state)
    }

    /// Stops the attempts that the plan no longer wants, and starts those that it does.
    fn start_and_stop(
        self,
        state: &mut OperatorState,
        plan: &Plan,
        jobless: &[u64],
        is_stuck: impl Fn(&Task) -> bool,
        writes: &mut Vec<Write>,
    ) {
        let blocked_config = state.failed.iter().filter(|failure| failure.blocked_config.is_some());
        let blocked_config: Vec<_> = blocked_config.map(|failure| failure.task.clone()).collect();
        let next = schedule(plan, &state.tasks(), &blocked_config, self.spec.execution.parallelism);
        let mut new = Vec::new();
        state.attempts.retain(|&serial, Attempt { task, .. }| {
            let wanted = !next.stop.contains(task) && !blocked_config.contains(task);
            if jobless.contains(&serial) {
                if wanted && self.view.refusal(&self.owner.prefix.job(task, serial)).is_none() {
                    new.push((serial, task.clone()));
                }
                return wanted;
            }
            let outdated =
                |job: &Arc<JobState>| is_stuck(task) && job.config_hash != self.config_hash(task);
            if !wanted || self.job(serial).is_some_and(outdated) {
                self.stop(serial, writes);
            } else {
                let server_dead = |pod: &&Arc<PodState>| {
                    pod.server_dead && pod.end.is_none() && pod.deleted.is_none()
                };
                writes.extend(self.pods(serial).filter(server_dead).cloned().map(Write::GiveUp));
            }
            true
        });
        for task in next.start {
            state.serial += 1;
            state.attempts.insert(state.serial, Attempt::new(task.clone()));
            new.push((state.serial, task));
        }
        writes.extend(new.into_iter().map(|(serial, task)| Write::CreateJob {
            serial,
            size: state.results.size(self.spec, &task),
            deadline: self.deadline(state, &task),
            task,
        }));
    }

    fn stop(self, serial: u64, writes: &mut Vec<Write>) {
        match self.job(serial) {
            Some(job) if job.deleting || job.end.is_some() => {}
            Some(job) => writes.push(Write::DeleteJob(job.clone())),
            // Whoever deleted the Job may have left its pods behind.
            None => {
                let left =
                    self.pods(serial).filter(|pod| pod.end.is_none() && pod.deleted.is_none());
                writes.extend(left.cloned().map(Write::DeletePod));
            }
        }
    }

    /// Removes our finalizer from pods that are counted, and deletes old Jobs and those of no attempt.
    fn clean_up(self, state: &OperatorState, writes: &mut Vec<Write>) {
        let objects = &self.view.objects;
        for pod in objects.pods.values().filter(|pod| pod.held) {
            let attempt = self.serial(&pod.origin).map(|serial| state.attempts.get(&serial));
            if attempt.is_some_and(|open| open.is_none_or(|open| open.counted.contains(&pod.uid))) {
                writes.push(Write::Release(pod.clone()));
            }
        }
        let is_closed = |serial| !state.attempts.contains_key(&serial);
        let closed = (objects.jobs.values())
            .filter(|job| !job.deleting && self.serial(&job.origin).is_some_and(is_closed));
        let strays = closed.clone().filter(|job| job.end.is_none());
        writes.extend(strays.cloned().map(Write::DeleteJob));
        let mut ended: Vec<_> = closed.filter(|job| job.end.is_some()).collect();
        ended.sort_by_key(|job| std::cmp::Reverse(job.origin.serial));
        let is_clean =
            |job: &&Arc<JobState>| job.end == Some(JobEnd::Complete) && !job.has_failures;
        let (clean, failed): (Vec<_>, Vec<_>) = ended.into_iter().partition(is_clean);
        let history = self.settings.job_history;
        // The logs of work that waits for a person stay.
        let failed = failed.into_iter().skip(history + state.failed.len());
        writes.extend(clean.into_iter().skip(history).chain(failed).cloned().map(Write::DeleteJob));
    }

    fn serial(self, origin: &Origin) -> Option<u64> {
        (origin.owner == self.owner.uid).then_some(origin.serial)
    }

    fn job(self, serial: u64) -> Option<&'a Arc<JobState>> {
        self.view.objects.jobs.values().find(|job| self.serial(&job.origin) == Some(serial))
    }

    fn pods(self, serial: u64) -> impl Iterator<Item = &'a Arc<PodState>> + Clone {
        self.view.objects.pods.values().filter(move |pod| self.serial(&pod.origin) == Some(serial))
    }

    fn config_hash(self, task: &Task) -> String {
        config_hash(JobBuilder {
            owner: self.owner,
            spec: self.spec,
            settings: self.settings,
            task,
            size: None,
        })
    }

    fn has_passed(self, time: SignedDuration, since: Timestamp) -> bool {
        self.view.now.duration_since(since) >= time
    }
}
