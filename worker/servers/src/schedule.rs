//! Which requests the server is working on, and which wait. No I/O and no clock.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use thinkcap_engine::{Request, RequestId, Token};

use crate::protocol::Limits;

/// vLLM's usual limit on sequences in a batch. More would only wait in the server.
const MOST_OPEN: usize = 256;
/// A full server queues what it is sent. No trace begins while this many have had no token yet.
const MOST_UNHEARD: usize = 32;

pub struct Schedule {
    limits: Limits,
    runs: BTreeMap<RequestId, Run>,
}

/// A request that has not finished. Its context grows and its `max_new` shrinks as it goes.
struct Run {
    request: Request,
    open: bool,
    heard: bool,
    /// It was opened with the size of the server's cache in mind.
    fitted: bool,
}

impl Run {
    /// The cache that it is likely to take before it ends.
    fn demand(&self) -> usize {
        self.request.context.len()
            + if self.request.brief { 0 } else { self.request.max_new as usize }
    }

    /// Whether this is an answer that was branched off the other's whole context.
    fn branches_from(&self, other: &Run) -> bool {
        self.request.brief
            && !other.request.brief
            && self.request.context.starts_with(&other.request.context)
    }
}

impl Schedule {
    pub fn new(limits: Limits) -> Self {
        Self { limits, runs: BTreeMap::new() }
    }

    pub fn context(&self) -> usize {
        self.limits.context
    }

    pub fn has_room(&self) -> bool {
        // An answer is over in a few tokens, so it keeps no trace from starting.
        let unheard = self.runs.values().filter(|run| !run.heard && !run.request.brief).count();
        self.runs.len() < self.limits.slots.unwrap_or(MOST_OPEN)
            && unheard < MOST_UNHEARD
            && self.runs.values().map(Run::demand).sum::<usize>() <= self.cache()
    }

    /// The part of the server's cache that we fill. The rest keeps the traces that are between two
    /// requests.
    fn cache(&self) -> usize {
        self.limits.cache.map_or(usize::MAX, |tokens| tokens - tokens / 10)
    }

    /// The cache that is kept for an open request. Slots that outgrow theirs all fail, where other
    /// servers leave time to pause a stream.
    fn claim(&self, Run { request, .. }: &Run) -> usize {
        match self.limits.slots {
            Some(_) => request.context.len() + request.max_new as usize,
            // An answer shares its trace's cache.
            None if request.brief => 0,
            None => request.likely_length(),
        }
    }

    pub fn submit(&mut self, request: Request) {
        self.runs.insert(request.id, Run { request, open: false, heard: false, fitted: false });
    }

    pub fn remove(&mut self, id: RequestId) {
        self.runs.remove(&id);
    }

    /// The streams to close now, because the open ones have outgrown the cache. The shortest wait,
    /// as they have the least to read again.
    pub fn pause(&mut self) -> Vec<RequestId> {
        let cache = self.cache();
        let thinking = self.runs.values_mut().filter(|run| run.open && !run.request.brief);
        let mut open: Vec<_> = thinking.collect();
        open.sort_by_key(|run| Reverse(run.request.context.len()));
        let (mut tokens, mut paused) = (0, Vec::new());
        for (index, run) in open.into_iter().enumerate() {
            tokens += run.request.context.len();
            if index > 0 && tokens > cache {
                run.open = false;
                paused.push(run.request.id);
            }
        }
        paused
    }

    /// The requests to open now. Answers go first, while their prefix is cached, and then the longest
    /// contexts, so that what has begun is never pushed out of the cache by what has not.
    pub fn dispatch(&mut self) -> Vec<Request> {
        let (open, mut waiting): (Vec<_>, Vec<_>) = self.runs.values().partition(|run| run.open);
        waiting.sort_by_key(|run| Reverse((run.request.brief, run.request.context.len())));
        let mut tokens: usize = open.iter().map(|run| self.claim(run)).sum();
        let mut requests = Vec::new();
        for run in waiting {
            // In another slot, the trace would be read again from its start.
            let in_slots = self.limits.slots.is_some();
            if in_slots && self.runs.values().any(|other| other.branches_from(run)) {
                continue;
            }
            let (claim, count) = (self.claim(run), open.len() + requests.len());
            tokens += claim;
            if count >= self.limits.slots.unwrap_or(MOST_OPEN)
                || (count > 0 && claim > 0 && tokens > self.cache())
            {
                break;
            }
            requests.push(run.request.clone());
        }
        let fitted = self.limits.cache.is_some();
        for request in &requests {
            self.runs.entry(request.id).and_modify(|run| (run.open, run.fitted) = (true, fitted));
        }
        requests
    }

    pub fn receive(&mut self, id: RequestId, tokens: &[Token]) {
        if let Some(run) = self.runs.get_mut(&id) {
            run.request.context.extend(tokens);
            run.request.max_new -= tokens.len() as u32;
            run.heard = true;
        }
    }

    /// Puts back a request that the server dropped because its slots share one context. False if
    /// that is no news: it was opened with that in mind, so opening it again will not help.
    pub fn overflowed(&mut self, id: RequestId) -> bool {
        self.limits.cache.get_or_insert(self.limits.context);
        self.runs.get_mut(&id).is_none_or(|run| {
            run.open = false;
            !run.fitted
        })
    }
}

#[cfg(test)]
mod tests;
