//! What kind of answer a gold is, and whether a grader can ever match it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::boxed::Boxes;
use crate::math::{self, Answer};
use crate::prose::{self, pattern};
use crate::{Grader, aliases, choice, text};

/// Digits that are no arithmetic: a date, a span of years or a telephone number.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\d+(?:-\d+){2,}|\d+(?:/\d+){2}|\d+(?:\.\d+){2,}|\d{3,4}-\d{2,4})$")
});
/// What spreadsheets and data frames write for a missing value.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(?:nan|null|<na>|#?n/a|#(?:div/0|null|num|ref|value|spill)!|#name\?)$")
});

/// What a gold is, which decides how `math` and `text` compare it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GoldKind {
    /// `B` or `(b)`.
    Letter,
    /// `-1,250.5` or `45 years`.
    Number,
    /// Any other mathematics.
    Formula,
    /// `yes`, `5 March`, `1939-1945` or `] )`.
    Words,
    /// More prose than an answer would repeat word for word.
    Sentences,
}

/// One gold that is no list of aliases.
pub(crate) struct Gold {
    pub text: String,
    pub kind: GoldKind,
    pub value: Answer,
}

impl Gold {
    pub fn read(gold: &str, tolerance: Option<f64>) -> Self {
        let text = gold_answer(gold).into_owned();
        let value = Answer::read_gold(&text, tolerance);
        Self { kind: kind(&text, &value), text, value }
    }

    pub fn is_integer(&self) -> bool {
        self.kind != GoldKind::Words && self.value.is_integer()
    }

    /// Whether it is surely mathematics, in which letter case matters and a list has no order.
    pub fn is_latex(&self) -> bool {
        let in_dollars = self.text.starts_with('$') && self.text.ends_with('$');
        self.kind == GoldKind::Formula
            && (in_dollars || self.text.contains("\\{") || has_math_signs(&text::plain(&self.text)))
    }

    /// The response, or all that it states as its answer, if that is this gold word for word. An answer
    /// of several sentences or formulas could not be found in any other way.
    pub fn repeated_in<'a>(&self, response: &'a str) -> Option<&'a str> {
        if response.contains("\\boxed") || !self.text.contains(char::is_whitespace) {
            return None;
        }
        let is_gold = |text: &&str| {
            if self.is_latex() { *text == self.text } else { text::same(&self.text, text) }
        };
        prose::statements(response).take(1).chain([response]).map(str::trim).find(is_gold)
    }

    /// The `text` grader's comparison. It takes values only where they cannot be something else:
    /// `1,0,0` is no set, `3:50` no ratio and `3-1` no difference.
    pub fn accepts_text(&self, answer: &str) -> bool {
        let given = Answer::read(answer);
        if self.is_latex() {
            return self.value.accepts(&given);
        }
        let is_value = match self.kind {
            GoldKind::Number => self.value.counts_alike(&given) && !is_score(answer),
            GoldKind::Formula => !self.value.is_list() && !is_score(&self.text),
            // `ma` may be a product after all, when the answer is written as one.
            _ => has_math_signs(&text::plain(answer)),
        };
        // Some golds are sentences that say "the answer is".
        let restated = || text::stated(&self.text).is_some_and(|gold| text::same(gold, answer));
        text::same(&self.text, answer) || restated() || (is_value && self.value.accepts(&given))
    }
}

fn has_math_signs(plain: &str) -> bool {
    plain.contains(['\\', '^', '=', '√'])
}

/// Whether it is only numbers with hyphens or colons between them.
fn is_score(answer: &str) -> bool {
    static SCORE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\d+(?: ?[-:] ?\d+)+(?:$| [A-Za-z])"));
    SCORE.is_match(&text::plain(answer))
}

fn kind(gold: &str, value: &Answer) -> GoldKind {
    if gold.bytes().all(|byte| byte.is_ascii_digit()) {
        return GoldKind::Number;
    }
    let plain = text::plain(gold);
    let is_symbolic = |c: char| c.is_ascii_digit() || "+*".contains(c);
    let has_word = || {
        let mut runs = plain.split(|c: char| !c.is_alphabetic());
        runs.any(|run| run.chars().count() > 1 && !math::is_product(run) && !math::is_named(run))
    };
    match () {
        _ if choice::lone_letter(gold).is_some() => GoldKind::Letter,
        _ if prose::is_solution(gold) => GoldKind::Sentences,
        _ if has_math_signs(&plain) => GoldKind::Formula,
        _ if DATE.is_match(&plain) || !value.has_value() => GoldKind::Words,
        _ if !plain.contains(is_symbolic) && has_word() => GoldKind::Words,
        _ if value.is_number() => GoldKind::Number,
        _ => GoldKind::Formula,
    }
}

/// What a gold is. Of aliases, the first that is words decides, or else the first.
pub fn gold_kind(gold: &str) -> GoldKind {
    let kind = |gold: &str| Gold::read(gold, None).kind;
    let kinds: Vec<_> = aliases(gold).iter().flatten().map(|alias| kind(alias)).collect();
    let words = kinds.iter().find(|kind| **kind == GoldKind::Words);
    words.or(kinds.first()).copied().unwrap_or_else(|| kind(gold))
}

/// A gold may be a whole solution, which ends in a box or, in GSM8K, in `#### 18`.
pub fn gold_answer(gold: &str) -> Cow<'_, str> {
    match Boxes::closed(gold).and_then(|boxes| boxes.answer()) {
        Some(answer) => answer.into(),
        None => gold.rsplit_once("####").map_or(gold, |(_, answer)| answer).trim().into(),
    }
}

/// Whether this grader can ever match that gold. The error says what to change.
pub fn check_gold(grader: Grader, gold: &str) -> Result<(), String> {
    let golds = aliases(gold).unwrap_or_else(|| vec![gold.to_owned()]);
    let golds: Vec<_> = golds.iter().map(|gold| Gold::read(gold, None)).collect();
    let differs =
        |other: &Gold| other.text != golds[0].text && !golds[0].value.accepts(&other.value);
    let (gold, problem) = match golds.iter().find_map(|gold| Some((gold, problem(grader, gold)?))) {
        Some((gold, problem)) => (&*gold.text, problem),
        None if grader != Grader::Text && golds.iter().any(differs) => {
            (gold, "is not one answer; give one, or use the `text` grader if any of them is right")
        }
        None => return Ok(()),
    };
    let shown: String = gold.chars().take(60).collect();
    Err(format!(
        "the answer `{shown}{}` {problem}",
        if shown.len() < gold.len() { "…" } else { "" }
    ))
}

fn problem(grader: Grader, gold: &Gold) -> Option<&'static str> {
    let is_prose = gold.kind == GoldKind::Sentences && grader != Grader::Text;
    Some(match grader {
        _ if gold.text.len() > math::MAX_BYTES || is_prose => {
            "is a worked solution or too long; give the final answer alone, or put it in \\boxed{}"
        }
        _ if text::plain(&gold.text).is_empty() => {
            "is empty; fill it in, or name the column that holds it"
        }
        _ if MISSING.is_match(&gold.text) => {
            "marks a missing value; fill it in, or put it in \\text{…} if it is meant"
        }
        Grader::Choice if choice::letter(&gold.text).is_none() => {
            "is not an option letter; give the letter, or use the `text` grader"
        }
        Grader::Integer if !gold.is_integer() => match gold.kind {
            GoldKind::Letter => "is not a whole number; use the `choice` grader",
            GoldKind::Words => "is not a whole number; use the `text` grader",
            _ => "is not a whole number; use the `math` grader",
        },
        _ => return None,
    })
}
