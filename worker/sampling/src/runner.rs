//! Keeps an engine full of a pair's traces, and saves them as it goes.
//!
//! Finished and unfinished traces are always saved at one moment. Saving the finished ones sooner would
//! let a crash give only the long traces a second chance to stop.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use thinkcap_engine::{Progress, RequestId};
use tokio::task::JoinHandle;

use thinkcap_store::{OpenItem, PairRecords, Shard};

use crate::trace::{Pending, Sampler, TraceRun};
use crate::watch::Watch;
use crate::{Counters, ThinkingFormat};

/// Saves come often at first, so that a worker that keeps being killed still gets on, and then less
/// often, so that a long run writes few objects.
const SOONEST_SAVE: Duration = Duration::from_secs(1);
const LATEST_SAVE: Duration = Duration::from_secs(25);
/// A save also comes when this many finished items wait for one, which bounds memory.
const MOST_FINISHED: usize = 256;
const WRITES_AT_ONCE: usize = 32;

/// The worker was told to stop, and has saved all of its work.
#[derive(Debug, Default, thiserror::Error)]
#[error("stopped by a signal, with all work saved")]
pub struct Interrupted {
    /// The thinking tokens that the campaign has now sampled for the pair, or 0 if it added none.
    pub sampled: u64,
}

/// Each item's position, and whether its write won.
type Written = Vec<(u64, anyhow::Result<bool>)>;

struct Active {
    open: OpenItem,
    traces: Vec<TraceRun>,
}

impl Active {
    fn is_finished(&self) -> bool {
        self.traces.iter().all(TraceRun::is_idle)
    }
}

pub struct Runner<'a> {
    pair: &'a Arc<PairRecords>,
    format: &'a ThinkingFormat,
    counters: &'a Counters,
    stop: &'a AtomicBool,
    /// Called when the first token is needed, and so never for work that is already stored.
    load: &'a dyn Fn() -> anyhow::Result<Sampler>,
    sampler: Option<Sampler>,
    /// By position.
    items: BTreeMap<u64, Active>,
    /// With the position of the item and the index of the trace.
    pending: HashMap<RequestId, (u64, usize, Pending)>,
    next_id: RequestId,
    finished_since_save: usize,
    writing: Option<JoinHandle<Written>>,
    /// No new request is made.
    closing: bool,
    watch: Option<Watch>,
}

impl<'a> Runner<'a> {
    pub fn new(
        pair: &'a Arc<PairRecords>,
        format: &'a ThinkingFormat,
        counters: &'a Counters,
        stop: &'a AtomicBool,
        load: &'a dyn Fn() -> anyhow::Result<Sampler>,
    ) -> Self {
        Self {
            pair,
            format,
            counters,
            stop,
            load,
            sampler: None,
            items: BTreeMap::new(),
            pending: HashMap::new(),
            next_id: 0,
            finished_since_save: 0,
            writing: None,
            closing: false,
            watch: None,
        }
    }

    /// Makes it fail with [`Broken`](crate::Broken) as soon as the measurement is plainly broken.
    pub fn watched(self, watched: bool) -> Self {
        Self { watch: watched.then(Watch::default), ..self }
    }

