//! Golds that are lists of texts, any of which is right.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::prose::pattern;

const QUOTED: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;

/// The texts of a list, written as JSON or as pandas saves one in a CSV file: `['a', 'b']`, or
/// `['a' 'b']`. A list with no quoted text, such as `[]` or `[1, 2]`, is an answer and gives `None`.
pub fn aliases(gold: &str) -> Option<Vec<String>> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(QUOTED));
    static LIST: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"^\[\s*(?:(?:{QUOTED}),?\s*)+\]$")));
    let gold =
        Some(gold.trim()).filter(|gold| gold.starts_with('[') && gold.contains(['"', '\'']))?;
    let Ok(values) = serde_json::from_str::<Vec<Value>>(gold) else {
        let items = ITEM.find_iter(gold).map(|item| unquoted(item.as_str()));
        return LIST.is_match(gold).then(|| items.collect());
    };
    let text = |value| match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    values.into_iter().map(text).collect()
}

/// Python doubles a backslash, and puts one before a quote.
fn unquoted(literal: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\\([\\'"])"#));
    ESCAPE.replace_all(literal[1..literal.len() - 1].trim(), "$1").into_owned()
}
