//! Arithmetic that is exact where it can be, and knows its error where it cannot.

use num_bigint::BigInt;
use num_complex::Complex64;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

/// Larger numbers have no value, which is what bounds `9^{9^{9^9}}`. 1000! has 8,530 bits.
const MAX_BITS: u64 = 16_384;
/// The relative error allowed for one floating-point step.
const ROUNDING: f64 = 1e-15;
/// A number that is less certain than this equals nothing: cancellation must not make everything match.
const MAX_ERROR: f64 = 1e-8;
/// A decimal of these many digits is taken for a printed `f64`, and so for a rounded value.
const FLOAT_DIGITS: std::ops::RangeInclusive<usize> = 15..=17;

#[derive(Clone, Debug)]
pub enum Number {
    Exact(BigRational),
    Near {
        value: Complex64,
        error: f64,
    },
    /// The sum of an exact number and a `Near` one; see `split`.
    Split {
        exact: BigRational,
        rest: Box<Number>,
    },
    /// A gold that equals any number within `slack` of it.
    Rounded {
        value: Complex64,
        slack: f64,
    },
}

use Number::{Exact, Near, Rounded, Split};

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Exact(BigRational::from_integer(integer.into()))
    }
}

impl From<Complex64> for Number {
    fn from(value: Complex64) -> Self {
        Near { value, error: value.norm() * ROUNDING }
    }
}

