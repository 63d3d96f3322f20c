//! What keeps each planned task from going on.

use jiff::{SignedDuration, Timestamp};
use thinkcap_campaign::{Plan, Problem};

use super::Reconcile;
use crate::cause::{Cause, Reason};
use crate::job::gpu_resource;
use crate::observe::{JobState, PodState, SeenEvent};
use crate::state::{Attempt, OperatorState};

/// How long a healthy cluster may take to admit a Job, place a pod or mount a volume.
const PATIENCE: SignedDuration = SignedDuration::from_secs(10);
/// How long to wait when nothing says what is wrong.
const SILENCE: SignedDuration = SignedDuration::from_secs(22);
/// How long something must have run before its last failure is forgiven.
const RECOVERY: SignedDuration = SignedDuration::from_secs(30);

impl<'a> Reconcile<'a> {
    pub(super) fn problems(self, state: &OperatorState, plan: &Plan) -> Vec<Problem> {
        let failed = state.failed.iter().map(|failure| match failure.blocked_config {
            Some(_) => failure.cause.fails(&failure.task, &self.owner.name),
            None => failure.cause.delays(&failure.task),
        });
        let attempts = (state.attempts.iter()).filter_map(|(&serial, attempt)| {
            Some(self.blocker(serial, attempt)?.delays(&attempt.task))
        });
        let planned = |problem: &Problem| {
            let work = problem.task.as_ref().map(|task| &task.work);
            plan.tasks().iter().any(|task| Some(&task.work) == work)
        };
        attempts.chain(failed).filter(planned).collect()
    }

    fn blocker(self, serial: u64, attempt: &Attempt) -> Option<Cause> {
        let Some(job) = self.job(serial) else {
            // The refusal is still shown while the Job is tried again, so that the status does not flicker.
            let refusal = self.view.refusals.get(&self.owner.prefix.job(&attempt.task, serial));
            return refusal.map(|(_, why)| Reason::JobRefused.because(why));
        };
        if job.suspended {
            let cause = || Reason::Queued.because(format!("Job {} waits to be admitted", job.name));
            return self.has_passed(PATIENCE, job.since).then(cause);
        }
        let live = || self.pods(serial).filter(|pod| pod.end.is_none());
        let recovered = live().next().is_some()
            && live().all(|pod| pod.started.is_some_and(|at| self.has_passed(RECOVERY, at)));
        (live().find_map(|pod| self.pod_blocker(pod)))
            .or_else(|| self.missing_pods(job, attempt))
            .or_else(|| attempt.last_failure.clone().filter(|_| !recovered))
    }

    /// A quota or Pod Security accepts a Job and refuses its pods.
    fn missing_pods(self, job: &JobState, attempt: &Attempt) -> Option<Cause> {
        let pods = self.pods(job.origin.serial);
        let uncounted = pods.clone().filter(|pod| !attempt.counted.contains(&pod.uid));
        if uncounted.count() + attempt.reports.len() >= attempt.task.shards as usize {
            return None;
        }
        let newest = pods.map(|pod| pod.created).max();
        let refusal = self.event(&job.uid).filter(|event| Some(event.at) >= newest);
        let unexplained = || {
            let silent = attempt.counted.is_empty() && self.has_passed(SILENCE, job.since);
            silent.then(|| Reason::PodsRefused.because(format!("Job {} has no pod", job.name)))
        };
        refusal.map_or_else(unexplained, |event| event.cause.clone())
    }

    fn pod_blocker(self, pod: &PodState) -> Option<Cause> {
        let says = |reason: Reason, what| reason.because(format!("pod {} {what}", pod.name));
        if pod.deleted.is_some() {
            let lost = pod.is_lost(self.view.now);
            return lost.then(|| says(Reason::NodeUnreachable, "was told to stop, and has not"));
        }
        let Some(scheduled) = pod.scheduled else {
            let waits = self.has_passed(PATIENCE, pod.created) && !self.waits_its_turn(pod);
            let unexplained = || says(Reason::Unschedulable, "has been given no node");
            return waits.then(|| pod.blocker.clone().unwrap_or_else(unexplained));
        };
        let crash = pod.crash.as_ref().filter(|(at, _)| !self.has_passed(RECOVERY, *at));
        if let Some(cause) = pod.blocker.as_ref().or(crash.map(|(_, cause)| cause)) {
            return Some(cause.clone());
        }
        match self.event(&pod.uid) {
            _ if pod.started.is_some() => None,
            Some(event) => event.cause.clone().filter(|_| self.has_passed(PATIENCE, scheduled)),
            None => self.has_passed(SILENCE, scheduled).then(|| {
                says(Reason::PodNotStarting, "has a node, but its volumes or network are not ready")
            }),
        }
    }

    /// A campaign with more Jobs than the cluster has GPUs is not stalled: the pod only lacks
    /// GPUs, and one of the campaign's own holds as many.
    fn waits_its_turn(self, pod: &PodState) -> bool {
        let lack = format!("Insufficient {}", gpu_resource(self.spec));
        let recent = |end: Option<Timestamp>| end.is_none_or(|at| !self.has_passed(PATIENCE, at));
        let holds = |other: &PodState| {
            other.scheduled.is_some()
                && other.gpus >= pod.gpus
                && recent(other.ended(self.view.now).map(|(at, _)| at))
        };
        pod.blocker.as_ref().is_some_and(|cause| cause.mentions(&lack))
            && self.view.objects.pods.values().any(|other| holds(other))
    }

    /// The latest event about a Job or a pod.
    fn event(self, uid: &str) -> Option<&'a SeenEvent> {
        let about = self.view.objects.events.values().filter(|event| event.about == uid);
        about.max_by_key(|event| event.at).map(|event| &**event)
    }
}
