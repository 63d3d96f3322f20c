//! The `bf16` matrix product for CPUs with only AVX2, which must widen each operand to `f32` first.
//!
//! Rows are widened once, ahead of the loop, and each widened weight serves six of them. The sums
//! are taken in the order of the portable kernel, so the results are the same to the bit.

use std::arch::x86_64::{
    __m256i, _MM_HINT_T1, _mm_prefetch, _mm256_and_si256, _mm256_castsi256_ps, _mm256_fmadd_ps,
    _mm256_loadu_ps, _mm256_set1_epi32, _mm256_set1_ps, _mm256_slli_epi32, _mm256_storeu_ps,
};
use std::mem::MaybeUninit;

use super::kernel::{Product, Strip};
use super::vector::LANES;

/// Twelve sums in flight keep both multipliers busy, and leave four registers for operands.
pub const TILE: usize = 6;
/// Values in a register.
const WIDTH: usize = 8;
/// This many steps of a panel are done at a time, so that they stay in the first cache.
const STEPS: usize = 128;

#[target_feature(enable = "avx2,fma")]
pub fn add_bf16(product: &Product, results: &mut [Strip]) {
    let (steps, _) = product.panel.as_chunks::<LANES>();
    let mut ahead = Ahead::new(product.ahead, steps.len() * results.len().div_ceil(TILE));
    for (part, steps) in steps.chunks(STEPS).enumerate() {
        for (group, results) in results.chunks_mut(TILE).enumerate() {
            let rows = &product.rows[TILE * group * product.stride + part * STEPS..];
            let (stride, ahead) = (product.stride, &mut ahead);
            match results.len() {
                1 => tile::<1, 4>(rows, stride, steps, results, ahead),
                2 => tile::<2, 4>(rows, stride, steps, results, ahead),
                3 => tile::<3, 2>(rows, stride, steps, results, ahead),
                4 => tile::<4, 2>(rows, stride, steps, results, ahead),
                5 => tile::<5, 2>(rows, stride, steps, results, ahead),
                _ => tile::<TILE, 2>(rows, stride, steps, results, ahead),
            }
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Unaligned(__m256i);

/// Fetches memory a little at a time, beside the arithmetic.
struct Ahead {
    next: *const i8,
    half_step: usize,
}

impl Ahead {
    fn new(words: &[u32], steps: usize) -> Self {
        let half_step = (size_of_val(words) as u32).div_ceil(2 * steps as u32) as usize;
        Self { next: words.as_ptr().cast(), half_step }
    }
}

/// Goes over the steps once for each `REGISTERS` registers of outputs.
#[target_feature(enable = "avx2,fma")]
fn tile<const ROWS: usize, const REGISTERS: usize>(
    rows: &[u32],
    stride: usize,
    steps: &[[u32; LANES]],
    results: &mut [Strip],
    ahead: &mut Ahead,
) {
    let mut space = [[MaybeUninit::<f32>::uninit(); 2 * STEPS]; ROWS];
    for (row, space) in space.iter_mut().enumerate() {
        let halves: &[u16] = bytemuck::cast_slice(&rows[row * stride..][..steps.len()]);
        for (value, &half) in space.iter_mut().zip(halves) {
            value.write(f32::from_bits(u32::from(half) << 16));
        }
    }
    assert!(steps.len() <= STEPS && results.len() == ROWS);
    let (upper, mut next) = (_mm256_set1_epi32(-0x1_0000), ahead.next);
    for first in (0..LANES).step_by(REGISTERS * WIDTH) {
        let place = |register: usize| first + register * WIDTH;
        // SAFETY: each place is a whole register short of the end of a strip and of a step, and
        // `space` was written for each of the steps.
        unsafe {
            let mut sums: [[_; REGISTERS]; ROWS] = std::array::from_fn(|row| {
                std::array::from_fn(|at| _mm256_loadu_ps(results[row].0.as_ptr().add(place(at))))
            });
            for (depth, step) in steps.iter().enumerate() {
                for _ in 0..REGISTERS / 2 {
                    _mm_prefetch::<_MM_HINT_T1>(next);
                    next = next.wrapping_add(ahead.half_step);
                }
                for half in [1, 0] {
                    let weights: [_; REGISTERS] = std::array::from_fn(|at| {
                        // Volatile reads keep the compiler from holding these in registers that the
                        // sums need.
                        let words =
                            step.as_ptr().add(place(at)).cast::<Unaligned>().read_volatile().0;
                        _mm256_castsi256_ps(match half {
                            1 => _mm256_and_si256(words, (&raw const upper).read_volatile()),
                            _ => _mm256_slli_epi32::<16>(words),
                        })
                    });
                    for (sums, row) in sums.iter_mut().zip(&space) {
                        let value =
                            _mm256_set1_ps(row.get_unchecked(2 * depth + half).assume_init());
                        for (sum, weights) in sums.iter_mut().zip(weights) {
                            *sum = _mm256_fmadd_ps(value, weights, *sum);
                        }
                    }
                }
            }
            for (Strip(result), sums) in results.iter_mut().zip(sums) {
                for (at, sum) in sums.into_iter().enumerate() {
                    _mm256_storeu_ps(result.as_mut_ptr().add(place(at)), sum);
                }
            }
        }
    }
    ahead.next = next;
}
