//! Expressions, known by their values at a few fixed points.

use num_complex::Complex64;

use super::number::Number;

/// How many whole points there are. It is prime, so that any stride visits them all.
const WHOLE_POINTS: u64 = 73;

/// Where expressions are evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Points {
    /// Six points: small, middling, large, negative, odd and even. So most expressions are defined at
    /// some of them, and `|x|` differs from `x`.
    Real,
    /// Each variable takes every value from 1 to 73, in an order of its own.
    Whole,
}

/// One sample if the expression is constant, else one for each point. `None` is a point at which it is undefined.
#[derive(Clone, Debug)]
pub struct Scalar(Vec<Option<Number>>);

impl<T: Into<Number>> From<T> for Scalar {
    fn from(number: T) -> Self {
        Self(vec![Some(number.into())])
    }
}

impl Scalar {
    /// A constant or a variable.
    pub fn named(name: &str, points: Points) -> Self {
        match name {
            "π" => return Complex64::from(std::f64::consts::PI).into(),
            "e" => return Complex64::from(std::f64::consts::E).into(),
            "i" => return Complex64::I.into(),
            _ => {}
        }
        let mut state =
            name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| mix(hash ^ u64::from(byte)));
        if points == Points::Whole {
            let stride =
                name.bytes().fold(0, |sum, byte| (sum * 59 + u64::from(byte)) % (WHOLE_POINTS - 1));
            let at = |point| (state % WHOLE_POINTS + point * (stride + 1)) % WHOLE_POINTS + 1;
            return Self(
                (0..WHOLE_POINTS).map(|point| Some(at(point).cast_signed().into())).collect(),
            );
        }
        let mut draw = |low: i64, count: u64| {
            state = mix(state);
            low + (state % count).cast_signed()
        };
        let ratio = |top: i64| Number::from(top).over(&1009.into());
        Self(vec![
            ratio(draw(100, 800)),
            ratio(draw(1100, 3000)),
            ratio(draw(10_100, 20_000)),
            ratio(-draw(100, 9000)),
            Some((2 * draw(3, 47) + 1).into()),
            Some((2 * draw(3, 47)).into()),
        ])
    }

    pub fn constant(&self) -> Option<&Number> {
        if let [only] = &self.0[..] { only.as_ref() } else { None }
    }

    pub fn loosen(&mut self, tolerance: f64) {
        self.0.iter_mut().flatten().for_each(|sample| *sample = sample.loosened(tolerance));
    }

    pub fn bits(&self) -> u64 {
        self.0.iter().flatten().map(Number::bits).sum()
    }

    /// `None` if the result is defined nowhere.
    pub fn map(&self, function: impl Fn(&Number) -> Option<Number>) -> Option<Self> {
        Self::defined(self.0.iter().map(|sample| function(sample.as_ref()?)).collect())
    }

    pub fn zip(
        &self,
        other: &Self,
        function: impl Fn(&Number, &Number) -> Option<Number>,
    ) -> Option<Self> {
        Self::defined(
            self.pairs(other).map(|pair| pair.and_then(|(a, b)| function(a, b))).collect(),
        )
    }

    pub fn power(&self, exponent: &Self) -> Option<Self> {
        let is_whole = exponent.constant().is_some_and(|exponent| exponent.integer().is_some());
        if is_whole {
            self.zip(exponent, Number::power)
        } else {
            self.not_negative().zip(exponent, Number::power)
        }
    }

    /// Leaves out the points at which a variable expression is negative. Roots and logarithms are taken on what is
    /// left, where `\sqrt{ab}` is `\sqrt a \sqrt b`.
    pub fn not_negative(&self) -> Self {
        let kept =
            |sample: &Number| sample.real().is_none_or(|real| real >= 0.0).then(|| sample.clone());
        self.map(kept).unwrap_or_else(|| self.clone())
    }

    pub fn equals(&self, other: &Self) -> bool {
        // With variables, a term that is lost at one point shows at another.
        if let Some((ours, theirs)) = self.constant().zip(other.constant()) {
            return ours.equals_in_every_term(theirs);
        }
        let mut pairs = self.pairs(other).flatten().peekable();
        pairs.peek().is_some() && pairs.all(|(a, b)| a.equals(b))
    }

    /// The constant by which one variable expression is a multiple of another.
    pub fn factor(&self, other: &Self) -> Option<f64> {
        let ratios: Vec<_> = self.zip(other, Number::over)?.0.into_iter().flatten().collect();
        let varies = self.constant().is_none() && other.constant().is_none();
        (varies && ratios.len() > 1 && ratios.iter().all(|ratio| ratio.equals(&ratios[0])))
            .then(|| ratios[0].real())?
    }

    fn pairs<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = Option<(&'a Number, &'a Number)>> {
        let count = self.0.len().max(other.0.len());
        self.0
            .iter()
            .cycle()
            .zip(other.0.iter().cycle())
            .take(count)
            .map(|(a, b)| a.as_ref().zip(b.as_ref()))
    }

    fn defined(samples: Vec<Option<Number>>) -> Option<Self> {
        samples.iter().any(Option::is_some).then_some(Self(samples))
    }
}

/// SplitMix64. The standard library's hashers may change, and verdicts may not.
fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
