use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodStatus,
};
use kube::ResourceExt;
use thinkcap_campaign::{Report, exit_code};

use super::{ByName, Objects, Observed, Origin, text, time};
use crate::cause::{Cause, Reason};
use crate::names;

const SHARD: &str = "batch.kubernetes.io/job-completion-index";
/// How long a kubelet may overrun a pod's grace period before its node counts as unreachable.
const OVERRUN: SignedDuration = SignedDuration::from_secs(25);
/// A worker that is killed after this long is presumed to have saved some work.
const PROGRESS: SignedDuration = SignedDuration::from_mins(15);
/// A worker that had answered no probe for this long when it was killed was frozen.
const UNANSWERED: SignedDuration = SignedDuration::from_secs(4);
const KILLED: i32 = 137;
const SERVER_RESTARTS: i32 = 2;
/// A server that keeps dying does so at least this often.
const CRASH_LOOP: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug)]
pub struct PodState {
    pub name: String,
    pub uid: String,
    pub origin: Origin,
    pub shard: u32,
    pub gpus: u32,
    /// It still has our finalizer.
    pub held: bool,
    pub created: Timestamp,
    /// When it was given a node.
    pub scheduled: Option<Timestamp>,
    /// When the kubelet took it, and with it its GPUs.
    pub admitted: Option<Timestamp>,
    /// When its first container started.
    pub started: Option<Timestamp>,
    /// When its grace period ends, if it is being deleted.
    pub deleted: Option<Timestamp>,
    pub end: Option<(Timestamp, Outcome)>,
    /// What keeps it from running now.
    pub blocker: Option<Cause>,
    /// When and why its server last died.
    pub crash: Option<(Timestamp, Cause)>,
    /// Its server keeps dying, and it has not yet been given up.
    pub server_dead: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// The report is absent if it was missing or cut off.
    Succeeded(Option<Box<Report>>),
    /// It was preempted, evicted or deleted. `sampled` is what its worker reported.
    Interrupted {
        sampled: Vec<u64>,
        /// It is known, or for a worker that could not report presumed, to have saved some work.
        progressed: bool,
        cause: Cause,
    },
    Failed {
        cause: Cause,
        permanent: bool,
    },
}

impl PodState {
    /// When and how it ended. A deleted pod that no kubelet will report on counts as interrupted.
    pub fn ended(&self, now: Timestamp) -> Option<(Timestamp, Cow<'_, Outcome>)> {
        let abandoned = self.deleted.filter(|_| self.scheduled.is_none() || self.is_lost(now));
        let lost = |at: Timestamp| Outcome::Interrupted {
            sampled: Vec::new(),
            progressed: self.started.is_some_and(|start| at.duration_since(start) >= PROGRESS),
            cause: Reason::Interrupted.because(format!("pod {} was lost with its node", self.name)),
        };
        let end = self.end.as_ref().map(|(at, outcome)| (*at, Cow::Borrowed(outcome)));
        end.or_else(|| abandoned.map(|at| (at, Cow::Owned(lost(at)))))
    }

    /// Its node has not stopped it, and should have.
    pub fn is_lost(&self, now: Timestamp) -> bool {
        self.end.is_none() && self.deleted.is_some_and(|at| now.duration_since(at) > OVERRUN)
    }

    /// GPUs times the seconds for which it had held them by then.
    pub fn gpu_seconds(&self, until: Timestamp) -> f64 {
        // Times come in whole seconds, and no pod that was admitted was free.
        let seconds = self.admitted.map_or(0, |from| until.duration_since(from).as_secs().max(1));
        seconds as f64 * f64::from(self.gpus)
    }
}

impl Observed for Pod {
    type Digest = PodState;

