//! Plain text that fits 100 columns, and reads the same on a terminal, in a pipe and in a log.

use comfy_table::{CellAlignment, ContentArrangement, presets};
use itertools::Itertools;

const WIDTH: u16 = 100;
/// Stands for a figure that is not known, so that every row has every column.
pub const ABSENT: &str = "-";

/// Escapes what could move the cursor, change colours or reorder a line.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Breaks each line of the text at spaces, or within a word that is too long.
pub fn paragraph(text: &str) -> String {
    let mut table = bare_table();
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
    table.add_rows(text.lines().map(|line| [harmless(line)]));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 0)));
    table.trim_fmt()
}

/// A whole number with its thousands set apart.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

fn bare_table() -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_preset(presets::NOTHING);
    table
}

/// Rows that belong to a model and a benchmark, or to nothing. A column with no figure is left out.
pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<(Vec<String>, Vec<String>)>,
}

impl Table {
    pub fn new(title: impl Into<String>, header: impl IntoIterator<Item = impl ToString>) -> Self {
        let header = header.into_iter().map(|name| name.to_string()).collect();
        Self { title: title.into(), header, rows: Vec::new() }
    }

    /// `names` is a model and a benchmark, or empty. There is a cell for each column.
    pub fn row(&mut self, names: &[&str], cells: impl IntoIterator<Item = String>) {
        let names = names.iter().map(|name| harmless(name)).collect();
        self.rows.push((names, cells.into_iter().collect()));
    }

    /// Names are never cut short: where they do not fit, they go above their rows.
    pub fn render(&self) -> Option<String> {
        self.rows.iter().flat_map(|(_, cells)| cells).find(|cell| *cell != ABSENT)?;
        let names = &["MODEL", "BENCHMARK"][..self.rows.first()?.0.len()];
        let title = paragraph(&self.title);
        if let Some(whole) = self.grid(names) {
            return Some(format!("{title}\n{}", whole.trim_fmt()));
        }
        let figures = self.grid(&[])?.trim_fmt();
        let (header, lines) = figures.split_once('\n')?;
        let groups = self.rows.iter().zip(lines.lines()).chunk_by(|((names, _), _)| names);
        let mut groups = groups.into_iter().map(|(names, rows)| {
            format!("{}\n{}", paragraph(&names.join(" on ")), rows.map(|(_, line)| line).join("\n"))
        });
        Some(format!("{title}\n{header}\n{}", groups.join("\n")))
    }

    /// `None` if it is too wide with these names.
    fn grid(&self, names: &[&'static str]) -> Option<comfy_table::Table> {
        let cells_of = |at: usize| self.rows.iter().map(move |(_, cells)| &cells[at]);
        let kept = (0..self.header.len())
            .filter(|&at| cells_of(at).any(|cell| cell != ABSENT))
            .collect_vec();
        let mut table = bare_table();
        table.set_header(names.iter().copied().chain(kept.iter().map(|&at| &*self.header[at])));
        for (own, cells) in &self.rows {
            table.add_row(own[..names.len()].iter().chain(kept.iter().map(|&at| &cells[at])));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        for (column, &at) in table.column_iter_mut().skip(names.len()).zip(&kept) {
            if !cells_of(at).any(|cell| cell.starts_with(char::is_alphabetic)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let width: usize =
            table.column_max_content_widths().iter().map(|&w| usize::from(w) + 2).sum();
        (names.is_empty() || width - 2 <= usize::from(WIDTH)).then_some(table)
    }
}
