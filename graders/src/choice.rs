//! Option letters.

use std::sync::LazyLock;

use regex::Regex;

use super::boxed::Boxes;
use super::math::plain_character;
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
        r#"^(?i:(?:option|choice|answer|letter|选项)[\s:]*)?(?<open>[(\["']\s*)?(?<letter>[A-Za-z])(?<rest>$|[^\p{Latin}\d_](?s:.*))"#,
    )
});
static SECOND_LETTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^[)\] ]*(?:[,/&、和或] *|(?:, *)?(?:or|and|oder|ou) +)[(\[ ]*(?:[A-J]{1,4}|[A-Z]) *",
        r"(?:[)\].,。\n]|$|or\b|and\b)"
    ))
});
/// A capital that stands by itself, with what may rule it out before or after it.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<not>(?i:(?:\bnot|n't|\bnever|\bneither|\bnor|rather than|instead of|\bnicht|\bpas|不是)(?: be)?(?: option| choice)?)[ (]*)?",
        r"(?-u:\b)(?<letter>[A-Z])(?-u:\b)(?<wrong>\)? is (?:not|wrong|incorrect))?"
    ))
});
/// Words after which the chosen option comes.
static CHOOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?<not>(?:\bnot|n't|\bnever) |不)?(?:\b(?:(?:correct|right|best|final|my) (?:option|choice)(?: is)?|",
        r"(?:corresponds to|matches) (?:option|choice)|choose|select|pick|go(?:ing)? with|opt for)\b|[选選][择擇]?)[\s:：*]*"
    ))
});
static PRAISED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b([A-Z])[)*]* is (?:the )?(?:correct|right answer|answer)\b"));

/// The option that a response picks: in its last box that names one, else in so many words, else on its last line.
pub fn extract(text: &str, boxes: &Boxes) -> Option<char> {
    let last_line = || match text.trim().rsplit_once('\n') {
        Some((_, line)) => lone_letter(line),
        None => letter(text),
    };
    (boxes.answers().find_map(|answer| letter(&answer)))
        .or_else(|| statements(text).find_map(|rest| letter(rest).or_else(|| sole_mention(rest))))
        .or_else(|| chosen(text))
        .or_else(last_line)
}

/// The last option that is picked with a verb, or called correct.
fn chosen(text: &str) -> Option<char> {
    let picked = CHOOSING.captures_iter(text).filter(|found| found.name("not").is_none());
    let picked = picked.filter_map(|found| {
        let end = found.get_match().end();
        // "Pick x" is about a variable.
        let is_capital = text[end..].starts_with(|c: char| !c.is_ascii_lowercase())
            || ["option", "choice"].iter().any(|word| text[end..].starts_with(word));
        Some((end, letter(&text[end..]).filter(|_| is_capital)?))
    });
    let praised = PRAISED.captures_iter(text).filter_map(|found| {
        let letter = found.get(1)?;
        Some((letter.start(), letter.as_str().chars().next()?))
    });
    picked.chain(praised).max().map(|(_, letter)| letter)
}

/// The one option that a sentence names and does not rule out, as in "it is not B, it is D".
fn sole_mention(text: &str) -> Option<char> {
    let text = undressed(text);
    let sentence = text.split_inclusive(['.', '\n', '。']).next()?;
    let mut letters = MENTION.captures_iter(sentence).filter_map(|found| {
        let at = found.name("letter")?;
        let (letter, rest) = (at.as_str().chars().next()?, &sentence[at.end()..]);
        let before = sentence[..at.start()].trim_end_matches([' ', '(']).to_lowercase();
        // After any other word a capital is part of a name, as in "vitamin C".
        let is_named = ["is", "'s", "be", "but", "or", "and", "option", "choice", "ly", "是"]
            .iter()
            .any(|word| before.ends_with(word));
        let is_named = is_named || (before.ends_with(',') && before.contains("not"));
        let is_ruled_out = found.name("not").or(found.name("wrong")).is_some();
        let is_option = rest.trim().is_empty() || labels(letter, rest);
        ((is_named || before.is_empty()) && is_option && !is_ruled_out).then_some(letter)
    });
    let first = letters.next()?;
    letters.all(|other| other == first).then_some(first)
}

/// The one option that a text opens with, as in `B`, `\text{(b)}`, `B: benzene` or `B because`.
pub fn letter(text: &str) -> Option<char> {
    let follows = |letter: char, rest: &str| letter.is_ascii_uppercase() && labels(letter, rest);
    opening(text, follows).map(|letter| letter.to_ascii_uppercase())
}

/// Like [`letter`], in its own case, where a capital may be something else: `D minor` is no option.
pub fn label(text: &str) -> Option<char> {
    opening(text, |_, _| false)
}

fn opening(text: &str, is_label: impl Fn(char, &str) -> bool) -> Option<char> {
    let text = undressed(text);
    let found = OPENING.captures(&text)?;
    let (letter, rest) = (found["letter"].chars().next()?, &found["rest"]);
    let bracketed =
        found.name("open").is_some() && rest.trim_start().starts_with([')', ']', '"', '\'']);
    let line = rest.trim_start_matches([' ', '.', ')', '。']).lines().next();
    let marked = [". ", ") ", ": "].iter().any(|mark| rest.starts_with(mark));
    let is_option = line.is_none_or(str::is_empty) || bracketed || marked || is_label(letter, rest);
    (is_option && !SECOND_LETTER.is_match(rest)).then_some(letter)
}

/// The option, if the text holds a capital, or any letter in brackets, and nothing else.
pub fn lone_letter(text: &str) -> Option<char> {
    // Most golds hold a digit, and are spared the patterns.
    if text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let text = undressed(text);
    match text.trim_matches(['(', ')', '[', ']', '.', ' ', '。']).as_bytes() {
        [letter] if letter.is_ascii_uppercase() => Some(char::from(*letter)),
        [letter @ b'a'..=b'z'] if text.starts_with('(') => Some(letter.to_ascii_uppercase().into()),
        _ => None,
    }
}

/// Whether what follows a capital makes it a label, and not a word ("A guess", "B is wrong") or a
/// symbol (`E = mc^2`, `D-glucose`, `O(n)`).
fn labels(letter: char, rest: &str) -> bool {
    let next = rest.trim_start();
    if next.starts_with([')', ':', '.', ',', ';', '!', '–', '—', '。', '、'])
        || next.starts_with("- ")
        || rest.starts_with(" (")
    {
        return true;
    }
    let word = next.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_english =
        matches!(letter, 'A' | 'I') && word.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_denied = ["is not", "is wrong", "is incorrect"].iter().any(|not| next.starts_with(not));
    let is_reason = ["because", "since", "as", "is", "which"].contains(&word);
    !word.is_empty() && !is_denied && (!is_english || is_reason)
}

/// Chinese and Japanese text has wide brackets and letters. A line break stays one.
fn narrow(character: char) -> char {
    if character.is_ascii() || character == '–' { character } else { plain_character(character) }
}

fn undressed(text: &str) -> String {
    let head: String = text.trim_start().chars().take(HEAD_CHARS).map(narrow).collect();
    MARKUP.replace_all(&head, " ").trim().to_owned()
}
