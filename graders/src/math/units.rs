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
    &["newton"],
    &["joule"],
    &["watt"],
    &["volt"],
    &["ampere", "amp"],
    &["coulomb"],
    &["ohm"],
    &["hertz"],
    &["pascal"],
    &["kelvin"],
    &["th", "st", "nd", "rd"],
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

/// Words beside a number that neither name a unit nor say what is counted.
const FILLERS: &str =
    "square cubic squared cubed unit per old each total the grade celsius fahrenheit";
const MONTHS: &str = "january february march april may june july august september october november \
    december jan feb mar apr jun jul aug sep sept oct nov dec";

/// What a value is measured in.
#[derive(Default)]
pub struct Unit {
    names: Vec<String>,
    /// Words that are no known unit, such as "apples", in lower case.
    nouns: Vec<String>,
    pub power_of_ten: i32,
}

impl Unit {
    /// A unit may be left out, wholly or in part, but not replaced.
    pub fn conflicts(&self, other: &Self) -> bool {
        let scales_differ =
            self.power_of_ten * other.power_of_ten != 0 && self.power_of_ten != other.power_of_ten;
        let names_differ = self.names.iter().zip(&other.names).any(|(ours, theirs)| ours != theirs);
        scales_differ || names_differ || !(self.is_within(other) || other.is_within(self))
    }

    /// Whether it says nothing that the other does not. `5 apples` is neither `5 pears` nor `5 days`.
    fn is_within(&self, other: &Self) -> bool {
        let has =
            |noun: &String| other.nouns.iter().any(|theirs| singular(theirs) == singular(noun));
        self.nouns.iter().all(has) && (self.names.is_empty() || !other.names.is_empty())
    }

    /// The `text` grader's stricter test, given whether the bare numbers are equal. Only a plural may be
    /// left out, since `1 egg` may name something, and a word such as "million" may not.
    pub fn counts_alike(&self, other: &Self, same_digits: bool) -> bool {
        let are_plural = self.nouns.iter().chain(&other.nouns).all(|noun| noun.ends_with('s'));
        let drops_scale = self.power_of_ten.max(0) != other.power_of_ten.max(0) && same_digits;
        (are_plural || self.nouns == other.nouns) && !drops_scale
    }

    fn note(&mut self, written: &str) {
        let name = known(written);
        let scale =
            SCALES.iter().find(|(word, _)| word.eq_ignore_ascii_case(name.unwrap_or(written)));
        self.power_of_ten = scale.map_or(self.power_of_ten, |(_, power)| *power);
        let is_noun = written.len() > 2 && name.is_none() && scale.is_none() && !is_filler(written);
        self.nouns.extend(is_noun.then(|| written.to_lowercase()));
        self.names.extend(name.iter().flat_map(|name| name.split(' ')).map(str::to_owned));
    }
}

pub fn is_known(word: &str) -> bool {
    known(word).is_some() || word == "sq"
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(word)
}

fn is_filler(word: &str) -> bool {
    let mut fillers = FILLERS.split(' ').chain(SCALES.map(|(scale, _)| scale));
    fillers.any(|filler| {
        filler.eq_ignore_ascii_case(word) || filler.eq_ignore_ascii_case(singular(word))
    })
}

pub fn is_month(word: &str) -> bool {
    MONTHS.split_whitespace().any(|month| month.eq_ignore_ascii_case(word))
}

/// Whether a word is a month or a proper name, and so part of the answer: `5 March`, `10 Downing Street`.
fn is_name(word: &str) -> bool {
    let is_capitalised = matches!(word.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..]);
    is_month(word)
        || (is_capitalised && !word.ends_with('s') && known(word).is_none() && !is_filler(word))
}

fn known(word: &str) -> Option<&'static str> {
    let singular = singular(word);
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
                let unit = &tokens[..length];
                return (!qualifies(unit) && !words(unit).any(is_name)).then_some(length);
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
