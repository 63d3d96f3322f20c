//! What must hold at each write, and at the end.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use thinkcap_campaign::{Pair, Report, Task, Work};
use thinkcap_crds::{CampaignStatus, Cell, CellState, condition};
use thinkcap_operator::observe::{JobState, Objects, Outcome, Owner, PodState};
use thinkcap_operator::state::OperatorState;

#[derive(Default)]
pub struct Promises {
    /// The hash and the cells of the undisturbed run.
    expected: Option<(String, BTreeSet<(Pair, u32)>)>,
    /// A status with the freeze's hash and `ForecastFrozen` has been stored.
    frozen: bool,
    pub state_was_lost: bool,
    /// The serials of the attempts in the stored state.
    open: BTreeSet<u64>,
    /// Every Job that ever was, by uid.
    jobs: BTreeMap<String, Job>,
    /// Some pod has failed by itself or lost its summary.
    faulted: bool,
}

struct Job {
    task: Task,
    serial: u64,
    created_at: u64,
    /// It came from a replica that another had overtaken. It need only be stopped once it is seen.
    late: bool,
    reported: BTreeSet<u32>,
    gpu_seconds: f64,
}

fn cells(task: &Task) -> Vec<(Pair, u32)> {
    let whole =
        task.parts().filter(|work| matches!(work, Work::Cells { .. })).filter_map(Work::cells);
    whole.flat_map(|(pair, budgets)| budgets.iter().map(|&b| (pair.clone(), b))).collect()
}

fn state(objects: &Objects) -> Option<&OperatorState> {
    objects.config_maps.values().find_map(|record| record.state.as_ref())
}

impl Promises {
    pub fn expect(&mut self, undisturbed: &CampaignStatus) {
        let measured = undisturbed.cells.iter().filter(|cell| cell.state == CellState::Complete);
        let measured = measured.map(|cell| {
            (Pair { model: cell.model.clone(), benchmark: cell.benchmark.clone() }, cell.budget)
        });
        self.expected = Some((undisturbed.freeze.clone().unwrap().sha256, measured.collect()));
    }

    pub fn on_lost_state(&mut self) {
        self.state_was_lost = true;
    }

    pub fn on_freeze(&self, sha256: &str) {
        assert!(self.expected.as_ref().is_none_or(|(one, _)| one == sha256), "a second freeze");
    }

    pub fn on_status(&mut self, owner: &Owner, status: &CampaignStatus) {
        let old = owner.status.as_ref().and_then(|status| status.freeze.as_ref());
        assert!(old.is_none() || old == status.freeze.as_ref(), "status.freeze changed");
        status.freeze.iter().for_each(|freeze| self.on_freeze(&freeze.sha256));
        self.frozen |= status.freeze.is_some() && status.holds(condition::FORECAST_FROZEN);
    }

    pub fn on_state(&mut self, before: &Objects, new: &OperatorState, decided_at: u64) {
        for job in self.jobs.values_mut().filter(|job| job.created_at > decided_at) {
            job.late |= !new.attempts.contains_key(&job.serial);
        }
        let (owner, old) = (before.owner().unwrap(), state(before));
        let execution = &owner.spec.as_ref().unwrap().execution;
        let current = new.generation == owner.generation;
        assert!(old.is_none_or(|old| old.generation <= new.generation), "an old spec was obeyed");
        for (_, attempt) in new.attempts.iter().filter(|(serial, _)| !self.open.contains(serial)) {
            let task = &attempt.task;
            assert!(!(current && execution.suspend), "{task} starts while suspended");
            let spent = execution.max_gpu_hours.is_some_and(|most| new.spend.gpu_hours() >= most);
            assert!(!(current && spent && task.samples), "{task} starts beyond the limit");
            let again = task.samples && cells(task).iter().any(|cell| self.is_finished(cell));
            assert!(!again || self.state_was_lost, "{task} runs again");
        }
        assert!(new.attempts.len() <= execution.parallelism as usize);
        assert!(new.failed.is_empty() || self.faulted, "an interruption used up a retry");
        self.open = new.attempts.keys().copied().collect();
    }

    pub fn on_job(
        &mut self,
        job: &JobState,
        task: &Task,
        published: Option<&str>,
        decided_at: u64,
        now: u64,
    ) {
        if let Some(gate) = task.gate() {
            assert!(self.frozen && published == Some(gate), "{task} came before the freeze");
        }
        let allowed = |cell| self.expected.as_ref().is_none_or(|(_, bought)| bought.contains(cell));
        assert!(cells(task).iter().all(allowed), "{task} was not bought");
        let serial = job.origin.serial;
        let overtaken = self.jobs.values().any(|j| j.serial == serial && j.created_at > decided_at);
        let late = overtaken || !self.open.contains(&serial);
        let (task, reported) = (task.clone(), BTreeSet::new());
        let record = Job { task, serial, created_at: now + 1, late, reported, gpu_seconds: 0.0 };
        self.jobs.insert(job.uid.clone(), record);
    }

    pub fn on_pod_end(&mut self, job: &str, pod: &PodState, outcome: &Outcome, at: Timestamp) {
        self.faulted |= matches!(
            outcome,
            Outcome::Failed { .. }
                | Outcome::Succeeded(None)
                | Outcome::Interrupted { progressed: false, .. }
        );
        let job = self.jobs.get_mut(job).unwrap();
        job.gpu_seconds += pod.gpu_seconds(at);
        if let Outcome::Succeeded(Some(report)) = outcome
            && !matches!(**report, Report::Busy { .. } | Report::Unsampled)
        {
            job.reported.insert(pod.shard);
        }
    }

    pub fn at_the_end(
        &self,
        objects: &Objects,
        status: &CampaignStatus,
        undisturbed: &CampaignStatus,
    ) {
        let results = |status: &CampaignStatus| {
            let cells = status.cells.iter().map(|cell| Cell { gpu_hours: None, ..cell.clone() });
            let decisions = status.findings.decisions.iter();
            let calls = decisions.map(|d| (d.blind, d.measured_gain, d.calls.clone()));
            (
                cells.collect::<Vec<_>>(),
                calls.collect::<Vec<_>>(),
                status.findings.scorecard.clone(),
            )
        };
        assert_eq!(results(status), results(undisturbed));
        assert!(objects.pods.values().all(|pod| !pod.held), "a pod keeps its finalizer");

        let seconds =
            |late| self.jobs.values().filter(move |j| j.late == late).map(|j| j.gpu_seconds);
        let (least, late) = (seconds(false).sum::<f64>(), seconds(true).sum::<f64>());
        let inherited = state(objects).map_or(0.0, |state| state.inherited);
        let counted = (status.usage.gpu_hours * 3600.0 - inherited).round();
        let exact = (least..=least + late).contains(&counted);
        assert!(exact || self.state_was_lost, "{counted} GPU-seconds, of {least} and {late} late");
    }

    pub fn has_sampled(&self) -> bool {
        self.jobs.values().any(|job| job.task.samples)
    }

    fn is_finished(&self, cell: &(Pair, u32)) -> bool {
        let whole = |job: &&Job| !job.late && job.reported.len() == job.task.shards as usize;
        self.jobs.values().filter(whole).any(|job| cells(&job.task).contains(cell))
    }
}
