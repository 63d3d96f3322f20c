//! Parquet, of which only the wanted columns are decoded.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use csv::StringRecord;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;
use serde_json::Value;

use super::{Place, Rows, Wanted, invalid};

pub(super) struct Parquet {
    rows: RowIter<'static>,
    /// Where each decoded column stands among them all.
    columns: Vec<usize>,
    rows_read: u64,
}

fn unreadable(error: impl Display) -> io::Error {
    invalid(format!(
        "it cannot be read as Parquet ({error}); save it again, with Snappy or Zstandard"
    ))
}

impl Parquet {
    pub fn open(file: File, wanted: &Wanted, names: &mut Vec<String>) -> io::Result<Self> {
        let reader = SerializedFileReader::new(file).map_err(unreadable)?;
        let schema = reader.metadata().file_metadata().schema();
        let fields = schema.get_fields();
        names.extend(fields.iter().map(|field| field.name().to_owned()));
        let is_any_wanted = names.iter().any(|name| wanted.has(name));
        let columns: Vec<_> =
            (0..names.len()).filter(|&at| !is_any_wanted || wanted.has(&names[at])).collect();
        let projection = Type::group_type_builder(schema.name())
            .with_fields(columns.iter().map(|&at| fields[at].clone()).collect())
            .build()
            .map_err(unreadable)?;
        let rows = RowIter::from_file_into(Box::new(reader)).project(Some(projection));
        Ok(Self { rows: rows.map_err(unreadable)?, columns, rows_read: 0 })
    }
}

impl Rows for Parquet {
    fn read(&mut self, _: &mut Vec<String>, cells: &mut StringRecord) -> io::Result<Option<Place>> {
        // The crate's row reader panics on some damaged pages and on types that it lacks.
        let next = catch_unwind(AssertUnwindSafe(|| self.rows.next()));
        let Some(row) = next.map_err(|_| unreadable("a damaged page"))? else { return Ok(None) };
        cells.clear();
        for (&column, (_, field)) in
            self.columns.iter().zip(row.map_err(unreadable)?.get_column_iter())
        {
            (cells.len()..column).for_each(|_| cells.push_field(""));
            match field {
                Field::Str(text) => cells.push_field(text),
                Field::Bytes(bytes) => cells.push_field(bytes.as_utf8().map_err(unreadable)?),
                // Widening would turn 0.1 into 0.10000000149.
                Field::Float(number) if !number.is_nan() => cells.push_field(&number.to_string()),
                _ => match field.to_json_value() {
                    Value::Null => cells.push_field(""),
                    Value::String(text) => cells.push_field(&text),
                    value => cells.push_field(&value.to_string()),
                },
            }
        }
        self.rows_read += 1;
        Ok(Some(Place::Row(self.rows_read)))
    }
}
