//! Keeps an engine full of the traces of one model's pairs, and saves them as it goes.

mod save;

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, Ordering};

use thinkcap_engine::{Progress, RequestId};
use thinkcap_store::{OpenItem, PairRecords};

use self::save::Saves;
use crate::trace::{Pending, Sampler, TraceRun};
use crate::{Broken, Counters, Order, ThinkingFormat};

/// The worker was told to stop, and has saved all of its work.
#[derive(Debug, Default, thiserror::Error)]
#[error("stopped by a signal, with all work saved")]
pub struct Interrupted {
    /// The thinking tokens that the campaign has now sampled for each pair, unless it added none.
    pub sampled: Vec<u64>,
}

/// Loads the model of a pair. It is called when the first token is needed, and so never for work that
/// is already stored.
pub type Load<'a> = &'a dyn Fn(&PairRecords, &ThinkingFormat) -> anyhow::Result<Sampler>;

/// Gives the order that follows the one at an index, once that one is all in the store.
pub type Then<'a, 'b> = &'b mut dyn FnMut(usize) -> anyhow::Result<Option<Order<'a>>>;

/// The index of an item's order, and its position in its benchmark.
type Place = (usize, u64);

struct Active {
    open: OpenItem,
    traces: Vec<TraceRun>,
}

fn log_name(open: &OpenItem) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(open.log.folder())
}

pub struct Runner<'a, 'o> {
    orders: Vec<Order<'o>>,
    counters: &'a Counters,
    stop: &'a AtomicBool,
    load: Load<'a>,
    sampler: Option<Sampler>,
    items: BTreeMap<Place, Active>,
    /// Who last began each item's log, by a hash of its name. Benchmarks that overlap share logs.
    logs: HashMap<u64, Place>,
    /// With the index of the trace.
    pending: HashMap<RequestId, (Place, usize, Pending)>,
    next_id: RequestId,
    saves: Saves,
    /// No new request is made.
    closing: bool,
}

impl<'a, 'o> Runner<'a, 'o> {
    /// The orders are for different pairs of one model.
    pub fn new(
        orders: Vec<Order<'o>>,
        counters: &'a Counters,
        stop: &'a AtomicBool,
        load: Load<'a>,
    ) -> Self {
        Self {
            orders,
            counters,
            stop,
            load,
            sampler: None,
            items: BTreeMap::new(),
            logs: HashMap::new(),
            pending: HashMap::new(),
            next_id: 0,
            saves: Saves::new(),
            closing: false,
        }
    }

    /// Leaves every order answered and graded in the store. They share one batch, and an order's
    /// successor joins it while the others go on. What was sampled is saved however it ends.
    pub fn run(mut self, then: Then<'o, '_>) -> anyhow::Result<()> {
        let sampled = self.sample(then);
        self.closing = true;
        let drained = self.sampler.as_mut().map(|sampler| sampler.engine.drain());
        let taken = drained.unwrap_or(Ok(Vec::new())).and_then(|progress| self.take(progress));
        self.save_all()?;
        sampled.and(taken)
    }

    fn sample(&mut self, then: Then<'o, '_>) -> anyhow::Result<()> {
        while self.orders.iter().any(|order| !order.is_done) {
            if self.stop.load(Ordering::Relaxed) {
                return Err(Interrupted::default().into());
            }
            let has_room = self.sampler.as_ref().is_none_or(|sampler| sampler.engine.has_room());
            if let Some(index) = self.orders.iter_mut().position(Order::is_sampled) {
                self.save_all()?;
                // An item whose write lost may have more to sample.
                if self.orders[index].active == 0 {
                    match then(index)? {
                        Some(next) => self.orders[index] = next,
                        None => self.orders[index].is_done = true,
                    }
                }
            } else if (has_room || self.pending.is_empty())
                && let Some((index, open)) = self.next_item()
            {
                self.begin(index, open?)?;
            } else if let Some(sampler) = self.sampler.as_mut().filter(|_| !self.pending.is_empty())
            {
                let progress = sampler.engine.step()?;
                self.take(progress)?;
            } else {
                self.save_all()?;
            }
            for (order, Order { watch, .. }) in self.orders.iter_mut().enumerate() {
                if let Some(breakage) = watch.as_mut().and_then(|watch| watch.check()) {
                    return Err(Broken { order, breakage }.into());
                }
            }
            self.save_if_due()?;
        }
        Ok(())
    }

