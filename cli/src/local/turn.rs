//! Keeps a campaign that is started twice on one machine from sampling everything twice. The store's
//! leases cannot, since they tell only campaigns apart.

use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use anyhow::Context;
use thinkcap_campaign::sha256_of;

const BETWEEN_TRIES: Duration = Duration::from_millis(500);

/// A socket's name is the lock. It works for a bucket as for a folder, leaves no file, and is free as
/// soon as its run ends in any way.
pub struct Turn {
    _socket: UnixDatagram,
}

/// Waits until no other process runs this campaign on this store. `on_wait` is called once if one does.
pub fn take(store: &str, campaign: &str, on_wait: impl FnOnce()) -> anyhow::Result<Turn> {
    // A URL has no other form.
    let store = std::fs::canonicalize(store).unwrap_or_else(|_| store.into()).join(campaign);
    let name = format!("thinkcap-{}", sha256_of(store.as_os_str().as_encoded_bytes()));
    let (address, mut on_wait) = (SocketAddr::from_abstract_name(name)?, Some(on_wait));
    loop {
        match UnixDatagram::bind_addr(&address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            bound => return Ok(Turn { _socket: bound.context("cannot lock the campaign")? }),
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        std::thread::sleep(BETWEEN_TRIES);
    }
}
