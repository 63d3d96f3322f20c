//! The decoder on the CPU. libtorch converts the weights, and kernels of our own do the rest,
//! because decoding is many small products, where packing operands and waking threads would take
//! most of the time.
//!
//! A row's logits are the same to the bit whatever shares its batch and however many threads there
//! are.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod buffer;
mod cache;
mod isa;
mod kernel;
mod matrix;
mod pool;
mod sample;
mod softmax;
mod vector;

use std::cell::RefCell;

use anyhow::Result;
use tch::Kind;
use thinkcap_engine::Token;

use self::attention::{Attention, Projected};
pub use self::buffer::Buffer;
use self::buffer::Disjoint;
use self::cache::Layout;
use self::kernel::Precision;
use self::matrix::{Matrix, Packer, Rows, padded};
use self::pool::Pool;
use self::vector::{normalise, widest};
use crate::Options;
use crate::batch::{Batch, Capacity, Costs, Decoder};
use crate::draft::Predictor;
use crate::memory::{self, Budget};
use crate::model::{Checkpoint, Config, Weights};

/// About how many multiplications one thread does in half a second, which is what a batch may take.
const THREAD_WORK: usize = 50_000_000_000;
const MOST_ROWS: usize = 512;
const MOST_SEQUENCES: usize = 128;
/// With its softmax and its small panels, a multiplication in attention takes this many times as
/// long as one with a weight.
const ATTENTION_SLOWNESS: f32 = 1.5;
/// Fitted to steps of 1 to 32 rows, in which even the second row adds 4% to the time.
const SERIAL_SHARE: f32 = 0.4;
/// Left for the rest of the process.
const RESERVE: usize = (64 << 20) + Predictor::BYTES;

thread_local! {
    static WORK_SPACE: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

pub struct CpuDecoder {
    config: Config,
    capacity: Capacity,
    pool: Pool,
    weights: Weights<Matrix, Vec<f32>>,
    attention: Attention,
    stream: Stream,
    qkv: Buffer<f32>,
    /// What attention or the MLP's first half gives, in rows of `inner_stride` words.
    inner: Buffer<u32>,
    inner_stride: usize,
    logits: Buffer<f32>,
}

/// The residual stream, and its normalised form that matrices read.
struct Stream {
    precision: Precision,
    epsilon: f32,
    /// Rows are [`padded`].
    values: Buffer<f32>,
    normalised: Buffer<u32>,
}

impl Stream {
    /// Normalises `count` rows, of which `source` gives the places in the stream.
    fn norm(
        &mut self,
        pool: &Pool,
        weights: &[f32],
        count: usize,
        source: impl Fn(usize) -> usize + Sync,
    ) -> Rows<'_> {
        let (width, stride) = (weights.len(), self.precision.words(padded(weights.len())));
        let results = Disjoint::new(&mut self.normalised);
        pool.run(count, count * width * 32, &|row| {
            WORK_SPACE.with_borrow_mut(|values| {
                values.clear();
                values.extend(&self.values[source(row) * padded(width)..][..width]);
                widest(
                    #[inline(always)]
                    || {
                        normalise(values, weights, self.epsilon);
                        // SAFETY: each task has its own row.
                        self.precision.store(values, unsafe { results.part(row * stride, stride) });
                    },
                );
            });
        });
        Rows { words: &self.normalised, stride, count }
    }
}

