//! The signals that stop a run.

use std::sync::mpsc::Sender;

use tokio::signal::unix::{SignalKind, signal};

use super::worker::Event;

/// Sends an event for the first of each: Ctrl-C, SIGTERM, and a terminal that closes.
pub fn forward(events: &Sender<Event>) -> std::io::Result<()> {
    // SAFETY: neither disposition is a handler.
    let is_under_nohup = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    let hangup = (!is_under_nohup).then(SignalKind::hangup);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
        let (mut signal, events) = (signal(kind)?, events.clone());
        tokio::spawn(
            async move { signal.recv().await.map(|()| events.send(Event::Signal).is_ok()) },
        );
    }
    Ok(())
}
