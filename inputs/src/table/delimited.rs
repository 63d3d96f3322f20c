//! CSV and TSV, with any usual separator and any title above the header.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Read};

use csv::StringRecord;

use super::quotes::Quotes;
use super::{Place, Rows, Text, Wanted, fold, invalid};

const SEPARATORS: [u8; 4] = *b",\t;|";
/// How far down the header may be.
const TITLE_LINES: usize = 50;

pub(super) struct Delimited {
    reader: csv::Reader<Quotes<io::Chain<Text, &'static [u8]>>>,
    header: StringRecord,
    separator: u8,
}

/// Where the header is, and how it is written.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub title_lines: usize,
    pub separator: u8,
    /// A space follows each separator.
    pub padded: bool,
}

impl Layout {
    /// The header is the first line with the most wanted names.
    fn of(opening: &str, wanted: &Wanted) -> Self {
        let lines = opening.lines().flat_map(|line| line.split('\r')).take(TITLE_LINES);
        let readings = lines.enumerate().flat_map(|(title_lines, line)| {
            SEPARATORS.map(|separator| {
                let cells: Vec<_> = line.split(char::from(separator)).collect();
                let names = cells.iter().map(|cell| cell.trim().trim_matches('"'));
                let known: HashSet<_> = names.filter(|name| wanted.has(name)).map(fold).collect();
                let padded = cells.iter().skip(1).any(|cell| cell.starts_with(' '));
                let rank = (known.len(), cells.len() > 1, Reverse(title_lines), cells.len());
                (Reverse(rank), Self { title_lines, separator, padded })
            })
        });
        let plain = Self { title_lines: 0, separator: b',', padded: false };
        readings.min_by_key(|(rank, _)| *rank).map_or(plain, |(_, layout)| layout)
    }
}

impl Delimited {
    pub fn open(
        text: Text,
        opening: &str,
        wanted: &Wanted,
        names: &mut Vec<String>,
    ) -> io::Result<Self> {
        let layout = Layout::of(opening, wanted);
        let reader = csv::ReaderBuilder::new()
            .delimiter(layout.separator)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(Quotes::new(text.chain(&b"\n"[..]), layout));
        let mut rows = Self { reader, header: StringRecord::new(), separator: layout.separator };
        let mut header = StringRecord::new();
        rows.next_record(&mut header)?;
        if header.as_slice().contains('\0') {
            return Err(invalid("it is not UTF-8 text; save it as CSV UTF-8"));
        }
        while header.iter().next_back().is_some_and(|name| name.trim().is_empty()) {
            header.truncate(header.len() - 1);
        }
        names.extend(header.iter().map(|name| name.trim().to_owned()));
        rows.header = header;
        Ok(rows)
    }

    /// Reads the next record that is not blank, and gives the line on which it starts.
    fn next_record(&mut self, cells: &mut StringRecord) -> io::Result<Option<u64>> {
        loop {
            let before = self.reader.position().line();
            let more = self.reader.read_record(cells).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                _ => {
                    let line = self.reader.position().line() - 1;
                    invalid(format!("line {line}: it is not UTF-8 text; save it as CSV UTF-8"))
                }
            })?;
            if !more {
                return Ok(None);
            }
            if !cells.as_slice().trim_start().is_empty() {
                let last = self.reader.position().line() - 1;
                let inner = if last == before { 0 } else { cells.as_slice().matches('\n').count() };
                return Ok(Some(last - inner as u64));
            }
        }
    }
}

impl Rows for Delimited {
    fn may_have_decimal_commas(&self) -> bool {
        self.separator == b';'
    }

    fn read(&mut self, _: &mut Vec<String>, cells: &mut StringRecord) -> io::Result<Option<Place>> {
        while let Some(line) = self.next_record(cells)? {
            let width = self.header.len();
            if cells.len() > width && cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
                return Err(invalid(format!(
                    "line {line}: it has {} cells, and the header names {width}; put quotes around \
                     a cell that holds the separator",
                    cells.len()
                )));
            }
            // Files that were joined with `cat` repeat their header.
            if cells.as_slice() != self.header.as_slice() {
                return Ok(Some(Place::Line(line)));
            }
        }
        Ok(None)
    }
}
