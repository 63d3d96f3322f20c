//! The columns of a gold, and of the options that it may name.

use anyhow::Result;
use thinkcap_crds::Fields;

use super::cells;
use super::choices::{Listed, MOST_OPTIONS, letter};
use super::columns::{Answer, filled, named_or_usual};
use crate::table::{Column, Row, Table, excerpt};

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

pub(super) struct GoldColumns {
    answer: Column,
    options: Vec<Column>,
    /// The options are the wrong ones, and the answer is the right one's text.
    options_are_wrong: bool,
}

impl GoldColumns {
    /// Every usual name of a column of options.
    pub fn names() -> Vec<String> {
        let series = option_columns().into_iter().chain(wrong_answer_columns()).flatten();
        series.chain(OPTION_LISTS.map(String::from)).collect()
    }

    pub fn find(table: &Table, answer: Column, fields: &Fields) -> Result<Self> {
        let (options, options_are_wrong) =
            match fields.choices.as_ref().or(fields.wrong_answers.as_ref()) {
                Some(names) => (
                    names.iter().map(|name| table.require(name)).collect::<Result<_>>()?,
                    fields.choices.is_none(),
                ),
                None if let Some(wrong) = first_series(table, wrong_answer_columns(), 1)? => {
                    (wrong, true)
                }
                None if let Some(list) = named_or_usual(table, &None, &OPTION_LISTS)? => {
                    (vec![list], false)
                }
                None => (first_series(table, option_columns(), 2)?.unwrap_or_default(), false),
            };
        Ok(Self { answer, options, options_are_wrong })
    }

    pub fn read(&self, row: &Row) -> Result<Answer> {
        let answer = filled(row, &self.answer)?;
        Ok(match self.options(row)? {
            None => Answer::Gold(cells::gold(&answer).map_err(|fault| row.error(fault))?),
            Some(wrong) if self.options_are_wrong => {
                Answer::First([vec![row.verbatim(&self.answer).into_owned()], wrong.texts].concat())
            }
            Some(listed) => Answer::Among(answer.into_owned(), listed),
        })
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

/// The first series that has at least `least` columns in a row, from its first or second name on. So
/// beside `A` to `D`, a column `x` is no option.
fn first_series(
    table: &Table,
    series: Vec<Vec<String>>,
    least: usize,
) -> Result<Option<Vec<Column>>> {
    for names in series {
        let found = names.iter().map(|name| table.find(name)).collect::<Result<Vec<_>>>()?;
        let from = usize::from(found[0].is_none());
        let columns: Vec<_> = found.into_iter().skip(from).map_while(|column| column).collect();
        if columns.len() >= least {
            return Ok(Some(columns));
        }
    }
    Ok(None)
}
