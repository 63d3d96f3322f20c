//! Attention on the CPU: a batch's keys and values go into the cache, and its queries are cut into
//! tiles.

use std::cell::RefCell;
use std::ops::Range;

use anyhow::Result;

use super::buffer::{Buffer, Disjoint};
use super::cache::{History, Layout};
use super::kernel::{Precision, TILE, best_tile};
use super::matrix::{FETCH_COST, padded};
use super::pool::Pool;
use super::softmax::Softmax;
use super::vector::{normalise, rotate, widest};
use crate::batch::{Batch, PAGE, Span};
use crate::model::{Config, LARGEST_HEAD};

/// Storing a key and a value touches many cache lines: about this many multiplications for each
/// dimension.
const STORE_COST: usize = 1000;

thread_local! {
    static SOFTMAX: RefCell<Box<Softmax>> = RefCell::new(Box::new(Softmax::new()));
}

/// One layer's queries, keys and values for a batch, before their norms and rotation.
pub struct Projected<'a> {
    pub batch: &'a Batch,
    pub layer: usize,
    /// Rows are [`padded`].
    pub qkv: &'a [f32],
    pub query_norm: Option<&'a [f32]>,
    pub key_norm: Option<&'a [f32]>,
}

/// Up to [`TILE`] queries of one span that share a key head. A span's queries for that head are
/// numbered by token, and then by their place in the group.
struct Tile {
    span: usize,
    head: usize,
    queries: Range<usize>,
}

pub struct Attention {
    config: Config,
    layout: Layout,
    cache: Buffer<u32>,
    /// For each position so far, the cosines and then the sines of its rotation.
    turns: Vec<f32>,
    tiles: Vec<Tile>,
    cost: usize,
}

impl Attention {
    pub fn new(config: &Config, layout: Layout, pages: usize) -> Result<Self> {
        let cache = Buffer::new(pages * layout.page)?;
        Ok(Self {
            config: config.clone(),
            layout,
            cache,
            turns: Vec::new(),
            tiles: Vec::new(),
            cost: 0,
        })
    }

    /// Does what all layers of a batch have in common.
    pub fn prepare(&mut self, batch: &Batch) {
        let Config { rope, head_width, kv_heads, .. } = &self.config;
        let page = self.layout.page;
        for &(from, to) in &batch.copies {
            self.cache
                .copy_within(from as usize * page..(from as usize + 1) * page, to as usize * page);
        }
        for position in
            self.turns.len() / head_width..batch.spans.iter().map(Span::end).max().unwrap_or(0)
        {
            let angles = rope.frequencies.iter().map(|frequency| position as f32 * frequency);
            self.turns.extend(
                angles
                    .clone()
                    .map(f32::cos)
                    .chain(angles.map(f32::sin))
                    .map(|x| x * rope.amplitude),
            );
        }
        let size = best_tile(self.layout.precision);
        self.tiles.clear();
        self.cost = 0;
        for (index, span) in batch.spans.iter().enumerate() {
            let queries = span.rows.len() * self.config.group();
            self.cost += (queries + FETCH_COST) * kv_heads * span.end() * head_width * 4;
            for head in 0..*kv_heads {
                let tile =
                    |first| Tile { span: index, head, queries: first..queries.min(first + size) };
                self.tiles.extend((0..queries).step_by(size).map(tile));
            }
        }
    }

    /// Writes what the batch's queries attend to, as rows of `stride` words. [`Self::store`] comes
    /// first.
    pub fn run(&self, pool: &Pool, input: &Projected, results: &mut [u32], stride: usize) {
        let results = Disjoint::new(results);
        pool.run(self.tiles.len(), self.cost, &|index| {
            SOFTMAX.with_borrow_mut(|softmax| {
                widest(
                    #[inline(always)]
                    || self.attend(input, &self.tiles[index], softmax, &results, stride),
                );
            });
        });
    }

    /// Adds the batch's keys and values to the cache.
    pub fn store(&mut self, pool: &Pool, input: &Projected) {
        let Self { config, layout, turns, .. } = self;
        let (batch, width, cache) =
            (input.batch, config.head_width, Disjoint::new(&mut self.cache));
        let cost = batch.tokens.len() * config.kv_heads * width * STORE_COST;
        pool.run(batch.spans.len() * config.kv_heads, cost, &|task| {
            let (span, head) = (&batch.spans[task / config.kv_heads], task % config.kv_heads);
            widest(
                #[inline(always)]
                || {
                    let key = &mut [0; LARGEST_HEAD][..layout.precision.words(width)];
                    for row in span.rows.clone() {
                        let position = span.position_of(row);
                        let (raw, turn) = (
                            input.head(config, row, config.heads + head),
                            &turns[position * width..][..width],
                        );
                        place(raw, input.key_norm, turn, config, layout.precision, key);
                        let page = batch.tables[span.table + position / PAGE];
                        // SAFETY: a span writes to pages of its own, and each of its tasks to one
                        // head.
                        let block = unsafe {
                            cache.part(layout.block_start(page, input.layer, head), layout.block)
                        };
                        let value = input.head(config, row, config.heads + config.kv_heads + head);
                        layout.store(block, position % PAGE, key, value);
                    }
                },
            );
        });
    }

    #[inline(always)]
    fn attend(
        &self,
        input: &Projected,
        tile: &Tile,
        softmax: &mut Softmax,
        results: &Disjoint<u32>,
        stride: usize,
    ) {
        let (config, layout, span) = (&self.config, self.layout, &input.batch.spans[tile.span]);
        let (group, width, count) = (config.group(), config.head_width, tile.queries.len());
        let depth = layout.precision.words(width);
        let (mut lengths, mut places) = ([0; TILE], [0; TILE]);
        for (index, query) in tile.queries.clone().enumerate() {
            let (row, head) = (span.rows.start + query / group, tile.head * group + query % group);
            let (raw, turn) = (
                input.head(config, row, head),
                &self.turns[span.position_of(row) * width..][..width],
            );
            place(
                raw,
                input.query_norm,
                turn,
                config,
                layout.precision,
                &mut softmax.queries[index],
            );
            (lengths[index], places[index]) =
                (span.position_of(row) + 1, row * stride + head * depth);
        }
        let table = &input.batch.tables[span.table..][..lengths[count - 1].div_ceil(PAGE)];
        let history =
            History { layout, cache: &self.cache, table, layer: input.layer, head: tile.head };
        softmax.attend(&history, &lengths[..count], width);
        for (index, &start) in places[..count].iter().enumerate() {
            // SAFETY: each query belongs to one tile.
            softmax.result(index, &history, unsafe { results.part(start, depth) });
        }
    }
}

impl Projected<'_> {
    /// Heads are numbered through the queries, then the keys, then the values.
    #[inline(always)]
    fn head(&self, config: &Config, row: usize, head: usize) -> &[f32] {
        &self.qkv[row * padded(config.qkv_width()) + head * config.head_width..]
            [..config.head_width]
    }
}

/// Gives a query or a key its norm and its position.
#[inline(always)]
fn place(
    raw: &[f32],
    norm: Option<&[f32]>,
    turn: &[f32],
    config: &Config,
    precision: Precision,
    words: &mut [u32],
) {
    let head = &mut [0.0; LARGEST_HEAD][..raw.len()];
    head.copy_from_slice(raw);
    if let Some(weights) = norm {
        normalise(head, weights, config.norm_epsilon);
    }
    rotate(head, turn);
    precision.store(head, words);
}