    fn digest(mut self) -> Option<PodState> {
        let status = self.status.take().unwrap_or_default();
        let seen = Seen { name: &self.name_any(), status: &status };
        let number = |key| self.annotations().get(key).and_then(|text| text.parse().ok());
        let created = time(&self.metadata.creation_timestamp)?;
        let deleted = time(&self.metadata.deletion_timestamp);
        let placed = seen.condition("PodScheduled", "True");
        let placed = placed.and_then(|condition| time(&condition.last_transition_time));
        let over = matches!(text(&status.phase), "Succeeded" | "Failed");
        Some(PodState {
            name: seen.name.to_owned(),
            uid: self.uid()?,
            origin: Origin::of(&self.metadata)?,
            shard: number(SHARD).unwrap_or(0),
            gpus: number(names::GPUS).unwrap_or(0),
            held: self.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER),
            created,
            scheduled: self.spec.as_ref()?.node_name.as_ref().map(|_| placed.unwrap_or(created)),
            admitted: time(&status.start_time),
            started: seen.first_start(),
            deleted,
            end: over
                .then(|| (seen.last_end().unwrap_or(created), seen.outcome(deleted.is_some()))),
            blocker: seen.blocker(),
            crash: seen.crash(),
            server_dead: seen.server_keeps_dying()
                && self.spec.as_ref()?.active_deadline_seconds.is_none(),
        })
    }

    fn of_kind(objects: &mut Objects) -> &mut ByName<PodState> {
        &mut objects.pods
    }
}

struct Seen<'a> {
    name: &'a str,
    status: &'a PodStatus,
}

fn exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

fn report(exit: &ContainerStateTerminated) -> Option<Report> {
    serde_json::from_str(text(&exit.message)).ok()
}

