//! Arithmetic on rows of numbers, written so that the compiler turns it into vector instructions.

#[cfg(target_arch = "x86_64")]
use super::isa::{ISA, Isa};

/// The number of partial results that a reduction keeps, and of outputs in a matrix's panel.
pub const LANES: usize = 32;

/// Runs `work` compiled for the widest vectors that this CPU has. Whatever should gain from that,
/// the closure included, must be `#[inline(always)]`.
#[inline(always)]
pub fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,fma")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if *ISA >= Isa::Avx512 {
            // SAFETY: the CPU has these features.
            return unsafe { avx512(work) };
        }
        if *ISA == Isa::Avx2 {
            // SAFETY: the CPU has these features.
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// Combines `term(value)` of all values, in an order that depends only on their places.
#[inline(always)]
fn reduce(
    values: &[f32],
    start: f32,
    term: impl Fn(f32) -> f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let mut lanes = [start; LANES];
    let (whole, rest) = values.as_chunks::<LANES>();
    for chunk in whole {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(chunk[lane]));
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    rest.iter().fold(lanes[0], |result, &value| combine(result, term(value)))
}

#[inline(always)]
pub fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, term, |left, right| left + right)
}

#[inline(always)]
pub fn larger(left: f32, right: f32) -> f32 {
    if right > left { right } else { left }
}

/// Passes over values that are not numbers.
#[inline(always)]
pub fn max(values: &[f32]) -> f32 {
    reduce(values, f32::NEG_INFINITY, |value| value, larger)
}

/// The degrees of [`exp2`] whose errors are below the rounding of `f32` and of `bf16`.
pub const F32_DEGREE: usize = 7;
pub const BF16_DEGREE: usize = 4;

/// Two to the power of `x`. Exactly zero from -127 down.
#[inline(always)]
pub fn exp2<const DEGREE: usize>(x: f32) -> f32 {
    /// Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    const TAYLOR: [f32; F32_DEGREE + 1] = {
        let (mut terms, mut power) = ([1.0; _], 1);
        while power <= F32_DEGREE {
            terms[power] = terms[power - 1] * std::f32::consts::LN_2 / power as f32;
            power += 1;
        }
        terms
    };
    let bounded = x.clamp(-127.0, 127.0);
    let shifted = bounded + ROUND;
    let rest = bounded - (shifted - ROUND);
    let mut series = TAYLOR[DEGREE];
    for power in (0..DEGREE).rev() {
        series = series.mul_add(rest, TAYLOR[power]);
    }
    series * f32::from_bits(shifted.to_bits() << 23)
}

/// Scales `values` to a root mean square of one, and then by `weights`.
#[inline(always)]
pub fn normalise(values: &mut [f32], weights: &[f32], epsilon: f32) {
    let scale =
        (sum_of(values, |value| value * value) / values.len() as f32 + epsilon).sqrt().recip();
    for (value, weight) in values.iter_mut().zip(weights) {
        *value *= scale * weight;
    }
}

/// Turns each value of the first half with its partner in the second. `turn` is the cosines, then
/// the sines.
#[inline(always)]
pub fn rotate(head: &mut [f32], turn: &[f32]) {
    let (first, second) = head.split_at_mut(turn.len() / 2);
    let (cosines, sines) = turn.split_at(turn.len() / 2);
    for (((x, y), cos), sin) in first.iter_mut().zip(second).zip(cosines).zip(sines) {
        (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_of_two_are_as_exact_as_their_type() {
        for x in (-12_000..12_000).map(|step| step as f32 / 99.0) {
            assert!((exp2::<F32_DEGREE>(x) / x.exp2() - 1.0).abs() <= 2.0 * f32::EPSILON);
            assert!((exp2::<BF16_DEGREE>(x) / x.exp2() - 1.0).abs() < 1.0 / 1024.0);
        }
        assert_eq!([f32::NEG_INFINITY, 0.0].map(exp2::<BF16_DEGREE>), [0.0, 1.0]);
    }
}
