//! What a campaign has left to sample in a store, found without writing to it.

use std::sync::mpsc;

use anyhow::Result;
use thinkcap_campaign::{Assignment, CostBound, Pair, Task, Work};

use super::Store;
use super::worker::{Event, Failure, Launcher};
use crate::exit::Exit;
use crate::manifest::Manifest;

/// Each pair's probe and targets, in the order of the spec. This blocks.
///
/// Only a prepared campaign knows the keys of its records, so one that has never run is prepared in
/// a scratch store.
pub fn unsampled(campaign: &Manifest, store: &Store) -> Result<Vec<[CostBound; 2]>> {
    let (spec, store) = (&campaign.spec, store.open(campaign)?);
    let (scratch, mut pins) = (tempfile::tempdir()?, store.clone());
    if !store.is_prepared(spec)? {
        let scratch = Store::at(scratch.path().display().to_string());
        prepare(campaign, &scratch)?;
        pins = scratch.open(campaign)?;
    }
    Pair::all(spec).map(|names| store.unsampled(&pins, spec, &names)).collect()
}

fn prepare(campaign: &Manifest, store: &Store) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let launcher = Launcher::new(store.location(), &campaign.folder, sender)?;
    for model in &campaign.spec.models {
        let task = Task::without_gpu(Work::Prepare { model: model.name.clone() });
        launcher.start(&Assignment::new(&campaign.name, &campaign.spec, &task), 0, None, None)?;
        loop {
            match events.recv()? {
                Event::Ended(_, Ok(_)) => break,
                Event::Ended(_, Err(Failure { message, permanent: true })) => {
                    return Err(Exit::BadInput.error(message));
                }
                Event::Ended(_, Err(Failure { message, .. })) => anyhow::bail!(message),
                Event::Progress(..) | Event::Signal => {}
            }
        }
    }
    Ok(())
}
