//! Sections as plain text.

use itertools::Itertools;

use super::{ABSENT, Table, paragraph};
use crate::Section;
use crate::page::table::{self, Entry, Style};

pub fn sections(sections: &[Section]) -> String {
    let section = |Section { title, about, blocks, notes, .. }: &Section| {
        let blocks = blocks.iter().map(|block| {
            let tables = block.details.iter().chain(&block.table).filter_map(grid).join("\n\n");
            let parts = [paragraph(&block.heading), tables, paragraph(&block.sentences.join("\n"))];
            parts.iter().filter(|part| !part.is_empty()).join("\n")
        });
        let notes = notes.iter().map(|note| format!("note: {note}")).join("\n");
        let parts = [paragraph(&format!("{title}. {about}"))].into_iter().chain(blocks);
        parts.chain([paragraph(&notes)]).filter(|part| !part.is_empty()).join("\n\n")
    };
    sections.iter().map(section).join("\n\n")
}

/// A first column of names is a model's.
fn grid(table: &table::Table) -> Option<String> {
    let names = usize::from(table.rows.first()?[0].style == Style::Name);
    let header = table.columns[names..].iter().map(|column| column.to_uppercase());
    let mut grid = Table::new(&table.title, header);
    let cell = |Entry { text, note, .. }: &Entry| match (text.is_empty(), note.is_empty()) {
        (true, _) => ABSENT.to_owned(),
        (false, true) => text.clone(),
        (false, false) => format!("{text} ({note})"),
    };
    for row in &table.rows {
        grid.row(&[&*row[0].text][..names], row[names..].iter().map(cell));
    }
    Some(grid.render()?.trim_start_matches('\n').to_owned())
}
