//! The columns of an export, which `analyze`, `compare` and `frontier` read back.

use std::borrow::Cow;

use thinkcap_campaign::Freeze;
use thinkcap_crds::{CampaignSpec, Traces};
use thinkcap_store::{OpenItem, PairRecords, Row};

use crate::records::conditions::Conditions;

/// One response, with all that its columns are taken from.
pub struct Line<'a> {
    pub spec: &'a CampaignSpec,
    pub freeze: Option<&'a Freeze>,
    pub pair: &'a PairRecords,
    pub conditions: &'a Conditions,
    pub open: &'a OpenItem,
    pub row: &'a Row<'a>,
    /// The store holds every response of this row's cell.
    pub whole: bool,
    /// The hashes of the prompt and of the gold.
    pub hashes: (u32, u32),
    pub thinking: &'a str,
}

/// How a column's value is found.
pub enum Source {
    Number(fn(&Line) -> Option<u32>),
    Text(for<'a> fn(&Line<'a>) -> Option<&'a str>),
}

pub struct Column {
    pub name: &'static str,
    pub source: Source,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Field<'a> {
    Number(Option<u32>),
    Text(Option<&'a str>),
}

impl<'a> Field<'a> {
    pub fn in_csv(self) -> Cow<'a, str> {
        match self {
            Self::Number(Some(number)) => number.to_string().into(),
            Self::Number(None) => "".into(),
            Self::Text(text) => crate::records::spreadsheet::guarded(text.unwrap_or_default()),
        }
    }
}

impl Column {
    pub fn field<'a>(&self, line: &Line<'a>) -> Field<'a> {
        match self.source {
            Source::Number(find) => Field::Number(find(line)),
            Source::Text(find) => Field::Text(find(line)),
        }
    }
}

const fn number(name: &'static str, find: fn(&Line) -> Option<u32>) -> Column {
    Column { name, source: Source::Number(find) }
}

const fn text(name: &'static str, find: for<'a> fn(&Line<'a>) -> Option<&'a str>) -> Column {
    Column { name, source: Source::Text(find) }
}

/// The columns that CSV leaves out.
const LONG: [&str; 4] = ["prompt", "gold", "thinking", "response"];

/// Programs may count on this order, so a new column goes last.
const COLUMNS: &[Column] = &[
    text("model", |line| Some(&line.pair.names.model)),
    text("benchmark", |line| Some(&line.pair.names.benchmark)),
    text("item", |line| Some(&line.open.item.id)),
    number("sample", |line| Some(line.row.answer.sample)),
    number("budget", |line| Some(line.row.budget)),
    number("thinking_tokens", |line| Some(line.row.answer.thinking_tokens)),
    number("hit_cap", |line| Some(line.row.answer.hit_cap.into())),
    number("correct", |line| Some(line.row.correct.into())),
    number("answered", |line| Some(line.row.extracted.is_some().into())),
    number("whole", |line| Some(line.whole.into())),
    text("stage", |line| {
        Some(if line.row.budget > line.spec.budgets.probe_top() { "target" } else { "probe" })
    }),
    number("paired", |line| Some((line.spec.traces == Traces::Shared).into())),
    number("holdout", |line| {
        let mut models = line.spec.models.iter();
        Some(models.any(|model| model.holdout && model.name == line.pair.names.model).into())
    }),
    number("blind", |line| {
        Some(line.freeze?.blind(&line.pair.names.model, &line.pair.names.benchmark).into())
    }),
    number("options", |line| line.pair.benchmark.pin.options),
    text("freeze", |line| line.freeze.map(Freeze::sha256)),
    text("prompt", |line| Some(&line.row.question.prompt)),
    text("gold", |line| Some(&line.row.question.gold)),
    text("thinking", |line| Some(line.thinking)),
    text("response", |line| Some(&line.row.answer.text)),
    text("extracted", |line| line.row.extracted),
    number("answer_tokens", |line| Some(line.row.answer.ids.len() as u32)),
    number("prompt_hash", |line| Some(line.hashes.0)),
    number("gold_hash", |line| Some(line.hashes.1)),
    text("grader", |line| Some(&line.conditions.grader)),
    text("settings", |line| Some(&line.conditions.settings)),
    number("finished", |line| Some(line.row.finished.into())),
    number("option", |line| line.row.option),
];

pub fn columns(with_texts: bool) -> Vec<&'static Column> {
    COLUMNS.iter().filter(|column| with_texts || !LONG.contains(&column.name)).collect()
}
