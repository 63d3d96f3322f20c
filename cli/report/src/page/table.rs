//! Tables, apart from how they are laid out.

use serde::Serialize;

use crate::words;

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    pub about: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Entry>>,
}

/// A table's cell: a figure, and a line of small print under it.
#[derive(Clone, Default, Serialize)]
pub struct Entry {
    pub text: String,
    pub note: String,
    pub style: Style,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Plain,
    /// The text and the note are a user's.
    Name,
    Buy,
    Skip,
    Warning,
}

impl Table {
    /// Leaves out the columns that have no figure. `None` if there are no rows.
    pub fn new<const N: usize>(
        title: impl Into<String>,
        about: impl Into<String>,
        columns: [&str; N],
        rows: impl IntoIterator<Item = [Entry; N]>,
    ) -> Option<Self> {
        let rows: Vec<_> = rows.into_iter().collect();
        let filled: [bool; N] =
            std::array::from_fn(|at| rows.iter().any(|row| !row[at].text.is_empty()));
        (!rows.is_empty()).then(|| Self {
            title: title.into(),
            about: about.into(),
            columns: kept(columns.map(str::to_owned), filled),
            rows: rows.into_iter().map(|row| kept(row, filled)).collect(),
        })
    }
}

fn kept<T, const N: usize>(items: [T; N], filled: [bool; N]) -> Vec<T> {
    items.into_iter().zip(filled).filter_map(|(item, filled)| filled.then_some(item)).collect()
}

impl Entry {
    pub fn new(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn maybe(text: Option<impl ToString>) -> Self {
        text.map(Self::new).unwrap_or_default()
    }

    pub fn names(first: &str, second: &str) -> Self {
        Self::new(words::name(first)).note(words::name(second)).style(Style::Name)
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }
}