impl CpuDecoder {
    /// Weights saved as `bf16` stay so, and others become `f32`: none is rounded.
    pub fn load(config: &Config, files: &Checkpoint, options: &Options) -> Result<Self> {
        let stored =
            files.get("model.layers.0.mlp.up_proj.weight", &[config.mlp_width, config.width])?.kind;
        let precision = if stored == Kind::BFloat16 { Precision::Bf16 } else { Precision::F32 };
        let threads = options
            .threads
            .map_or_else(|| std::thread::available_parallelism().map(usize::from), Ok)?;
        let rows = (threads * THREAD_WORK / config.parameters()).clamp(8, MOST_ROWS);
        let sequences = rows.min(MOST_SEQUENCES);
        let draws = options.most_draws(sequences, rows);

        let (width, qkv_width, vocab) =
            (padded(config.width), padded(config.qkv_width()), padded(config.vocab));
        let inner_stride =
            precision.words(padded(config.mlp_width.max(config.heads * config.head_width)));
        let work_space = rows * (2 * width + qkv_width + inner_stride) + (draws + threads) * vocab;
        let layout = Layout::new(config, precision);
        let budget = Budget {
            available: memory::available()?,
            model: RESERVE + (precision.words(config.parameters()) + work_space) * size_of::<u32>(),
            page: layout.page * size_of::<u32>(),
            // Other programs live in this memory too.
            share: 0.5,
            sequences,
        };
        let pages = budget.pages(options)?;

        // Otherwise converting a tensor starts OpenMP's threads, which spin.
        tch::set_num_threads(1);
        let pool = Pool::new(threads);
        Ok(Self {
            config: config.clone(),
            capacity: Capacity {
                pages,
                rows,
                sequences,
                context_length: config.context_length,
                vocab: config.vocab,
            },
            weights: Weights::read(config, files, &Packer { precision, pool: &pool })?,
            pool,
            attention: Attention::new(config, layout, pages)?,
            stream: Stream {
                precision,
                epsilon: config.norm_epsilon,
                values: Buffer::new(rows * width)?,
                normalised: Buffer::new(rows * precision.words(width))?,
            },
            qkv: Buffer::new(rows * qkv_width)?,
            inner: Buffer::new(rows * inner_stride)?,
            inner_stride,
            logits: Buffer::new(draws * vocab)?,
        })
    }

    fn forward(&mut self, batch: &Batch) {
        let Self { config, pool, weights, attention, stream, qkv, inner, .. } = self;
        let (count, stride) = (batch.tokens.len(), self.inner_stride);
        for (row, &token) in stream.values.chunks_mut(padded(config.width)).zip(&batch.tokens) {
            weights.embedding.read_row(token as usize, row);
        }
        attention.prepare(batch);
        for (index, layer) in weights.layers.iter().enumerate() {
            layer.qkv.apply(
                pool,
                stream.norm(pool, &layer.attention_norm, count, |row| row),
                qkv,
                false,
            );
            let (query_norm, key_norm) = (layer.query_norm.as_deref(), layer.key_norm.as_deref());
            let projected = Projected { batch, layer: index, qkv, query_norm, key_norm };
            attention.store(pool, &projected);
            if batch.draws.is_empty() && index + 1 == config.layers {
                // The rest of the last layer leads only to logits.
                return;
            }
            attention.run(pool, &projected, inner, stride);
            layer.output.apply(
                pool,
                Rows { words: inner, stride, count },
                &mut stream.values,
                true,
            );
            layer.gate_up.apply_gated(
                pool,
                stream.norm(pool, &layer.mlp_norm, count, |row| row),
                inner,
                stride,
            );
            layer.down.apply(pool, Rows { words: inner, stride, count }, &mut stream.values, true);
        }
        let last =
            stream.norm(pool, &weights.norm, batch.draws.len(), |draw| batch.draws[draw].row);
        weights.head().apply(pool, last, &mut self.logits, false);
    }

    fn logits_of(&self, draw: usize) -> &[f32] {
        &self.logits[draw * padded(self.config.vocab)..][..self.config.vocab]
    }
}

impl Decoder for CpuDecoder {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn costs(&self) -> Costs {
        let read_weights = kernel::rows_in_a_fetch(self.stream.precision);
        let read_token = read_weights * self.config.cache_share();
        let attend_token =
            ATTENTION_SLOWNESS * self.config.group() as f32 * self.config.cache_share();
        Costs {
            read_weights,
            serial_share: SERIAL_SHARE,
            read_token,
            attend_token,
            rows_in_a_read: usize::MAX,
        }
    }

    fn run(&mut self, batch: &Batch, meanwhile: &mut dyn FnMut()) -> Result<Vec<Option<Token>>> {
        meanwhile();
        self.forward(batch);
        let mut drawn = vec![None; batch.draws.len()];
        let results = Disjoint::new(&mut drawn);
        self.pool.run(batch.draws.len(), batch.draws.len() * self.config.vocab * 200, &|index| {
            let (logits, draw) = (self.logits_of(index), &batch.draws[index]);
            let token = WORK_SPACE.with_borrow_mut(|weights| {
                widest(
                    #[inline(always)]
                    || sample::draw(logits, draw.sampling, draw.seed(), weights),
                )
            });
            // SAFETY: each task has its own draw.
            unsafe { results.part(index, 1)[0] = token };
        });
        Ok(drawn)
    }

    fn logits(&self, draw: usize) -> Result<Vec<f32>> {
        Ok(self.logits_of(draw).to_vec())
    }
}