    /// Leaves each chosen sample of the shard answered and graded in the store, at every budget.
    /// What was sampled is saved however it ends.
    pub fn run(
        mut self,
        shard: Shard,
        budgets: &[u32],
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<()> {
        let sampled = self.sample(shard, budgets, chosen);
        self.closing = true;
        let drained = self.sampler.as_mut().map(|sampler| sampler.engine.drain());
        let taken = drained.unwrap_or(Ok(Vec::new())).and_then(|progress| self.take(progress));
        self.save_all()?;
        sampled.and(taken)
    }

    fn sample(
        &mut self,
        shard: Shard,
        budgets: &[u32],
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<()> {
        let mut waiting = self.pair.read(shard)?.peekable();
        let (start, mut last_save) = (Instant::now(), Instant::now());
        while waiting.peek().is_some() || !self.items.is_empty() {
            if self.stop.load(Ordering::Relaxed) {
                return Err(Interrupted::default().into());
            }
            let has_room = self.sampler.as_ref().is_none_or(|sampler| sampler.engine.has_room());
            if let Some(open) = waiting.next_if(|_| has_room || self.pending.is_empty()) {
                self.begin(open?, budgets, chosen)?;
            } else if let Some(sampler) = self.sampler.as_mut().filter(|_| !self.pending.is_empty())
            {
                let progress = sampler.engine.step()?;
                self.take(progress)?;
            } else {
                self.start_save()?;
                self.await_save()?;
            }
            self.watch.iter_mut().try_for_each(Watch::check)?;
            let due = last_save.elapsed() >= (start.elapsed() / 2).clamp(SOONEST_SAVE, LATEST_SAVE);
            if due || self.finished_since_save >= MOST_FINISHED {
                self.start_save()?;
                last_save = Instant::now();
            } else if self.writing.as_ref().is_some_and(JoinHandle::is_finished) {
                self.await_save()?;
            }
        }
        Ok(())
    }

    fn begin(
        &mut self,
        open: OpenItem,
        budgets: &[u32],
        chosen: &dyn Fn(&OpenItem, u32) -> bool,
    ) -> anyhow::Result<()> {
        let samples = self.pair.samples().filter(|&sample| chosen(&open, sample));
        self.watch.iter_mut().for_each(|watch| watch.begin_item(samples.clone().count()));
        let traces: Vec<_> =
            samples.flat_map(|s| TraceRun::all(self.pair, &open, s, budgets)).collect();
        let (position, count) = (open.position, traces.len());
        if count > 0 {
            self.items.insert(position, Active { open, traces });
        }
        (0..count).try_for_each(|index| self.advance(position, index))
    }

    fn advance(&mut self, position: u64, index: usize) -> anyhow::Result<()> {
        let active =
            self.items.get_mut(&position).expect("an item stays until its traces are done");
        let trace = &mut active.traces[index];
        for need in trace
            .advance(self.pair, self.format, &mut active.open)
            .into_iter()
            .filter(|_| !self.closing)
        {
            let sampler = match &mut self.sampler {
                Some(sampler) => sampler,
                None => self.sampler.insert((self.load)()?),
            };
            self.next_id += 1;
            let request =
                trace.ask(need, self.next_id, self.pair, self.format, &active.open, sampler)?;
            self.pending.insert(self.next_id, (position, index, request));
        }
        self.watch.iter_mut().for_each(|watch| trace.report_to(watch, self.pair, &active.open));
        if trace.is_idle() {
            self.counters
                .update(|counts| counts.traces_done = counts.traces.min(counts.traces_done + 1));
            self.finished_since_save += usize::from(index + 1 == active.traces.len());
        }
        Ok(())
    }

    fn take(&mut self, all: Vec<Progress>) -> anyhow::Result<()> {
        for progress in all {
            let Some((position, index, request)) = self.pending.get_mut(&progress.id) else {
                continue;
            };
            let (position, index) = (*position, *index);
            let sampler = self.sampler.as_mut().expect("only an engine makes progress");
            let Active { open, traces } =
                self.items.get_mut(&position).expect("a request has its item");
            if traces[index].take(
                request,
                &progress,
                self.format,
                open,
                &sampler.text,
                self.counters,
            )? {
                self.pending.remove(&progress.id);
                sampler.engine.cancel(progress.id);
                self.advance(position, index)?;
            }
        }
        Ok(())
    }

    /// Starts to write all that is unsaved. The engine goes on meanwhile.
    fn start_save(&mut self) -> anyhow::Result<()> {
        self.await_save()?;
        if let Some(Err(error)) = self.sampler.as_mut().map(|sampler| sampler.engine.confirm()) {
            // Another model may have sampled what is unsaved.
            (self.sampler, self.items) = (None, BTreeMap::new());
            self.pending.clear();
            return Err(error);
        }
        let (writer, store) = (self.pair.writer(), &self.pair.store.objects);
        let mut writes = Vec::new();
        let mut saved = Vec::new();
        for (&position, active) in &mut self.items {
            let records = active.open.records.take_unsaved();
            if !records.is_empty() {
                let write = active.open.log.append(&writer, &records)?.write(store.clone());
                writes.push(async move { (position, write.await) });
            } else if active.is_finished() {
                saved.push(position);
            }
        }
        for position in saved {
            self.items.remove(&position);
        }
        self.finished_since_save = 0;
        if !writes.is_empty() {
            let writes = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect();
            self.writing = Some(self.pair.store.runtime.spawn(writes));
        }
        Ok(())
    }

    /// Waits for the last save. An item whose write lost or failed is read again, and carries on from
    /// what the store holds.
    fn await_save(&mut self) -> anyhow::Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        let mut failure = None;
        for (position, won) in self.pair.store.runtime.block_on(writing)? {
            let settled = match won {
                Ok(true) => continue,
                Ok(false) => self.adopt(position),
                Err(error) => Err(error),
            };
            if let Err(error) = settled {
                // Its log's end is unknown, so nothing more can be written for it.
                self.cancel(position);
                self.items.remove(&position);
                failure.get_or_insert(error);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    fn adopt(&mut self, position: u64) -> anyhow::Result<()> {
        self.cancel(position);
        let active = self.items.get_mut(&position).expect("an item stays until its write has won");
        let read = self.pair.read_item(position, active.open.item.clone());
        let ours = std::mem::replace(&mut active.open, self.pair.store.runtime.block_on(read)?);
        active.open.records.carry_on(ours.records);
        active.traces.iter_mut().for_each(TraceRun::reset);
        (0..active.traces.len()).try_for_each(|index| self.advance(position, index))
    }

    fn cancel(&mut self, position: u64) {
        for (id, _) in self.pending.extract_if(|_, (item, ..)| *item == position) {
            self.sampler.iter_mut().for_each(|sampler| sampler.engine.cancel(id));
        }
    }

    fn save_all(&mut self) -> anyhow::Result<()> {
        loop {
            self.start_save()?;
            if self.writing.is_none() {
                return Ok(());
            }
        }
    }
}
