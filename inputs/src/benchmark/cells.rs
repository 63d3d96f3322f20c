//! The question and the gold inside a cell, as data sets wrap them.

use std::sync::LazyLock;

use regex::Regex;
use thinkcap_graders::{Grader, aliases, gold_answer, grade, last_boxed};

use super::item::{Role, Turn};
use crate::table::excerpt;

/// What a spreadsheet makes of the fraction 1/2.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)";
    pattern(&format!(r"(?i)^(\d\d?-{month}|{month}-\d\d)$"))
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

/// The question, and the turns before it if the cell holds a chat of several. A reply that follows
/// the last question is left out.
pub(super) fn question(cell: &str) -> Result<(Vec<Turn>, String), String> {
    let Ok(mut chat) = serde_json::from_str::<Vec<Turn>>(cell) else {
        if cell.starts_with("[{") || cell.starts_with("{\"") {
            return Err(format!(
                "the question {} is neither text nor a chat, a list of `role` and `content`; reach the \
                 text with fields.question, such as prompt.0.content",
                excerpt(cell)
            ));
        }
        return Ok((Vec::new(), cell.replace("\r\n", "\n")));
    };
    chat.iter_mut().for_each(|turn| turn.content = turn.content.trim().replace("\r\n", "\n"));
    let is_asked = |turn: &Turn| turn.role == Role::User;
    let last =
        chat.iter().rposition(is_asked).ok_or("its chat has no turn of the user's; add one")?;
    if chat[..last].iter().any(|turn| turn.role != Role::System) {
        let question = chat.drain(last..).next().map(|turn| turn.content);
        return Ok((chat, question.unwrap_or_default()));
    }
    // A chat of one turn is one text, which keeps the records of campaigns that read it so.
    let asked = chat.iter().take_while(|turn| turn.role != Role::Assistant);
    Ok((Vec::new(), asked.map(|turn| &*turn.content).collect::<Vec<_>>().join("\n\n")))
}

/// The answer itself, or the one that ends a worked solution after `####` or in a box. Several
/// aliases are kept as a JSON list.
pub(super) fn gold(cell: &str) -> Result<String, String> {
    let mut listed = aliases(cell);
    listed.iter_mut().for_each(|listed| listed.retain(|alias| !alias.is_empty()));
    let text = match listed.as_deref() {
        None => cell,
        Some([]) => "",
        Some([only]) => only,
        Some(several) => return Ok(serde_json::json!(several).to_string()),
    };
    let whole = gold_answer(text);
    // Several boxes are the parts of one answer, unless they only say it again in another form.
    let says_all = |last: &&str| *last == whole || grade(Grader::Math, last, text).correct;
    let gold = last_boxed(text).filter(says_all).unwrap_or(&whole);
    let gold = if text.contains("####") { without_thousands(gold) } else { gold.to_owned() };
    if DATE.is_match(&gold) {
        let remedy = "type it again as text, or put it in \\text{…} if it is meant";
        return Err(format!("the answer {gold:?} looks changed by a spreadsheet; {remedy}"));
    }
    Ok(whole_number(&gold).replace("\r\n", "\n"))
}

/// Refuses a long whole number that a spreadsheet has rounded to a few digits.
pub(super) fn check_digits(gold: &str) -> Result<(), String> {
    static ROUNDED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^-?\d[.,](\d{4,5}E\+(1[1-9]|[2-9]\d|\d{3})|\d{2,3}E\+1[1-8])$"));
    if ROUNDED.is_match(gold) {
        return Err(format!(
            "the answer {gold:?} looks rounded by a spreadsheet; type all of its digits as text, or set \
             `tolerance` if it is meant to be rounded"
        ));
    }
    Ok(())
}

fn without_thousands(text: &str) -> String {
    let mut groups = text.strip_prefix('-').unwrap_or(text).split(',');
    let is_grouped = groups.next().is_some_and(is_digits)
        && groups.all(|group| group.len() == 3 && is_digits(group));
    if is_grouped { text.replace(',', "") } else { text.to_owned() }
}
