//! Finds the answer in a response, and says whether it means the same as the gold.
//!
//! What is extracted depends on the gold's kind at most, and never on its value, so a response that
//! names many values gains nothing. The one exception is a response that is the gold and no more.

mod aliases;
mod boxed;
mod choice;
pub mod code;
mod ending;
mod gold;
mod groups;
pub mod judge;
mod math;
mod prose;
pub mod slow;
mod text;
mod thinking;

pub use aliases::aliases;
use boxed::Boxes;
pub use boxed::{box_closes, last_boxed};
pub use ending::Ending;
use gold::Gold;
pub use gold::{GoldKind, check_gold, gold_answer, gold_kind};
pub use groups::first_equal;
use math::Answer;
use serde::{Deserialize, Serialize};
use thinking::after_thinking;

/// Raised whenever a verdict can change, so that stored grades are never mistaken for current ones.
pub const VERSION: u32 = 3;

/// How an answer is compared with its gold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grader {
    Integer,
    Math,
    Choice,
    Text,
}

/// The verdict on one response.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Grade {
    /// The answer as the model wrote it, or `None` if it gave none.
    pub extracted: Option<String>,
    /// Whether that answer means the same as the gold.
    pub correct: bool,
}

impl Grade {
    fn of(extracted: Option<String>, is_right: impl FnOnce(&str) -> bool) -> Self {
        Self { correct: extracted.as_deref().is_some_and(is_right), extracted }
    }
}

/// Grades the part of a response that follows its thinking. The gold may be a list of aliases.
pub fn grade(grader: Grader, gold: &str, response: &str) -> Grade {
    grade_within(grader, None, gold, response)
}

/// Like [`grade`], but a number may differ from the gold's by this share of it.
pub fn grade_within(grader: Grader, tolerance: Option<f64>, gold: &str, response: &str) -> Grade {
    let Some(text) = after_thinking(response) else { return Grade::default() };
    // A list may also be the very answer that is asked for.
    let golds = aliases(gold).into_iter().flatten().chain([gold.to_owned()]);
    let grades = golds.map(|gold| grade_one(grader, &Gold::read(&gold, tolerance), text));
    grades.reduce(|first, other| if other.correct { other } else { first }).unwrap_or_default()
}

/// The usual instruction that is added to a question.
pub fn instruction(grader: Grader) -> &'static str {
    match grader {
        Grader::Integer | Grader::Math => {
            "Please reason step by step, and put your final answer within \\boxed{}."
        }
        Grader::Choice => {
            "Please reason step by step, and put only the letter of your final answer within \\boxed{}."
        }
        Grader::Text => {
            "Please reason step by step, and put only your final answer, with no explanation, within \\boxed{}."
        }
    }
}

fn grade_one(grader: Grader, gold: &Gold, response: &str) -> Grade {
    let boxes = Boxes::closed(response);
    let value = || boxes.as_ref()?.answer().or_else(|| prose::answer(response));
    let option = || choice::extract(response, boxes.as_ref()?).map(String::from);
    let equals = |answer: &str| gold.value.accepts(&Answer::read(answer));
    match (grader, gold.kind) {
        (Grader::Choice, _) => Grade::of(option(), |answer| {
            choice::letter(&gold.text).is_some_and(|letter| answer.starts_with(letter))
        }),
        (Grader::Integer, _) => {
            let is_boxed = boxes.as_ref().is_some_and(|boxes| boxes.answer().is_some());
            let number = value().filter(|answer| is_boxed || answer.contains(char::is_numeric));
            Grade::of(number, |answer| gold.is_integer() && equals(answer))
        }
        _ if let Some(answer) = gold.repeated_in(response) => {
            Grade { extracted: Some(answer.to_owned()), correct: true }
        }
        (Grader::Math, GoldKind::Number | GoldKind::Formula) => Grade::of(value(), equals),
        // Some of MATH's problems are multiple choice, and a lone capital may also be a variable.
        (Grader::Math, GoldKind::Letter) if !gold.text.contains('(') => {
            Grade::of(value().or_else(option), |answer| {
                equals(answer) || choice::label(answer) == choice::lone_letter(&gold.text)
            })
        }
        (_, GoldKind::Letter) => {
            let boxed = boxes.as_ref().and_then(Boxes::answer);
            let named = || option().filter(|_| gold.text.contains('('));
            Grade::of(boxed.or_else(named).or_else(|| text::extract(response, false)), |answer| {
                let label = choice::label(answer).map(|letter| letter.to_ascii_uppercase());
                // A bare `K` may be a letter of the alphabet, which `K. Williamson` is not.
                let is_initial =
                    !gold.text.contains('(') && text::plain(answer).get(1..3) == Some(". ");
                label == choice::lone_letter(&gold.text) && !is_initial
            })
        }
        (_, kind) => {
            let is_value = matches!(kind, GoldKind::Number | GoldKind::Formula);
            Grade::of(text::extract(response, is_value), |answer| gold.accepts_text(answer))
        }
    }
}
