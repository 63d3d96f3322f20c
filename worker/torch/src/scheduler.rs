//! Continuous batching: which sequences run, and which of their tokens make up the next batch.
//!
//! A sequence is admitted when the cache has room for it and all that are running to grow for a
//! good while. One that follows on from what is cached goes first and needs no such room, because
//! its pages would be lost while it waited. If the sequences outgrow the cache, the shortest gives
//! up its pages and waits; it later reads again only those that were reused in the meantime.

use std::collections::VecDeque;

use thinkcap_engine::{Progress, Request, RequestId, Token};

use crate::batch::{Batch, Capacity, PAGE, PageId};
use crate::draft::Drafter;
use crate::pages::{Pages, common_length};
use crate::sequence::Sequence;

/// A sequence follows on from the cache if it has no more than this left to read, such as a forced
/// close.
const SHORT_READ: usize = 64;
/// A sequence waits for another to read their common prefix if that saves more tokens than this.
const WORTH_WAITING: usize = 8;

/// What the engine has done so far, in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Tokens that went through the model, drafts included.
    pub computed: u64,
    pub sampled: u64,
    pub drafted: u64,
    /// The sampled tokens that took no step of their own, because the draft before them was right.
    pub accepted: u64,
    /// How many times a running sequence had to give up its pages.
    pub preemptions: u64,
}

pub struct Scheduler {
    capacity: Capacity,
    pages: Pages,
    drafter: Option<Drafter>,
    running: Vec<Sequence>,
    waiting: VecDeque<Sequence>,
    pub work: Work,
}

impl Scheduler {
    pub fn new(capacity: Capacity, drafter: Option<Drafter>) -> Self {
        let pages = Pages::new(capacity.pages);
        Self {
            capacity,
            pages,
            drafter,
            running: Vec::new(),
            waiting: VecDeque::new(),
            work: Work::default(),
        }
    }

    /// New traces fill only half of the batch, because each may branch into an answer and a
    /// continuation.
    pub fn has_room(&self) -> bool {
        let sequences = self.running.len() + self.waiting.len();
        let claims =
            || self.running.iter().chain(&self.waiting).map(Sequence::claim).sum::<usize>();
        sequences == 0
            || (sequences < self.capacity.sequences / 2 && claims() < self.pages.available())
    }

    /// The request's context and new tokens must fit in the cache.
    pub fn submit(&mut self, request: Request) {
        self.waiting.push_back(Sequence::new(request));
    }

    pub fn cancel(&mut self, id: RequestId) {
        self.waiting.retain(|sequence| sequence.request.id != id);
        for sequence in self.running.extract_if(.., |sequence| sequence.request.id == id) {
            self.pages.release(sequence.table);
        }
    }

    /// The next batch, which is empty only when there is nothing to do. [`Self::finish`] must
    /// follow.
    pub fn plan(&mut self) -> Batch {
        let mut batch = Batch::default();
        self.preempt();
        self.admit(&mut batch.copies);
        // Every sequence gets one row, and those that are still reading their context share the
        // rest.
        let mut spare_rows = self.capacity.rows - self.running.len();
        for sequence in &mut self.running {
            sequence.reading = sequence.unread().min(1 + spare_rows);
            spare_rows -= sequence.reading - 1;
            while sequence.table.len() * PAGE < sequence.cached + sequence.reading {
                self.pages.grow(&mut sequence.table);
            }
        }
        self.draft(spare_rows);
        self.running.iter().for_each(|sequence| sequence.add_to(&mut batch));
        batch
    }

    /// Drafts take only the rows and the pages that nothing else needs in this batch.
    fn draft(&mut self, spare_rows: usize) {
        let Some(drafter) = &mut self.drafter else { return };
        let parts: Vec<_> = self.running.iter().map(Sequence::part).collect();
        let drafts = drafter.draft(&parts, spare_rows);
        for (sequence, mut draft) in self.running.iter_mut().zip(drafts) {
            let end = sequence.cached + sequence.reading;
            while sequence.table.len() * PAGE < end + draft.len() && self.pages.available() > 0 {
                self.pages.grow(&mut sequence.table);
            }
            draft.truncate(sequence.table.len() * PAGE - end);
            self.work.drafted += draft.len() as u64;
            sequence.draft = draft;
        }
    }

