//! What an answer means, and when one meaning satisfies another.

use super::number::Number;
use super::scalar::Scalar;

/// Longer lists are compared by their spelling, since matching them in any order is quadratic.
const MAX_ITEMS: usize = 100;

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    Infinity {
        negative: bool,
    },
    /// `204_5`.
    Numeral {
        digits: Number,
        base: u32,
    },
    /// A point, a vector or an interval, which are written alike. A matrix is a tuple of its rows.
    Tuple {
        items: Vec<Value>,
        closed: [bool; 2],
    },
    /// `3:4`, which may be a time of day and so is not reduced.
    Ratio(Vec<Value>),
    /// A set, a bare list or a union, in any order.
    Set(Vec<Value>),
    /// `named` says that the left side only names the right, as in `x = 5` or `f(x) = 2x`.
    Equation {
        left: Box<Value>,
        right: Box<Value>,
        named: bool,
    },
    /// Sides in ascending order, whether each step allows equality, and which side is the unknown.
    Inequality {
        sides: Vec<Value>,
        closed: Vec<bool>,
        unknown: Option<usize>,
    },
}

use Value::{Equation, Inequality, Infinity, Numeral, Ratio, Set, Tuple};

impl Value {
    pub fn tuple(items: Vec<Self>) -> Self {
        Tuple { items, closed: [false; 2] }
    }

    /// A set of one item is that item.
    pub fn set(items: Vec<Self>) -> Option<Self> {
        match <[Self; 1]>::try_from(items) {
            Ok([only]) => Some(only),
            Err(items) => (items.len() <= MAX_ITEMS).then_some(Set(items)),
        }
    }

    pub fn into_items(self) -> Vec<Self> {
        if let Set(items) = self { items } else { vec![self] }
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        if let Self::Scalar(scalar) = self { Some(scalar) } else { None }
    }

    pub fn constant(&self) -> Option<&Number> {
        self.scalar()?.constant()
    }

    pub fn is_integer(&self) -> bool {
        match self {
            Equation { right, named: true, .. } => right.is_integer(),
            _ => self.constant().is_some_and(|number| number.integer().is_some()),
        }
    }

    /// Whether a right side is a result, as in `m + n = 113`. `5x - 7y + 4 = 0` is an equation, and does not give 0.
    pub fn is_result(&self) -> bool {
        self.constant().is_some_and(|number| !number.equals(&0.into()))
    }

