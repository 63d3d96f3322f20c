//! Weight matrices, packed once into the panels that the kernel reads.

use std::borrow::Cow;
use std::f32::consts::LOG2_E;

use anyhow::Result;
use tch::{Device, Kind, Tensor};

use super::buffer::{Buffer, Disjoint, fetch_for_writing};
use super::kernel::{Precision, Product, Strip, TILE, best_tile, from_bf16_pair};
use super::pool::Pool;
use super::vector::{F32_DEGREE, LANES, exp2, widest};
use crate::model::{Join, Linear, Loader, Stored};

/// This many rows go through all panels before the next do, so that they stay in the core's cache.
const BLOCK: usize = 128;
/// A gated panel has this many gates, and then their values.
const GATES: usize = LANES / 2;
/// Fetching a weight from memory takes about as long as multiplying it with this many rows.
pub const FETCH_COST: usize = 8;

pub struct Matrix {
    precision: Precision,
    /// The number of words in a row of the input.
    depth: usize,
    panels: Buffer<u32>,
    biases: Vec<Strip>,
}

/// Loads weights for the CPU.
pub struct Packer<'a> {
    pub precision: Precision,
    pub pool: &'a Pool,
}

/// The length of a row of `outputs` results, which ends with a whole panel.
pub fn padded(outputs: usize) -> usize {
    outputs.next_multiple_of(LANES)
}

fn bytes_as<'a>(stored: Stored<'a>, kind: Kind) -> Result<Cow<'a, [u8]>> {
    if stored.kind == kind {
        return Ok(stored.bytes.into());
    }
    let mut tensor = Tensor::f_empty(stored.size(), (kind, Device::Cpu))?;
    stored.copy_to(&mut tensor)?;
    let mut bytes = vec![0; tensor.numel() * kind.elt_size_in_bytes()];
    tensor.f_copy_data_u8(&mut bytes, tensor.numel())?;
    Ok(bytes.into())
}

impl Loader for Packer<'_> {
    type Matrix = Matrix;
    type Vector = Vec<f32>;

    fn matrix(&self, parts: &[Linear], join: Join) -> Result<Matrix> {
        let kind = if self.precision == Precision::Bf16 { Kind::BFloat16 } else { Kind::Float };
        let depth = self.precision.words(parts[0].weight.shape[1]);
        let weights =
            parts.iter().map(|part| bytes_as(part.weight, kind)).collect::<Result<Vec<_>>>()?;
        let mut outputs: Vec<(&[[u8; 4]], f32)> = Vec::new();
        for (index, (part, weight)) in parts.iter().zip(&weights).enumerate() {
            let bias = part.bias.map(|bias| self.vector(bias)).transpose()?;
            let first = outputs.len();
            for (row, words) in weight.as_chunks().0.chunks(depth).enumerate() {
                let place = match join {
                    Join::Stack => first + row,
                    Join::Gated => row / GATES * LANES + index * GATES + row % GATES,
                };
                outputs.resize(outputs.len().max(place + 1), (&[], 0.0));
                outputs[place] = (words, bias.as_ref().map_or(0.0, |bias| bias[row]));
            }
        }
        outputs.resize(padded(outputs.len()), (&[], 0.0));

        let (groups, _) = outputs.as_chunks::<LANES>();
        let mut panels = Buffer::new(outputs.len() * depth)?;
        let target = Disjoint::new(&mut panels);
        self.pool.run(groups.len(), outputs.len() * depth * 100, &|index| {
            // SAFETY: each task has its own panel.
            let (panel, _) = unsafe { target.part(index * LANES * depth, LANES * depth) }
                .as_chunks_mut::<LANES>();
            for (lane, (words, _)) in groups[index].iter().enumerate() {
                for (step, &word) in panel.iter_mut().zip(*words) {
                    step[lane] = u32::from_le_bytes(word);
                }
            }
        });
        let biases = groups.iter().map(|group| Strip(group.map(|(_, bias)| bias))).collect();
        Ok(Matrix { precision: self.precision, depth, panels, biases })
    }

    fn vector(&self, stored: Stored) -> Result<Vec<f32>> {
        Ok(bytes_as(stored, Kind::Float)?
            .as_chunks()
            .0
            .iter()
            .map(|&word| f32::from_le_bytes(word))
            .collect())
    }
}

