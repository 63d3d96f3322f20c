//! Sums whose terms are too far apart in size for one floating-point number, as in `2^{100} + \sqrt2`.
//!
//! The terms are kept apart, in an exact part and an inexact one, so that the small one still counts.

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use super::number::Number::{self, Exact, Split};

/// A term that is smaller than this share of another would lose most of its digits to it.
const FAR_APART: f64 = 1e-9;

impl Number {
    /// The sum, if adding in floating point would lose a term.
    pub(super) fn split_sum(&self, other: &Self) -> Option<Self> {
        let is_split = matches!(self, Split { .. }) || matches!(other, Split { .. });
        if !is_split && !far_apart(self, other) {
            return None;
        }
        let ((ours, our_rest), (theirs, their_rest)) = (self.parts(), other.parts());
        let (exact, rest) = match (our_rest, their_rest) {
            (Some(a), Some(b)) if far_apart(a, b) => {
                let (small, large) = if a.size() < b.size() { (a, b) } else { (b, a) };
                (ours + theirs + BigRational::from_float(small.real()?)?, large.clone())
            }
            (Some(a), Some(b)) => (ours + theirs, a.plus(b)?),
            (a, b) => (ours + theirs, a.or(b)?.clone()),
        };
        Self::bounded(exact.clone()).map(|_| Split { exact, rest: rest.into() })
    }

    /// Multiplies or divides term by term, if this is a split sum.
    pub(super) fn by_terms(&self, operation: impl Fn(&Self) -> Option<Self>) -> Option<Self> {
        let Split { exact, rest } = self else { return None };
        operation(&Exact(exact.clone()))?.plus(&operation(rest)?)
    }

    /// Equality to about 14 digits of each term, where [`Self::equals`] sees only the largest.
    pub fn equals_in_every_term(&self, other: &Self) -> bool {
        if !matches!((self, other), (Split { .. }, _) | (_, Split { .. }))
            || matches!(self, Self::Rounded { .. })
        {
            return self.equals(other);
        }
        let ((ours, our_rest), (theirs, their_rest)) = (self.parts(), other.parts());
        let (gap, zero) = ((ours - theirs).abs(), Self::from(0));
        let (our_rest, their_rest) = (our_rest.unwrap_or(&zero), their_rest.unwrap_or(&zero));
        if gap.is_zero() {
            return our_rest.equals(their_rest);
        }
        // The inexact parts must make up for the gap, so it has to be large enough to show in them.
        let (gap, rests) =
            (gap.to_f64().unwrap_or(f64::INFINITY), our_rest.size() + their_rest.size());
        let Some(difference) = self.minus(other) else { return false };
        gap > rests * 1e-13 && difference.size() <= rests * 1e-14
    }

    fn parts(&self) -> (BigRational, Option<&Self>) {
        match self {
            Exact(exact) => (exact.clone(), None),
            Split { exact, rest } => (exact.clone(), Some(rest)),
            _ => (BigRational::zero(), Some(self)),
        }
    }

    fn size(&self) -> f64 {
        self.near().map_or(f64::INFINITY, |(value, _)| value.norm())
    }
}

fn far_apart(a: &Number, b: &Number) -> bool {
    let is_nothing =
        |number: &Number| number.near().is_some_and(|(value, error)| value.norm() <= error);
    a.size().min(b.size()) < a.size().max(b.size()) * FAR_APART && !is_nothing(a) && !is_nothing(b)
}
