//! Live counts of a running assignment.

use std::sync::{Mutex, MutexGuard};

use thinkcap_campaign::Counts;

/// Written by the runner and read by whatever shows progress.
#[derive(Default)]
pub struct Counters(Mutex<(Counts, u64)>);

impl Counters {
    pub fn read(&self) -> Counts {
        self.lock().0
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Counts) -> T) -> T {
        change(&mut self.lock().0)
    }

    /// Notes progress that no count shows, such as an item that was read.
    pub fn tick(&self) {
        self.lock().1 += 1;
    }

    /// A value that changes with any progress.
    pub fn progress(&self) -> (Counts, u64) {
        *self.lock()
    }

    fn lock(&self) -> MutexGuard<'_, (Counts, u64)> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
