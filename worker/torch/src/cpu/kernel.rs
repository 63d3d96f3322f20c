//! The one matrix product behind every projection and both halves of attention: a few rows times a
//! panel.
//!
//! Operands are 32-bit words, each one `f32` or two `bf16`. A panel has [`LANES`] outputs, and
//! stores the first word of each, then the second of each, and so on. Every sum is taken in `f32`
//! and in the order of the words, so a row's result does not depend on the rows beside it.

use super::isa::{ISA, Isa};
use super::vector::{LANES, widest};

/// The most rows in one product.
pub const TILE: usize = 8;

/// One row's results for one panel.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Strip(pub [f32; LANES]);

/// The type of weights, of the KV cache, and of what is multiplied with them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    Bf16,
    F32,
}

impl Precision {
    /// How many words hold this even number of values.
    #[inline(always)]
    pub fn words(self, values: usize) -> usize {
        if self == Self::Bf16 { values / 2 } else { values }
    }

    /// Stores as many of the values as fit.
    #[inline(always)]
    pub fn store(self, values: &[f32], words: &mut [u32]) {
        match self {
            Self::F32 => {
                words.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_bits())
            }
            Self::Bf16 => {
                for (half, &value) in bytemuck::cast_slice_mut(words).iter_mut().zip(values) {
                    *half = to_bf16(value);
                }
            }
        }
    }

    /// Stores all the values. With their number known, this is a few instructions and no loop.
    #[inline(always)]
    pub fn store_all<const N: usize>(self, values: &[f32; N], words: &mut [u32]) {
        match self {
            Self::F32 => Self::F32.store(values, &mut words[..N]),
            Self::Bf16 => Self::Bf16.store(values, &mut words[..N / 2]),
        }
    }
}

/// Rounds to the nearest, and to even on a tie.
#[inline(always)]
pub fn to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    (bits.saturating_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16
}

#[inline(always)]
pub fn from_bf16_pair(word: u32) -> [f32; 2] {
    [f32::from_bits(word << 16), f32::from_bits(word & 0xffff_0000)]
}

/// How many rows a product is fastest with. At most [`TILE`].
pub fn best_tile(precision: Precision) -> usize {
    match (*ISA, precision) {
        #[cfg(target_arch = "x86_64")]
        (Isa::Avx2, Precision::Bf16) => super::avx2::TILE,
        _ => TILE,
    }
}

/// Fetching a weight from memory takes about as long as multiplying it with this many rows.
pub fn rows_in_a_fetch(precision: Precision) -> f32 {
    if *ISA == Isa::Avx512Bf16 {
        return 12.0;
    }
    if precision == Precision::Bf16 { 3.5 } else { 6.0 }
}

/// Rows of words times a panel.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    /// A row begins every `stride` words.
    pub rows: &'a [u32],
    pub stride: usize,
    pub panel: &'a [u32],
    /// What will be needed soon, and is fetched from memory meanwhile.
    pub ahead: &'a [u32],
    /// Whether to add to the results that are there.
    pub add: bool,
}

