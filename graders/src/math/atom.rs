//! The grammar's smallest parts: numbers, names, brackets and commands.

use num_complex::Complex64;

use super::functions::function;
use super::lexer::Token::{self, Name, Symbol, Word};
use super::number::Number;
use super::parser::Parser;
use super::scalar::Scalar;
use super::value::Value;

const BASES: [&str; 9] = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

impl Parser<'_> {
    pub(super) fn atom(&mut self) -> Option<Value> {
        let value = match self.tokens.pop()? {
            Token::Number(written) => self.number(written)?,
            Name(name) => Value::Scalar(Scalar::named(&self.subscripted(name)?, self.points)),
            Word(_) => return None,
            Symbol(open @ ("(" | "[")) => self.bracketed(open)?,
            Symbol("{") => self.until("}", Self::group)?,
            Symbol("\\{") => self.set()?,
            Symbol("emptyset") => Value::Set(Vec::new()),
            Symbol("infty") => Value::Infinity { negative: false },
            Symbol("ℝ") => Value::tuple(vec![
                Value::Infinity { negative: true },
                Value::Infinity { negative: false },
            ]),
            Symbol("begin") => self.matrix()?,
            Symbol(command @ ("frac" | "binom")) => {
                let (top, bottom) = (self.argument()?, self.argument()?);
                self.combine(
                    &top,
                    &bottom,
                    if command == "frac" { Number::over } else { Number::choose },
                )?
            }
            Symbol(command) => Value::Scalar(self.command(command)?),
        };
        self.spend(value)
    }

    fn command(&mut self, command: &str) -> Option<Scalar> {
        match command {
            "|" => self.until("|", Self::sum)?.scalar()?.map(Number::magnitude),
            "lfloor" => self.until("rfloor", Self::sum)?.scalar()?.map(Number::floor),
            "lceil" => self.until("rceil", Self::sum)?.scalar()?.map(Number::ceiling),
            "floor" => self.operand()?.scalar()?.map(Number::floor),
            "ceil" => self.operand()?.scalar()?.map(Number::ceiling),
            "sqrt" => {
                let degree = if self.eat("[") {
                    self.until("]", Self::sum)?.scalar()?.clone()
                } else {
                    2.into()
                };
                let radicand = if matches!(self.peek(), Some(Token::Number(_))) {
                    self.digits()?
                } else {
                    self.argument()?
                };
                radicand.scalar()?.power(&Scalar::from(1).zip(&degree, Number::over)?)
            }
            name => self.call(name),
        }
    }

    /// A part, and then the symbol that closes it.
    fn until<T>(&mut self, close: &str, part: fn(&mut Self) -> Option<T>) -> Option<T> {
        let outer = std::mem::replace(&mut self.in_bars, close == "|");
        let inner = part(self)?;
        self.in_bars = outer;
        self.eat(close).then_some(inner)
    }

    /// A command's argument. With no braces TeX takes one digit, so `\frac12` is a half.
    fn argument(&mut self) -> Option<Value> {
        let Some(Token::Number(digits)) = self.peek() else { return self.nested(Self::atom) };
        let (first, rest) = digits.split_at(1);
        self.tokens.pop();
        self.tokens.extend((!rest.is_empty()).then_some(Token::Number(rest)));
        Some(constant(Number::decimal(first)?))
    }

    /// A number token, whatever follows it.
    fn digits(&mut self) -> Option<Value> {
        let Token::Number(written) = self.tokens.pop()? else { return None };
        Number::decimal(written).map(constant)
    }

    fn number(&mut self, written: &str) -> Option<Value> {
        let number = Number::decimal(written)?;
        if self.eat("_") {
            let script = self.script()?;
            let spelled =
                || BASES.iter().zip(2..).find_map(|(name, base)| (*name == script).then_some(base));
            return Some(match script.trim_matches(['(', ')']).parse().ok().or_else(spelled)? {
                10 => constant(number),
                base => Value::Numeral { digits: number, base },
            });
        }
        let rest = match written.split_once('.') {
            Some((_, places)) if self.eat("overline") => self.repeating(places.len())?,
            Some(_) => None,
            None => self.proper_fraction(),
        };
        rest.map_or(Some(number.clone()), |rest| number.plus(&rest)).map(constant)
    }

    /// What the digits under the bar of `0.1\overline{6}` add.
    fn repeating(&mut self, places: usize) -> Option<Option<Number>> {
        let period =
            self.script().filter(|period| period.bytes().all(|byte| byte.is_ascii_digit()))?;
        let nines = Number::decimal(&"9".repeat(period.len()))?;
        Some(Number::decimal(&period)?.over(&nines)?.shifted(-i32::try_from(places).ok()?))
    }

    /// Takes the fraction of a mixed number such as `1\frac45` or `1 4/5`, if one is next.
    fn proper_fraction(&mut self) -> Option<Number> {
        if !matches!(self.peek()?, Symbol("frac") | Token::Number(_)) {
            return None;
        }
        use Token::Number as Digits;
        let ahead: Vec<_> = self.tokens.iter().rev().take(7).copied().collect();
        let (top, bottom, length) = match ahead[..] {
            [Digits(top), Symbol("/"), Digits(bottom), ..] => (top, bottom, 3),
            [
                Symbol("frac"),
                Symbol("{"),
                Digits(top),
                Symbol("}"),
                Symbol("{"),
                Digits(bottom),
                Symbol("}"),
            ] => (top, bottom, 7),
            [Symbol("frac"), Symbol("{"), Digits(top), Symbol("}"), Digits(bottom), ..]
            | [Symbol("frac"), Digits(top), Symbol("{"), Digits(bottom), Symbol("}"), ..] => {
                (top, bottom, 5)
            }
            [Symbol("frac"), Digits(both), ..] if both.len() == 2 => (&both[..1], &both[1..], 2),
            [Symbol("frac"), Digits(top), Digits(bottom), ..] => (top, bottom, 3),
            _ => return None,
        };
        let (top, bottom): (i64, i64) = (top.parse().ok()?, bottom.parse().ok()?);
        (top < bottom).then(|| self.tokens.truncate(self.tokens.len() - length))?;
        Number::from(top).over(&bottom.into())
    }

    fn subscripted(&mut self, name: &str) -> Option<String> {
        Some(if self.eat("_") { format!("{name}_{}", self.script()?) } else { name.to_owned() })
    }

    /// The text of one token, or of a group that holds no other.
    fn script(&mut self) -> Option<String> {
        let braced = self.eat("{");
        let mut script = String::new();
        loop {
            let (Token::Number(text) | Name(text) | Word(text) | Symbol(text)) =
                self.tokens.pop()?;
            script.push_str(text);
            if !braced || self.eat("}") {
                return Some(script);
            }
        }
    }

    fn bracketed(&mut self, open: &str) -> Option<Value> {
        let outer = std::mem::take(&mut self.in_bars);
        let mut items = self.list()?;
        self.in_bars = outer;
        let closed = [open == "[", self.eat_any(&[")", "]"])? == "]"];
        match items.len() {
            1 => items.pop().filter(|_| closed[0] == closed[1]),
            2 => Some(Value::Tuple { items, closed }),
            _ => (closed[0] == closed[1]).then(|| Value::tuple(items)),
        }
    }

    fn group(&mut self) -> Option<Value> {
        let value = Value::set(self.list()?)?;
        if !self.eat("choose") {
            return Some(value);
        }
        let count = self.sum()?;
        self.combine(&value, &count, Number::choose)
    }

    fn set(&mut self) -> Option<Value> {
        if self.eat("\\}") {
            return Some(Value::Set(Vec::new()));
        }
        // `\{x \mid x > 3\}` says no more than its condition.
        let binder = match self.tokens[..] {
            [.., Symbol("|" | ":"), Name(_)] => 2,
            [.., Symbol("|" | ":"), Symbol("ℝ"), Symbol("in"), Name(_)] => 4,
            _ => 0,
        };
        self.tokens.truncate(self.tokens.len() - binder);
        Value::set(self.until("\\}", Self::list)?)
    }

    fn matrix(&mut self) -> Option<Value> {
        let mut rows = Vec::new();
        while !self.eat("end") {
            let mut row = self.separated("&", Self::sum)?;
            rows.push(if row.len() == 1 { row.pop()? } else { Value::tuple(row) });
            if !self.eat("\\\\") && self.peek() != Some(Symbol("end")) {
                return None;
            }
        }
        if rows.len() == 1 { rows.pop() } else { Some(Value::tuple(rows)) }
    }

    /// `\sin 2x`, `\sin^2(x)`, `\tan^{-1} x` or `\log_2 8`.
    fn call(&mut self, name: &str) -> Option<Scalar> {
        let mut applied = function(name)?;
        let base = if name == "log" && self.eat("_") { Some(self.argument()?) } else { None };
        let mut exponent = if self.eat("^") { Some(self.argument()?) } else { None };
        if exponent.take_if(|exponent| exponent.accepts(&constant((-1).into()))).is_some() {
            applied = function(&format!("arc{name}"))?;
        }
        let argument = self.operand()?;
        let argument = argument.scalar()?;
        let argument =
            if matches!(name, "ln" | "log") { &argument.not_negative() } else { argument };
        let mut result = argument.map(|number| number.apply(applied))?;
        if let Some(base) = base {
            result =
                result.zip(base.scalar()?, |log, base| log.over(&base.apply(Complex64::log10)?))?;
        }
        exponent.map_or(Some(result.clone()), |exponent| result.power(exponent.scalar()?))
    }

    /// What a function is applied to: a bracket, or the factors up to the next sign or function.
    fn operand(&mut self) -> Option<Value> {
        if matches!(self.peek()?, Symbol("(" | "{")) {
            return self.nested(Self::atom);
        }
        let mut operand = self.signed(Self::power)?;
        while self.factor_ahead() {
            let factor = self.power()?;
            operand = self.multiply(&operand, &factor)?;
        }
        Some(operand)
    }
}

fn constant(number: Number) -> Value {
    Value::Scalar(number.into())
}
