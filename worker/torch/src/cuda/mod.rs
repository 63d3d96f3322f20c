//! The decoder on a GPU, in `bf16`. libtorch holds the memory and multiplies the matrices. All
//! between the products is kernels of our own, because `tch` has no attention over pages.

mod driver;
mod kernels;
mod tables;
#[cfg(test)]
mod tests;

use anyhow::Result;
use tch::{Kind, Tensor};
use thinkcap_engine::Token;
use thinkcap_error::Permanent;

use self::driver::DRIVER;
use self::kernels::Kernels;
use crate::Options;
use crate::batch::{Batch, Capacity, Costs, Decoder};
use crate::memory::Budget;
use crate::model::{Checkpoint, Config, Join, Linear, Loader, Stored, Weights};

const GPU: tch::Device = tch::Device::Cuda(0);
/// Ampere, the first with `bf16` tensor cores.
const LEAST_CAPABILITY: i32 = 80;
const ROWS: usize = 2048;
const SEQUENCES: usize = 512;
/// An H100 reads the weights in the time that it multiplies them with this many rows.
const ROWS_IN_A_READ: f32 = 260.0;
/// Left for cuBLAS's work space and code, and for the allocator's rounding.
const RESERVE: usize = 1 << 30;

pub fn seen() -> bool {
    DRIVER.is_ok()
}

fn zeros(rows: usize, columns: usize, kind: Kind) -> Result<Tensor> {
    Ok(Tensor::f_zeros([rows as i64, columns as i64], (kind, GPU))?)
}

fn first_rows(tensor: &Tensor, count: usize) -> Result<Tensor> {
    Ok(tensor.f_narrow(0, 0, count as i64)?)
}

struct Matrix {
    /// A column for each output. In memory, each column's weights are together.
    columns: Tensor,
    bias: Option<Tensor>,
}

impl Matrix {
    fn apply(&self, input: &Tensor, results: &Tensor) -> Result<()> {
        let _results = match &self.bias {
            Some(bias) => bias.f_addmm_out(results, input, &self.columns)?,
            None => input.f_mm_out(results, &self.columns)?,
        };
        Ok(())
    }
}

/// Loads weights for the GPU.
struct Uploader;

impl Uploader {
    fn stack(parts: &[Stored], kind: Kind) -> Result<Tensor> {
        let sizes: Vec<_> = parts.iter().map(|part| part.shape[0] as i64).collect();
        let mut shape = parts[0].size();
        shape[0] = sizes.iter().sum();
        let whole = Tensor::f_empty(shape, (kind, GPU))?;
        for (part, mut place) in parts.iter().zip(whole.f_split_with_sizes(sizes, 0)?) {
            part.copy_to(&mut place)?;
        }
        Ok(whole)
    }
}

impl Loader for Uploader {
    type Matrix = Matrix;
    type Vector = Tensor;

    fn matrix(&self, parts: &[Linear], _: Join) -> Result<Matrix> {
        let weights: Vec<_> = parts.iter().map(|part| part.weight).collect();
        let biases: Option<Vec<_>> = parts.iter().map(|part| part.bias).collect();
        let bias = biases.map(|biases| Self::stack(&biases, Kind::BFloat16)).transpose()?;
        Ok(Matrix { columns: Self::stack(&weights, Kind::BFloat16)?.f_tr()?, bias })
    }

    fn vector(&self, stored: Stored) -> Result<Tensor> {
        Self::stack(&[stored], Kind::Float)
    }
}

pub struct CudaDecoder {
    capacity: Capacity,
    costs: Costs,
    weights: Weights<Matrix, Tensor>,
    kernels: Kernels,
    /// What each stage of a layer gives: norm, qkv, attention, gates and values, the gated values,
    /// and the change to the residual stream.
    stages: [Tensor; 6],
    logits: Tensor,
}

