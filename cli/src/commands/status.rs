//! `thinkcap status`

use std::collections::HashMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::StreamExt;
use indicatif::MultiProgress;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::watch_object;
use thinkcap_crds::{CampaignStatus, CellState, Phase, condition};
use thinkcap_report::terminal::{headline, obstacle, paragraph};
use tokio::task::block_in_place;

use crate::cluster::Remote;
use crate::exit::Exit;
use crate::local::{BETWEEN_SAVES, Meter, Store, say};
use crate::output::StatusOutput;
use crate::target::{Found, Target};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// Show progress until the campaign is decided, and fail if it cannot go on
    #[arg(short, long)]
    watch: bool,
    /// How long --watch waits for a campaign that is stalled or suspended with nothing running, or whose run is gone
    #[arg(long, default_value_t = 30, value_name = "SECONDS", requires = "watch")]
    patience: u64,
    #[command(flatten)]
    output: StatusOutput,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args) -> Result<()> {
    if !args.watch {
        let (name, status) = args.target.status(&args.store).await?;
        return args.output.print(&name, &status);
    }
    let mut watch = Watch::new(Duration::from_secs(args.patience));
    let (name, status) = match args.target.saved_status()? {
        Some(saved) => (saved.name, saved.status),
        None => match args.target.open(&args.store).await? {
            Found::Cluster(remote) => (remote.name(), watch.cluster(&remote).await?),
            local => watch.local(&local, &args.store).await?,
        },
    };
    drop(watch);
    args.output.print(&name, &status)?;
    match status.holds(condition::DECIDED) {
        true => Ok(()),
        false => Err(Exit::Held.error(format!("{name} is not decided: it is {:?}", status.phase))),
    }
}

/// Tells of each change on standard error.
struct Watch {
    screen: MultiProgress,
    meters: HashMap<String, Meter>,
    said: [String; 2],
    patience: Duration,
    held_since: Option<Instant>,
}

impl Watch {
    fn new(patience: Duration) -> Self {
        let (screen, meters, said) = Default::default();
        Self { screen, meters, said, patience, held_since: None }
    }

    fn is_over(&mut self, status: &CampaignStatus) -> bool {
        self.tell(0, headline(status));
        self.tell(1, obstacle(status).unwrap_or_default());
        let is_held = matches!(status.phase, Phase::Stalled | Phase::Suspended)
            && status.cells.iter().all(|cell| cell.state != CellState::Running);
        self.held_since = is_held.then(|| self.held_since.unwrap_or_else(Instant::now));
        status.holds(condition::DECIDED)
            || self.held_since.is_some_and(|since| since.elapsed() >= self.patience)
    }

    fn tell(&mut self, topic: usize, news: String) {
        if self.said[topic] != news && !news.is_empty() {
            say(&self.screen, &paragraph(&news));
        }
        self.said[topic] = news;
    }

    /// A run saves its status every few seconds, so one that has stopped doing so is over.
    async fn local(&mut self, found: &Found, store: &Store) -> Result<(String, CampaignStatus)> {
        let (mut saved, mut quiet) = (None, Duration::ZERO);
        loop {
            let (name, status) = found.status(store)?;
            if self.is_over(&status) {
                return Ok((name, status));
            }
            let now = block_in_place(|| anyhow::Ok(found.manifest().open(store)?.state_time()))?;
            quiet = if now == saved { quiet + BETWEEN_LOOKS } else { Duration::ZERO };
            if quiet >= self.patience.max(BETWEEN_SAVES * 2) {
                self.tell(1, "No run is working on it; `thinkcap run` resumes it".into());
                return Ok((name, status));
            }
            saved = now;
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Outlasts a lost connection, since a campaign may run for days.
    async fn cluster(&mut self, remote: &Remote) -> Result<CampaignStatus> {
        let mut changes = pin!(watch_object(remote.api(), &remote.name()).default_backoff());
        let mut campaign = remote.campaign.clone();
        let mut looks = tokio::time::interval(BETWEEN_LOOKS);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            match &campaign.status {
                // A status from before `buy` may still say Decided.
                Some(status) if status.observed_generation == campaign.metadata.generation => {
                    if self.is_over(status) {
                        return Ok(status.clone());
                    }
                }
                _ => self.tell(0, "Waiting for the operator".into()),
            }
            tokio::select! {
                Some(change) = changes.next() => match change {
                    Ok(Some(now)) if now.metadata.uid == campaign.metadata.uid => campaign = now,
                    Ok(_) => return Err(Exit::Held.error(format!("{} was deleted", remote.name()))),
                    Err(error) => say(&self.screen, &paragraph(&format!("{error}; trying again"))),
                },
                _ = looks.tick() => self.show_workers(remote).await,
            }
        }
    }

    async fn show_workers(&mut self, remote: &Remote) {
        let workers = remote.workers().await;
        self.meters.retain(|pod, _| workers.iter().any(|worker| worker.pod == *pod));
        for worker in workers {
            let meter = self.meters.entry(worker.pod);
            meter.or_insert_with(|| Meter::new(&self.screen, worker.title)).update(worker.counts);
        }
    }
}
