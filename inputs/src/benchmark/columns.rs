//! Which columns hold the question, the answer, the id and the options.

use std::path::Path;

use anyhow::Result;
use thinkcap_crds::Fields;

use super::cells::{self, whole_number};
use super::choices::{Listed, MOST_OPTIONS, letter};
use crate::table::{Column, Row, Table, excerpt};

/// The first group with a match is used. Columns of one group must agree, or the user must choose.
const QUESTIONS: [&[&str]; 3] = [
    &["question", "problem"],
    &["prompt", "messages"],
    &["query", "input", "instruction", "question_text", "problem_text"],
];
const ANSWERS: [&str; 16] = [
    "final_answer",
    "answer_key",
    "correct_answer",
    "answer",
    "ground_truth",
    "reward_model.ground_truth",
    "expected_answer",
    "gold",
    "gold_answer",
    "gt_answer",
    "answer_index",
    "target",
    "expected",
    "correct",
    "solution",
    "label",
];
const IDS: [&str; 8] =
    ["id", "unique_id", "record_id", "uid", "uuid", "question_id", "problem_id", "task_id"];
const OPTION_LISTS: [&str; 2] = ["choices", "options"];

/// Names of columns with one option each: `A`, `B`, …; `option_1`, `option_2`, …
fn option_columns() -> Vec<Vec<String>> {
    let lettered = |stem| (0..MOST_OPTIONS).map(|at| format!("{stem}{}", letter(at))).collect();
    let lettered = ["", "option_", "choice_"].map(lettered);
    lettered.into_iter().chain(["option_", "choice_"].map(numbered)).collect()
}

fn wrong_answer_columns() -> Vec<Vec<String>> {
    ["incorrect_answer_", "wrong_answer_", "distractor_"].map(numbered).into()
}

fn numbered(stem: &str) -> Vec<String> {
    (0..=MOST_OPTIONS).map(|number| format!("{stem}{number}")).collect()
}

pub(super) struct Columns {
    /// The first is read, and the others must equal it.
    questions: Vec<Column>,
    answer: Column,
    id: Option<Column>,
    options: Vec<Column>,
    /// The options are the wrong ones, and the answer is the right one's text.
    options_are_wrong: bool,
}

/// One row, before the file as a whole has shown how to read its answer.
pub(super) struct Entry {
    pub id: Option<String>,
    pub question: String,
    pub answer: Answer,
}

pub(super) enum Answer {
    Gold(String),
    /// Somehow names one of the options.
    Among(String, Listed),
    /// The right option, and then the wrong ones.
    First(Vec<String>),
}

impl Columns {
    pub fn open(file: &Path, fields: &Fields) -> Result<(Table, Self)> {
        let Fields { question, answer, id, choices, wrong_answers, answer_form: _ } = fields;
        if choices.is_some() && wrong_answers.is_some() {
            return Err(permanent!("give fields.choices or fields.wrongAnswers, not both"));
        }
        let families = [option_columns(), wrong_answer_columns()];
        let named = [question, answer, id]
            .into_iter()
            .flatten()
            .chain(choices.iter().chain(wrong_answers).flatten());
        let mut wanted = [&QUESTIONS.concat()[..], &ANSWERS, &IDS, &OPTION_LISTS].concat();
        wanted.extend(named.chain(families.iter().flatten().flatten()).map(String::as_str));
        let table = Table::open(file, &wanted)?;

        let missing = |field| {
            let columns = table.describe();
            table.error(format!(
                "no column has a usual name for the {field}; set fields.{field} ({columns})"
            ))
        };
        let questions = match question {
            Some(name) => vec![table.require(name)?],
            None => first_group(&table, QUESTIONS, 1)?.ok_or_else(|| missing("question"))?,
        };
        let answer = named_or_usual(&table, answer, &ANSWERS)?.ok_or_else(|| missing("answer"))?;
        let id = match id.as_deref() {
            Some("") => None,
            _ => named_or_usual(&table, id, &IDS)?,
        };
        let [listed, wrong] = families;
        let (options, options_are_wrong) = match choices.as_ref().or(wrong_answers.as_ref()) {
            Some(names) => (
                names.iter().map(|name| table.require(name)).collect::<Result<_>>()?,
                choices.is_none(),
            ),
            None if let Some(wrong) = first_group(&table, wrong, 1)? => (wrong, true),
            None if let Some(list) = named_or_usual(&table, &None, &OPTION_LISTS)? => {
                (vec![list], false)
            }
            None => (first_group(&table, listed, 2)?.unwrap_or_default(), false),
        };
        Ok((table, Self { questions, answer, id, options, options_are_wrong }))
    }

