//! Whether two pieces of LaTeX or plain text mean the same.
//!
//! There is no symbolic algebra. An answer is evaluated as it is parsed: exactly where it is rational, with an error
//! bound where it is not, and at a few fixed points where it has variables.

mod atom;
mod declaration;
mod functions;
mod lexer;
mod number;
mod parser;
mod scalar;
mod split;
mod symbols;
mod units;
mod value;

use lexer::Token;
use scalar::Points;
pub use symbols::{is_named, is_product, plain_character};
use units::Unit;
pub use units::is_month;
use value::Value;

/// Longer answers are not parsed, and match nothing.
pub const MAX_BYTES: usize = 4096;

/// A gold or an extracted answer.
#[derive(Default)]
pub struct Answer {
    text: String,
    tolerance: Option<f64>,
    /// Its tokens, with no spacing or styling: what is compared when there is no value.
    spelling: String,
    words: usize,
    value: Option<Value>,
    /// What working that cannot be read as a whole ends with, such as the 6 of `\gcd(12, 18) = 6`.
    result: Option<Value>,
    unit: Unit,
    /// The kinds of number that its variables are said to be, such as "positive" and "integer".
    domain: Vec<&'static str>,
    /// It is one number as written, with nothing to work out.
    is_numeral: bool,
    /// It has variables, and rounds, counts or alternates in sign.
    has_steps: bool,
    /// It has a variable that is not taken for a whole number, such as `x`.
    has_real_variable: bool,
}

impl Answer {
    pub fn read(text: &str) -> Self {
        Self::read_at(Points::Real, text, None)
    }

    /// Reads a gold, whose numbers accept any that differ from them by at most `tolerance` of them.
    pub fn read_gold(text: &str, tolerance: Option<f64>) -> Self {
        // Among rounded numbers `2e-7` is not about Euler's number.
        match text.split_once("e-").filter(|_| tolerance.is_some()) {
            Some((digits, power)) if [digits, power].iter().all(|n| n.parse::<u32>().is_ok()) => {
                Self::read_at(Points::Real, &format!("{digits}.0e-{power}"), tolerance)
            }
            _ => Self::read_at(Points::Real, text, tolerance),
        }
    }

    fn read_at(points: Points, text: &str, tolerance: Option<f64>) -> Self {
        if text.len() > MAX_BYTES {
            return Self::default();
        }
        let text: String = text.chars().map(plain_character).collect();
        let tokens = lexer::tokens(&text);
        let (stated, domain) = declaration::split(&tokens);
        let (bare, unit) = units::split(stated);
        let mut value = parser::parse(&bare, points);
        if let Some((value, tolerance)) = value.as_mut().zip(tolerance) {
            value.loosen(tolerance);
        }
        let variables = || {
            bare.iter().filter_map(|token| match token {
                Token::Name(name) if !["π", "e", "i"].contains(name) => Some(*name),
                _ => None,
            })
        };
        Self {
            spelling: spelling(&tokens),
            words: tokens
                .iter()
                .filter(|token| matches!(token, Token::Word(word) if word.is_ascii()))
                .count(),
            result: value.is_none().then(|| result(&bare, points)).flatten(),
            is_numeral: matches!(
                bare[..],
                [Token::Number(_)] | [Token::Symbol("-" | "+"), Token::Number(_)]
            ),
            has_steps: variables().next().is_some() && has_steps(&bare),
            has_real_variable: variables().any(|name| "rtxyz".contains(name) || !name.is_ascii()),
            text: text.clone(),
            tolerance,
            value,
            unit,
            domain,
        }
    }

    pub fn has_value(&self) -> bool {
        self.value.is_some()
    }

