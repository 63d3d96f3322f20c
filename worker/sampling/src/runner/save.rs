//! Finished and unfinished traces are always saved at one moment. Saving the finished ones sooner would
//! let a crash give only the long traces a second chance to stop.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use tokio::task::JoinHandle;

use super::{Place, Runner};
use crate::trace::TraceRun;

/// Saves come often at first, so that a worker that keeps being killed still gets on, and then less
/// often, so that a long run writes few objects.
const SOONEST_SAVE: Duration = Duration::from_secs(1);
const LATEST_SAVE: Duration = Duration::from_secs(25);
/// A save also comes when this many finished items wait for one, which bounds memory.
const MOST_FINISHED: usize = 256;
const WRITES_AT_ONCE: usize = 32;

/// Each item's place, and whether its write won.
type Written = Vec<(Place, anyhow::Result<bool>)>;

pub struct Saves {
    start: Instant,
    last: Instant,
    /// The items that have finished since the last.
    pub finished: usize,
    /// The engine's count of accepted draft tokens, as far as it has been saved.
    accepted: u64,
    writing: Option<JoinHandle<Written>>,
}

impl Saves {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { start: now, last: now, finished: 0, accepted: 0, writing: None }
    }
}

impl Runner<'_, '_> {
    pub(super) fn save_if_due(&mut self) -> anyhow::Result<()> {
        let Saves { start, last, finished, writing, .. } = &self.saves;
        let due = last.elapsed() >= (start.elapsed() / 2).clamp(SOONEST_SAVE, LATEST_SAVE);
        if due || *finished >= MOST_FINISHED {
            self.start_save()
        } else if writing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.await_save()
        } else {
            Ok(())
        }
    }

    pub(super) fn save_all(&mut self) -> anyhow::Result<()> {
        loop {
            self.start_save()?;
            if self.saves.writing.is_none() {
                return Ok(());
            }
        }
    }

    /// Starts to write all that is unsaved. The engine goes on meanwhile.
    fn start_save(&mut self) -> anyhow::Result<()> {
        self.await_save()?;
        if let Some(Err(error)) = self.sampler.as_mut().map(|sampler| sampler.engine.confirm()) {
            // Another model may have sampled what is unsaved.
            self.sampler = None;
            self.items.clear();
            self.pending.clear();
            return Err(error);
        }
        let accepted =
            self.sampler.as_ref().map_or(0, |sampler| sampler.engine.accepted_draft_tokens());
        let (mut writes, mut saved) = (Vec::new(), Vec::new());
        for (&place, active) in &mut self.items {
            let (pair, records) = (&self.orders[place.0].pair, active.open.records.take_unsaved());
            if !records.is_empty() {
                // Only the campaign's total matters, so the first object of a save counts for all.
                let accepted = accepted - std::mem::replace(&mut self.saves.accepted, accepted);
                let append = active.open.log.append_drafted(&pair.writer(), accepted, &records)?;
                let write = append.write(pair.store.objects.clone());
                writes.push(async move { (place, write.await) });
            } else if active.traces.iter().all(TraceRun::is_idle) {
                saved.push(place);
            }
        }
        saved.into_iter().for_each(|place| self.remove(place));
        (self.saves.finished, self.saves.last) = (0, Instant::now());
        if !writes.is_empty() {
            let writes = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect();
            self.saves.writing = Some(self.orders[0].pair.store.runtime.spawn(writes));
        }
        Ok(())
    }

    /// Waits for the last save. An item whose write lost or failed is read again, and carries on from
    /// what the store holds.
    fn await_save(&mut self) -> anyhow::Result<()> {
        let Some(writing) = self.saves.writing.take() else { return Ok(()) };
        let mut failure = None;
        for (place, won) in self.orders[0].pair.store.runtime.block_on(writing)? {
            let settled = match won {
                Ok(true) => continue,
                Ok(false) => self.adopt(place),
                Err(error) => Err(error),
            };
            if let Err(error) = settled {
                // Its log's end is unknown, so nothing more can be written for it.
                self.remove(place);
                failure.get_or_insert(error);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    fn adopt(&mut self, place: Place) -> anyhow::Result<()> {
        self.cancel(place);
        let pair = &self.orders[place.0].pair;
        let active = self.items.get_mut(&place).expect("an item stays until its write has won");
        let read = pair.read_item(place.1, active.open.item.clone());
        let ours = std::mem::replace(&mut active.open, pair.store.runtime.block_on(read)?);
        active.open.records.carry_on(ours.records);
        active.traces.iter_mut().for_each(TraceRun::reset);
        (0..active.traces.len()).try_for_each(|index| self.advance(place, index))
    }
}
