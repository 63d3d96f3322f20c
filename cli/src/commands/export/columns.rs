//! The columns of an export, which `thinkcap analyze` reads back.

use thinkcap_crds::{CampaignSpec, Traces};
use thinkcap_store::Row;

/// How a column's value is found.
pub enum Source {
    Number(fn(&Row, &CampaignSpec) -> Option<u32>),
    Text(for<'a> fn(&'a Row, &CampaignSpec) -> Option<&'a str>),
}

pub struct Column {
    pub name: &'static str,
    pub source: Source,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Field {
    Number(Option<u32>),
    Text(Option<String>),
}

impl Column {
    pub fn field(&self, row: &Row, spec: &CampaignSpec) -> Field {
        match self.source {
            Source::Number(find) => Field::Number(find(row, spec)),
            Source::Text(find) => Field::Text(find(row, spec).map(str::to_owned)),
        }
    }
}

const fn number(name: &'static str, find: fn(&Row, &CampaignSpec) -> Option<u32>) -> Column {
    Column { name, source: Source::Number(find) }
}

const fn text(
    name: &'static str,
    find: for<'a> fn(&'a Row, &CampaignSpec) -> Option<&'a str>,
) -> Column {
    Column { name, source: Source::Text(find) }
}

const TEXT_COLUMNS: usize = 5;

const COLUMNS: &[Column] = &[
    text("model", |row, _| Some(&row.pair.model)),
    text("benchmark", |row, _| Some(&row.pair.benchmark)),
    text("item", |row, _| Some(row.item)),
    number("sample", |row, _| Some(row.response.sample)),
    number("budget", |row, _| Some(row.budget)),
    number("thinking_tokens", |row, _| Some(row.response.thinking_tokens)),
    number("hit_cap", |row, _| Some(row.response.hit_cap.into())),
    number("correct", |row, _| Some(row.response.correct.into())),
    number("answered", |row, _| Some(row.response.answered.into())),
    number("whole", |row, _| Some(row.whole.into())),
    text("stage", |row, spec| {
        Some(if row.budget > spec.budgets.probe_top() { "target" } else { "probe" })
    }),
    number("paired", |_, spec| Some((spec.traces == Traces::Shared).into())),
    number("holdout", |row, spec| {
        Some(spec.models.iter().any(|model| model.holdout && model.name == row.pair.model).into())
    }),
    number("blind", |row, _| row.blind.map(u32::from)),
    number("options", |row, _| row.options),
    text("freeze", |row, _| row.freeze),
    text("prompt", |row, _| Some(row.texts.as_ref()?.prompt)),
    text("gold", |row, _| Some(row.texts.as_ref()?.gold)),
    text("thinking", |row, _| Some(&row.texts.as_ref()?.thinking)),
    text("response", |row, _| Some(row.texts.as_ref()?.answer)),
    text("extracted", |row, _| row.texts.as_ref()?.extracted),
];

pub fn columns(with_texts: bool) -> &'static [Column] {
    if with_texts { COLUMNS } else { &COLUMNS[..COLUMNS.len() - TEXT_COLUMNS] }
}
