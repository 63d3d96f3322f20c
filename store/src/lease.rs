//! Keeps two campaigns from sampling the same traces at once.
//!
//! A worker writes its lease and then lists the others, so of two that start together at least one
//! sees the other. Times are the store's own. A lease only saves work: records are safe without it.

use std::time::Duration;

use anyhow::Context;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::objects::unwritten;
use crate::{CampaignStore, PairRecords};

/// How often a lease must be renewed.
pub const RENEWAL: Duration = Duration::from_secs(10);
/// A lease that was not renewed for so many seconds is that of a worker that died.
const EXPIRY: i64 = 45;
const TRIES: u32 = 4;
const BETWEEN_TRIES: Duration = Duration::from_millis(400);
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

/// One worker's lease on a pair's traces. Dropping it gives it up.
pub struct Lease {
    store: CampaignStore,
    folder: Path,
    name: String,
}

impl Lease {
    /// It is not yet taken. Benchmarks that begin with the same item count as one.
    pub fn on(pair: &PairRecords, shard: u32) -> anyhow::Result<Self> {
        let folder = format!("leases/{}/{}", pair.model.sampler, pair.first_item_key()?);
        let name = format!("{}.{shard}", pair.store.name);
        Ok(Self { store: pair.store.clone(), folder: folder.into(), name })
    }

    /// Takes the lease, or else names the campaign that holds one.
    pub fn take(&self) -> anyhow::Result<Option<String>> {
        let mut tries = 0;
        loop {
            self.renew()?;
            let (rival, ours) = (self.rival(&self.path(&self.name))?, &self.store.name);
            tries += 1;
            match rival {
                // Of two that began at once, the later name makes way.
                Some(rival) if tries < TRIES && rival < *ours => self.give_up(&self.name),
                Some(_) if tries < TRIES => {}
                rival => return Ok(rival),
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
    }

    pub fn renew(&self) -> anyhow::Result<()> {
        self.write(&self.name)
    }

    /// Waits until no other campaign holds a lease, and says whether one did. `on_wait` is told
    /// of that campaign once.
    pub fn wait_for_rivals(&self, on_wait: impl Fn(&str)) -> anyhow::Result<bool> {
        // It only reads the store's clock, and has no dot, so it is no lease.
        let clock = self.name.replace('.', "-");
        let mut waited = false;
        loop {
            self.write(&clock)?;
            let Some(rival) = self.rival(&self.path(&clock))? else { break };
            if !waited {
                on_wait(&rival);
            }
            waited = true;
            std::thread::sleep(BETWEEN_LOOKS);
        }
        self.give_up(&clock);
        Ok(waited)
    }

    /// Another campaign whose lease was live when `just_written` was.
    fn rival(&self, just_written: &Path) -> anyhow::Result<Option<String>> {
        let listing = self.store.objects.list(Some(&self.folder)).try_collect::<Vec<ObjectMeta>>();
        let files = self.store.runtime.block_on(listing).context("cannot list the store")?;
        let own = files.iter().find(|file| file.location == *just_written);
        let now = own.context("the store does not list what was just written to it")?.last_modified;
        let live = files.iter().filter(|file| (now - file.last_modified).num_seconds() < EXPIRY);
        let holders = live.filter_map(|file| Some(file.location.filename()?.rsplit_once('.')?.0));
        Ok(holders.filter(|holder| *holder != self.store.name).min().map(str::to_owned))
    }

    fn path(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    fn write(&self, name: &str) -> anyhow::Result<()> {
        let path = self.path(name);
        let written = self.store.runtime.block_on(self.store.objects.put(&path, "".into()));
        written.map(drop).map_err(|error| unwritten(&path, error))
    }

    /// One that cannot be deleted expires.
    fn give_up(&self, name: &str) {
        let _ = self.store.runtime.block_on(self.store.objects.delete(&self.path(name)));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.give_up(&self.name);
    }
}
