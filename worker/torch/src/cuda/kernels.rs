//! Our kernels, compiled for one model when it is loaded, and the memory that only they use.

use std::ffi::CStr;

use anyhow::{Result, ensure};
use tch::{Kind, Tensor};

use super::driver::{Driver, Kernel};
use super::tables::{TILE, Table, Tables, most_parts};
use super::{GPU, zeros};
use crate::batch::{Batch, Capacity, PAGE};
use crate::model::Config;

const SOURCES: [&str; 4] = [
    include_str!("common.cu"),
    include_str!("rows.cu"),
    include_str!("attention.cu"),
    include_str!("sample.cu"),
];
/// Threads in a block that works on a whole row.
const BLOCK: usize = 1024;
/// Warps in a block whose warps work alone.
const WARPS: usize = 4;
const WARP: usize = 32;
const COPYING_BLOCKS: usize = 256;

pub struct Kernels {
    driver: &'static Driver,
    config: Config,
    most_parts: usize,
    kernels: [Kernel; 7],
    frequencies: Tensor,
    stream: Tensor,
    queries: Tensor,
    partials: Tensor,
    cache: Tensor,
}

pub(super) const NAMES: [&CStr; 7] =
    [c"add_and_norm", c"gate", c"copy_pages", c"place_heads", c"attend", c"join_parts", c"sample"];

/// The order of [`NAMES`].
enum Name {
    AddAndNorm,
    Gate,
    CopyPages,
    PlaceHeads,
    Attend,
    JoinParts,
    Sample,
}

/// The kernels and one batch. Every tensor that is passed in has the rows of that batch, in `bf16`
/// unless it is a norm's weights or the logits.
pub struct Pass<'a> {
    kernels: &'a Kernels,
    pub tables: Tables,
    uploaded: Tensor,
}

fn padded_head(config: &Config) -> usize {
    config.head_width.next_multiple_of(32)
}

fn address(tensor: &Tensor) -> u64 {
    tensor.data_ptr() as u64
}

pub(super) fn source(config: &Config) -> String {
    let integers = [
        ("VOCAB", config.vocab),
        ("WIDTH", config.width),
        ("MLP_WIDTH", config.mlp_width),
        ("LAYERS", config.layers),
        ("HEADS", config.heads),
        ("KV_HEADS", config.kv_heads),
        ("HEAD_WIDTH", config.head_width),
        ("PADDED_HEAD", padded_head(config)),
        ("PAGE", PAGE),
        ("TILE", TILE),
        ("BLOCK", BLOCK),
        ("WARPS", WARPS),
    ];
    let floats = [("NORM_EPSILON", config.norm_epsilon), ("ROPE_AMPLITUDE", config.rope.amplitude)];
    let integers = integers.map(|(name, value)| format!("#define {name} {value}\n"));
    let floats = floats.map(|(name, value)| format!("#define {name} {value:e}f\n"));
    integers.concat() + &floats.concat() + &SOURCES.concat()
}

impl Kernels {
    /// The `bf16` values in a page of the cache.
    pub fn page_values(config: &Config) -> usize {
        config.layers * config.kv_heads * 2 * PAGE * padded_head(config)
    }

    /// Takes all the memory that it needs but for the cache, which [`Self::add_cache`] sizes from
    /// what is left.
    pub fn new(driver: &'static Driver, config: &Config, capacity: Capacity) -> Result<Self> {
        let most_parts = most_parts(config, capacity);
        Ok(Self {
            driver,
            config: config.clone(),
            most_parts,
            frequencies: Tensor::f_from_slice(&config.rope.frequencies)?.f_to(GPU)?,
            stream: zeros(capacity.rows, config.width, Kind::Float)?,
            queries: zeros(capacity.rows, config.heads * padded_head(config), Kind::BFloat16)?,
            partials: zeros(
                most_parts * config.kv_heads * TILE,
                padded_head(config) + 2,
                Kind::Float,
            )?,
            cache: Tensor::new(),
            kernels: driver.compile(&source(config), NAMES)?,
        })
    }

    pub fn add_cache(&mut self, pages: usize) -> Result<()> {
        // Empty slots are multiplied by zero, so they must hold numbers.
        self.cache = zeros(pages, Self::page_values(&self.config), Kind::BFloat16)?;
        Ok(())
    }