/// Rows of words that a matrix multiplies.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub words: &'a [u32],
    pub stride: usize,
    pub count: usize,
}

/// Where a product goes: rows of `stride` values, with `panel` of them from each panel.
struct Output<'a, T> {
    values: Disjoint<'a, T>,
    stride: usize,
    panel: usize,
}

impl Matrix {
    /// The weights of one output, which for an embedding is a token's vector.
    pub fn read_row(&self, output: usize, values: &mut [f32]) {
        let words = self.panel(output / LANES).iter().skip(output % LANES).step_by(LANES);
        match self.precision {
            Precision::F32 => values
                .iter_mut()
                .zip(words)
                .for_each(|(value, &word)| *value = f32::from_bits(word)),
            Precision::Bf16 => {
                values
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(words)
                    .for_each(|(pair, &word)| *pair = from_bf16_pair(word));
            }
        }
    }

    /// Writes the product to `results`, whose rows are [`padded`], or adds it to them.
    pub fn apply(&self, pool: &Pool, input: Rows, results: &mut [f32], add: bool) {
        let output = Output {
            values: Disjoint::new(results),
            stride: self.biases.len() * LANES,
            panel: LANES,
        };
        self.for_each_strip(
            pool,
            input,
            output,
            #[inline(always)]
            |Strip(values), results| {
                let results = results.first_chunk_mut::<LANES>().expect("a whole strip");
                let mut values = *values;
                if add {
                    values.iter_mut().zip(&*results).for_each(|(value, result)| *value += result);
                }
                *results = values;
            },
        );
    }

    /// For a [`Join::Gated`] matrix: writes each value times the SiLU of its gate, as rows of
    /// `stride` words.
    pub fn apply_gated(&self, pool: &Pool, input: Rows, results: &mut [u32], stride: usize) {
        let output =
            Output { values: Disjoint::new(results), stride, panel: self.precision.words(GATES) };
        self.for_each_strip(
            pool,
            input,
            output,
            #[inline(always)]
            |Strip(values), results| {
                let mut gated = [0.0; GATES];
                for lane in 0..GATES {
                    gated[lane] = values[lane] / (1.0 + exp2::<F32_DEGREE>(-LOG2_E * values[lane]))
                        * values[GATES + lane];
                }
                self.precision.store_all(&gated, results);
            },
        );
    }

    fn panel(&self, index: usize) -> &[u32] {
        &self.panels[index * self.depth * LANES..][..self.depth * LANES]
    }

    fn for_each_strip<T: Send>(
        &self,
        pool: &Pool,
        input: Rows,
        output: Output<T>,
        write: impl Fn(&Strip, &mut [T]) + Sync,
    ) {
        let (panels, blocks) = (self.biases.len(), input.count.div_ceil(BLOCK));
        let cost = (input.count + FETCH_COST) * self.panels.len() * 2;
        pool.run(blocks * panels, cost, &|task| {
            let (block, panel) = (task / panels, task % panels);
            let rows = part(input.count, block, blocks);
            let tiles = rows.len().div_ceil(best_tile(self.precision));
            let next =
                if panel + 1 < panels { self.panel(panel + 1) } else { &self.panel(panel)[..0] };
            // SAFETY: only this task has these rows of this panel, and it uses one at a time.
            let place = |row: usize| unsafe {
                output.values.part(row * output.stride + panel * output.panel, output.panel)
            };
            widest(
                #[inline(always)]
                || {
                    for tile in 0..tiles {
                        let within = part(rows.len(), tile, tiles);
                        let rows = rows.start + within.start..rows.start + within.end;
                        rows.clone().for_each(|row| fetch_for_writing(place(row)));
                        let strips = &mut [self.biases[panel]; TILE][..rows.len()];
                        let product = Product {
                            rows: &input.words[rows.start * input.stride..],
                            stride: input.stride,
                            panel: self.panel(panel),
                            ahead: &next[part(next.len(), tile, tiles)],
                            add: true,
                        };
                        product.compute(self.precision, strips);
                        for (row, strip) in rows.zip(&*strips) {
                            write(strip, place(row));
                        }
                    }
                },
            );
        });
    }
}

/// One of `parts` nearly equal parts of `0..length`.
#[inline(always)]
fn part(length: usize, index: usize, parts: usize) -> std::ops::Range<usize> {
    length * index / parts..length * (index + 1) / parts
}