    pub fn bits(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => scalar.bits(),
            Tuple { items, .. } => items.iter().map(Self::bits).sum(),
            _ => 0,
        }
    }

    /// Applies a function to a scalar, or to each entry of a vector or a matrix.
    pub fn map(&self, function: &impl Fn(&Scalar) -> Option<Scalar>) -> Option<Self> {
        match self {
            Self::Scalar(scalar) => function(scalar).map(Self::Scalar),
            Tuple { items, closed: [false, false] } => {
                items.iter().map(|item| item.map(function)).collect::<Option<_>>().map(Self::tuple)
            }
            _ => None,
        }
    }

    pub fn negated(&self) -> Option<Self> {
        match self {
            Infinity { negative } => Some(Infinity { negative: !negative }),
            Numeral { digits, base } => Some(Numeral { digits: digits.negated(), base: *base }),
            _ => self.map(&|scalar| scalar.map(|number| Some(number.negated()))),
        }
    }

    /// Lets each of its numbers equal any that differs from it by at most this share of it.
    pub fn loosen(&mut self, tolerance: f64) {
        match self {
            Self::Scalar(scalar) => scalar.loosen(tolerance),
            Tuple { items, .. } | Set(items) | Inequality { sides: items, .. } => {
                items.iter_mut().for_each(|item| item.loosen(tolerance));
            }
            Equation { right, .. } => right.loosen(tolerance),
            Infinity { .. } | Numeral { .. } | Ratio(_) => {}
        }
    }

    /// Times ten to a power.
    pub fn shifted(&self, power: i32) -> Option<Self> {
        self.map(&|scalar| scalar.map(|number| number.shifted(power)))
    }

    /// Whether `given` is right when this is the gold.
    pub fn accepts(&self, given: &Self) -> bool {
        match (self, given) {
            (Self::Scalar(gold), Self::Scalar(given)) => gold.equals(given),
            (Infinity { negative: gold }, Infinity { negative: given }) => gold == given,
            (Numeral { digits, base }, Numeral { digits: given, base: given_base }) => {
                base == given_base && digits.equals(given)
            }
            // The question names the base, so an answer need not.
            (Numeral { digits, .. }, Self::Scalar(given)) => {
                given.constant().is_some_and(|given| digits.equals(given))
            }
            (Tuple { items, closed }, Tuple { items: given, closed: given_closed }) => {
                closed == given_closed && in_order(items, given)
            }
            (Ratio(gold), Ratio(given)) => in_order(gold, given),
            (Self::Scalar(gold), Ratio(terms)) | (Ratio(terms), Self::Scalar(gold)) => {
                matches!(&terms[..], [Self::Scalar(a), Self::Scalar(b)] if a.zip(b, Number::over).is_some_and(|q| gold.equals(&q)))
            }
            (Set(gold), Set(given)) => in_any_order(gold, given),
            (
                Equation { left, right, .. },
                Equation { left: given_left, right: given_right, .. },
            ) => {
                (left.accepts(given_left) && right.accepts(given_right))
                    || factor([left, right], [given_left, given_right])
                        .is_some_and(|factor| factor != 0.0)
            }
            (
                Inequality { sides, closed, .. },
                Inequality { sides: given, closed: given_closed, .. },
            ) => {
                let rearranged = || match (&sides[..], &given[..]) {
                    ([a, b], [c, d]) => factor([a, b], [c, d]).is_some_and(|factor| factor > 0.0),
                    _ => false,
                };
                closed == given_closed && (in_order(sides, given) || rearranged())
            }
            (Equation { right, named: true, .. }, _) => right.accepts(given),
            (_, Equation { right, named, .. }) => {
                (*named || right.is_result()) && self.accepts(right)
            }
            (Inequality { .. }, Tuple { .. }) => {
                self.interval().is_some_and(|gold| gold.accepts(given))
            }
            (Tuple { .. }, Inequality { .. }) => {
                given.interval().is_some_and(|given| self.accepts(&given))
            }
            (Tuple { items, closed: [false, false] }, Set(given)) if are_coordinates(given) => {
                in_order(items, given)
            }
            (Set(gold), Tuple { items, closed: [false, false] }) if are_coordinates(gold) => {
                in_order(gold, items)
            }
            // `\frac12 \text{ or } 0.5` is one answer.
            (_, Set(given)) => !given.is_empty() && given.iter().all(|given| self.accepts(given)),
            _ => false,
        }
    }

    /// The interval that an inequality gives its unknown.
    fn interval(&self) -> Option<Self> {
        let Inequality { sides, closed, unknown } = self else { return None };
        let (items, closed) = match (&sides[..], (*unknown)?) {
            ([_, high], 0) => (vec![Infinity { negative: true }, high.clone()], [false, closed[0]]),
            ([low, _], 1) => (vec![low.clone(), Infinity { negative: false }], [closed[0], false]),
            ([low, _, high], 1) => (vec![low.clone(), high.clone()], [closed[0], closed[1]]),
            _ => return None,
        };
        Some(Tuple { items, closed })
    }
}

fn in_order(gold: &[Value], given: &[Value]) -> bool {
    gold.len() == given.len() && gold.iter().zip(given).all(|(gold, given)| gold.accepts(given))
}

fn in_any_order(gold: &[Value], given: &[Value]) -> bool {
    let mut unmatched: Vec<_> = given.iter().collect();
    let take = |gold: &Value| {
        unmatched.iter().position(|given| gold.accepts(given)).map(|at| unmatched.remove(at))
    };
    gold.len() == given.len() && gold.iter().map(take).all(|taken| taken.is_some())
}

/// Whether a list such as `a = 1, b = 2` gives values to different names.
fn are_coordinates(items: &[Value]) -> bool {
    let name = |item: &Value| {
        if let Equation { left, named: true, .. } = item { left.scalar().cloned() } else { None }
    };
    let names: Option<Vec<_>> = items.iter().map(name).collect();
    names.is_some_and(|names| names.windows(2).all(|pair| !pair[0].equals(&pair[1])))
}

/// The constant that turns one relation into the other once each has all its terms on one side.
fn factor(gold: [&Value; 2], given: [&Value; 2]) -> Option<f64> {
    // Dividing is the one costly step of a comparison, and no real equation has samples of this size.
    let difference = |[left, right]: [&Value; 2]| {
        (left.bits() + right.bits() <= 2048)
            .then(|| left.scalar()?.zip(right.scalar()?, Number::minus))?
    };
    difference(gold)?.factor(&difference(given)?)
}
