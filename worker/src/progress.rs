//! Progress as JSON lines on standard output, for `thinkcap run`.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use thinkcap_sampling::Counters;

const INTERVAL: Duration = Duration::from_millis(500);

/// Prints until the process ends, and once more when it is dropped.
pub struct Printer(Arc<Counters>);

impl Printer {
    /// Sets `stop` when the reader is gone, so that a killed `thinkcap run` leaves no GPU busy.
    pub fn start(counters: Arc<Counters>, stop: Arc<AtomicBool>) -> Self {
        let printer = Self(counters.clone());
        std::thread::spawn(move || {
            while print(&counters).is_ok() {
                std::thread::sleep(INTERVAL);
            }
            stop.store(true, Ordering::SeqCst);
        });
        printer
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        let _ = print(&self.0);
    }
}

fn print(counters: &Counters) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&counters.read())?)?)
}
