//! Observes, plans and starts workers until the campaign is decided or cannot go on.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use indicatif::MultiProgress;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use thinkcap_campaign::{
    Activity, Assignment, Campaign, Freeze, HANG_SECONDS, Pair, Plan, Platform, Problem, Report,
    Results, Spend, Task, Work, is_given_up, schedule,
};
use thinkcap_crds::{CampaignStatus, FreezeRef, condition};
use thinkcap_inputs::Places;
use thinkcap_store::{CampaignStore, PairRecords, SpendFile, reread};

use super::progress::{Meter, say};
use super::worker::{self, Event, Failure, Launcher};
use super::{Store, signals, turn};
use crate::exit::Exit;
use crate::manifest::Manifest;

/// A crash loses at most this much of the count of GPU-hours. The status is saved as often, which shows
/// that the run is alive.
pub const BETWEEN_SAVES: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_secs(1);

/// How a run ended.
pub struct Ending {
    pub status: CampaignStatus,
    pub interrupted: bool,
    /// A model or a benchmark was refused before any sampling.
    pub refused: bool,
}

/// A task under way.
struct Job {
    task: Task,
    /// The shards that wait for a place.
    waiting: Vec<u32>,
    reports: BTreeMap<u32, Report>,
    failures: u32,
    stopping: bool,
}

struct Process {
    task: Task,
    shard: u32,
    place: Option<String>,
    meter: Meter,
    /// How much of its time has been added to the spend.
    charged: Duration,
    /// The ticks since it last spoke. Unlike a clock, they stop while this process is suspended.
    silent: u32,
}

struct Driver<'a> {
    campaign: &'a Manifest,
    store: CampaignStore,
    launcher: Launcher,
    screen: MultiProgress,
    results: Results,
    status: CampaignStatus,
    /// Whether this run has saved a status yet.
    saved: bool,
    freeze: Option<Freeze>,
    /// All runs' spend, this one's included.
    spend: Spend,
    own_spend: SpendFile,
    /// Names the file of its own spend.
    run: String,
    last_save: Instant,
    hang_seconds: u32,
    free: Vec<Option<String>>,
    jobs: Vec<Job>,
    processes: BTreeMap<u32, Process>,
    problems: Vec<Problem>,
    interrupted: bool,
    refused: bool,
}

/// Runs the campaign from wherever the store says that it stands. This blocks.
pub fn drive(campaign: &Manifest, store: &Store) -> anyhow::Result<Ending> {
    let (location, spec) = (store.location(), &campaign.spec);
    let store = store.create(campaign)?;
    // Signals are caught only afterwards, so that Ctrl-C ends the wait.
    let _turn = turn::take(location, &store.name, || {
        eprintln!("Waiting for another run of {} on this machine to end", campaign.name)
    })?;
    let (sender, events) = mpsc::channel();
    signals::forward(&sender)?;
    store.check().map_err(|error| match thinkcap_error::is_permanent(&error) {
        true => Exit::BadInput.error(format!("{location}: {error:#}")),
        false => error,
    })?;
    // Only the records are believed. The saved status says how far the campaign came, and when.
    let previous = store.state()?.status();
    let freeze = store.freeze_of(previous.as_ref())?;
    store.restore_items(spec, &Places::local(&campaign.folder))?;
    let mut results = reread(&store, spec, freeze.as_ref(), previous.as_ref())?;
    results.recheck();
    let mut status = previous.unwrap_or_default();
    // A freeze that never reached the store is made again.
    status.freeze = freeze.as_ref().map(|freeze| {
        status.freeze.take().unwrap_or_else(|| {
            let (sha256, frozen_at) = (freeze.sha256().to_owned(), store.freeze_time().map(Time));
            FreezeRef { sha256, frozen_at, config_map: None }
        })
    });
    let hang_seconds = std::env::var("THINKCAP_HANG_SECONDS").ok().and_then(|s| s.parse().ok());
    let mut driver = Driver {
        launcher: Launcher::new(location, &campaign.folder, sender)?,
        screen: MultiProgress::new(),
        spend: store.spend()?,
        own_spend: SpendFile::default(),
        run: format!("{}-{}", jiff::Timestamp::now().as_millisecond(), std::process::id()),
        last_save: Instant::now(),
        hang_seconds: hang_seconds.unwrap_or(HANG_SECONDS),
        saved: false,
        free: worker::places(),
        jobs: Vec::new(),
        processes: BTreeMap::new(),
        problems: Vec::new(),
        interrupted: false,
        refused: false,
        campaign,
        store,
        results,
        status,
        freeze,
    };
    driver.reconcile()?;
    let mut last_tick = Instant::now();
    while !driver.processes.is_empty() {
        if let Ok(event) = events.recv_timeout(TICK)
            && driver.observe(event)?
        {
            driver.reconcile()?;
        }
        if last_tick.elapsed() >= TICK {
            last_tick = Instant::now();
            driver.tick()?;
        }
    }
    let Driver { status, interrupted, refused, .. } = driver;
    Ok(Ending { status, interrupted, refused })
}

