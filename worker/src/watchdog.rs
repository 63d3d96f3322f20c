//! Ends a worker that makes no progress, so that its GPUs come free.

use std::sync::Arc;
use std::time::Duration;

use thinkcap_sampling::Counters;

/// A model may load for this many times as long, since a server shows nothing of its progress.
const LOADING: u32 = 7;
/// So many pages or blocks a second are a download or a load, and not an idle process.
const BUSY: i64 = 256;

/// Calls `on_hang` with the cause once nothing has moved for so many seconds. It counts its own
/// sleeps, so that a suspended machine is not taken for a hang.
pub fn start(counters: Arc<Counters>, seconds: u32, on_hang: impl FnOnce(String) + Send + 'static) {
    std::thread::spawn(move || {
        let (mut before, mut quiet) = ((counters.progress(), traffic()), 0);
        loop {
            std::thread::sleep(Duration::from_secs(1));
            let now = (counters.progress(), traffic());
            let loaded = counters.read().loaded;
            let moved = now.0 != before.0 || (!loaded && now.1 - before.1 > BUSY);
            (before, quiet) = (now, if moved { 0 } else { quiet + 1 });
            if loaded && quiet >= seconds {
                return on_hang(format!(
                    "the engine gave no token for {quiet} s; check the GPU and its driver"
                ));
            } else if quiet >= seconds.saturating_mul(LOADING) {
                return on_hang(format!(
                    "nothing was read or loaded for {quiet} s; check the store and the model's source"
                ));
            }
        }
    });
}

/// The pages that this process has touched, and the blocks that it has read and written.
fn traffic() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, and `getrusage` writes only to that.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    usage.ru_minflt + usage.ru_majflt + usage.ru_inblock + usage.ru_oublock
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_that_stops_making_progress_is_ended_and_one_that_goes_on_is_not() {
        let (counters, (tell, told)) = (Arc::new(Counters::default()), std::sync::mpsc::channel());
        counters.update(|counts| counts.loaded = true);
        start(counters.clone(), 2, move |cause| tell.send(cause).unwrap());
        for _ in 0..30 {
            counters.update(|counts| counts.thinking_tokens += 1);
            assert!(told.recv_timeout(Duration::from_millis(100)).is_err());
        }
        assert!(told.recv_timeout(Duration::from_secs(60)).unwrap().contains("no token for 2 s"));
    }
}
