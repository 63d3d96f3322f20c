//! The GPU time of pods that are not yet in the state, and when to look at it again.

use jiff::{SignedDuration, Timestamp};
use thinkcap_campaign::{Spend, Task};

use super::Reconcile;
use crate::observe::PodState;
use crate::state::OperatorState;

/// The spend of running pods rises in steps of this many seconds, so that the status is not
/// written at every reconcile.
const STEP: i64 = 15;
/// A Job's deadline is this many seconds late, so that an operator that is running acts first.
const DEADLINE_SLACK: i64 = 10;
/// Seconds between looks at work that is not running, since waiting too long is itself a problem.
const WAITING_STEP: i64 = 2;

impl<'a> Reconcile<'a> {
    /// The limit is held to the second, whatever the step.
    pub(super) fn spend(self, state: &OperatorState) -> Spend {
        let exact = self.spend_until(state, self.view.now);
        if self.spec.execution.max_gpu_hours.is_some_and(|most| exact.gpu_hours() >= most) {
            return exact;
        }
        self.spend_until(state, self.view.now - SignedDuration::from_secs(self.step_age()))
    }

    pub(super) fn next_look(self, state: &OperatorState) -> Option<SignedDuration> {
        let live = || self.uncounted(state).map(|(_, pod)| pod).filter(|pod| pod.end.is_none());
        let runs = |pod: &PodState| pod.started.is_some() && pod.deleted.is_none();
        let calm = live().all(runs)
            && state.attempts.keys().all(|&serial| live().any(|pod| pod.origin.serial == serial));
        let mut seconds = if calm { STEP - self.step_age() } else { WAITING_STEP };
        let gpus: u32 = live().map(|pod| pod.gpus).sum();
        if let Some(most) = self.spec.execution.max_gpu_hours.filter(|_| gpus > 0) {
            let left = most - self.spend_until(state, self.view.now).gpu_hours();
            seconds = seconds.min((left * 3600.0 / f64::from(gpus)).max(1.0) as i64);
        }
        (!state.attempts.is_empty()).then_some(SignedDuration::from_secs(seconds))
    }

    /// For how many seconds a new Job may run: what is left of the limit, shared among the GPUs of all
    /// attempts. Kubernetes holds it to that while the operator is away.
    pub(super) fn deadline(self, state: &OperatorState, task: &Task) -> Option<i64> {
        let most = self.spec.execution.max_gpu_hours.filter(|_| task.gpus(self.spec) > 0)?;
        let left = (most - self.spend_until(state, self.view.now).gpu_hours()).max(0.0) * 3600.0;
        let gpus: u32 = state.tasks().iter().map(|task| task.gpus(self.spec) * task.shards).sum();
        // A longer one would overflow in the Job controller.
        Some((left / f64::from(gpus)).ceil().min(i32::MAX.into()) as i64 + DEADLINE_SLACK)
    }

    /// Each campaign steps at a time of its own, so that they do not all write at once.
    fn step_age(self) -> i64 {
        let offset: i64 = self.owner.uid.bytes().map(i64::from).sum();
        (self.view.now.as_second() + offset).rem_euclid(STEP)
    }

    fn spend_until(self, state: &OperatorState, until: Timestamp) -> Spend {
        let mut spend = state.spend.clone();
        for (task, pod) in self.uncounted(state) {
            let end = pod.ended(self.view.now).map(|(at, _)| at);
            let running = pod.admitted.filter(|&from| from < until).map(|_| until);
            spend.charge(task, end.or(running).map_or(0.0, |until| pod.gpu_seconds(until)));
        }
        spend
    }

    fn uncounted<'b>(
        self,
        state: &'b OperatorState,
    ) -> impl Iterator<Item = (&'b Task, &'a PodState)> {
        state.attempts.iter().flat_map(move |(&serial, attempt)| {
            let pods = self.pods(serial).filter(|pod| !attempt.counted.contains(&pod.uid));
            pods.map(|pod| (&attempt.task, &**pod))
        })
    }
}