impl Driver<'_> {
    fn view(&self) -> Campaign<'_> {
        Campaign {
            spec: &self.campaign.spec,
            results: &self.results,
            spend: &self.spend,
            freeze: self.freeze.as_ref(),
            frozen_in_status: self.status.holds(condition::FORECAST_FROZEN),
            platform: Platform::Machine,
        }
    }

    fn reconcile(&mut self) -> anyhow::Result<()> {
        let plan = match self.view().plan() {
            Plan::Freeze(_) => return self.make_freeze(),
            plan => plan,
        };
        let running = |jobs: &[Job]| jobs.iter().map(|job| job.task.clone()).collect::<Vec<_>>();
        let failed: Vec<_> =
            self.problems.iter().filter_map(|problem| problem.task.clone()).collect();
        let placed = self.processes.values().filter(|process| !process.task.grades);
        let places = (self.free.len() + placed.count()) as u32;
        let parallelism = self.campaign.spec.execution.parallelism.min(places);
        let changes = schedule(&plan, &running(&self.jobs), &failed, parallelism);
        changes.stop.iter().for_each(|task| self.stop(task));
        for task in changes.start.into_iter().filter(|_| !self.interrupted) {
            let (waiting, reports) = ((0..task.shards).rev().collect(), BTreeMap::new());
            self.jobs.push(Job { task, waiting, reports, failures: 0, stopping: false });
        }

        let gate_was_open = self.view().frozen_in_status;
        let activity = Activity {
            running: running(&self.jobs),
            problems: self.problems.clone(),
            ..Activity::idle(jiff::Timestamp::now())
        };
        let status = self.view().status(&plan, &activity, Some(&self.status));
        if status != self.status || !self.saved {
            self.store.save_state(&self.campaign.spec, &status)?;
            (self.status, self.saved) = (status, true);
        }
        if self.view().frozen_in_status && !gate_was_open {
            return self.reconcile();
        }
        self.launch()
    }

    /// Another campaign may have bought a pair's targets since its probe, so blindness is read now.
    fn make_freeze(&mut self) -> anyhow::Result<()> {
        let spec = &self.campaign.spec;
        for pair in Pair::all(spec) {
            if PairRecords::open(&self.store, spec, &pair)?.goes_beyond()? {
                self.results.note_beyond(&pair);
            }
        }
        if let Plan::Freeze(freeze) = self.view().plan() {
            self.freeze = Some(*freeze);
        }
        self.reconcile()
    }

    /// Ends the workers that are frozen, and saves what time has changed.
    fn tick(&mut self) -> anyhow::Result<()> {
        for (&pid, process) in &mut self.processes {
            process.silent += 1;
            if process.silent > self.hang_seconds {
                worker::kill(pid);
            }
        }
        if self.last_save.elapsed() < BETWEEN_SAVES {
            return Ok(());
        }
        self.last_save = Instant::now();
        self.charge();
        self.save_spend()?;
        self.store.save_state(&self.campaign.spec, &self.status)
    }

    fn launch(&mut self) -> anyhow::Result<()> {
        for job in &mut self.jobs {
            // Grading takes no place, so the next pair is sampled meanwhile.
            while (job.task.grades || !self.free.is_empty())
                && let Some(shard) = job.waiting.pop()
            {
                let task = job.task.clone();
                let place = if task.grades { None } else { self.free.remove(0) };
                let assignment = Assignment::new(&self.campaign.name, &self.campaign.spec, &task);
                let time =
                    self.status.freeze.as_ref().and_then(|it| Some(it.frozen_at.as_ref()?.0));
                let freeze = self.freeze.as_ref().zip(time);
                let pid = self.launcher.start(&assignment, shard, place.as_deref(), freeze)?;
                let title = match task.shards {
                    1 => task.to_string(),
                    shards => format!("{task}, shard {} of {shards}", shard + 1),
                };
                let meter = Meter::new(&self.screen, title);
                let (charged, silent) = Default::default();
                self.processes.insert(pid, Process { task, shard, place, meter, charged, silent });
            }
        }
        Ok(())
    }

    fn stop(&mut self, task: &Task) {
        for job in self.jobs.iter_mut().filter(|job| job.task == *task && !job.stopping) {
            (job.stopping, job.waiting) = (true, Vec::new());
            let processes = self.processes.iter().filter(|(_, process)| process.task == *task);
            processes.for_each(|(&pid, _)| worker::stop(pid));
        }
        let alive = |job: &Job| self.processes.values().any(|process| process.task == job.task);
        self.jobs.retain(|job| !job.stopping || alive(job));
    }

    /// Says whether the plan may have changed.
    fn observe(&mut self, event: Event) -> anyhow::Result<bool> {
        match event {
            Event::Signal if self.interrupted => {
                Err(Exit::Interrupted.error("no longer waiting for the workers to save their work"))
            }
            Event::Signal => {
                say(&self.screen, "stopping, and saving the work so far");
                self.interrupted = true;
                let tasks: Vec<_> = self.jobs.iter().map(|job| job.task.clone()).collect();
                tasks.iter().for_each(|task| self.stop(task));
                Ok(true)
            }
            Event::Progress(pid, counts) => {
                if let Some(process) = self.processes.get_mut(&pid) {
                    process.meter.update(counts);
                    process.silent = 0;
                }
                self.charge();
                let limit = self.campaign.spec.execution.max_gpu_hours;
                Ok(limit.is_some_and(|limit| self.spend.gpu_hours() >= limit))
            }
            Event::Ended(pid, result) => {
                self.charge();
                self.save_spend()?;
                if let Some(process) = self.processes.remove(&pid) {
                    self.end(process, result);
                }
                Ok(true)
            }
        }
    }

    fn charge(&mut self) {
        for process in self.processes.values_mut().filter(|process| process.meter.counts.gpus > 0) {
            let before = std::mem::replace(&mut process.charged, process.meter.elapsed());
            let seconds =
                (process.charged - before).as_secs_f64() * f64::from(process.meter.counts.gpus);
            self.spend.charge(&process.task, seconds);
            self.own_spend.spend.charge(&process.task, seconds);
        }
    }

    fn save_spend(&self) -> anyhow::Result<()> {
        match self.own_spend.spend.gpu_hours() > 0.0 {
            true => self.store.save_spend(&self.run, &self.own_spend),
            false => Ok(()),
        }
    }

    fn end(&mut self, process: Process, result: Result<Report, Failure>) {
        let Process { task, shard, place, meter, silent, .. } = process;
        self.free.extend((!task.grades).then_some(place));
        let Some(index) = self.jobs.iter().position(|job| job.task == task) else { return };
        let job = &mut self.jobs[index];
        match result {
            Ok(Report::Stopped { sampled }) => {
                self.results.record_stop(&task, &sampled);
                job.waiting.extend((!job.stopping).then_some(shard));
            }
            Ok(report) => {
                match &report {
                    Report::Busy { campaign } => say(
                        &self.screen,
                        &format!("{task}: waiting for {campaign}, which samples the same traces"),
                    ),
                    Report::Unsampled => {}
                    _ => meter.finish(),
                }
                job.reports.insert(shard, report);
            }
            Err(_) if job.stopping => {}
            Err(Failure { mut message, permanent }) => {
                if silent > self.hang_seconds {
                    message = format!("the worker did not answer for {} s", self.hang_seconds);
                }
                job.failures += 1;
                if is_given_up(&task, job.failures, permanent) {
                    self.refused |= permanent && matches!(task.work, Work::Prepare { .. });
                    return self.fail(&task, message);
                }
                say(&self.screen, &format!("{task}: {message}; trying again"));
                job.waiting.push(shard);
            }
        }
        if job.reports.len() == task.shards as usize {
            let reports: Vec<_> = self.jobs.remove(index).reports.into_values().collect();
            if let Err(error) = self.results.record(&self.campaign.spec, &task, &reports) {
                self.fail(&task, error.to_string());
            }
        } else if job.stopping {
            self.stop(&task);
        }
    }

    fn fail(&mut self, task: &Task, message: String) {
        self.stop(task);
        let (task, reason) = (Some(task.clone()), "WorkerFailed".into());
        self.problems.push(Problem { task, failed: true, reason, message });
    }
}
