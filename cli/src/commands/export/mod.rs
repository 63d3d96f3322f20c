//! `thinkcap export`

mod columns;
mod parquet;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use columns::{Column, Field, columns};
use serde::Serializer;
use thinkcap_crds::{CampaignSpec, CampaignStatus};
use thinkcap_store::{CampaignStore, each_row};

use crate::exit::Exit;
use crate::store_job::{CampaignArgs, Job};

/// Text that starts with one of these gets a leading apostrophe in CSV.
pub const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines and Parquet add the texts
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(long)]
    out: Option<PathBuf>,
    #[command(flatten)]
    campaign: CampaignArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
pub enum Format {
    Csv,
    Jsonl,
    Parquet,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    if args.format == Format::Parquet && args.out.is_none() && std::io::stdout().is_terminal() {
        return Err(Exit::BadInput.error("Parquet is not text; give --out FILE"));
    }
    args.campaign.run_job(Job::Export(args.format), args.out.as_deref()).await
}

/// `status` is a cluster's. Without it, the one that `thinkcap run` saved says what must be there.
pub fn export(
    store: &CampaignStore,
    spec: &CampaignSpec,
    status: Option<CampaignStatus>,
    format: Format,
    mut out: impl Write + Send,
) -> anyhow::Result<()> {
    let status = if status.is_some() { status } else { store.state()?.status() };
    let with_texts = format != Format::Csv;
    let columns = columns(with_texts);
    let each = |take: &mut dyn FnMut(Vec<Field>) -> anyhow::Result<()>| {
        each_row(store, spec, status.as_ref(), with_texts, |row| {
            take(columns.iter().map(|c| c.field(&row, spec)).collect())
        })
    };
    let names = || columns.iter().map(|Column { name, .. }| *name);
    match format {
        Format::Csv => {
            let mut csv = csv::Writer::from_writer(out);
            // The header waits for the first row, so that an export that fails prints nothing.
            let mut header = Some(names());
            each(&mut |fields| {
                header.take().map(|header| csv.write_record(header)).transpose()?;
                Ok(csv.write_record(fields.into_iter().map(cell))?)
            })?;
            header.map(|header| csv.write_record(header)).transpose()?;
            Ok(csv.flush()?)
        }
        Format::Jsonl => each(&mut |fields| {
            serde_json::Serializer::new(&mut out).collect_map(names().zip(fields))?;
            Ok(writeln!(out)?)
        }),
        Format::Parquet => {
            let mut file = parquet::Writer::new(out, columns)?;
            each(&mut |fields| file.push(fields))?;
            file.close()
        }
    }
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
fn cell(field: Field) -> String {
    match field {
        Field::Number(number) => number.map(|number| number.to_string()).unwrap_or_default(),
        Field::Text(Some(text)) if text.starts_with(GUARDED) => {
            format!("'{text}")
        }
        Field::Text(text) => text.unwrap_or_default(),
    }
}