    pub fn read(&self, row: &Row) -> Result<Entry> {
        let filled =
            |column: &Column| match row.text(column) {
                text if text.is_empty() => Err(row
                    .error(format!("{:?} is empty; fill it in, or remove the row", column.name()))),
                text => Ok(text),
            };
        let question = filled(&self.questions[0])?;
        if let Some(rival) =
            self.questions.iter().find(|other| ![&*question, ""].contains(&&*row.text(other)))
        {
            let (first, rival) = (self.questions[0].name(), rival.name());
            return Err(row.error(format!(
                "{first:?} and {rival:?} differ; choose one with fields.question"
            )));
        }
        let question = cells::question(&question).map_err(|fault| row.error(fault))?;
        let id = self.id.as_ref().map(filled).transpose()?.map(|id| whole_number(&id).to_owned());
        let answer = filled(&self.answer)?;
        let answer = match self.options(row)? {
            None => Answer::Gold(cells::gold(&answer).map_err(|fault| row.error(fault))?),
            Some(wrong) if self.options_are_wrong => {
                Answer::First([vec![row.verbatim(&self.answer).into_owned()], wrong.texts].concat())
            }
            Some(listed) => Answer::Among(answer.into_owned(), listed),
        };
        Ok(Entry { id, question, answer })
    }

    fn options(&self, row: &Row) -> Result<Option<Listed>> {
        let mut texts: Vec<_> =
            self.options.iter().map(|column| row.verbatim(column).into_owned()).collect();
        while texts.pop_if(|last| last.trim().is_empty()).is_some() {}
        let listed = match (&self.options[..], &texts[..]) {
            (_, []) => return Ok(None),
            ([_], [list]) if let Some(listed) = Listed::parse(list.trim()) => listed,
            ([column], [cell]) if !self.options_are_wrong => {
                return Err(row.error(format!(
                    "{:?} holds {}, which is no JSON list; write [\"…\", \"…\"], or set \
                     fields.choices to a column for each option, or to [] for no options",
                    column.name(),
                    excerpt(cell)
                )));
            }
            _ => Listed::new(texts),
        };
        match listed.texts.len() + usize::from(self.options_are_wrong) {
            0 => Ok(None),
            _ if listed.texts.iter().any(|text| text.trim().is_empty()) => {
                Err(row.error("an option is empty; fill it in"))
            }
            2..=MOST_OPTIONS => Ok(Some(listed)),
            count => Err(row.error(format!("it has {count} options; give 2 to {MOST_OPTIONS}"))),
        }
    }
}

fn named_or_usual(table: &Table, name: &Option<String>, usual: &[&str]) -> Result<Option<Column>> {
    match name {
        Some(name) => table.require(name).map(Some),
        None => usual.iter().find_map(|name| table.find(name).transpose()).transpose(),
    }
}

/// The columns of the first group of names that has at least `least` in the table.
fn first_group<G>(
    table: &Table,
    groups: impl IntoIterator<Item = G>,
    least: usize,
) -> Result<Option<Vec<Column>>>
where
    G: IntoIterator<Item: AsRef<str>>,
{
    for group in groups {
        let found = group.into_iter().filter_map(|name| table.find(name.as_ref()).transpose());
        let found: Vec<_> = found.collect::<Result<_>>()?;
        if found.len() >= least {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