    /// Uploads the batch and makes its copies.
    pub fn begin(&self, batch: &Batch) -> Result<Pass<'_>> {
        let tables = Tables::new(&self.config, batch);
        ensure!(
            tables.parts.entries <= self.most_parts,
            "a batch has more parts than there is room for"
        );
        let uploaded =
            Tensor::f_from_slice::<i32>(bytemuck::cast_slice(&tables.words))?.f_to(GPU)?;
        let pass = Pass { kernels: self, tables, uploaded };
        let copies = pass.tables.copies;
        if copies.entries > 0 {
            let arguments = [address(&self.cache), pass.at(copies), copies.entries as u64];
            pass.launch(Name::CopyPages, [COPYING_BLOCKS, 1, 1], BLOCK, &arguments)?;
        }
        Ok(pass)
    }
}

impl Pass<'_> {
    /// Starts the residual stream from the tokens' embeddings, and writes its norm.
    pub fn embed_and_norm(
        &self,
        embedding: &Tensor,
        weights: &Tensor,
        results: &Tensor,
    ) -> Result<()> {
        self.norm(embedding, self.tables.tokens, weights, results, true)
    }

    /// Adds to these rows of the residual stream, and writes their norms one after another.
    pub fn add_and_norm(
        &self,
        changes: &Tensor,
        rows: Table,
        weights: &Tensor,
        results: &Tensor,
    ) -> Result<()> {
        self.norm(changes, rows, weights, results, false)
    }

    pub fn gate(&self, gates_and_values: &Tensor, results: &Tensor) -> Result<()> {
        let blocks = [self.tables.tokens.entries, 1, 1];
        self.launch(Name::Gate, blocks, BLOCK, &[address(gates_and_values), address(results)])
    }

    /// Adds the layer's keys and values to the cache, and writes what its queries attend to.
    pub fn attend(
        &self,
        layer: usize,
        qkv: &Tensor,
        norms: [Option<&Tensor>; 2],
        results: &Tensor,
    ) -> Result<()> {
        let Kernels { config, frequencies, queries, partials, cache, .. } = self.kernels;
        let [qkv, frequencies, queries, partials, cache] =
            [qkv, frequencies, queries, partials, cache].map(address);
        let [query_norm, key_norm] = norms.map(|norm| norm.map_or(0, address));
        let Tables { places, pages, tiles, parts, .. } = self.tables;
        let (rows, tile_count, part_count, layer) =
            (places.entries, tiles.entries, parts.entries, layer as u64);
        let [places, pages, tiles, parts] =
            [places, pages, tiles, parts].map(|table| self.at(table));

        let blocks = [rows, (config.heads + 2 * config.kv_heads).div_ceil(WARPS), 1];
        let arguments = [qkv, places, query_norm, key_norm, frequencies, queries, cache, layer];
        self.launch(Name::PlaceHeads, blocks, WARPS * WARP, &arguments)?;
        let blocks = [part_count.div_ceil(WARPS), config.kv_heads, 1];
        let arguments =
            [queries, cache, places, pages, tiles, parts, partials, part_count as u64, layer];
        self.launch(Name::Attend, blocks, WARPS * WARP, &arguments)?;
        let blocks = [tile_count, config.kv_heads, self.tables.widest_tile];
        self.launch(
            Name::JoinParts,
            blocks,
            config.head_width,
            &[tiles, partials, address(results)],
        )
    }

    /// A token for each draw, or -1 where the logits are not finite.
    pub fn sample(&self, logits: &Tensor) -> Result<Tensor> {
        let draws = self.tables.draws;
        let tokens = Tensor::f_empty([draws.entries as i64], (Kind::Int, GPU))?;
        self.launch(
            Name::Sample,
            [draws.entries, 1, 1],
            BLOCK,
            &[address(logits), self.at(draws), address(&tokens)],
        )?;
        Ok(tokens)
    }

    fn norm(
        &self,
        changes: &Tensor,
        rows: Table,
        weights: &Tensor,
        results: &Tensor,
        first: bool,
    ) -> Result<()> {
        let [stream, changes, weights, results] =
            [&self.kernels.stream, changes, weights, results].map(address);
        let arguments = [stream, changes, self.at(rows), weights, results, first.into()];
        self.launch(Name::AddAndNorm, [rows.entries, 1, 1], BLOCK, &arguments)
    }

    fn at(&self, table: Table) -> u64 {
        address(&self.uploaded) + (table.start * size_of::<u32>()) as u64
    }

    fn launch(
        &self,
        name: Name,
        blocks: [usize; 3],
        threads: usize,
        arguments: &[u64],
    ) -> Result<()> {
        // SAFETY: the methods above pass what the `.cu` files declare, and all memory is sized for
        // the capacity, which the scheduler keeps to.
        unsafe {
            self.kernels.driver.launch(
                &self.kernels.kernels[name as usize],
                blocks,
                threads,
                arguments,
            )
        }
    }
}
