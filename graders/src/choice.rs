//! Option letters.

use std::sync::LazyLock;

use regex::Regex;

use super::boxed::Boxes;
use super::prose::{pattern, statements};

/// A letter and its dressing fit well within this.
const HEAD_CHARS: usize = 120;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\\(?:text|math)[a-z]*|\\(?:mbox|left|right|quad|displaystyle)|\\[^A-Za-z]|[{}$*`~]|<[/|][^>]*>",
    )
});
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?i:(?:option|choice|answer|letter)[\s:]*)?(?<open>[(\["']\s*)?(?<letter>[A-Ja-j])\b(?<rest>(?s:.*))"#,
    )
});
static SECOND_LETTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[)\] ]*(?:[,/&] *|(?:, *)?(?:or|and) +)[(\[ ]*[A-J] *(?:[)\].,\n]|$|or\b|and\b)")
});
static NAMED_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i:(?:correct|right|best|final) (?:option|choice)(?: is)?|(?:choose|select|pick|corresponds to|matches) (?:option|choice))",
        r"[\s:*(]+([A-J])\b|\b([A-J])[)*]* is (?:the )?(?:correct|right answer|answer)\b"
    ))
});

/// The option that a response picks: in its last box that names one, else in so many words, else on its last line.
pub fn extract(text: &str, boxes: &Boxes) -> Option<char> {
    let named = || {
        NAMED_OPTION
            .captures_iter(text)
            .last()?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str()
            .chars()
            .next()
    };
    let last_line = || match text.trim().rsplit_once('\n') {
        Some((_, line)) => lone_letter(line),
        None => letter(text),
    };
    (boxes.answers().find_map(|answer| letter(&answer)))
        .or_else(|| statements(text).find_map(letter))
        .or_else(named)
        .or_else(last_line)
}

/// The one option that a text opens with, as in `B`, `\text{(b)}` or `B: benzene`.
pub fn letter(text: &str) -> Option<char> {
    let text = undressed(text);
    let found = OPENING.captures(&text)?;
    let (letter, rest) = (found["letter"].chars().next()?, &found["rest"]);
    let bracketed =
        found.name("open").is_some() && rest.trim_start().starts_with([')', ']', '"', '\'']);
    let ends = rest.trim_start_matches([' ', '.', ')']).lines().next().is_none_or(str::is_empty);
    let is_option = ends || bracketed || (letter.is_ascii_uppercase() && labels(letter, rest));
    (is_option && !SECOND_LETTER.is_match(rest)).then_some(letter.to_ascii_uppercase())
}

/// The option, if the text holds a capital letter and nothing else.
pub fn lone_letter(text: &str) -> Option<char> {
    // Most golds hold a digit, and are spared the patterns.
    if text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match undressed(text).trim_matches(['(', ')', '[', ']', '.', ' ']).as_bytes() {
        [letter @ b'A'..=b'J'] => Some(char::from(*letter)),
        _ => None,
    }
}

/// Whether what follows a capital makes it a label, and not a word ("A guess") or a symbol (`E = mc^2`, `D-glucose`).
fn labels(letter: char, rest: &str) -> bool {
    let next = rest.trim_start();
    if next.starts_with([')', ':', '.', ',', ';', '(', '–', '—']) || next.starts_with("- ") {
        return true;
    }
    let word = next.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_english = matches!(letter, 'A' | 'I') && word.starts_with(char::is_alphabetic);
    !word.is_empty() && (!is_english || ["because", "since", "as", "is", "which"].contains(&word))
}

fn undressed(text: &str) -> String {
    let head: String = text.trim_start().chars().take(HEAD_CHARS).collect();
    MARKUP.replace_all(&head, " ").trim().to_owned()
}
