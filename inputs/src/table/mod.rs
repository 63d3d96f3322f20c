//! The one reader for JSON lines, JSON, CSV, TSV and Parquet, as people save them.
//!
//! Every format is streamed as rows of text cells, so the same content reads the same in each. A
//! null is an empty cell, and a nested value is its JSON text.
//!
//! ```no_run
//! # use thinkcap_inputs::table::Table;
//! let mut table = Table::open("records.csv".as_ref(), &["budget"])?;
//! let budget = table.require("budget")?;
//! while let Some(row) = table.next_row()? {
//!     let text = row.text(&budget);
//!     text.parse::<u32>().map_err(|_| row.error(format!("{text:?} is no budget")))?;
//! }
//! # anyhow::Ok(())
//! ```

mod delimited;
mod json;
mod json_frames;
mod names;
mod objects;
mod parquet;
mod quotes;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::Result;
use csv::StringRecord;
use serde_json::value::RawValue;

use crate::file_error;
pub(crate) use json::{Members, cell_text};
use names::Wanted;
pub(crate) use names::fold;
pub(crate) use objects::{Objects, parse_json};

/// The most that one row may hold.
const ROW_BYTES: usize = 64 << 20;

type Text = BufReader<Box<dyn Read + Send>>;

/// One file format. Its errors are `InvalidData` errors that name the place inside the file.
trait Rows: Send {
    /// Replaces `cells` with the next row's, in the order of `names`, to which it may add.
    fn read(
        &mut self,
        names: &mut Vec<String>,
        cells: &mut StringRecord,
    ) -> io::Result<Option<Place>>;

    fn may_have_decimal_commas(&self) -> bool {
        false
    }
}

fn invalid(message: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.to_string())
}

/// Where a row is in its file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Line(u64),
    Row(u64),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// A column of one [`Table`], or a value nested in it.
#[derive(Clone, Debug)]
pub struct Column {
    name: String,
    index: usize,
    inside: Vec<String>,
}

impl Column {
    /// As the file spells it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A file of rows, read once from start to end.
pub struct Table {
    path: PathBuf,
    rows: Box<dyn Rows>,
    names: Vec<String>,
    cells: StringRecord,
    /// The first row is read ahead, because JSON has no other header.
    first: Option<Place>,
}

impl Table {
    /// `wanted` is every name that the caller may ask for. It tells the header from a title above
    /// it, and other columns may be left unread. The path `-` is standard input.
    pub fn open(path: &Path, wanted: &[&str]) -> Result<Self> {
        let open = || {
            let (mut names, mut cells) = (Vec::new(), StringRecord::new());
            let mut rows = open_format(path, Wanted::new(wanted), &mut names)?;
            let first = rows.read(&mut names, &mut cells)?;
            Ok(Self { path: path.to_owned(), rows, names, cells, first })
        };
        let table = open().map_err(|error| file_error(path, error))?;
        match table.first {
            Some(_) => Ok(table),
            None => Err(table.error("it has no rows; is it the right file?")),
        }
    }

    /// The names in the header, or the keys of the first row.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The column of that name, whatever its letter case, spaces and underscores. `a.0.b` reaches
    /// inside column `a`, if its first row has such a value. Call it before reading rows.
    pub fn find(&self, name: &str) -> Result<Option<Column>> {
        let whole =
            |index: usize| Column { name: self.names[index].clone(), index, inside: vec![] };
        if let Some(index) = self.index_of(name)? {
            return Ok(Some(whole(index)));
        }
        let Some((head, inside)) = name.split_once('.') else { return Ok(None) };
        let inside: Vec<_> = inside.split('.').map(str::to_owned).collect();
        let has_it = |&index: &usize| reach(self.cells.get(index).unwrap_or(""), &inside).is_some();
        let index = self.index_of(head)?.filter(has_it);
        Ok(index.map(|index| Column { name: name.to_owned(), index, inside }))
    }

    /// Like [`find`](Self::find), but a missing column is an error that lists those there are.
    pub fn require(&self, name: &str) -> Result<Column> {
        let missing = || self.error(format!("it has no column {name:?}; {}", self.describe()));
        self.find(name)?.ok_or_else(missing)
    }

    /// A column that some or all rows may lack, and that then reads as empty.
    pub fn optional(&mut self, name: &str) -> Result<Column> {
        Ok(self.find(name)?.unwrap_or_else(|| {
            self.names.push(name.to_owned());
            Column { name: name.to_owned(), index: self.names.len() - 1, inside: vec![] }
        }))
    }

