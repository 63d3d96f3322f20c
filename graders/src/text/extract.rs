//! Finding an answer that is text.

use std::sync::LazyLock;

use regex::Regex;

use crate::boxed::Boxes;
use crate::math::{MAX_BYTES, is_month};
use crate::prose::{self, pattern};

/// A text of more words than this is a sentence about a value, and not the value.
const VALUE_WORDS: usize = 3;
const BRACKETS: &str = r"(?:\\(?:text(?:tt)?\{|[lr]angle|[lr]brace|quad|[,;])|[\[\](){}<>⟨⟩ \\])*";

/// The answer in a box, or a stated one, or the last line. A value is also looked for in a sentence.
pub fn extract(response: &str, is_value: bool) -> Option<String> {
    if let Some(brackets) = boxed_brackets(response) {
        return Some(brackets.to_owned());
    }
    if let Some(answer) = Boxes::closed(response)?.answer() {
        return Some(answer);
    }
    let last_line = response.trim().lines().next_back()?.trim();
    let found = stated(response).or_else(|| bold(last_line));
    let is_set_apart = found.is_none() && last_line != response.trim() && !last_line.contains(' ');
    if is_value && (is_set_apart || is_about_one_value(found.unwrap_or(last_line))) {
        return prose::answer(response);
    }
    let last_line = Some(last_line).filter(|line| !prose::is_solution(line));
    let answer = found.or(last_line).filter(|answer| answer.len() <= MAX_BYTES)?;
    (!answer.contains("\\boxed")).then(|| answer.to_owned())
}

/// Whether a text is a sentence with one number or with working, unlike `6 months and 26 days`.
fn is_about_one_value(text: &str) -> bool {
    let words = || text.split_whitespace();
    let numbers = words().filter(|word| word.contains(|c: char| c.is_ascii_digit()));
    let is_date = words().any(|word| is_month(word.trim_matches(['.', ','])));
    words().count() > VALUE_WORDS
        && !is_date
        && (numbers.count() == 1 || text.contains(['=', '\\']))
}

/// The last box, if it holds only brackets. They need not pair up, so it runs to the last brace.
fn boxed_brackets(response: &str) -> Option<&str> {
    static BOX: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({BRACKETS})\}}[^}}]*$")));
    let line = response.rsplit_once("\\boxed{")?.1.lines().next()?;
    let brackets = BOX.captures(line)?.get(1)?.as_str().trim();
    Some(brackets).filter(|brackets| !super::plain(brackets).is_empty())
}

/// Whether the text ends in a box of only brackets, whose line has not ended.
pub fn box_may_go_on(text: &str) -> bool {
    static OPEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\\boxed\{{{BRACKETS}$")));
    OPEN.is_match(text)
}

/// What follows the last "the answer is", up to the end of its sentence or the reason for it.
pub fn stated(text: &str) -> Option<&str> {
    // A full stop after a short capitalised word, as in `St. Louis`, ends nothing.
    static END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:\w{4}|\b[a-z]{2,3}|\d|\b(?:Yes|No)|[^\w\s])(\.\s+\p{Lu})|",
            r"(。|\*\*|</answer>|,? (?:because|since) |, (?:as|which) )"
        ))
    });
    prose::statements(text).find_map(|rest| {
        let line = rest.lines().next()?;
        let end = END.captures(line).and_then(|found| found.get(1).or(found.get(2)));
        Some(line[..end.map_or(line.len(), |end| end.start())].trim()).filter(|s| !s.is_empty())
    })
}

/// The one bold part of a line.
fn bold(line: &str) -> Option<&str> {
    match line.split("**").collect::<Vec<_>>()[..] {
        [_, bold, _] if !bold.trim().is_empty() && !bold.ends_with(':') => Some(bold.trim()),
        _ => None,
    }
}
