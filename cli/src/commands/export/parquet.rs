//! Rows as Parquet, in groups small enough to hold in memory.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::columns::{Column, Field, Source};

const GROUP_BYTES: usize = 32 << 20;

/// One column of a group. Only the list of its own type is used.
#[derive(Default)]
struct Values {
    present: Vec<i16>,
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
}

pub struct Writer<W: Write + Send> {
    file: SerializedFileWriter<W>,
    group: Vec<(&'static Column, Values)>,
    bytes: usize,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, columns: &[&'static Column]) -> anyhow::Result<Self> {
        let declare = |Column { name, source }: &&Column| match source {
            Source::Number(_) => format!("optional int64 {name};"),
            Source::Text(_) => format!("optional binary {name} (STRING);"),
        };
        let fields: String = columns.iter().map(declare).collect();
        let schema = parse_message_type(&format!("message record {{ {fields} }}"))?;
        let settings =
            WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(settings.build()))?;
        Ok(Self {
            file,
            group: columns.iter().map(|&column| (column, Values::default())).collect(),
            bytes: 0,
        })
    }

    pub fn push<'a>(&mut self, fields: impl Iterator<Item = Field<'a>>) -> anyhow::Result<()> {
        for ((_, values), field) in self.group.iter_mut().zip(fields) {
            values
                .present
                .push(i16::from(!matches!(field, Field::Number(None) | Field::Text(None))));
            self.bytes += size_of::<ByteArray>();
            match field {
                Field::Number(number) => values.numbers.extend(number.map(i64::from)),
                Field::Text(text) => {
                    self.bytes += text.map_or(0, str::len);
                    values.texts.extend(text.map(ByteArray::from));
                }
            }
        }
        if self.bytes >= GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn close(mut self) -> anyhow::Result<()> {
        self.flush()?;
        Ok(self.file.close().map(drop)?)
    }

    fn flush(&mut self) -> anyhow::Result<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for (column, values) in &mut self.group {
            let Values { present, numbers, texts } = std::mem::take(values);
            let mut out = group.next_column()?.expect("the schema was made from these columns");
            match column.source {
                Source::Number(_) => {
                    out.typed::<Int64Type>().write_batch(&numbers, Some(&present), None)?
                }
                Source::Text(_) => {
                    out.typed::<ByteArrayType>().write_batch(&texts, Some(&present), None)?
                }
            };
            out.close()?;
        }
        Ok(group.close().map(drop)?)
    }
}
