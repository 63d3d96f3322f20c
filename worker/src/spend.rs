//! A pod's GPU time, kept in the store so that it outlasts its campaign's objects.

use std::sync::Arc;
use std::time::SystemTime;

use thinkcap_campaign::Task;
use thinkcap_store::{CampaignStore, RENEWAL, SpendFile};

/// Saves as time passes, and once more when it is dropped.
pub struct Meter(Arc<Held>);

struct Held {
    store: CampaignStore,
    task: Task,
    gpus: u32,
    since: SystemTime,
    name: String,
}

impl Meter {
    /// The kubelet makes a pod's `/tmp` as it takes the pod, and with it its GPUs.
    pub fn start(store: CampaignStore, task: Task, gpus: u32) -> Self {
        let made = std::fs::metadata(std::env::temp_dir()).and_then(|folder| folder.created());
        let since = made.unwrap_or_else(|_| SystemTime::now());
        let name = format!("{}-{}", jiff::Timestamp::now().as_nanosecond(), task.id());
        let held = Arc::new(Held { store, task, gpus, since, name });
        let watched = Arc::downgrade(&held);
        std::thread::spawn(move || {
            while watched.upgrade().map(|held| held.save()).is_some() {
                std::thread::sleep(RENEWAL);
            }
        });
        Self(held)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.save();
    }
}

impl Held {
    fn save(&self) {
        let (mut file, time) = (SpendFile::default(), self.since.elapsed().unwrap_or_default());
        file.spend.charge(&self.task, time.as_secs_f64() * f64::from(self.gpus));
        if let Err(error) = self.store.save_spend(&self.name, &file) {
            tracing::warn!("{error:#}");
        }
    }
}
