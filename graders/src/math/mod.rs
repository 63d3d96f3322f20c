//! Whether two pieces of LaTeX or plain text mean the same.
//!
//! There is no symbolic algebra. An answer is evaluated as it is parsed: exactly where it is rational, with an error
//! bound where it is not, and at a few fixed points where it has variables.

mod atom;
mod functions;
mod lexer;
mod number;
mod parser;
mod scalar;
mod units;
mod value;

use lexer::Token;
use units::Unit;
use value::Value;

/// Longer answers are not parsed, and match nothing.
pub const MAX_BYTES: usize = 4096;

/// A gold or an extracted answer.
#[derive(Default)]
pub struct Answer {
    /// Its tokens, with no spacing or styling: what is compared when there is no value.
    spelling: String,
    words: usize,
    value: Option<Value>,
    /// What working that cannot be read as a whole ends with, such as the 6 of `\gcd(12, 18) = 6`.
    result: Option<Value>,
    unit: Unit,
}

impl Answer {
    pub fn read(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self::default();
        }
        let text: String = text.chars().map(lexer::plain).collect();
        let tokens = lexer::tokens(&text);
        let (bare, unit) = units::split(&tokens);
        let value = parser::parse(&bare);
        Self {
            spelling: spelling(&tokens),
            words: tokens
                .iter()
                .filter(|token| matches!(token, Token::Word(word) if word.is_ascii()))
                .count(),
            result: value.is_none().then(|| result(&bare)).flatten(),
            value,
            unit,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.spelling.is_empty()
    }

    pub fn is_integer(&self) -> bool {
        self.value.as_ref().is_some_and(Value::is_integer)
    }

    /// Whether `answer` is right when this is the gold.
    pub fn accepts(&self, answer: &Self) -> bool {
        let spelled_alike = match self.words + answer.words > 0 {
            true => self.spelling.to_lowercase() == answer.spelling.to_lowercase(),
            false => self.spelling == answer.spelling,
        };
        (spelled_alike && !self.is_blank()) || self.equals(answer)
    }

    fn equals(&self, answer: &Self) -> bool {
        let (Some(gold), Some(given)) =
            (&self.value, answer.value.as_ref().or(answer.result.as_ref()))
        else {
            return false;
        };
        if self.unit.conflicts(&answer.unit) {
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

fn result(tokens: &[Token]) -> Option<Value> {
    let mut sides = tokens.split(|token| *token == Token::Symbol("=")).skip(1);
    let is_list = sides.clone().any(|side| side.contains(&Token::Symbol(",")));
    parser::parse(sides.by_ref().last().filter(|_| !is_list)?).filter(Value::is_result)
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
