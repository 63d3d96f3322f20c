//! A batch as the tables of 32-bit words that the kernels read, in one piece so that it is one
//! upload.

use crate::batch::{Batch, Capacity, PAGE};
use crate::model::Config;

/// The most queries that one warp attends for.
pub const TILE: usize = 16;
/// Attention is cut into parts for about this many warps: a few times what a large GPU runs at
/// once.
const WANTED_WARPS: usize = 4096;
const LEAST_PAGES_IN_A_PART: usize = 2;
const MOST_PARTS_IN_A_TILE: usize = 64;

/// One of the tables.
#[derive(Clone, Copy)]
pub struct Table {
    /// Its offset in [`Tables::words`].
    pub start: usize,
    pub entries: usize,
}

/// The entries are the structs of the same names in the `.cu` files.
pub struct Tables {
    pub words: Vec<u32>,
    pub tokens: Table,
    /// The numbers of all rows, and of those that are drawn from.
    pub all_rows: Table,
    pub drawn_rows: Table,
    pub copies: Table,
    pub pages: Table,
    pub places: Table,
    pub tiles: Table,
    pub parts: Table,
    pub draws: Table,
    /// The most queries in any tile.
    pub widest_tile: usize,
}

/// The most parts that any batch can have.
pub fn most_parts(config: &Config, capacity: Capacity) -> usize {
    capacity.rows * config.group() / TILE
        + capacity.sequences
        + WANTED_WARPS.div_ceil(config.kv_heads)
}

impl Tables {
    pub fn new(config: &Config, batch: &Batch) -> Self {
        let (tiles, parts) = divide(config, batch);
        let places = batch.spans.iter().flat_map(|span| {
            (span.position..span.end())
                .map(|position| [position, batch.tables[span.table + position / PAGE] as usize])
        });
        let draws = batch.draws.iter().map(|draw| {
            let [temperature, top_p] =
                [draw.sampling.temperature, draw.sampling.top_p].map(|x| (x as f32).to_bits());
            let seed = draw.seed();
            [seed as u32, (seed >> 32) as u32, draw.sampling.top_k, temperature, top_p]
        });
        let mut words = Vec::new();
        Self {
            widest_tile: tiles.iter().map(|&[_, queries, ..]| queries).max().unwrap_or(0),
            tokens: append(&mut words, batch.tokens.iter().map(|&token| [token])),
            all_rows: append(&mut words, (0..batch.tokens.len()).map(|row| [row as u32])),
            drawn_rows: append(&mut words, batch.draws.iter().map(|draw| [draw.row as u32])),
            copies: append(&mut words, batch.copies.iter().map(|&(from, to)| [from, to])),
            pages: append(&mut words, batch.tables.iter().map(|&page| [page])),
            places: append(&mut words, places.map(narrow)),
            tiles: append(&mut words, tiles.into_iter().map(narrow)),
            parts: append(&mut words, parts.into_iter().map(narrow)),
            draws: append(&mut words, draws),
            words,
        }
    }
}

/// Cuts each span's queries into tiles, and the pages that each tile sees into parts of about one
/// size.
fn divide(config: &Config, batch: &Batch) -> (Vec<[usize; 4]>, Vec<[usize; 4]>) {
    let group = config.group();
    let cuts = batch.spans.iter().flat_map(|span| {
        let end = span.rows.end * group;
        (span.rows.start * group..end).step_by(TILE).map(move |first| {
            let queries = TILE.min(end - first);
            (first, queries, span.table, span.position_of((first + queries - 1) / group) / PAGE + 1)
        })
    });
    let all_pages: usize = cuts.clone().map(|(.., pages)| pages).sum();
    let size = (all_pages * config.kv_heads).div_ceil(WANTED_WARPS).max(LEAST_PAGES_IN_A_PART);
    let (mut tiles, mut parts) = (Vec::new(), Vec::new());
    for (tile, (first, queries, table, pages)) in cuts.enumerate() {
        let count = pages.div_ceil(size).min(MOST_PARTS_IN_A_TILE);
        tiles.push([first, queries, parts.len(), count]);
        parts.extend(
            (0..count).map(|part| [tile, table, pages * part / count, pages * (part + 1) / count]),
        );
    }
    (tiles, parts)
}

fn narrow<const N: usize>(entry: [usize; N]) -> [u32; N] {
    entry.map(|number| number as u32)
}

fn append<const N: usize>(words: &mut Vec<u32>, entries: impl Iterator<Item = [u32; N]>) -> Table {
    let start = words.len();
    words.extend(entries.flatten());
    Table { start, entries: (words.len() - start) / N }
}
