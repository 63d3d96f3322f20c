//! Live counts of a running assignment.

use std::sync::Mutex;

use thinkcap_campaign::Counts;

/// Written by the runner and read by whatever shows progress.
#[derive(Default)]
pub struct Counters(Mutex<Counts>);

impl Counters {
    pub fn read(&self) -> Counts {
        self.update(|counts| *counts)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Counts) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
    }
}
