//! The grammar from lists down to powers. `atom` has the rest.

use super::functions;
use super::lexer::Token::{self, Name, Symbol};
use super::number::Number;
use super::scalar::{Points, Scalar};
use super::value::Value;

/// Deeper answers have no value.
const MAX_DEPTH: usize = 32;
/// The sizes of all results may add up to this many bits, which bounds the time that an answer takes.
const FUEL: u64 = 400_000;
/// The same, where there are twelve times as many points.
const WHOLE_FUEL: u64 = 4 * FUEL;

pub struct Parser<'a> {
    /// In reverse, so that the next token is the last.
    pub(super) tokens: Vec<Token<'a>>,
    /// Whether a bar closes an absolute value, and does not open one.
    pub(super) in_bars: bool,
    pub(super) points: Points,
    /// Whether `\pm` is read as a minus.
    lower_sign: bool,
    depth: usize,
    fuel: u64,
}

/// The value of the tokens, if all of them make one.
pub fn parse(tokens: &[Token], points: Points) -> Option<Value> {
    let fuel = if points == Points::Whole { WHOLE_FUEL } else { FUEL };
    let read = |lower_sign| {
        let reversed = tokens.iter().rev().copied().collect();
        let mut parser =
            Parser { tokens: reversed, in_bars: false, points, lower_sign, depth: 0, fuel };
        let items = parser.list()?;
        parser.tokens.is_empty().then(|| Value::set(items))?
    };
    let upper = read(false)?;
    if !tokens.iter().any(|token| matches!(token, Symbol("pm" | "mp"))) {
        return Some(upper);
    }
    let readings = upper.into_items().into_iter().zip(read(true)?.into_items());
    Value::set(
        readings.flat_map(|(a, b)| if a.accepts(&b) { vec![a] } else { vec![a, b] }).collect(),
    )
}

