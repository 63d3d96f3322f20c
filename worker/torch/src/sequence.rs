//! A request, and how far the engine has got with it.

use thinkcap_engine::{Progress, Request, Token};

use crate::batch::{Batch, Draw, PAGE, PageId, Span};
use crate::draft::{Part, Source};

pub struct Sequence {
    /// Its context grows, and its `max_new` shrinks, by each token that is sampled.
    pub request: Request,
    pub source: Source,
    pub table: Vec<PageId>,
    /// How many tokens have their keys and values in `table`.
    pub cached: usize,
    /// How many more the batch in progress reads, before the draft.
    pub reading: usize,
    pub draft: Vec<Token>,
    /// How many tokens the drafter has seen.
    pub taught: usize,
    /// It found no room, or lost it, and now waits its turn.
    pub queued: bool,
}

impl Sequence {
    pub fn new(request: Request) -> Self {
        Self {
            source: Source::of(&request),
            request,
            table: Vec::new(),
            cached: 0,
            reading: 0,
            draft: Vec::new(),
            taught: 0,
            queued: false,
        }
    }

    pub fn tokens(&self) -> &[Token] {
        &self.request.context
    }

    pub fn unread(&self) -> usize {
        self.tokens().len() - self.cached
    }

    /// How many more pages it needs for the tokens that it has.
    pub fn pages_short(&self) -> usize {
        self.tokens().len().div_ceil(PAGE).saturating_sub(self.table.len())
    }

    /// How many more pages it is likely to need soon.
    pub fn claim(&self) -> usize {
        self.request.likely_length().div_ceil(PAGE) - self.table.len()
    }

    /// Whether the batch in progress reads its last token, and so draws the next.
    pub fn draws(&self) -> bool {
        self.reading == self.unread()
    }

    pub fn part(&self) -> Part<'_> {
        // One token is drawn after the draft, so the draft leaves room for it.
        let room = if self.draws() { self.request.max_new as usize - 1 } else { 0 };
        let text = &self.tokens()[..self.cached + self.reading];
        Part { source: self.source, text, rows: self.reading, room }
    }

    /// Its table must have the pages for what it reads, and for its draft.
    pub fn add_to(&self, batch: &mut Batch) {
        let (first, end) = (batch.tokens.len(), self.cached + self.reading);
        batch.tokens.extend(self.tokens()[self.cached..end].iter().chain(&self.draft));
        let rows = first..batch.tokens.len();
        if self.draws() {
            let Request { sampling, stream, .. } = self.request;
            let places = (first + self.reading - 1..rows.end).zip(end..);
            batch.draws.extend(places.map(|(row, position)| Draw {
                row,
                sampling,
                stream,
                position,
            }));
        }
        batch.spans.push(Span { rows, position: self.cached, table: batch.tables.len() });
        batch.tables.extend(&self.table);
    }

    /// Takes its draws, up to the first that is not the drafted token or that ends the request. The
    /// draws after that one followed a text that never came to be.
    pub fn accept(&mut self, drawn: &[Token]) -> Progress {
        let Request { id, context, max_new, stop, .. } = &mut self.request;
        let right = self.draft.drain(..).zip(drawn);
        let kept =
            right.take_while(|&(drafted, &token)| drafted == token && !stop.contains(&token));
        let tokens = drawn[..=kept.count()].to_vec();
        context.extend(&tokens);
        *max_new -= tokens.len() as u32;
        let finished = *max_new == 0 || stop.contains(&tokens[tokens.len() - 1]);
        Progress { id: *id, tokens, finished }
    }
}
