//! Takes ended pods and Jobs into the state.

use thinkcap_campaign::{Plan, Report, ReportError, Task, fruitless_interruptions, is_given_up};

use super::{NeedsFreshView, NewEvent, Reconcile};
use crate::cause::{Cause, Reason};
use crate::observe::{JobEnd, JobState, Outcome};
use crate::state::{Attempt, FailedAttempt, OperatorState};

impl Reconcile<'_> {
    /// Closes the attempts that are over. Gives those that are still to get their Job.
    pub(super) fn settle(
        self,
        state: &mut OperatorState,
        events: &mut Vec<NewEvent>,
    ) -> Result<Vec<u64>, NeedsFreshView> {
        let mut jobless = Vec::new();
        for (serial, mut attempt) in std::mem::take(&mut state.attempts) {
            let job = self.job(serial);
            let over = job.is_none_or(|job| job.end.is_some())
                && self.pods(serial).all(|pod| pod.ended(self.view.now).is_some());
            self.count_pods(serial, &mut attempt, over, state, events);
            let whole = attempt.reports.len() == attempt.task.shards as usize;
            let name = self.owner.prefix.job(&attempt.task, serial);
            let refused = job.is_none() && self.view.refusal(&name).is_some();
            if over && !whole && !refused {
                self.view.confirm()?;
            }
            match job {
                _ if !over => {}
                _ if whole => {
                    self.record(attempt, state, events);
                    continue;
                }
                Some(job) => {
                    self.close_short(job, attempt, state);
                    continue;
                }
                None if attempt.counted.is_empty() => jobless.push(serial),
                None => continue,
            }
            state.attempts.insert(serial, attempt);
        }
        Ok(jobless)
    }

    /// A pod that succeeded waits for its Job, which saves a write, unless it is being deleted.
    fn count_pods(
        self,
        serial: u64,
        attempt: &mut Attempt,
        over: bool,
        state: &mut OperatorState,
        events: &mut Vec<NewEvent>,
    ) {
        let ended = self.pods(serial).filter_map(|pod| Some((pod, pod.ended(self.view.now)?)));
        let mut ended: Vec<_> = ended.collect();
        ended.sort_by_key(|(_, (at, _))| *at);
        for (pod, (at, outcome)) in ended {
            let waits = matches!(*outcome, Outcome::Succeeded(_)) && !over && pod.deleted.is_none();
            if waits || !attempt.counted.insert(pod.uid.clone()) {
                continue;
            }
            state.spend.charge(&attempt.task, pod.gpu_seconds(at));
            match &*outcome {
                Outcome::Succeeded(Some(report)) => {
                    attempt.reports.insert(pod.shard, (**report).clone());
                }
                Outcome::Interrupted { sampled, progressed, cause } => {
                    state.results.record_stop(&attempt.task, sampled);
                    let goes_on = self.job(serial).is_some_and(|job| !job.deleting && !job.failing);
                    if !goes_on || pod.admitted.is_none() {
                        continue;
                    }
                    let message = cause.delays(&attempt.task).to_string();
                    events.push(NewEvent::once("Interrupted", &pod.uid, message));
                    attempt.fruitless = if *progressed { 0 } else { attempt.fruitless + 1 };
                    if attempt.fruitless >= fruitless_interruptions(&attempt.task) {
                        let cause = cause.repeated(std::mem::take(&mut attempt.fruitless));
                        give_up(
                            state,
                            attempt.task.clone(),
                            cause,
                            self.config_hash(&attempt.task),
                        );
                    }
                }
                Outcome::Failed { cause, permanent } if !attempt.permanent => {
                    attempt.failures += 1;
                    (attempt.last_failure, attempt.permanent) = (Some(cause.clone()), *permanent);
                }
                _ => {}
            }
        }
    }

    fn record(self, attempt: Attempt, state: &mut OperatorState, events: &mut Vec<NewEvent>) {
        let Attempt { task, reports, .. } = attempt;
        let reports: Vec<_> = reports.into_values().collect();
        for report in &reports {
            match (report, task.model(self.spec)) {
                (Report::Prepared { earlier, .. }, Some(model)) => {
                    state.inherited += state.spend.inherit(self.spec, &model.name, earlier.spent);
                }
                (Report::Busy { campaign }, _) => {
                    let message = format!(
                        "{task}: {campaign} samples the same traces, so this waits with no GPU"
                    );
                    events.push(NewEvent::once("WaitsItsTurn", &task.id(), message));
                }
                _ => {}
            }
        }
        let Err(error) = state.results.record(self.spec, &task, &reports) else { return };
        let config_hash = self.config_hash(&task);
        match error {
            ReportError::Changed(_) => {
                give_up(state, task, Reason::InputChanged.because(error.to_string()), config_hash);
            }
            ReportError::Gone => {
                give_up(state, task, Reason::CannotRun.because(error.to_string()), config_hash);
            }
            _ => self.read_back(state, task, &error.to_string(), config_hash),
        }
    }

    /// Closes an attempt whose Job ended without a report from every shard.
    fn close_short(self, job: &JobState, attempt: Attempt, state: &mut OperatorState) {
        let Attempt { task, failures, last_failure, permanent, .. } = attempt;
        let (name, config_hash) = (&job.name, job.config_hash.clone());
        let cause = match &job.end {
            Some(JobEnd::Complete) => {
                let what = format!("Job {name} ended with its summary missing or cut off");
                return self.read_back(state, task, &what, config_hash);
            }
            Some(JobEnd::Failed(why)) if !permanent => {
                Reason::WorkerFailed.because(format!("Job {name} failed: {why}"))
            }
            // A Job also runs out of time, or out of retries on pods that were deleted before their
            // workers could report an interruption, so our own count of failures decides.
            _ => match last_failure.filter(|_| is_given_up(&task, failures, permanent)) {
                Some(cause) => cause,
                None => return,
            },
        };
        give_up(state, task, cause, config_hash);
    }

    /// Work whose summary is lost runs once more, with no GPU if it measured whole cells.
    fn read_back(self, state: &mut OperatorState, task: Task, what: &str, config_hash: String) {
        let cause = Reason::SummaryLost.because(what);
        state.results.presume_stored(self.spec, &task);
        if state.failed.iter().any(|failure| failure.task.work == task.work) {
            give_up(state, task, cause, config_hash);
        } else {
            state.failed.push(FailedAttempt { task, cause, blocked_config: None });
        }
    }

    /// Forgets the failed attempts of work that is done, or whose configuration has since been edited.
    pub(super) fn forget_failures(self, state: &mut OperatorState, plan: &Plan) {
        state.failed.retain(|FailedAttempt { task, blocked_config, .. }| {
            let planned = plan.tasks().iter().any(|planned| planned.work == task.work);
            (planned || matches!(plan, Plan::Hold(_)))
                && blocked_config
                    .as_ref()
                    .is_none_or(|config_hash| *config_hash == self.config_hash(task))
        });
    }
}

fn give_up(state: &mut OperatorState, task: Task, cause: Cause, config_hash: String) {
    state.failed.retain(|failure| failure.task.work != task.work);
    state.failed.push(FailedAttempt { task, cause, blocked_config: Some(config_hash) });
}