    /// Shows the drafter what the planned batch reads. It can do so while the batch runs.
    pub fn teach_drafter(&mut self) {
        let Some(drafter) = &mut self.drafter else { return };
        for sequence in &mut self.running {
            let (text, end) = (sequence.tokens(), sequence.cached + sequence.reading);
            for at in sequence.taught..end {
                drafter.predictor.learn(sequence.source, &text[..at], text[at]);
            }
            sequence.taught = sequence.taught.max(end);
        }
    }

    /// Takes the tokens that were drawn for the planned batch, and reports them in the same order.
    pub fn finish(&mut self, mut drawn: &[Token]) -> Vec<Progress> {
        let mut all = Vec::new();
        self.running.retain_mut(|sequence| {
            let (start, rows) = (sequence.cached, sequence.reading + sequence.draft.len());
            let progress = sequence.draws().then(|| {
                let own = drawn.split_off(..=sequence.draft.len());
                sequence.accept(own.expect("the decoder returns a token for each draw"))
            });
            let sampled = progress.as_ref().map_or(0, |progress| progress.tokens.len());
            let accepted = sampled.saturating_sub(1);
            self.work.computed += rows as u64;
            self.work.sampled += sampled as u64;
            self.work.accepted += accepted as u64;

            sequence.cached += sequence.reading + accepted;
            let Sequence { request, table, cached, .. } = sequence;
            self.pages.trim(table, *cached);
            self.pages.record(table, &request.context[..*cached], start);
            let finished = progress.as_ref().is_some_and(|progress| progress.finished);
            if finished {
                self.pages.release(std::mem::take(table));
            }
            all.extend(progress);
            !finished
        });
        all
    }

    fn preempt(&mut self) {
        while self.total(Sequence::pages_short) > self.pages.available() {
            let shortest =
                (0..self.running.len()).rev().min_by_key(|&index| self.running[index].cached);
            let mut sequence = self
                .running
                .remove(shortest.expect("only a running sequence can be short of pages"));
            self.pages.release(std::mem::take(&mut sequence.table));
            (sequence.cached, sequence.queued) = (0, true);
            self.waiting.push_front(sequence);
            self.work.preemptions += 1;
        }
    }

    fn admit(&mut self, copies: &mut Vec<(PageId, PageId)>) {
        let (mut next, mut blocked) = (0, false);
        while let Some(sequence) = self.waiting.get(next)
            && self.running.len() < self.capacity.sequences
        {
            if blocked && sequence.queued {
                next += 1;
                continue;
            }
            if self.total(Sequence::unread) >= self.capacity.rows {
                break;
            }
            // The last token is always read, because its logits are not kept.
            let reusable = &sequence.tokens()[..sequence.tokens().len() - 1];
            let prefix = self.pages.find(reusable);
            let follows_on =
                !sequence.queued && reusable.len() - prefix.length < SHORT_READ.min(prefix.length);
            let need = if follows_on { Sequence::pages_short } else { Sequence::claim };
            let fits = self.total(need) + need(sequence) - self.pages.shared(&prefix)
                <= self.pages.available();
            if self.is_being_read(reusable, prefix.length + WORTH_WAITING) {
                next += 1;
            } else if fits && (follows_on || !blocked) {
                let mut sequence = self.waiting.remove(next).expect("it was just looked at");
                sequence.cached = prefix.length;
                // Whoever read these tokens showed them to the drafter.
                sequence.taught = sequence.taught.max(prefix.length);
                sequence.table = self.pages.hold(prefix, copies);
                self.running.push(sequence);
            } else {
                (self.waiting[next].queued, blocked) = (true, true);
            }
        }
    }

    fn total(&self, measure: fn(&Sequence) -> usize) -> usize {
        self.running.iter().map(measure).sum()
    }

    /// Whether a running sequence is about to read more than `length` of these tokens.
    fn is_being_read(&self, tokens: &[Token], length: usize) -> bool {
        let mut readers = self.running.iter().filter(|other| other.unread() > 1);
        tokens.len() > length && readers.any(|other| common_length(other.tokens(), tokens) > length)
    }
}
