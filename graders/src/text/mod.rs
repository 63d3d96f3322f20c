//! Answers that are text.

mod extract;

use std::sync::LazyLock;

pub use extract::{box_may_go_on, extract, stated};
use icu_normalizer::ComposingNormalizerBorrowed;
use regex::Regex;

use crate::boxed::closing_brace;
use crate::math::{MAX_BYTES, plain_character};
use crate::prose::pattern;

/// Pairs that may stand around a whole answer and add nothing to it.
const WRAPPERS: [(&str, &str); 11] = [
    ("$$", "$$"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("**", "**"),
    ("*", "*"),
    ("__", "__"),
    ("`", "`"),
    ("\"", "\""),
    ("'", "'"),
    ("「", "」"),
];
/// After these, `A` names a note, a blood group or an option.
const NOT_NOUNS: [&str; 9] =
    ["major", "minor", "flat", "sharp", "positive", "negative", "and", "or", "to"];

static STYLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\\(?:text(?:bf|it|rm|sf|tt|normal)?|math(?:rm|bf|it|sf|tt)|mbox|emph|underline|operatorname) ?\{",
    )
});
static SPACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\[ ,;:!]|\\(?:q?quad|left|right|displaystyle)\b|\b~\b"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([&#%$_{}])"));

/// Whether two texts differ only in letter case, spacing, wrappers and a leading article.
pub fn same(gold: &str, answer: &str) -> bool {
    if gold.len().max(answer.len()) > MAX_BYTES {
        return false;
    }
    let [gold, answer] = [gold, answer].map(|text| unbracketed(&plain(text)).to_lowercase());
    let [mut gold, mut answer] = [&gold, &answer].map(|text| words(without_article(text)));
    // A list may be written with commas or with spaces, but commas that move change its items.
    if !gold.contains(&",") || !answer.contains(&",") {
        for words in [&mut gold, &mut answer].into_iter().filter(|words| words.len() > 2) {
            words.retain(|word| *word != ",");
        }
    }
    !gold.is_empty() && gold == answer
}

/// The text without LaTeX's or Markdown's styling, quotation marks around it, or a full stop.
pub fn plain(text: &str) -> String {
    let quotes = |c| match c {
        '‘' | '’' => '\'',
        '“' | '”' | '„' | '«' | '»' => '"',
        '—' | '‐' | '‑' => '-',
        '⟨' => '<',
        '⟩' => '>',
        _ => plain_character(c),
    };
    let text = ComposingNormalizerBorrowed::new_nfc().normalize(text);
    let mut text: String = text.chars().map(quotes).collect();
    if text.contains(['\\', '~']) {
        text = without_latex(text);
    }
    let mut rest = text.trim();
    while let Some(inner) = unwrapped(rest) {
        rest = inner.trim();
    }
    rest.to_owned()
}

fn without_latex(mut text: String) -> String {
    while let Some(open) = STYLE.find(&text).map(|style| style.range()) {
        if let Some(length) = closing_brace(&text[open.end..]) {
            text.remove(open.end + length);
        }
        text.replace_range(open, "");
    }
    for (command, sign) in
        [("\\langle", "<"), ("\\rangle", ">"), ("\\lbrace", "{"), ("\\rbrace", "}")]
    {
        text = text.replace(command, sign);
    }
    ESCAPE.replace_all(&SPACE.replace_all(&text, " "), "$1").into_owned()
}

fn unwrapped(text: &str) -> Option<&str> {
    let inside = |(open, close): &(&str, &str)| {
        let inner = text.strip_prefix(open)?.strip_suffix(close)?;
        // An apostrophe inside single quotes closes nothing.
        (!inner.is_empty() && (*open == "'" || !inner.contains(close))).then_some(inner)
    };
    let sentence = text.strip_suffix(['.', '。']).filter(|rest| !rest.ends_with('.'));
    let sentence = sentence.filter(|rest| rest.contains(|c: char| !"-. ".contains(c)));
    WRAPPERS.iter().find_map(inside).or(sentence)
}

/// Brackets around words are a wrapper. Around numbers they tell an interval's kind.
fn unbracketed(text: &str) -> &str {
    let inner = [('(', ')'), ('[', ']')]
        .iter()
        .find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let is_words = |inner: &&str| {
        let has_word = inner.split(|c: char| !c.is_alphabetic()).any(|run| run.len() > 1);
        has_word && !inner.contains(['(', '['])
    };
    inner.filter(is_words).unwrap_or(text)
}

fn without_article(text: &str) -> &str {
    let Some(("the" | "a" | "an", rest)) = text.split_once(' ') else { return text };
    let next = rest.trim_start().split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_letter = text.starts_with("a ") && (next.len() < 2 || NOT_NOUNS.contains(&next));
    if is_letter { text } else { rest }
}

/// Runs of letters and digits, and each other sign by itself, so that only a space inside a word
/// counts. Chinese and Japanese are written without spaces, so each character is a word.
fn words(text: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+|\S"));
    WORD.find_iter(text).map(|word| word.as_str()).collect()
}