    /// The item that is likeliest to think long, so that the batch does not end on a few long traces.
    /// One that another order is sampling waits, or its tokens would be paid for twice.
    fn next_item(&mut self) -> Option<(usize, anyhow::Result<OpenItem>)> {
        let orders = self.orders.iter_mut().enumerate();
        let is_held = |open| {
            self.logs.get(&log_name(open)).is_some_and(|place| self.items.contains_key(place))
        };
        let guesses = orders.filter_map(|(index, order)| {
            let (guess, open) = order.items.peek()?;
            (!open.as_ref().is_ok_and(is_held)).then_some((index, *guess))
        });
        let (index, _) = guesses.min_by(|left, right| right.1.total_cmp(&left.1))?;
        Some((index, self.orders[index].items.next()?.1))
    }

    fn begin(&mut self, index: usize, mut open: OpenItem) -> anyhow::Result<()> {
        self.counters.tick();
        let is_alone = self.orders.len() == 1;
        let Order { pair, budgets, chosen, watch, active, .. } = &mut self.orders[index];
        if !is_alone
            && self
                .logs
                .insert(log_name(&open), (index, open.position))
                .is_some_and(|last| last.0 != index)
        {
            // It may have been read before the other order's tokens were saved.
            open = pair.store.runtime.block_on(pair.read_item(open.position, open.item))?;
        }
        let samples = pair.samples().filter(|&sample| chosen(&open, sample));
        watch.iter_mut().for_each(|watch| watch.begin_item(samples.clone().count()));
        let traces: Vec<_> = samples.flat_map(|s| TraceRun::all(pair, &open, s, budgets)).collect();
        let (place, count) = ((index, open.position), traces.len());
        if count > 0 {
            *active += 1;
            self.items.insert(place, Active { open, traces });
        }
        (0..count).try_for_each(|index| self.advance(place, index))
    }

    fn advance(&mut self, place: Place, index: usize) -> anyhow::Result<()> {
        let Order { pair, format, watch, pending, .. } = &mut self.orders[place.0];
        let Active { open, traces } =
            self.items.get_mut(&place).expect("an item stays until its traces are done");
        let (is_last, trace) = (index + 1 == traces.len(), &mut traces[index]);
        for need in trace.advance(pair, format, open).into_iter().filter(|_| !self.closing) {
            let sampler = match &mut self.sampler {
                Some(sampler) => sampler,
                None => self.sampler.insert((self.load)(pair, format)?),
            };
            self.next_id += 1;
            let request = trace.ask(need, self.next_id, pair, format, open, sampler)?;
            self.pending.insert(self.next_id, (place, index, request));
            *pending += 1;
        }
        watch.iter_mut().for_each(|watch| trace.report_to(watch, pair, open));
        if trace.is_idle() {
            self.counters
                .update(|counts| counts.traces_done = counts.traces.min(counts.traces_done + 1));
            self.saves.finished += usize::from(is_last);
        }
        Ok(())
    }

    fn take(&mut self, all: Vec<Progress>) -> anyhow::Result<()> {
        for progress in all {
            let Some((place, index, request)) = self.pending.get_mut(&progress.id) else {
                continue;
            };
            let (place, index) = (*place, *index);
            let Order { format, pending, .. } = &mut self.orders[place.0];
            let Sampler { engine, text, .. } =
                self.sampler.as_mut().expect("only an engine makes progress");
            let Active { open, traces } =
                self.items.get_mut(&place).expect("a request has its item");
            if traces[index].take(request, &progress, format, open, text, self.counters)? {
                self.pending.remove(&progress.id);
                *pending -= 1;
                engine.cancel(progress.id);
                self.advance(place, index)?;
            }
        }
        Ok(())
    }

    fn cancel(&mut self, place: Place) {
        for (id, _) in self.pending.extract_if(|_, (item, ..)| *item == place) {
            self.orders[place.0].pending -= 1;
            self.sampler.iter_mut().for_each(|sampler| sampler.engine.cancel(id));
        }
    }

    fn remove(&mut self, place: Place) {
        self.cancel(place);
        self.orders[place.0].active -= usize::from(self.items.remove(&place).is_some());
    }
}
