//! The question and the gold inside a cell, as data sets wrap them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use thinkcap_graders::{Grader, gold_answer, grade, last_boxed};

use crate::table::excerpt;

/// Longer than any final answer, and shorter than most worked solutions.
const GOLD_CHARS: usize = 400;

/// What spreadsheets and data frames leave of a missing value, and of the fraction 1/2.
static MANGLED: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)";
    pattern(&format!(r"(?i)^(nan|null|<na>|#?n/a|#[a-z/0]+[!?]|\d\d?-{month}|{month}-\d\d)$"))
});

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Whether it is another number where the comma is the decimal mark: `12,5` or `1.200`.
pub(super) fn depends_on_decimal_mark(gold: &str) -> bool {
    static EITHER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^-?(\d[\d.\s]*,\d+|[1-9]\d{0,2}(\.\d{3})+)$"));
    EITHER.is_match(gold)
}

/// Data frames turn 25 into `25.0`.
pub(super) fn whole_number(text: &str) -> &str {
    match text.strip_suffix(".0") {
        Some(whole) if is_digits(whole.strip_prefix('-').unwrap_or(whole)) => whole,
        _ => text,
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The text itself, or what a chat says before the assistant's reply.
pub(super) fn question(cell: &str) -> Result<String, String> {
    #[derive(Deserialize)]
    struct Message {
        role: String,
        content: String,
    }
    let text = match serde_json::from_str::<Vec<Message>>(cell) {
        Ok(chat) if chat.iter().filter(|message| message.role == "user").count() == 1 => {
            let asked = chat.iter().take_while(|message| message.role != "assistant");
            asked.map(|message| message.content.trim()).collect::<Vec<_>>().join("\n\n")
        }
        Err(_) if !cell.starts_with("[{") && !cell.starts_with("{\"") => cell.to_owned(),
        _ => {
            return Err(format!(
                "the question {} is neither text nor a chat of one turn; reach the text with \
                 fields.question, such as prompt.0.content",
                excerpt(cell)
            ));
        }
    };
    Ok(text.replace("\r\n", "\n"))
}

/// The answer itself, or the one that ends a worked solution after `####` or in a box.
pub(super) fn gold(cell: &str) -> Result<String, String> {
    let listed = serde_json::from_str::<Vec<String>>(cell);
    let text = match listed.as_deref() {
        Ok([only]) => only.trim(),
        Ok(_) => return Err(format!("{} is not one answer; give one, as text", excerpt(cell))),
        Err(_) => cell,
    };
    let whole = gold_answer(text);
    // Several boxes are the parts of one answer, unless they only say it again in another form.
    let says_all = |last: &&str| *last == whole || grade(Grader::Math, last, text).correct;
    let gold = last_boxed(text).filter(says_all).unwrap_or(&whole);
    let gold = if text.contains("####") { without_thousands(gold) } else { gold.to_owned() };
    if gold.chars().count() > GOLD_CHARS {
        let remedy = "end it with \\boxed{…}, or name the final answer's column in fields.answer";
        return Err(format!("the answer {} is a worked solution; {remedy}", excerpt(&gold)));
    }
    if MANGLED.is_match(&gold) {
        let remedy = "type it again as text, or put it in \\text{…} if it is meant";
        return Err(format!(
            "the answer {gold:?} looks lost or changed by a spreadsheet; {remedy}"
        ));
    }
    Ok(whole_number(&gold).replace("\r\n", "\n"))
}

fn without_thousands(text: &str) -> String {
    let mut groups = text.strip_prefix('-').unwrap_or(text).split(',');
    let is_grouped = groups.next().is_some_and(is_digits)
        && groups.all(|group| group.len() == 3 && is_digits(group));
    if is_grouped { text.replace(',', "") } else { text.to_owned() }
}