impl Seen<'_> {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses).flatten()
    }

    fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.containers().find(|container| container.name == name)
    }

    fn condition(&self, type_: &str, status: &str) -> Option<&PodCondition> {
        self.status.conditions.iter().flatten().find(|c| c.type_ == type_ && c.status == status)
    }

    fn first_start(&self) -> Option<Timestamp> {
        let start = |container: &ContainerStatus| {
            let running = container.state.as_ref()?.running.as_ref();
            time(running.map(|state| &state.started_at).or(exit(container).map(|e| &e.started_at))?)
        };
        self.containers().filter_map(start).min()
    }

    /// A worker that never ran, or whose node went, has no finishing time, but a condition changed.
    fn last_end(&self) -> Option<Timestamp> {
        let finish = |container| time(&exit(container)?.finished_at);
        if self.container(names::WORKER).and_then(finish).is_some() {
            return self.containers().filter_map(finish).max();
        }
        self.status.conditions.iter().flatten().filter_map(|c| time(&c.last_transition_time)).max()
    }

    fn outcome(&self, deleted: bool) -> Outcome {
        let exit_of = |name| Some((name, exit(self.container(name)?)?));
        let failed_fetch = exit_of(names::FETCH).filter(|(_, exit)| exit.exit_code != 0);
        let last = failed_fetch.or_else(|| exit_of(names::WORKER));
        let code = last.and_then(|(_, exit)| u8::try_from(exit.exit_code).ok());
        let failed = |cause, permanent| Outcome::Failed { cause, permanent };
        let own_cause = |reason| last.map(|(name, exit)| self.cause(reason, name, exit));
        let pod_cause = || {
            let why = format!("{} {}", text(&self.status.reason), text(&self.status.message));
            Reason::WorkerFailed.because(format!("pod {} failed: {why}", self.name))
        };
        // A worker whose server is dead can only say that it got no answer.
        let crash = || {
            let (at, cause) = self.crash()?;
            (self.last_end()?.duration_since(at) < CRASH_LOOP).then_some(cause)
        };
        let out_of_memory = last.is_some_and(|(_, exit)| text(&exit.reason) == "OOMKilled");
        let interrupted = || self.interruption(last.map(|(_, exit)| exit));
        match code {
            _ if self.condition(names::SERVER_DEAD, "True").is_some() => {
                failed(crash().unwrap_or_else(pod_cause), true)
            }
            Some(0) => Outcome::Succeeded(last.and_then(|(_, exit)| report(exit)).map(Box::new)),
            Some(exit_code::PERMANENT) => {
                failed(crash().or(own_cause(Reason::CannotRun)).unwrap_or_else(pod_cause), true)
            }
            _ if self.condition("DisruptionTarget", "True").is_some() => interrupted(),
            _ if self.status.reason.is_some() => failed(pod_cause(), false),
            _ if code == Some(exit_code::INTERRUPTED) || (deleted && !out_of_memory) => {
                interrupted()
            }
            _ => {
                failed(crash().or(own_cause(Reason::WorkerFailed)).unwrap_or_else(pod_cause), false)
            }
        }
    }

    fn interruption(&self, exit: Option<&ContainerStateTerminated>) -> Outcome {
        let sampled = match exit.and_then(report) {
            Some(Report::Stopped { sampled }) => sampled,
            _ => Vec::new(),
        };
        let could_say =
            exit.is_some_and(|exit| exit.exit_code == i32::from(exit_code::INTERRUPTED));
        let ran = self.last_end().zip(self.first_start()).map(|(end, at)| end.duration_since(at));
        let why = self.condition("DisruptionTarget", "True").map(|it| text(&it.message));
        let why = why.or(self.status.message.as_deref()).unwrap_or("it was deleted");
        Outcome::Interrupted {
            progressed: !sampled.is_empty() || (!could_say && ran >= Some(PROGRESS)),
            sampled,
            cause: Reason::Interrupted.because(format!("pod {} was interrupted: {why}", self.name)),
        }
    }

    /// The kubelet killed a worker that had once answered its probes, and then stopped.
    fn was_frozen(&self, exit: &ContainerStateTerminated) -> bool {
        let unready =
            self.condition("Ready", "False").and_then(|it| time(&it.last_transition_time));
        let silence = unready.zip(time(&exit.finished_at)).map(|(at, end)| end.duration_since(at));
        exit.exit_code == KILLED && unready > time(&exit.started_at) && silence >= Some(UNANSWERED)
    }

    fn cause(&self, reason: Reason, container: &str, exit: &ContainerStateTerminated) -> Cause {
        let subject = format!("the {container} of pod {}", self.name);
        if text(&exit.reason) == "OOMKilled" {
            return Reason::OutOfMemory.because(format!("{subject} ran out of memory"));
        }
        if container == names::WORKER && self.was_frozen(exit) {
            return Reason::WorkerHung
                .because(format!("{subject} stopped answering, and was killed"));
        }
        reason.because(match report(exit) {
            Some(Report::Failed { message }) => format!("{message} (pod {})", self.name),
            _ => {
                let last_line = text(&exit.message).trim_end().lines().last().unwrap_or_default();
                format!("{subject} ended with code {} {last_line}", exit.exit_code)
            }
        })
    }

    /// The kubelet stops the server when the worker ends, and that is no crash.
    fn crash(&self) -> Option<(Timestamp, Cause)> {
        let server = self.container(names::SERVER)?;
        let worker_ended = self.container(names::WORKER).and_then(exit).is_some();
        let earlier = || server.last_state.as_ref()?.terminated.as_ref();
        let death = exit(server).filter(|_| !worker_ended).or_else(earlier)?;
        Some((time(&death.finished_at)?, self.cause(Reason::ServerFailed, names::SERVER, death)))
    }

    fn server_keeps_dying(&self) -> bool {
        let is_down =
            |server: &ContainerStatus| server.state.as_ref().is_some_and(|s| s.running.is_none());
        self.container(names::WORKER).and_then(exit).is_none()
            && self
                .container(names::SERVER)
                .is_some_and(|s| s.restart_count >= SERVER_RESTARTS && is_down(s))
    }

    fn blocker(&self) -> Option<Cause> {
        if let Some(unplaced) = self.condition("PodScheduled", "False") {
            let why = text(&unplaced.message);
            let claim = why.to_lowercase().contains("persistentvolumeclaim");
            let reason = if claim { Reason::ClaimUnavailable } else { Reason::Unschedulable };
            return Some(reason.because(why.split(" preemption: ").next()?));
        }
        self.containers().find_map(|container| {
            let waiting = container.state.as_ref()?.waiting.as_ref()?;
            let why = text(&waiting.message);
            let reason = match text(&waiting.reason) {
                "" | "ContainerCreating" | "PodInitializing" => return None,
                "CrashLoopBackOff" => return self.crash().map(|(_, cause)| cause),
                image if image.contains("Image") => Reason::ImageUnavailable,
                _ if why.to_lowercase().contains("secret") => Reason::SecretMissing,
                _ => Reason::PodNotStarting,
            };
            Some(reason.because(why))
        })
    }
}
