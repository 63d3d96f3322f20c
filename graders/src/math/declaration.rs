//! A closing clause that only says what the variables are, as in `3x + c \text{ for any constant } c`.

use super::lexer::Token::{self, Name, Symbol, Word};

const OPENERS: [&str; 3] = ["for", "where", "with"];
const FILLERS: &str = "a an any all some every each arbitrary is are being constant number value";
/// Words that narrow a variable down, and the set of numbers that says the same.
const DOMAINS: [(&str, &str); 9] = [
    ("complex", "C"),
    ("integer", "Z"),
    ("natural", "N"),
    ("negative", ""),
    ("nonnegative", ""),
    ("nonzero", ""),
    ("positive", ""),
    ("rational", "Q"),
    ("real", "R"),
];

/// What stands before such a clause, and the domains that the clause names, in a fixed order. A
/// clause with a condition, such as `for n > 2` or `for even n`, is part of the answer and stays.
pub fn split<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], Vec<&'static str>) {
    let tail = tokens.iter().rev().take_while(|token| is_declarative(token)).count();
    let Some(start) = ((tokens.len() - tail).max(1)..tokens.len()).find(|&at| opens(&tokens[at..]))
    else {
        return (tokens, Vec::new());
    };
    let (stated, clause) = tokens.split_at(start);
    let is_named = |(word, set): &&(&str, &str)| {
        clause
            .iter()
            .any(|token| is_one_of(token, [*word]) || (*token == Symbol("ℝ") && *set == "R"))
            || clause.windows(3).any(|run| run == [Symbol("mathbb"), Symbol("{"), Name(set)])
    };
    (stated, DOMAINS.iter().filter(is_named).map(|(word, _)| *word).collect())
}

fn opens(clause: &[Token]) -> bool {
    match clause {
        [Symbol("," | "("), Name(_), Symbol("in"), Symbol("ℝ" | "mathbb"), ..] => true,
        [Symbol("," | "("), first, ..] | [first, _, ..] => {
            *first == Symbol("forall") || is_one_of(first, OPENERS)
        }
        _ => false,
    }
}

fn is_declarative(token: &Token) -> bool {
    let words = FILLERS.split(' ').chain(OPENERS).chain(DOMAINS.map(|(word, _)| word));
    match token {
        Name(_) | Symbol("," | "(" | ")" | "{" | "}" | "in" | "ℝ" | "mathbb" | "forall") => true,
        Word(word) => word.len() == 1 || is_one_of(token, words),
        _ => false,
    }
}

/// Whether the token is one of these words, in the singular or the plural.
fn is_one_of<'w>(token: &Token, words: impl IntoIterator<Item = &'w str>) -> bool {
    let Word(written) = token else { return false };
    let singular = written.strip_suffix('s').unwrap_or(written);
    words.into_iter().any(|word| word.eq_ignore_ascii_case(written) || word == singular)
}
