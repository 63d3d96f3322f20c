//! Units and other words around a value.

use super::functions;
use super::lexer::Token::{self, Name, Number, Symbol, Word};

/// Each unit's spellings in the singular, the first standing for them all.
const UNITS: &[&[&str]] = &[
    &["degree", "deg", "°"],
    &["radian", "rad"],
    &["percent", "percentage", "pct", "%"],
    &["dollar", "usd", "$"],
    &["cent", "¢"],
    &["euro", "€"],
    &["mm", "millimeter", "millimetre"],
    &["cm", "centimeter", "centimetre"],
    &["meter", "metre", "m"],
    &["km", "kilometer", "kilometre"],
    &["inch", "inche", "in"],
    &["foot", "feet", "ft"],
    &["yard", "yd"],
    &["mile", "mi"],
    &["mile hour", "mph"],
    &["second", "sec", "s"],
    &["minute", "min"],
    &["hour", "hr", "h"],
    &["day"],
    &["week"],
    &["month"],
    &["year", "yr"],
    &["gram", "g"],
    &["kg", "kilogram"],
    &["pound", "lb", "£"],
    &["ounce", "oz"],
    &["liter", "litre", "l"],
    &["ml", "milliliter", "millilitre"],
    &["gallon", "gal"],
    &["am", "a.m"],
    &["pm", "p.m"],
];
const SCALES: [(&str, i32); 5] =
    [("percent", -2), ("hundred", 2), ("thousand", 3), ("million", 6), ("billion", 9)];
/// With one of these beside it, a number is not the answer.
const QUALIFIERS: [&str; 14] = [
    "not", "no", "than", "least", "most", "more", "less", "over", "under", "except", "negative",
    "minus", "half", "twice",
];

/// What a value is measured in. Words that are no known unit, such as "apples", say nothing.
#[derive(Default)]
pub struct Unit {
    names: Vec<String>,
    pub power_of_ten: i32,
}

impl Unit {
    /// A unit may be left out, wholly or in part, but not replaced.
    pub fn conflicts(&self, other: &Self) -> bool {
        let scales_differ =
            self.power_of_ten * other.power_of_ten != 0 && self.power_of_ten != other.power_of_ten;
        scales_differ || self.names.iter().zip(&other.names).any(|(ours, theirs)| ours != theirs)
    }

    fn note(&mut self, written: &str) {
        let name = known(written);
        let scale =
            SCALES.iter().find(|(word, _)| word.eq_ignore_ascii_case(name.unwrap_or(written)));
        self.power_of_ten = scale.map_or(self.power_of_ten, |(_, power)| *power);
        self.names.extend(name.iter().flat_map(|name| name.split(' ')).map(str::to_owned));
    }
}

pub fn is_known(word: &str) -> bool {
    known(word).is_some() || ["st", "nd", "rd", "th", "sq"].contains(&word)
}

fn known(word: &str) -> Option<&'static str> {
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(word);
    UNITS
        .iter()
        .find(|spellings| spellings.iter().any(|known| known.eq_ignore_ascii_case(singular)))
        .map(|unit| unit[0])
}

/// Parts the value from its unit and from any label before it.
pub fn split<'a>(tokens: &[Token<'a>]) -> (Vec<Token<'a>>, Unit) {
    let mut rest = without_label(tokens);
    let (mut bare, mut unit) = (Vec::with_capacity(rest.len()), Unit::default());
    let has_function =
        rest.iter().any(|token| matches!(token, Symbol(name) if functions::is_function(name)));
    loop {
        rest = match rest {
            [] => return (bare, unit),
            // In `\sin 30^\circ` the degrees are part of the value.
            [Symbol(sign @ ("$" | "€" | "£" | "¢" | "%" | "°")), after @ ..]
                if !(has_function && *sign == "°") =>
            {
                unit.note(sign);
                after
            }
            [Symbol("pmod"), Symbol("{"), Number(modulus), Symbol("}")]
            | [Symbol("pmod"), Number(modulus)] => {
                unit.names.push(format!("mod {modulus}"));
                &[]
            }
            // A closing remark, as in `113 \text{ (since } 100 + 13)`.
            [Symbol("("), Word(word), .., Symbol(")")]
                if word.len() > 1 && !bare.is_empty() && !qualifies(rest) =>
            {
                &[]
            }
            [first, after @ ..] => {
                match phrase(rest).filter(|_| bare.last().is_some_and(ends_value)) {
                    Some(length) => {
                        words(&rest[..length]).for_each(|word| unit.note(word));
                        &rest[length..]
                    }
                    None => {
                        bare.push(*first);
                        after
                    }
                }
            }
        };
    }
}

/// Drops an option's letter, as in `(C) 12`, or words that lead up to the value, as in `\text{Area} = 12`.
fn without_label<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    if let [Symbol("("), Name(letter) | Word(letter), Symbol(")"), rest @ ..] = tokens
        && matches!(letter.as_bytes(), [b'A'..=b'E'])
        && !rest.is_empty()
    {
        return rest;
    }
    let (label, rest) =
        tokens.split_at(tokens.iter().take_while(|token| matches!(token, Word(_))).count());
    match rest {
        _ if label.is_empty() || qualifies(label) => tokens,
        [Symbol("=" | ":"), value @ ..] => value,
        _ if matches!(label.last(), Some(Word("is" | "are"))) => rest,
        _ => tokens,
    }
}

/// How many tokens make a unit that runs to the end of its item, such as `\text{ m/s}^2` or `^{\text{th}}`.
fn phrase(tokens: &[Token]) -> Option<usize> {
    let mut rest = tokens;
    loop {
        let started = rest.len() < tokens.len();
        rest = match rest {
            [Word(_), after @ ..]
            | [Symbol("^" | "/"), Word(_), after @ ..]
            | [Symbol("(" | "{"), Word(_), Symbol(")" | "}"), after @ ..]
            | [Symbol("^"), Symbol("{"), Word(_), Symbol("}"), after @ ..] => after,
            [Symbol("^"), Number(_), after @ ..]
            | [Symbol("^"), Symbol("{"), Number(_), Symbol("}"), after @ ..]
            | [Symbol("/"), Name(_), after @ ..]
            | [Symbol("." | "-"), after @ ..]
                if started =>
            {
                after
            }
            [] | [Symbol("," | ")" | "]" | "}" | "\\}" | "=" | "approx"), ..] if started => {
                let length = tokens.len() - rest.len();
                return (!qualifies(&tokens[..length])).then_some(length);
            }
            _ => return None,
        };
    }
}

fn ends_value(token: &Token) -> bool {
    matches!(token, Number(_) | Name(_) | Symbol(")" | "]" | "}" | "\\}" | "!" | "end"))
}

fn qualifies(tokens: &[Token]) -> bool {
    words(tokens)
        .any(|word| QUALIFIERS.iter().any(|qualifier| qualifier.eq_ignore_ascii_case(word)))
}

fn words<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter_map(|token| if let Word(word) = token { Some(*word) } else { None })
}