impl CudaDecoder {
    pub fn load(config: &Config, files: &Checkpoint, options: &Options) -> Result<Self> {
        let driver = DRIVER
            .as_ref()
            .map_err(|why| Permanent(format!("a GPU was asked for, and none is seen: {why}")))?;
        let capability = driver.compute_capability()?;
        if capability < LEAST_CAPABILITY {
            let (major, minor) = (capability / 10, capability % 10);
            return Err(Permanent(format!(
                "this GPU has compute capability {major}.{minor}, and the torch engine needs bf16, which came with \
                 8.0; use a newer GPU, or set `engine: llamacpp`"
            ))
            .into());
        }

        // All else is allocated first, so that the cache is sized from what is really left.
        let Config { context_length, vocab, .. } = *config;
        let mut capacity =
            Capacity { pages: 0, rows: ROWS, sequences: SEQUENCES, context_length, vocab };
        let mut kernels = Kernels::new(driver, config, capacity)?;
        let stage = |width| zeros(ROWS, width, Kind::BFloat16);
        let stages = [
            stage(config.width)?,
            stage(config.qkv_width())?,
            stage(config.heads * config.head_width)?,
            stage(2 * config.mlp_width)?,
            stage(config.mlp_width)?,
            stage(config.width)?,
        ];
        let logits = zeros(options.most_draws(SEQUENCES, ROWS), vocab, Kind::Float)?;
        let bytes = Kind::BFloat16.elt_size_in_bytes();
        let budget = Budget {
            available: driver.free_memory()?,
            model: RESERVE + config.parameters() * bytes,
            page: Kernels::page_values(config) * bytes,
            share: 0.95,
            sequences: SEQUENCES,
        };
        budget.pages(options)?;
        let weights = Weights::read(config, files, &Uploader)?;
        capacity.pages =
            Budget { available: driver.free_memory()?, model: RESERVE, ..budget }.pages(options)?;
        kernels.add_cache(capacity.pages)?;
        let costs = Costs {
            read_weights: ROWS_IN_A_READ,
            serial_share: 0.0,
            read_token: ROWS_IN_A_READ * config.cache_share(),
            // A tile takes as long whether or not it is full.
            attend_token: 0.0,
            rows_in_a_read: (tables::TILE / config.group()).max(1),
        };
        Ok(Self { capacity, costs, weights, kernels, stages, logits })
    }
}

impl Decoder for CudaDecoder {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn costs(&self) -> Costs {
        self.costs
    }

    fn run(&mut self, batch: &Batch, meanwhile: &mut dyn FnMut()) -> Result<Vec<Option<Token>>> {
        let (weights, pass) = (&self.weights, self.kernels.begin(batch)?);
        let [normed, qkv, attended, gates, gated, change] =
            self.stages.each_ref().map(|stage| first_rows(stage, batch.tokens.len()));
        let [normed, qkv, attended, gates, gated, change] =
            &[normed?, qkv?, attended?, gates?, gated?, change?];
        for (index, layer) in weights.layers.iter().enumerate() {
            match index {
                0 => {
                    pass.embed_and_norm(&weights.embedding.columns, &layer.attention_norm, normed)?
                }
                _ => {
                    pass.add_and_norm(change, pass.tables.all_rows, &layer.attention_norm, normed)?
                }
            }
            layer.qkv.apply(normed, qkv)?;
            pass.attend(
                index,
                qkv,
                [layer.query_norm.as_ref(), layer.key_norm.as_ref()],
                attended,
            )?;
            layer.output.apply(attended, change)?;
            pass.add_and_norm(change, pass.tables.all_rows, &layer.mlp_norm, normed)?;
            layer.gate_up.apply(normed, gates)?;
            pass.gate(gates, gated)?;
            layer.down.apply(gated, change)?;
        }
        if batch.draws.is_empty() {
            meanwhile();
            return Ok(Vec::new());
        }
        pass.add_and_norm(change, pass.tables.drawn_rows, &weights.norm, normed)?;
        let (last, logits) =
            (first_rows(normed, batch.draws.len())?, first_rows(&self.logits, batch.draws.len())?);
        let logits = last.f_mm_dtype_out(&logits, &weights.head().columns, Kind::Float)?;
        let tokens = pass.sample(&logits)?;
        // So far the work is only queued. Reading the tokens waits for it.
        meanwhile();
        let tokens: Vec<i32> = tokens.f_to(tch::Device::Cpu)?.try_into()?;
        Ok(tokens.into_iter().map(|token| token.try_into().ok()).collect())
    }

    fn logits(&self, draw: usize) -> Result<Vec<f32>> {
        Ok(self.logits.f_get(draw as i64)?.f_to(tch::Device::Cpu)?.try_into()?)
    }
}
