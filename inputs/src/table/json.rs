//! JSON lines, a JSON array, or one object that holds the table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::{fmt, io, vec};

use csv::StringRecord;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::json_frames::{Frames, without_nan};
use super::{Place, Rows, Text, Wanted, fold, invalid};

pub(super) struct Json {
    frames: Frames,
    frame: Vec<u8>,
    wanted: Wanted,
    /// The rows of a file that is one object.
    unwrapped: vec::IntoIter<String>,
    rows_read: u64,
    /// The column of each key that has been seen, if it is wanted.
    columns: HashMap<String, Option<usize>>,
}

impl Json {
    pub fn new(text: Text, wanted: Wanted) -> Self {
        let (frames, unwrapped) = (Frames::new(text), Vec::new().into_iter());
        Self { frames, frame: Vec::new(), wanted, unwrapped, rows_read: 0, columns: HashMap::new() }
    }

    fn next_frame(&mut self) -> io::Result<Option<Place>> {
        self.rows_read += 1;
        let line = self.frames.next(&mut self.frame)?;
        if self.rows_read == 1 && line.is_some() && self.frames.is_done()? {
            let rows = unwrap_rows(&without_nan(&self.frame), &self.wanted);
            self.unwrapped = rows.unwrap_or_default().into_iter();
        }
        Ok(match self.unwrapped.next() {
            Some(row) => {
                self.frame = row.into_bytes();
                Some(Place::Row(self.rows_read))
            }
            None => line.map(Place::Line),
        })
    }

    fn column(&mut self, key: &str, names: &mut Vec<String>) -> Option<usize> {
        if let Some(&column) = self.columns.get(key) {
            return column;
        }
        let (is_first, is_wanted) = (self.rows_read == 1, self.wanted.has(key));
        if !is_first && !is_wanted {
            return None;
        }
        let known = (!is_first).then(|| names.iter().position(|name| fold(name) == fold(key)));
        let column = known.flatten().unwrap_or_else(|| {
            names.push(key.to_owned());
            names.len() - 1
        });
        *self.columns.entry(key.to_owned()).or_insert(is_wanted.then_some(column))
    }

    fn fill(
        &mut self,
        frame: &[u8],
        names: &mut Vec<String>,
        cells: &mut StringRecord,
    ) -> serde_json::Result<()> {
        let Members(members) = serde_json::from_slice(frame)?;
        let mut values: Vec<_> = (members.iter())
            .filter_map(|(key, value)| Some((self.column(key, names)?, *value)))
            .collect();
        values.sort_by_key(|(column, _)| *column);
        cells.clear();
        for (column, value) in values {
            if column < cells.len() {
                let message = format!("the key {:?} appears twice", names[column]);
                return Err(serde::de::Error::custom(message));
            }
            (cells.len()..column).for_each(|_| cells.push_field(""));
            cells.push_field(&cell_text(value)?);
        }
        Ok(())
    }
}

impl Rows for Json {
    fn read(
        &mut self,
        names: &mut Vec<String>,
        cells: &mut StringRecord,
    ) -> io::Result<Option<Place>> {
        let Some(place) = self.next_frame()? else { return Ok(None) };
        let frame = std::mem::take(&mut self.frame);
        let filled = self
            .fill(&frame, names, cells)
            .or_else(|_| self.fill(&without_nan(&frame), names, cells));
        self.frame = frame;
        filled.map(|()| Some(place)).map_err(|error| {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            invalid(format!("{place}: the object is not valid JSON ({cause}); mend it, as UTF-8"))
        })
    }
}

/// The rows of `{"data": [{…}, …]}`, of `{"7": {…}, …}`, or of pandas's `{"column": {"0": …}}`.
fn unwrap_rows(object: &[u8], wanted: &Wanted) -> Option<Vec<String>> {
    let Members(members) = serde_json::from_slice(object).ok()?;
    let is_row = |value: &RawValue| {
        let has_wanted = |row: Members| row.0.iter().any(|(key, _)| wanted.has(key));
        value.get().starts_with('{') && Members::of(value.get()).is_some_and(has_wanted)
    };
    let texts = |rows: &[Member]| rows.iter().map(|(_, row)| row.get().to_owned()).collect();
    if members.iter().all(|(_, value)| is_row(value)) {
        return Some(texts(&members));
    }
    let nested: Vec<_> = members.iter().map(|(_, value)| Members::of(value.get())).collect();
    let is_one_row =
        members.iter().zip(&nested).filter(|((key, _), inner)| wanted.has(key) && inner.is_none());
    if is_one_row.count() > 1 {
        return None;
    }
    let nested: Vec<_> = nested.into_iter().flatten().map(|inner| inner.0).collect();
    let mut lists = nested.iter().filter(|rows| rows.first().is_some_and(|(_, row)| is_row(row)));
    if let (Some(rows), None) = (lists.next(), lists.next()) {
        return Some(texts(rows));
    }
    let first = nested.first().filter(|_| nested.len() == members.len())?;
    let lines_up =
        |column: &Vec<Member>| column.iter().map(|m| &m.0).eq(first.iter().map(|m| &m.0));
    let row = |at: usize| {
        let cells = members.iter().zip(&nested).map(|((name, _), column)| (name, column[at].1));
        serde_json::to_string(&cells.collect::<std::collections::BTreeMap<_, _>>()).ok()
    };
    nested.iter().all(lines_up).then(|| (0..first.len()).map(row).collect())?
}

/// A string's own text, nothing for null, and any other value as it was written.
pub(crate) fn cell_text(value: &RawValue) -> serde_json::Result<Cow<'_, str>> {
    Ok(match value.get() {
        "null" => "".into(),
        text if text.starts_with('"') => serde_json::from_str::<Borrowed>(text)?.0,
        text => text.into(),
    })
}

#[derive(serde::Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

type Member<'a> = (Cow<'a, str>, &'a RawValue);

/// An object's members, or an array's under their positions, in order and unparsed.
pub(crate) struct Members<'a>(pub Vec<Member<'a>>);

impl<'a> Members<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Members(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Borrowed(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        while let Some(value) = seq.next_element()? {
            self.0.push((self.0.len().to_string().into(), value));
        }
        Ok(self)
    }
}
