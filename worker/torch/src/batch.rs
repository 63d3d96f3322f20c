//! What the scheduler asks of a device: one pass of the decoder over tokens of many sequences.

use std::ops::Range;

use anyhow::Result;
use thinkcap_engine::{Sampling, Token};

use crate::random::draw_seed;

/// The number of tokens whose keys and values share a page.
pub const PAGE: usize = 32;

/// The index of a page in a device's KV cache.
pub type PageId = u32;

/// Tokens of many sequences, end to end, with no padding. A token's index here is its row.
#[derive(Default)]
pub struct Batch {
    /// Pages to copy first, from and to, in this order.
    pub copies: Vec<(PageId, PageId)>,
    pub tokens: Vec<Token>,
    pub spans: Vec<Span>,
    /// The spans' page tables, end to end.
    pub tables: Vec<PageId>,
    pub draws: Vec<Draw>,
}

/// Consecutive tokens of one sequence. No other span reads or writes the pages that they fall in.
pub struct Span {
    pub rows: Range<usize>,
    /// The first token's position. The cache holds the keys and values of all before it.
    pub position: usize,
    /// Where the sequence's pages begin in [`Batch::tables`].
    pub table: usize,
}

impl Span {
    pub fn position_of(&self, row: usize) -> usize {
        self.position + row - self.rows.start
    }

    /// The sequence's length once this span is read.
    pub fn end(&self) -> usize {
        self.position + self.rows.len()
    }
}

/// A token to draw from the logits after `row`.
pub struct Draw {
    pub row: usize,
    pub sampling: Sampling,
    pub stream: u64,
    /// Where in its sequence the token will stand.
    pub position: usize,
}

impl Draw {
    /// Seeds the random numbers of this draw alone.
    pub fn seed(&self) -> u64 {
        draw_seed(self.stream, self.position)
    }
}

/// How much work a device takes on.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub pages: usize,
    /// The most tokens in a batch.
    pub rows: usize,
    /// The most sequences in a batch. Never above `rows`.
    pub sequences: usize,
    /// The longest sequence that the model allows.
    pub context_length: usize,
    pub vocab: usize,
}

/// A rough model of a step's time, by which drafts are sized. The unit is the arithmetic of one row
/// with all the weights. Reading and arithmetic overlap, so the longer of them counts most.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    pub read_weights: f32,
    /// The share of a row's work that overlaps no reading, such as its draw.
    pub serial_share: f32,
    /// For each token of context: reading its keys and values, and one row's arithmetic with them.
    pub read_token: f32,
    pub attend_token: f32,
    /// How many rows of one sequence share a reading of its keys and values.
    pub rows_in_a_read: usize,
}

impl Costs {
    pub fn weights(&self, rows: usize) -> f32 {
        let serial = self.serial_share * rows as f32;
        serial + self.read_weights.hypot(rows as f32 - serial)
    }

    pub fn attention(&self, context: usize, rows: usize) -> f32 {
        let reading = self.read_token * rows.div_ceil(self.rows_in_a_read) as f32;
        context as f32 * reading.hypot(self.attend_token * rows as f32)
    }
}

/// A model and its KV cache on one device.
pub trait Decoder: Send {
    fn capacity(&self) -> Capacity;

    fn costs(&self) -> Costs;

    /// Runs the batch and returns a token for each draw, or `None` where the logits were not
    /// numbers. It calls `meanwhile` once, when it would otherwise wait for the device.
    fn run(&mut self, batch: &Batch, meanwhile: &mut dyn FnMut()) -> Result<Vec<Option<Token>>>;

    /// The logits behind one draw of the last batch.
    fn logits(&self, draw: usize) -> Result<Vec<f32>>;
}