impl Number {
    /// Reads a number token.
    pub fn decimal(written: &str) -> Option<Self> {
        let (mantissa, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
        let places = mantissa.split_once('.').map_or(0, |(_, places)| places.len());
        let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
        let whole = Exact(BigRational::from_integer(digits.parse().ok()?));
        let number =
            whole.shifted(exponent.parse::<i32>().ok()?.checked_sub(places.try_into().ok()?)?)?;
        if places > 0
            && number.integer().is_none()
            && FLOAT_DIGITS.contains(&digits.trim_matches('0').len())
        {
            return Some(number.near()?.0.into());
        }
        Some(number)
    }

    /// Times ten to a power.
    pub fn shifted(&self, power: i32) -> Option<Self> {
        if power == 0 {
            Some(self.clone())
        } else {
            self.times(&Self::from(10).power(&i64::from(power).into())?)
        }
    }

    pub fn bits(&self) -> u64 {
        match self {
            Exact(ratio) => ratio.numer().bits() + ratio.denom().bits(),
            Split { exact, .. } => exact.numer().bits() + exact.denom().bits() + 64,
            Near { .. } | Rounded { .. } => 64,
        }
    }

    pub fn integer(&self) -> Option<&BigInt> {
        match self {
            Exact(ratio) if ratio.is_integer() => Some(ratio.numer()),
            _ => None,
        }
    }

    /// The value, if it has no imaginary part to speak of.
    pub fn real(&self) -> Option<f64> {
        self.near().filter(|(value, error)| value.im.abs() <= *error).map(|(value, _)| value.re)
    }

    pub fn equals(&self, other: &Self) -> bool {
        if let (Exact(a), Exact(b)) = (self, other) {
            return a.numer() == b.numer() && a.denom() == b.denom();
        }
        let (Some((a, a_error)), Some((b, b_error))) = (self.near(), other.near()) else {
            return false;
        };
        let error = a_error + b_error;
        if let (Rounded { slack, .. }, _) | (_, Rounded { slack, .. }) = (self, other) {
            return (a - b).norm() <= slack + 2.0 * error && error <= MAX_ERROR * a.norm().max(1.0);
        }
        (a - b).norm() <= 2.0 * error && error <= MAX_ERROR * a.norm().max(1.0)
    }

    /// The same number, as a gold that accepts any within this share of it.
    pub fn loosened(&self, tolerance: f64) -> Self {
        let rounded =
            |(value, _): (Complex64, f64)| Rounded { value, slack: value.norm() * tolerance };
        self.near().map_or_else(|| self.clone(), rounded)
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) => Self::bounded(a + b),
            _ => self.split_sum(other).or_else(|| self.combine(other, |a, b| a + b)),
        }
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.negated())
    }

    pub fn negated(&self) -> Self {
        match self {
            Exact(ratio) => Exact(-ratio),
            // Subtracting keeps a zero imaginary part positive, and so on the principal side of branch cuts.
            Near { value, error } => Near { value: Complex64::ZERO - value, error: *error },
            Split { exact, rest } => Split { exact: -exact, rest: rest.negated().into() },
            Rounded { value, slack } => Rounded { value: Complex64::ZERO - value, slack: *slack },
        }
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) => Self::bounded(a * b),
            (Split { .. }, _) => self.by_terms(|term| term.times(other)),
            (_, Split { .. }) => other.times(self),
            _ => self.combine(other, |a, b| a * b),
        }
    }

    pub fn over(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Exact(_), Exact(b)) if b.is_zero() => None,
            (Exact(a), Exact(b)) => Self::bounded(a / b),
            (Split { .. }, _) => self.by_terms(|term| term.over(other)),
            _ => self.combine(other, |a, b| a / b),
        }
    }

    pub fn power(&self, exponent: &Self) -> Option<Self> {
        let Exact(ratio) = exponent else { return self.combine(exponent, Complex64::powc) };
        let (power, degree) = (ratio.numer().to_i32()?, ratio.denom().to_u32()?);
        // The cube root of -8 is -2 in school mathematics, and not the principal complex root.
        if degree > 1 && degree % 2 == 1 && self.real().is_some_and(|real| real < 0.0) {
            let magnitude = self.negated().power(exponent)?;
            return Some(if power % 2 == 0 { magnitude } else { magnitude.negated() });
        }
        match self.exact_root(degree) {
            Some(root) if root.is_zero() && power < 0 => None,
            Some(root) => {
                let bits = root.numer().bits().max(root.denom().bits()) - 1;
                (bits * u64::from(power.unsigned_abs()) <= MAX_BITS)
                    .then(|| Self::bounded(root.pow(power)))?
            }
            None if degree == 1 => self.apply(|base| base.powi(power)),
            None => self.combine(exponent, Complex64::powc),
        }
    }

    fn exact_root(&self, degree: u32) -> Option<BigRational> {
        let Exact(ratio) = self else { return None };
        if degree == 1 {
            return Some(ratio.clone());
        }
        let root = |n: &BigInt| Some(n.nth_root(degree)).filter(|root| root.pow(degree) == *n);
        (degree <= 64 && !ratio.is_negative())
            .then(|| Some(BigRational::new_raw(root(ratio.numer())?, root(ratio.denom())?)))?
    }

    pub fn magnitude(&self) -> Option<Self> {
        match self {
            Exact(ratio) => Some(Exact(ratio.abs())),
            _ => self.apply(|value| value.norm().into()),
        }
    }

    pub fn floor(&self) -> Option<Self> {
        match self {
            Exact(ratio) => Some(Exact(ratio.floor())),
            _ => Self::from((self.real()? + self.near()?.1).floor().to_i64()?).into(),
        }
    }

    pub fn ceiling(&self) -> Option<Self> {
        Some(self.negated().floor()?.negated())
    }

    /// `n!` for a step of 1, and `n!!` for a step of 2.
    pub fn factorial(&self, step: usize) -> Option<Self> {
        let top = self.integer()?.to_i32().filter(|&top| top >= 0 || (top, step) == (-1, 2))?;
        let mut product = BigInt::one();
        for factor in (2..=top).rev().step_by(step) {
            product *= factor;
            if product.bits() > MAX_BITS {
                return None;
            }
        }
        Some(Exact(BigRational::from_integer(product)))
    }

    pub fn choose(&self, count: &Self) -> Option<Self> {
        let count = count.integer()?.to_u32()?;
        let Some(total) = self.integer() else {
            let step = |product: Self, k: i64| {
                product.times(&self.minus(&k.into())?)?.over(&(k + 1).into())
            };
            return (count <= 16 && self.bits() <= 128)
                .then(|| (0..i64::from(count)).try_fold(1.into(), step))?;
        };
        let Ok(others) = u32::try_from((total - count).min(count.into())) else {
            return (!total.is_negative()).then(|| 0.into());
        };
        // Each step at least doubles the product, so the limit ends the loop soon.
        let mut product = BigInt::one();
        for k in 0..others {
            product = product * (total - k) / (k + 1);
            if product.bits() > MAX_BITS {
                return None;
            }
        }
        Some(Exact(BigRational::from_integer(product)))
    }

    pub fn apply(&self, function: impl Fn(Complex64) -> Complex64) -> Option<Self> {
        self.combine(&1.into(), |value, _| function(value))
    }

    /// The error of a result is how far the errors of its operands can move it, plus its own rounding.
    fn combine(
        &self,
        other: &Self,
        function: impl Fn(Complex64, Complex64) -> Complex64,
    ) -> Option<Self> {
        let ((a, a_error), (b, b_error)) = (self.near()?, other.near()?);
        let value = function(a, b);
        let moved =
            (function(a + a_error, b) - value).norm() + (function(a, b + b_error) - value).norm();
        let error = moved + value.norm() * ROUNDING;
        // An underflow must not pass for zero.
        let underflows = value.is_zero() && error == 0.0 && !a.is_zero() && !b.is_zero();
        (error.is_finite() && !underflows).then_some(Near { value, error })
    }

    pub(super) fn near(&self) -> Option<(Complex64, f64)> {
        match self {
            Exact(ratio) => {
                let value = ratio.to_f64().filter(|value| value.is_normal() || ratio.is_zero())?;
                Some((value.into(), value.abs() * ROUNDING))
            }
            Near { value, error } => Some((*value, *error)),
            Split { exact, rest } => {
                let ((a, a_error), (b, b_error)) = (Exact(exact.clone()).near()?, rest.near()?);
                Some((a + b, a_error + b_error))
            }
            Rounded { value, .. } => Some((*value, value.norm() * ROUNDING)),
        }
    }

    pub(super) fn bounded(ratio: BigRational) -> Option<Self> {
        Some(Exact(ratio)).filter(|number| number.bits() <= MAX_BITS)
    }
}