impl Product<'_> {
    /// Computes as many rows as `results` has, which is at most [`TILE`].
    #[inline(always)]
    pub fn compute(&self, precision: Precision, results: &mut [Strip]) {
        self.compute_with(*ISA, precision, results);
    }

    /// `isa` is at most [`ISA`].
    #[inline(always)]
    fn compute_with(&self, isa: Isa, precision: Precision, results: &mut [Strip]) {
        #[cfg(target_arch = "x86_64")]
        if isa == Isa::Avx512Bf16 {
            // SAFETY: the CPU has the features.
            return unsafe { super::avx512::compute(self, precision, results) };
        }
        if !self.add {
            results.fill(Strip::default());
        }
        #[cfg(target_arch = "x86_64")]
        if isa == Isa::Avx2 && precision == Precision::Bf16 {
            // SAFETY: the CPU has the features.
            return unsafe { super::avx2::add_bf16(self, results) };
        }
        self.add_anywhere(precision, results);
    }

    #[inline(never)]
    fn add_anywhere(&self, precision: Precision, results: &mut [Strip]) {
        widest(
            #[inline(always)]
            || match precision {
                Precision::Bf16 => self.add_in_pairs::<true>(results),
                Precision::F32 => self.add_in_pairs::<false>(results),
            },
        );
    }

    /// Two rows' sums fill half of AVX2's registers.
    #[inline(always)]
    fn add_in_pairs<const BF16: bool>(&self, results: &mut [Strip]) {
        let (steps, _) = self.panel.as_chunks::<LANES>();
        let row = |index: usize| &self.rows[index * self.stride..][..steps.len()];
        let (pairs, last) = results.as_chunks_mut::<2>();
        for (index, pair) in pairs.iter_mut().enumerate() {
            let [mut first, mut second] = *pair;
            for ((step, &above), &below) in steps.iter().zip(row(2 * index)).zip(row(2 * index + 1))
            {
                first = first.plus::<BF16>(above, step);
                second = second.plus::<BF16>(below, step);
            }
            *pair = [first, second];
        }
        if let [last] = last {
            let mut sums = *last;
            for (step, &word) in steps.iter().zip(row(2 * pairs.len())) {
                sums = sums.plus::<BF16>(word, step);
            }
            *last = sums;
        }
    }
}

impl Strip {
    #[inline(always)]
    fn plus<const BF16: bool>(mut self, word: u32, step: &[u32; LANES]) -> Self {
        let [low, high] = from_bf16_pair(word);
        for (sum, &other) in self.0.iter_mut().zip(step) {
            let [other_low, other_high] = from_bf16_pair(other);
            *sum = if BF16 {
                low.mul_add(other_low, high.mul_add(other_high, *sum))
            } else {
                f32::from_bits(word).mul_add(f32::from_bits(other), *sum)
            };
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::nth;

    #[test]
    fn every_kernel_gives_the_exact_product_of_small_integers() {
        const INPUTS: usize = 278;
        let numbers = |seed| -> Vec<f32> {
            (0..INPUTS as u64).map(|index| (nth(seed, index) % 17) as f32 - 8.0).collect()
        };
        for precision in [Precision::Bf16, Precision::F32] {
            let words = |seed| {
                let mut words = vec![0; INPUTS];
                precision.store(&numbers(seed), &mut words);
                words
            };
            let rows: Vec<_> = (0..TILE as u64).flat_map(words).collect();
            let step = |depth| (0..LANES as u64).map(move |lane| words(100 + lane)[depth]);
            let panel: Vec<_> = (0..precision.words(INPUTS)).flat_map(step).collect();
            for (count, add) in (1..=TILE).flat_map(|count| [(count, false), (count, true)]) {
                for isa in [Isa::Portable, Isa::Avx2.min(*ISA), *ISA] {
                    let mut results = vec![Strip([0.5; LANES]); count];
                    Product { rows: &rows, stride: INPUTS, panel: &panel, ahead: &[], add }
                        .compute_with(isa, precision, &mut results);
                    for (row, Strip(results)) in (0..).zip(results) {
                        let dot = |lane| {
                            numbers(row)
                                .iter()
                                .zip(numbers(100 + lane))
                                .map(|(a, b)| a * b)
                                .sum::<f32>()
                        };
                        assert_eq!(
                            results,
                            std::array::from_fn(
                                |lane| dot(lane as u64) + if add { 0.5 } else { 0.0 }
                            )
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn rounding_to_bf16_goes_to_even_and_keeps_what_is_not_a_number() {
        let round = |bits| to_bf16(f32::from_bits(bits));
        assert_eq!([0x3f80_8000, 0x3f80_8001, 0x3f81_8000].map(round), [0x3f80, 0x3f81, 0x3f82]);
        assert!(from_bf16_pair(to_bf16(f32::NAN).into())[0].is_nan());
    }
}
