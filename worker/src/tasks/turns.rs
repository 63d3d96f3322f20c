//! Taking turns with other campaigns that sample the same traces.

use std::sync::mpsc::{RecvTimeoutError, channel};

use thinkcap_campaign::Report;
use thinkcap_store::{Lease, PairRecords, RENEWAL};

use super::Worker;

/// A task with no GPU needs a token that the store lacks.
#[derive(Debug)]
pub struct Unsampled;

impl std::fmt::Display for Unsampled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the store lacks records, and this task cannot sample them")
    }
}

impl Worker<'_> {
    /// A task with a GPU does not wait for its turn, but ends. One with none waits for whoever is
    /// sampling what it lacks, and reads again.
    pub(super) fn in_turn(
        &self,
        work: impl Fn() -> anyhow::Result<Report>,
    ) -> anyhow::Result<Report> {
        let (spec, task) = (&self.assignment.spec, &self.assignment.task);
        let lease =
            |(pair, _)| Lease::on(&*PairRecords::open(&self.store, spec, pair)?, self.shard);
        let leases = || task.all_cells().map(lease).collect::<anyhow::Result<Vec<_>>>();
        if task.samples {
            return holding(&leases()?, work);
        }
        loop {
            match work() {
                Err(error) if error.is::<Unsampled>() => {}
                ended => return ended,
            }
            let mut waited = false;
            for lease in leases()? {
                waited |= lease.wait_for_rivals(|campaign| {
                    tracing::info!("waiting for {campaign}, which samples the same traces");
                })?;
            }
            if !waited {
                return Ok(Report::Unsampled);
            }
        }
    }
}

fn holding(leases: &[Lease], work: impl Fn() -> anyhow::Result<Report>) -> anyhow::Result<Report> {
    for lease in leases {
        if let Some(campaign) = lease.take()? {
            return Ok(Report::Busy { campaign });
        }
    }
    let (working, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = leases.iter().try_for_each(Lease::renew) {
                    tracing::warn!("{error:#}");
                }
            }
        });
        let _working = working;
        work()
    })
}
