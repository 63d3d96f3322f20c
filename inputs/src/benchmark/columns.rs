//! Which columns hold the question, the answer, the id and the options.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use thinkcap_crds::{Benchmark, Fields, GraderKind};
use thinkcap_graders::code::Task;

use super::cells::{self, whole_number};
use super::choices::Listed;
use super::code::CodeColumns;
use super::gold_columns::GoldColumns;
use super::item::Turn;
use super::prompt;
use crate::table::{Column, Row, Table};

/// The first group with a match is used. Columns of one group must agree, or the user must choose.
const QUESTIONS: [&[&str]; 5] = [
    &["question", "problem"],
    &["prompt", "messages"],
    &["query", "input", "instruction", "question_text", "problem_text"],
    &["question_content"],
    &["text"],
];
const ANSWERS: [&str; 19] = [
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
    "short_answer",
    "solution",
    "label",
    "answers",
    "golden_answers",
];
const IDS: [&str; 8] =
    ["id", "unique_id", "record_id", "uid", "uuid", "question_id", "problem_id", "task_id"];

pub(super) struct Columns {
    /// The first is read, and the others must equal it. A prompt of other columns needs none.
    questions: Vec<Column>,
    /// The columns that the prompt names, with their names there.
    named: Vec<(String, Column)>,
    id: Option<Column>,
    answer: AnswerColumns,
}

enum AnswerColumns {
    Gold(GoldColumns),
    Code(CodeColumns),
}

/// One row, before the file as a whole has shown how to read its answer.
pub(super) struct Entry {
    pub id: Option<String>,
    /// The turns of its chat that come before the question.
    pub earlier: Vec<Turn>,
    pub question: String,
    /// The cells that the prompt names.
    pub cells: Vec<(String, String)>,
    pub answer: Answer,
}

pub(super) enum Answer {
    Gold(String),
    /// Somehow names one of the options.
    Among(String, Listed),
    /// The right option, and then the wrong ones.
    First(Vec<String>),
    Tests(Task),
}

impl Columns {
    pub fn open(file: &Path, spec: &Benchmark) -> Result<(Table, Self)> {
        let fields = spec.fields();
        let Fields { question, answer, id, choices, wrong_answers, answer_form: _ } = &fields;
        if choices.is_some() && wrong_answers.is_some() {
            return Err(permanent!("give fields.choices or fields.wrongAnswers, not both"));
        }
        let template = spec.prompt.as_deref().unwrap_or("{question}");
        let options = GoldColumns::names();
        let named = [question, answer, id]
            .into_iter()
            .flatten()
            .chain(choices.iter().chain(wrong_answers).flatten());
        let mut wanted = [&QUESTIONS.concat()[..], &ANSWERS, &IDS].concat();
        wanted.extend(named.chain(&options).map(String::as_str));
        wanted.extend(prompt::names(template).chain(CodeColumns::names().map(|name| name as &str)));
        let mut table = Table::open(file, &wanted)?;

        let missing = |field| {
            let columns = table.describe();
            table.error(format!(
                "no column has a usual name for the {field}; set fields.{field} ({columns})"
            ))
        };
        let questions = match question {
            _ if !template.contains("{question}") => Vec::new(),
            Some(name) => vec![table.require(name)?],
            None => first_group(&table, QUESTIONS)?.ok_or_else(|| missing("question"))?,
        };
        let id = match id.as_deref() {
            Some("") => None,
            _ => named_or_usual(&table, id, &IDS)?,
        };
        let gold = named_or_usual(&table, answer, &ANSWERS)?;
        let named = prompt_columns(&table, template, gold.as_ref())?;
        let is_code = match spec.grader() {
            Some(grader) => grader == GraderKind::Code,
            None => answer.is_none() && CodeColumns::are_in(&table, gold.is_some()),
        };
        let answer = if is_code {
            AnswerColumns::Code(CodeColumns::find(&mut table, answer.as_deref())?)
        } else {
            AnswerColumns::Gold(GoldColumns::find(
                &table,
                gold.ok_or_else(|| missing("answer"))?,
                &fields,
            )?)
        };
        Ok((table, Self { questions, named, id, answer }))
    }

    pub fn read(&self, row: &Row) -> Result<Entry> {
        let question = self.questions.first().map(|column| filled(row, column)).transpose()?;
        let question = question.unwrap_or_default();
        if let Some(rival) =
            self.questions.iter().find(|other| ![&*question, ""].contains(&&*row.text(other)))
        {
            let (first, rival) = (self.questions[0].name(), rival.name());
            return Err(row.error(format!(
                "{first:?} and {rival:?} differ; choose one with fields.question"
            )));
        }
        let (earlier, mut question) =
            cells::question(&question).map_err(|fault| row.error(fault))?;
        let id = self.id.as_ref().map(|id| filled(row, id)).transpose()?;
        let cell = |(name, column): &(String, Column)| {
            (name.clone(), row.text(column).replace("\r\n", "\n"))
        };
        let answer = match &self.answer {
            AnswerColumns::Gold(columns) => columns.read(row)?,
            AnswerColumns::Code(columns) => {
                let task = columns.task(row)?;
                question = columns.question(row, &question, &task);
                Answer::Tests(task)
            }
        };
        let (id, cells) =
            (id.map(|id| whole_number(&id).to_owned()), self.named.iter().map(cell).collect());
        Ok(Entry { id, earlier, question, cells, answer })
    }
}

/// The columns that a prompt names. The gold's is never one, since a prompt may show the form of a
/// reply as `{answer}`.
fn prompt_columns(
    table: &Table,
    template: &str,
    gold: Option<&Column>,
) -> Result<Vec<(String, Column)>> {
    let mut named = Vec::new();
    for name in prompt::names(template) {
        match table.find(name)? {
            Some(column) if gold.is_some_and(|gold| gold.name() == column.name()) => {}
            Some(column) => named.push((name.to_owned(), column)),
            // `{x}` and `{your answer}` are text, but `{contxt}` is a slip.
            None if name.len() < 3 || name.contains(' ') || name == "answer" => {}
            None => {
                return Err(table.error(format!(
                    "the prompt's {{{name}}} names no column; mend it, or write {{{{{name}}}}} to keep \
                     it as text ({})",
                    table.describe()
                )));
            }
        }
    }
    if named.is_empty() && !template.contains("{question}") {
        return Err(table.error("the prompt names none of its columns; put {question} in it"));
    }
    Ok(named)
}

pub(super) fn filled<'a>(row: &Row<'a>, column: &Column) -> Result<Cow<'a, str>> {
    let empty =
        || row.error(format!("{:?} is empty; fill it in, or remove the row", column.name()));
    Some(row.text(column)).filter(|text| !text.is_empty()).ok_or_else(empty)
}

pub(super) fn named_or_usual(
    table: &Table,
    name: &Option<String>,
    usual: &[&str],
) -> Result<Option<Column>> {
    match name {
        Some(name) => table.require(name).map(Some),
        None => usual.iter().find_map(|name| table.find(name).transpose()).transpose(),
    }
}

/// The columns of the first group of names that has any in the table.
fn first_group(table: &Table, groups: [&[&str]; 5]) -> Result<Option<Vec<Column>>> {
    let found = groups
        .into_iter()
        .map(|names| names.iter().filter_map(|name| table.find(name).transpose()).collect());
    found
        .into_iter()
        .find(|found: &Result<Vec<_>>| !found.as_ref().is_ok_and(Vec::is_empty))
        .transpose()
}