    /// Whether it is one number, with or without a unit.
    pub fn is_number(&self) -> bool {
        self.is_numeral && self.has_value()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Some(Value::Set(_)))
    }

    pub fn is_integer(&self) -> bool {
        self.value.as_ref().is_some_and(Value::is_integer)
    }

    /// Whether the words beside two numbers leave them comparable as text; see [`Unit::counts_alike`].
    pub fn counts_alike(&self, answer: &Self) -> bool {
        let is_same =
            || self.value.as_ref().zip(answer.value.as_ref()).is_some_and(|(a, b)| a.accepts(b));
        !answer.is_list() && self.unit.counts_alike(&answer.unit, is_same())
    }

    /// Whether `answer` is right when this is the gold.
    pub fn accepts(&self, answer: &Self) -> bool {
        let spelled_alike = match self.words + answer.words > 0 {
            true => self.spelling.to_lowercase() == answer.spelling.to_lowercase(),
            false => self.spelling == answer.spelling,
        };
        (spelled_alike && !self.spelling.is_empty()) || self.equals(answer)
    }

    /// `\lceil n/2 \rceil` is `\lfloor (n+1)/2 \rfloor` only for whole numbers, and `\lfloor n/9 \rfloor`
    /// differs from `\lfloor (n+1)/9 \rfloor` at few of them. So such answers are compared at many.
    fn equals(&self, answer: &Self) -> bool {
        if !self.has_steps && !answer.has_steps {
            return self.agrees(answer);
        }
        let [gold, given] =
            [self, answer].map(|side| Self::read_at(Points::Whole, &side.text, side.tolerance));
        if !gold.has_value() || !given.has_value() {
            return self.agrees(answer);
        }
        let are_whole = !self.has_real_variable && !answer.has_real_variable;
        gold.agrees(&given) && (are_whole || self.agrees(answer))
    }

    fn agrees(&self, answer: &Self) -> bool {
        let (Some(gold), Some(given)) =
            (&self.value, answer.value.as_ref().or(answer.result.as_ref()))
        else {
            return false;
        };
        let both_declare = !self.domain.is_empty() && !answer.domain.is_empty();
        if self.unit.conflicts(&answer.unit) || (both_declare && self.domain != answer.domain) {
            return false;
        }
        // A question that asks "what percent" has the gold 50, and one that asks "what chance" 0.5.
        let scaled = || match (self.unit.power_of_ten, answer.unit.power_of_ten) {
            (0, 0) => None,
            (ours, theirs) => given.shifted(theirs - ours),
        };
        gold.accepts(given) || scaled().is_some_and(|given| gold.accepts(&given))
    }
}

fn has_steps(tokens: &[Token]) -> bool {
    use Token::{Number, Symbol};
    let is_step = |token: &Token| {
        matches!(token, Symbol("lfloor" | "lceil" | "floor" | "ceil" | "!" | "binom" | "choose"))
    };
    let alternates =
        |run: &[Token]| matches!(run, [Symbol("-"), Number(_), Symbol(")"), Symbol("^")]);
    tokens.iter().any(is_step) || tokens.windows(4).any(alternates)
}

fn result(tokens: &[Token], points: Points) -> Option<Value> {
    let mut sides = tokens.split(|token| *token == Token::Symbol("=")).skip(1);
    let is_list = sides.clone().any(|side| side.contains(&Token::Symbol(",")));
    parser::parse(sides.by_ref().last().filter(|_| !is_list)?, points).filter(Value::is_result)
}

fn spelling(tokens: &[Token]) -> String {
    let mut spelling = String::new();
    let mut rest = tokens;
    loop {
        let token = match rest {
            [Token::Symbol("{"), token, Token::Symbol("}"), after @ ..] | [token, after @ ..] => {
                rest = after;
                token
            }
            [] => return spelling,
        };
        match token {
            // The space keeps `2 1/2` apart from `21/2`.
            Token::Number(digits) if spelling.ends_with(|c: char| c.is_ascii_digit()) => {
                spelling.extend([" ", digits])
            }
            Token::Word(word) => spelling.extend(word.split('.')),
            Token::Number(text) | Token::Name(text) | Token::Symbol(text) => {
                spelling.push_str(text)
            }
        }
    }
}