impl<'a> Parser<'a> {
    pub(super) fn peek(&self) -> Option<Token<'a>> {
        self.tokens.last().copied()
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        self.eat_any(&[symbol]).is_some()
    }

    pub(super) fn eat_any(&mut self, symbols: &[&str]) -> Option<&'a str> {
        let Symbol(next) = self.peek()? else { return None };
        symbols.contains(&next).then(|| self.tokens.pop())?.map(|_| next)
    }

    /// Every cycle in the grammar passes through here.
    pub(super) fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= MAX_DEPTH).then(|| part(self))?;
        self.depth -= 1;
        result
    }

    pub(super) fn spend(&mut self, value: Value) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(value.bits())?;
        Some(value)
    }

    pub(super) fn list(&mut self) -> Option<Vec<Value>> {
        self.separated(",", Self::relation)
    }

    pub(super) fn separated(
        &mut self,
        separator: &str,
        item: fn(&mut Self) -> Option<Value>,
    ) -> Option<Vec<Value>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn relation(&mut self) -> Option<Value> {
        let (mut sides, mut names, mut signs) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            names.push(self.name_ahead());
            sides.push(self.union()?);
            match self.eat_any(&["=", "approx", "in", "<", "<=", ">", ">=", "!="]) {
                Some(sign) => signs.push(sign),
                None => break,
            }
        }
        // In `\frac13 \approx 0.33` the answer is the exact side.
        if signs.last() == Some(&"approx") && !names[sides.len() - 2] {
            signs.pop();
            sides.pop();
        }
        let all = |allowed: [&str; 2]| signs.iter().all(|sign| allowed.contains(sign));
        match signs[..] {
            [] => sides.pop(),
            ["in"] => sides.pop().filter(|_| names[0]),
            ["!="] if names[0] => Some(all_but(sides.pop()?)),
            _ if all(["=", "approx"]) => {
                let (right, left) = (sides.pop()?, sides.swap_remove(0));
                let is_working =
                    left.constant().is_some() && right.constant().is_some() && !names[0];
                Some(if is_working {
                    right
                } else {
                    Value::Equation { left: left.into(), right: right.into(), named: names[0] }
                })
            }
            _ if all(["<", "<="]) || all([">", ">="]) => {
                if signs[0].starts_with('>') {
                    sides.reverse();
                    names.reverse();
                    signs.reverse();
                }
                let unknown =
                    (0..sides.len()).find(|&at| names[at] && sides[at].constant().is_none());
                Some(Value::Inequality {
                    sides,
                    closed: signs.iter().map(|sign| sign.ends_with('=')).collect(),
                    unknown,
                })
            }
            _ => None,
        }
    }

    /// Whether the side that starts here only names something, as `x`, `a_1`, `f^{-1}(x)` and `(p, q)` do.
    fn name_ahead(&self) -> bool {
        if matches!(
            self.tokens[..],
            [.., Symbol("("), Symbol("}"), _, Symbol("-"), Symbol("{"), Symbol("^"), Name(_)]
        ) {
            return true;
        }
        let (mut depth, mut has_name, mut previous) = (0, false, None);
        for &token in self.tokens.iter().rev() {
            match token {
                Symbol("(" | "{" | "[") => depth += 1,
                Symbol(")" | "}" | "]" | "\\}" | ",") if depth == 0 => break,
                Symbol(")" | "}" | "]") => depth -= 1,
                Symbol("=" | "approx" | "in" | "<" | "<=" | ">" | ">=" | "!=") => break,
                Symbol("+" | "-" | "^" | "*") if depth == 0 => return false,
                Token::Number(_) if !has_name || (depth == 0 && previous != Some(Symbol("_"))) => {
                    return false;
                }
                Name(name) => has_name |= name != "π",
                _ => {}
            }
            previous = Some(token);
        }
        has_name
    }

    fn union(&mut self) -> Option<Value> {
        let parts = self.separated("cup", |parser| {
            let mut terms = parser.separated(":", Self::sum)?;
            if terms.len() == 1 { terms.pop() } else { Some(Value::Ratio(terms)) }
        })?;
        Value::set(parts.into_iter().flat_map(Value::into_items).collect())
    }

    pub(super) fn sum(&mut self) -> Option<Value> {
        let mut sum = self.signed(Self::product)?;
        while matches!(self.peek(), Some(Symbol("+" | "-" | "pm" | "mp"))) {
            let term = self.signed(Self::product)?;
            sum = self.combine(&sum, &term, Number::plus)?;
        }
        Some(sum)
    }

    pub(super) fn signed(&mut self, part: fn(&mut Self) -> Option<Value>) -> Option<Value> {
        let mut negative = false;
        while let Some(sign) = self.eat_any(&["+", "-", "pm", "mp"]) {
            negative ^= sign == "-" || sign == if self.lower_sign { "pm" } else { "mp" };
        }
        let value = part(self)?;
        if negative { value.negated() } else { Some(value) }
    }

    fn product(&mut self) -> Option<Value> {
        let mut after_bracket = self.peek() == Some(Symbol("("));
        let mut product = self.power()?;
        loop {
            // `(n+1)2^n` and `3\,2^n` are products, and `2 3` and `B52` are not.
            let number_follows = match self.tokens[..] {
                [.., Symbol("^" | "!"), Token::Number(_)] => true,
                [.., Token::Number(_)] => after_bracket,
                _ => false,
            };
            after_bracket = self.peek() == Some(Symbol("("));
            let (factor, divides) = match self.eat_any(&["*", "/"]) {
                Some(sign) => (self.signed(Self::power)?, sign == "/"),
                None if number_follows || self.factor_ahead() || self.function_ahead() => {
                    (self.power()?, false)
                }
                None => return Some(product),
            };
            product = match divides {
                true => self.combine(&product, &factor, Number::over)?,
                false => self.multiply(&product, &factor)?,
            };
        }
    }

    /// Whether a factor that is no number follows with no sign before it.
    pub(super) fn factor_ahead(&self) -> bool {
        match self.peek() {
            Some(
                Name(_)
                | Symbol("(" | "{" | "frac" | "sqrt" | "binom" | "lfloor" | "lceil" | "begin"),
            ) => true,
            Some(Symbol("|")) => !self.in_bars,
            _ => false,
        }
    }

    fn function_ahead(&self) -> bool {
        matches!(self.peek(), Some(Symbol(name)) if functions::is_function(name))
    }

    pub(super) fn power(&mut self) -> Option<Value> {
        let mut base = self.nested(Self::atom)?;
        while let Some(sign) = self.eat_any(&["!", "°", "^"]) {
            let scalar = base.scalar()?;
            let result = match sign {
                // `5!!` is a double factorial, and not the factorial of 120.
                "!" if self.eat("!") => scalar.map(|number| number.factorial(2)),
                "!" => scalar.map(|number| number.factorial(1)),
                "°" => scalar.zip(&Scalar::named("π", self.points), |degrees, pi| {
                    degrees.times(pi)?.over(&180.into())
                }),
                _ => scalar.power(self.nested(Self::exponent)?.scalar()?),
            };
            base = self.spend(Value::Scalar(result?))?;
        }
        Some(base)
    }

    /// A group is the whole exponent, so the `!` of `2^{n}!` is not its own.
    fn exponent(&mut self) -> Option<Value> {
        if self.peek() == Some(Symbol("{")) { self.atom() } else { self.signed(Self::power) }
    }

    /// A product of scalars, or of a scalar and a vector or a matrix.
    pub(super) fn multiply(&mut self, left: &Value, right: &Value) -> Option<Value> {
        let (factor, other) =
            left.scalar().map(|left| (left, right)).or_else(|| Some((right.scalar()?, left)))?;
        if other.scalar().is_none() && factor.bits() > 1024 {
            return None;
        }
        self.spend(other.map(&|entry| entry.zip(factor, Number::times))?)
    }

    pub(super) fn combine(
        &mut self,
        left: &Value,
        right: &Value,
        operation: fn(&Number, &Number) -> Option<Number>,
    ) -> Option<Value> {
        self.spend(Value::Scalar(left.scalar()?.zip(right.scalar()?, operation)?))
    }
}

/// Every real number but one.
fn all_but(point: Value) -> Value {
    let below = Value::tuple(vec![Value::Infinity { negative: true }, point.clone()]);
    Value::Set(vec![below, Value::tuple(vec![point, Value::Infinity { negative: false }])])
}