    /// The next row that is not blank.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let place = match self.first.take() {
            Some(place) => Some(place),
            None => (self.rows.read(&mut self.names, &mut self.cells))
                .map_err(|error| file_error(&self.path, error))?,
        };
        Ok(place.map(|place| Row { table: self, place }))
    }

    /// A permanent error that names the file.
    pub fn error(&self, message: impl Display) -> anyhow::Error {
        permanent!("{}: {message}", self.path.display())
    }

    /// The columns, for an error message.
    pub fn describe(&self) -> String {
        let shown: Vec<_> = self.names.iter().take(30).map(|name| excerpt(name)).collect();
        let more = if shown.len() < self.names.len() { ", …" } else { "" };
        format!("its columns are {}{more}", shown.join(", "))
    }

    fn index_of(&self, name: &str) -> Result<Option<usize>> {
        match names::matching(self.names.iter().map(String::as_str), name)[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            [a, b, ..] => Err(self.error(format!(
                "columns {} and {} are both named {name:?}; rename one",
                a + 1,
                b + 1
            ))),
        }
    }
}

/// One row of a [`Table`].
pub struct Row<'a> {
    table: &'a Table,
    place: Place,
}

impl<'a> Row<'a> {
    /// The cell without the spaces around it. Empty if it is null or missing.
    #[inline]
    pub fn text(&self, column: &Column) -> Cow<'a, str> {
        match self.verbatim(column) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    /// The cell as it was saved.
    #[inline]
    pub fn verbatim(&self, column: &Column) -> Cow<'a, str> {
        let cell = self.table.cells.get(column.index).unwrap_or("");
        if column.inside.is_empty() {
            return cell.into();
        }
        reach(cell, &column.inside).and_then(|value| cell_text(value).ok()).unwrap_or_default()
    }

    /// Spreadsheets separate cells with semicolons in countries that write one half as `0,5`.
    pub fn may_have_decimal_commas(&self) -> bool {
        self.table.rows.may_have_decimal_commas()
    }

    pub fn place(&self) -> Place {
        self.place
    }

    /// A permanent error that names the file and the place.
    pub fn error(&self, message: impl Display) -> anyhow::Error {
        self.table.error(format_args!("{}: {message}", self.place))
    }
}

/// The start of a user's text, quoted, for an error message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

fn reach<'a>(cell: &'a str, steps: &[String]) -> Option<&'a RawValue> {
    steps.iter().try_fold(serde_json::from_str(cell).ok()?, |value: &RawValue, step| {
        let Members(members) = serde_json::from_str(value.get()).ok()?;
        let found = names::matching(members.iter().map(|(key, _)| &**key), step);
        found.first().map(|&index| members[index].1)
    })
}

fn open_format(path: &Path, wanted: Wanted, names: &mut Vec<String>) -> io::Result<Box<dyn Rows>> {
    let mut file = BufReader::new(match path.to_str() {
        Some("-") => io::stdin().as_fd().try_clone_to_owned()?.into(),
        _ => File::open(path)?,
    });
    match file.fill_buf()? {
        [b'P', b'A', b'R', b'1', ..] => {
            return Ok(Box::new(parquet::Parquet::open(file.into_inner(), &wanted, names)?));
        }
        [b'P', b'K', 3, 4, ..] => {
            return Err(invalid("it is a workbook or a zip archive; save the table as CSV"));
        }
        _ => {}
    }
    let (text, opening) = open_text(file)?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_json = match extension.to_str() {
        Some("json" | "jsonl" | "ndjson") => true,
        Some("csv" | "tsv") => false,
        _ => opening.trim_start().starts_with(['{', '[']),
    };
    Ok(if is_json {
        Box::new(json::Json::new(text, wanted))
    } else {
        Box::new(delimited::Delimited::open(text, &opening, &wanted, names)?)
    })
}

/// The file as UTF-8, and the text that it starts with.
fn open_text(mut file: BufReader<File>) -> io::Result<(Text, String)> {
    let bytes: Box<dyn Read + Send> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    let mut text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let mut start = Vec::new();
    text.by_ref().take(1 << 16).read_to_end(&mut start)?;
    let opening = String::from_utf8_lossy(&start).into_owned();
    if opening.starts_with("version https://git-lfs") {
        return Err(invalid("it is a Git LFS pointer; run `git lfs pull`"));
    }
    let text: Text =
        BufReader::with_capacity(1 << 16, Box::new(io::Cursor::new(start).chain(text)));
    Ok((text, opening))
}
