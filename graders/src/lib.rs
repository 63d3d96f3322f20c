//! Finds the answer in a response, and says whether it means the same as the gold.
//!
//! What is extracted never depends on the gold, so a response that names many values gains nothing.

mod boxed;
mod choice;
mod groups;
mod math;
mod prose;

use std::borrow::Cow;

use boxed::Boxes;
pub use boxed::{box_closes, last_boxed};
pub use groups::first_equal;
use math::Answer;
use serde::{Deserialize, Serialize};

/// Raised whenever a verdict can change, so that stored grades are never mistaken for current ones.
pub const VERSION: u32 = 2;

/// How an answer is compared with its gold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grader {
    Integer,
    Math,
    Choice,
}

/// The verdict on one response.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Grade {
    /// The answer as the model wrote it, or `None` if it gave none.
    pub extracted: Option<String>,
    /// Whether that answer means the same as the gold.
    pub correct: bool,
}

/// Grades the part of a response that follows its thinking.
pub fn grade(kind: Grader, gold: &str, response: &str) -> Grade {
    let extracted = after_thinking(response).and_then(|text| extract(kind, text));
    let correct =
        extracted.as_deref().is_some_and(|answer| matches(kind, &gold_answer(gold), answer));
    Grade { extracted, correct }
}

/// Whether this grader can ever match that gold. The error says what to change.
pub fn check_gold(kind: Grader, gold: &str) -> Result<(), String> {
    let gold = gold_answer(gold);
    let answer = Answer::read(&gold);
    let problem = match kind {
        _ if gold.len() > math::MAX_BYTES || prose::is_solution(&gold) => {
            "is a whole solution or too long; give the final answer alone, or put it in \\boxed{}"
        }
        _ if answer.is_blank() => "is empty; fill it in, or name the column that holds it",
        _ if gold.starts_with('#')
            || ["nan", "n/a", "null"].contains(&gold.to_lowercase().as_str()) =>
        {
            "marks a missing value; fill it in, or remove the item"
        }
        Grader::Choice if choice::letter(&gold).is_none() => {
            "is not an option letter from A to J; give the letter, or use the `math` grader"
        }
        Grader::Integer if !answer.is_integer() && choice::lone_letter(&gold).is_some() => {
            "is not a whole number; use the `choice` grader"
        }
        Grader::Integer if !answer.is_integer() => "is not a whole number; use the `math` grader",
        _ => return Ok(()),
    };
    let shown: String = gold.chars().take(60).collect();
    Err(format!(
        "the answer `{shown}{}` {problem}",
        if shown.len() < gold.len() { "…" } else { "" }
    ))
}

/// The usual instruction that is added to a question.
pub fn instruction(kind: Grader) -> &'static str {
    match kind {
        Grader::Integer | Grader::Math => {
            "Please reason step by step, and put your final answer within \\boxed{}."
        }
        Grader::Choice => {
            "Please reason step by step, and put only the letter of your final answer within \\boxed{}."
        }
    }
}

fn after_thinking(response: &str) -> Option<&str> {
    let answer = response.rsplit_once("</think>").map_or(response, |(_, answer)| answer);
    (!answer.contains("<think>")).then_some(answer)
}

fn extract(kind: Grader, text: &str) -> Option<String> {
    let boxes = Boxes::closed(text)?;
    match kind {
        Grader::Choice => choice::extract(text, &boxes).map(String::from),
        Grader::Math => boxes.answer().or_else(|| prose::answer(text)),
        Grader::Integer => boxes
            .answer()
            .or_else(|| prose::answer(text).filter(|answer| answer.contains(char::is_numeric))),
    }
}

fn matches(kind: Grader, gold: &str, answer: &str) -> bool {
    if kind == Grader::Choice {
        return choice::letter(gold).is_some_and(|letter| answer.starts_with(letter));
    }
    // Some of MATH's problems are multiple choice, and models answer AMC's as `(C) 12`.
    if kind == Grader::Math
        && choice::lone_letter(gold).is_some_and(|letter| choice::letter(answer) == Some(letter))
    {
        return true;
    }
    let gold = Answer::read(gold);
    (kind == Grader::Math || gold.is_integer()) && gold.accepts(&Answer::read(answer))
}

/// A gold may be a whole solution, which ends in a box or, in GSM8K, in `#### 18`.
pub fn gold_answer(gold: &str) -> Cow<'_, str> {
    match Boxes::closed(gold).and_then(|boxes| boxes.answer()) {
        Some(answer) => answer.into(),
        None => gold.rsplit_once("####").map_or(gold, |(_, answer)| answer).trim().into(),
    }
}
